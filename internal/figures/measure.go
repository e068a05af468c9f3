package figures

import (
	"cmp"
	"slices"

	"github.com/mlior/mlior/internal/base/lists"
	"github.com/mlior/mlior/internal/figures/repeats"
	"github.com/mlior/mlior/result"
)

// Kind is a kind of phase. Warm epochs are a kind of their own, since they measure the cache.
type Kind string

// The kinds of epoch. Any other kind is the name of its phase.
const (
	ColdEpoch Kind = "cold epoch"
	WarmEpoch Kind = "warm epoch"
)

func kindOf(phase *result.Phase) Kind {
	switch {
	case phase.Name != result.Epoch:
		return Kind(phase.Name)
	case phase.Epoch != nil && phase.Epoch.Warm:
		return WarmEpoch
	default:
		return ColdEpoch
	}
}

// Phase names the phases of this kind.
func (k Kind) Phase() result.PhaseName {
	if k == ColdEpoch || k == WarmEpoch {
		return result.Epoch
	}
	return result.PhaseName(k)
}

// IsTree reports whether a phase makes or removes the folders that hold mdtest's items.
func IsTree(name result.PhaseName) bool {
	return name == result.TreeCreate || name == result.TreeRemove
}

// Kinds lists the kinds of phase that any of the points has, in the order of the table.
func Kinds[P interface{ Measure(Kind) *Measure }](points []P) []Kind {
	var kinds []Kind
	for _, figure := range table {
		if figure.Phase == result.Epoch {
			kinds = append(kinds, ColdEpoch, WarmEpoch)
		} else {
			kinds = append(kinds, Kind(figure.Phase))
		}
	}
	return lists.Where(lists.Unique(kinds), func(kind Kind) bool {
		return slices.ContainsFunc(points, func(p P) bool { return p.Measure(kind) != nil })
	})
}

// Measure is the repetitions of one kind of phase at one point.
type Measure struct {
	Kind   Kind
	Phases []*result.Phase
	// Seconds is how long each took. A save counts until it was durable, its copy to host memory included.
	Seconds []float64
	// Warnings holds the first of each code, the disqualifying ones before the rest.
	Warnings []result.Warning

	callWarnings []result.Warning // hold only for the figures of single calls
}

func (m *Measure) add(phase *result.Phase, run *result.Run) {
	seconds := phase.Seconds
	if c := run.Checkpoint; c != nil && phase.Name == result.Save && phase.Repetition >= 0 && phase.Repetition < len(c.Saves) {
		seconds = max(seconds, c.Saves[phase.Repetition].Seconds)
	}
	m.Phases, m.Seconds = append(m.Phases, phase), append(m.Seconds, seconds)
	m.warn(warningsOf(phase, run)...)
	m.callWarnings = append(m.callWarnings, missingCallEvidence(phase, run)...)
}

func (m *Measure) warn(warnings ...result.Warning) {
	for _, warning := range warnings {
		switch {
		case slices.ContainsFunc(m.Warnings, func(w result.Warning) bool { return w.Code == warning.Code }):
		case Disqualifies(warning.Code):
			m.Warnings = slices.Insert(m.Warnings, 0, warning)
		default:
			m.Warnings = append(m.Warnings, warning)
		}
	}
}

// Codes lists the measure's warnings. A nil Measure has none.
func (m *Measure) Codes() []result.WarningCode {
	if m == nil {
		return nil
	}
	return codesOf(m.Warnings)
}

// Typical returns the repetition with the middle rate, or the slower of the middle two.
func (m *Measure) Typical() *result.Phase {
	phases := slices.SortedStableFunc(slices.Values(m.Phases), func(a, b *result.Phase) int {
		return cmp.Compare(rateOf(a), rateOf(b))
	})
	return phases[(len(phases)-1)/2]
}

// Stat sums up the metric. A nil Measure has an empty Stat.
func (m *Measure) Stat(metric Metric) repeats.Stat {
	if m == nil {
		return repeats.Stat{}
	}
	var values, weights []float64
	for i, phase := range m.Phases {
		if value, weight := metric.of(phase, m.Seconds[i]); weight > 0 {
			values, weights = append(values, value), append(weights, weight)
		}
	}
	stat := repeats.Of(values, weights)
	stat.FewCalls = slices.ContainsFunc(m.Phases, func(p *result.Phase) bool {
		return max(p.Transfers, p.Operations, cmp.Or(p.Epoch, &result.EpochFigures{}).Samples) < enoughCalls
	})
	return stat
}

// enoughCalls is the fewest calls whose time says more of the storage than of a buffer or of one late reply.
const enoughCalls = 16

// Gap is the phases of one kind at one point whose rate was withheld. It holds none of
// their bytes or seconds, so no figure can come of them.
type Gap struct {
	Kind   Kind
	Phases int
	Causes []result.Warning // the first of each code
}

func (g *Gap) add(phase *result.Phase) {
	g.Phases++
	for _, cause := range phase.WhyWithheld() {
		if !slices.Contains(g.Codes(), cause.Code) {
			g.Causes = append(g.Causes, cause)
		}
	}
}

// Codes lists the warnings that cost the phases their rate.
func (g *Gap) Codes() []result.WarningCode { return codesOf(g.Causes) }

func codesOf(warnings []result.Warning) []result.WarningCode {
	return lists.Map(warnings, func(w result.Warning) result.WarningCode { return w.Code })
}
