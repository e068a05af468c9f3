package figures

import (
	"cmp"
	"fmt"
	"slices"

	"gonum.org/v1/gonum/stat"

	"github.com/mlior/mlior/internal/base/lists"
	"github.com/mlior/mlior/internal/base/units"
	"github.com/mlior/mlior/result"
)

// noiseLimit is how far the rates of repetitions may span, as a share of their mean.
const noiseLimit = 0.05

// WarnIfNoisy marks the last phase of each kind in one run whose repetitions disagree.
// Calling it again changes nothing.
func WarnIfNoisy(phases []result.Phase) { markNoise(pointersTo(phases)) }

// MarkNoise does the same over the finished runs of each point.
func MarkNoise(points []*Point) {
	for _, point := range points {
		var phases []*result.Phase
		for _, run := range point.finishedRuns() {
			// The run gets its own phases, since a signal may have an earlier copy saved at any moment.
			run.Phases = slices.Clone(run.Phases)
			phases = append(phases, pointersTo(run.Phases)...)
		}
		markNoise(phases)
	}
}

func pointersTo(phases []result.Phase) []*result.Phase {
	pointers := make([]*result.Phase, len(phases))
	for i := range phases {
		pointers[i] = &phases[i]
	}
	return pointers
}

// noiseKind sets apart the epochs that kept an earlier one's cache, since they are bound to be faster.
func noiseKind(phase *result.Phase) Kind {
	if phase.Name == result.Epoch && phase.Repetition > 0 && (phase.Evicted == nil || !*phase.Evicted) {
		return WarmEpoch
	}
	return kindOf(phase)
}

func markNoise(phases []*result.Phase) {
	// A tree is often a single call, so its noise would only hide that of the other phases.
	rated := lists.Where(phases, func(p *result.Phase) bool {
		return p.Rate() != nil && p.Name != result.TreeCreate && p.Name != result.TreeRemove
	})
	for _, alike := range lists.GroupBy(rated, noiseKind) {
		if last, warnings := alike[len(alike)-1], noiseWarnings(alike); len(warnings) > 0 && !last.Has(result.Noisy) {
			last.Warnings = append(slices.Clip(last.Warnings), warnings[0])
		}
	}
}

// noiseWarnings gives noisy if the repetitions disagree, and after it two-speeds if they fall into two groups.
func noiseWarnings(alike []*result.Phase) []result.Warning {
	name, metric := alike[0].Name, Bandwidth
	if IsTree(name) { // A few calls are bound to vary, and no setting of the run's length changes that.
		return nil
	}
	if alike[0].Operations > 0 {
		metric = Operations
	}
	rates := slices.Sorted(slices.Values(lists.Map(alike, func(p *result.Phase) float64 { return *p.Rate() })))
	lowest, highest := rates[0], rates[len(rates)-1]
	spread := (highest - lowest) / cmp.Or(stat.Mean(rates, nil), 1)
	if spread <= noiseLimit {
		return nil
	}
	if slow, fast := twoGroups(rates); slow != nil {
		message := fmt.Sprintf("the %s ran at two speeds, %d times at about %s and %d times at about %s, and their total describes neither; find what changes between them",
			name, len(fast), metric.Format(stat.Mean(fast, nil)), len(slow), metric.Format(stat.Mean(slow, nil)))
		return []result.Warning{{Code: result.Noisy, Message: message}, {Code: twoSpeeds, Message: message}}
	}
	return []result.Warning{{Code: result.Noisy, Message: fmt.Sprintf(
		"%d repetitions of the %s ran at %s to %s, %s apart; run longer phases, or on a quieter system",
		len(rates), name, metric.Format(lowest), metric.Format(highest), units.Percent(spread))}}
}

// twoGroups splits sorted rates at a gap of a fifth or more that is over twice as wide as either
// group. Each group has two rates or more, since one alone may be an accident.
func twoGroups(rates []float64) (slow, fast []float64) {
	for at := 2; at <= len(rates)-2; at++ {
		gap := rates[at] - rates[at-1]
		if gap >= rates[at]/5 && gap > 2*max(rates[at-1]-rates[0], rates[len(rates)-1]-rates[at]) {
			return rates[:at], rates[at:]
		}
	}
	return nil, nil
}
