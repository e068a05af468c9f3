package sweep

import (
	"slices"

	"github.com/mlior/mlior/internal/base/exit"
	"github.com/mlior/mlior/internal/base/lists"
	"github.com/mlior/mlior/internal/workload"
	"github.com/mlior/mlior/jobs/internal/spec"
	"github.com/mlior/mlior/result"
)

// withoutIdle takes each swept option out of the points at which it does nothing, and keeps one of
// the points that are then alike. Noise would otherwise pick a best value for it. A sweep that
// does nothing at any point of its step is refused.
func withoutIdle(job *spec.Job, points []*Point) (kept []*Point, _ error) {
	for i := range job.Steps {
		step := &job.Steps[i]
		swept := lists.Where(step.Settings, func(s spec.Setting) bool { return s.IsOption() && len(s.Values) > 1 })
		seen, works, reasons := map[string]bool{}, map[string]bool{}, map[string]string{}
		for _, point := range lists.Where(points, func(p *Point) bool { return p.Step == step.Name }) {
			for name, reason := range point.dropIdle(swept) {
				works[name], reasons[name] = works[name] || reason == "", reason
			}
			if label := point.Label(); !seen[label] {
				seen[label], point.Index = true, len(kept)
				kept = append(kept, point)
			}
		}
		for _, setting := range swept {
			if reason := reasons[setting.Name]; reason != "" && !works[setting.Name] {
				return nil, exit.Usagef("%s: it has no effect %s, so its sweep would compare only noise: remove it", setting.Origin, reason)
			}
		}
	}
	return kept, nil
}

// dropIdle removes the swept options that do nothing here. For each one it returns the reason, or
// "" if it stays.
func (p *Point) dropIdle(swept []spec.Setting) map[string]string {
	if len(swept) == 0 {
		return nil
	}
	config, err := p.unfitted(false)
	idler, tells := config.(workload.Idler)
	if err != nil || !tells { // Planning reports the error.
		return nil
	}
	reasons := map[string]string{}
	for _, setting := range swept {
		reasons[setting.Name] = idler.Idle(setting.Name)
	}
	p.Options = lists.Where(p.Options, func(o result.Option) bool { return reasons[o.Name] == "" })
	p.Sweep = slices.DeleteFunc(slices.Clone(p.Sweep), func(c result.Coordinate) bool { return reasons[c.Name] != "" })
	return reasons
}
