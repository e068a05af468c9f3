package figures

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/mlior/mlior/internal/base/units"
	"github.com/mlior/mlior/result"
)

const noiseLimit = 0.05

// WarnIfNoisy marks the last phase of each kind whose repetitions disagree. A first
// epoch is left out if later ones kept the cache. Calling it again changes nothing.
func WarnIfNoisy(phases []result.Phase) {
	keptCache := slices.ContainsFunc(phases, func(p result.Phase) bool { return p.Repetition > 0 && (p.Evicted == nil || !*p.Evicted) })
	alike := slices.DeleteFunc(slices.Clone(phases), func(p result.Phase) bool { return keptCache && p.Name == result.Epoch && p.Repetition == 0 })
	for _, summary := range Summarize(alike) {
		warning, noisy := Noise(summary)
		for i := len(phases) - 1; noisy && i >= 0; i-- {
			if phase := &phases[i]; phase.Name == summary.Name {
				if !phase.Has(result.Noisy) {
					phase.Warnings = append(slices.Clip(phase.Warnings), warning)
				}
				break
			}
		}
	}
}

// Noise returns the warning for repetitions whose rates span more than 5% of their mean.
func Noise(summary result.Summary) (result.Warning, bool) {
	spread := (summary.MaxBytesPerSecond - summary.MinBytesPerSecond) / cmp.Or(summary.MeanBytesPerSecond, 1)
	return result.Warning{Code: result.Noisy, Message: fmt.Sprintf(
		"%d repetitions of the %s ran at %s to %s, %s apart; run longer phases, or on a quieter system",
		summary.Repetitions, summary.Name, units.Rate(summary.MinBytesPerSecond), units.Rate(summary.MaxBytesPerSecond), units.Percent(spread))}, spread > noiseLimit
}

// MarkNoise warns on the last repetition of each point whose repetitions disagree.
func MarkNoise(points []*Point) {
	for _, point := range points {
		if len(point.Runs) < 2 {
			continue
		}
		var pooled []result.Phase
		last := map[result.PhaseName]*result.Phase{}
		for _, run := range point.Runs {
			for i := range unshare(run) {
				if own := &run.Phases[i]; own.Epoch == nil || !own.Epoch.Warm {
					pooled, last[own.Name] = append(pooled, *own), own
				}
			}
		}
		for _, summary := range Summarize(pooled) {
			if warning, noisy := Noise(summary); noisy && !last[summary.Name].Has(result.Noisy) {
				last[summary.Name].Warnings = append(last[summary.Name].Warnings, warning)
			}
		}
	}
}

// unshare gives a run its own phases and warnings, since a signal may have an earlier copy saved at any moment.
func unshare(run *result.Run) []result.Phase {
	run.Phases = slices.Clone(run.Phases)
	for i := range run.Phases {
		run.Phases[i].Warnings = slices.Clone(run.Phases[i].Warnings)
	}
	return run.Phases
}
