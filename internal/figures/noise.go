package figures

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/mlior/mlior/internal/base/lists"
	"github.com/mlior/mlior/internal/base/units"
	"github.com/mlior/mlior/internal/figures/repeats"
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
	rated := lists.Where(phases, func(p *result.Phase) bool { return p.Rate() != nil })
	for _, alike := range lists.GroupBy(rated, noiseKind) {
		last, metric := alike[len(alike)-1], Bandwidth
		if last.Operations > 0 {
			metric = Operations
		}
		rates := repeats.Of(lists.Map(alike, func(p *result.Phase) float64 { return *p.Rate() }), slices.Repeat([]float64{1}, len(alike)))
		if spread := (rates.Max - rates.Min) / cmp.Or(rates.Mean, 1); spread > noiseLimit && !last.Has(result.Noisy) {
			last.Warnings = append(slices.Clip(last.Warnings), result.Warning{Code: result.Noisy, Message: fmt.Sprintf(
				"%d repetitions of the %s ran at %s to %s, %s apart; run longer phases, or on a quieter system",
				rates.N, last.Name, metric.Format(rates.Min), metric.Format(rates.Max), units.Percent(spread))})
		}
	}
}
