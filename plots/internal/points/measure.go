package points

import (
	"cmp"
	"slices"

	"github.com/mlior/mlior/internal/figures/repeats"
	"github.com/mlior/mlior/internal/render/chart"
	"github.com/mlior/mlior/result"
)

// Kind is a kind of phase. Warm epochs are a kind of their own, since they measure the cache.
type Kind string

// The kinds, in the order that reports show them.
const (
	Write     Kind = "write"
	Read      Kind = "read"
	Save      Kind = "save"
	Load      Kind = "load"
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

// Kinds lists the kinds of phase that any of the points has.
func Kinds(points []*Point) []Kind {
	var kinds []Kind
	for _, kind := range []Kind{Write, Read, Save, Load, ColdEpoch, WarmEpoch} {
		if slices.ContainsFunc(points, func(p *Point) bool { return p.Measure(kind) != nil }) {
			kinds = append(kinds, kind)
		}
	}
	return kinds
}

// Metric is a figure that a phase yields.
type Metric int

// The metrics.
const (
	Bandwidth Metric = iota
	IOPS
	Samples
	Utilisation
	Duration
)

// Axis names the metric and its unit.
func (m Metric) Axis() chart.Axis {
	return [...]chart.Axis{
		{Label: "Throughput", Unit: chart.Rate},
		{Label: "Operations per second", Unit: chart.Count},
		{Label: "Samples per second", Unit: chart.Count},
		{Label: "Accelerator utilisation", Unit: chart.Percent},
		{Label: "Time", Unit: chart.Seconds},
	}[m]
}

// Format prints a figure with its unit.
func (m Metric) Format(value float64) string {
	return m.Axis().Unit.Format(value) + map[Metric]string{IOPS: " IOPS", Samples: " samples/s"}[m]
}

// of gives the metric as an amount over a weight, so that repetitions add up the way
// that a result's summaries do: rates by time, the rest evenly.
func (m Metric) of(phase *result.Phase) (amount, weight float64, known bool) {
	switch {
	case m == Bandwidth:
		return float64(phase.Bytes), phase.Seconds, true
	case m == IOPS:
		return float64(phase.Transfers), phase.Seconds, phase.Transfers > 0
	case m == Samples && phase.Epoch != nil && phase.Epoch.SamplesPerSecond > 0:
		return phase.Epoch.SamplesPerSecond * phase.Seconds, phase.Seconds, true
	case m == Utilisation && phase.AUPercent != nil:
		return *phase.AUPercent, 1, true
	default:
		return 0, 0, false
	}
}

// Measure is the repetitions of one kind of phase at one point.
type Measure struct {
	Kind   Kind
	Phases []*result.Phase
	// Seconds is how long each took. A save counts until it was durable, its copy to host memory included.
	Seconds []float64
	// Warnings holds the first of each code, the disqualifying ones before the rest.
	Warnings []result.Warning
}

// Codes for what a result records in other ways than by a warning.
const (
	BadData       result.WarningCode = "bad-data"
	UnfinishedRun result.WarningCode = "unfinished-run"
)

// Disqualifies reports whether a figure with this warning may not be the storage's own.
func Disqualifies(code result.WarningCode) bool { return code.Disqualifies() || code == BadData }

func (m *Measure) add(phase *result.Phase, run *result.Run) {
	seconds := phase.Seconds
	if c := run.Checkpoint; c != nil && phase.Name == result.Save && phase.Repetition >= 0 && phase.Repetition < len(c.Saves) {
		seconds = max(seconds, c.Saves[phase.Repetition].Seconds)
	}
	m.Phases, m.Seconds = append(m.Phases, phase), append(m.Seconds, seconds)
	for _, warning := range phase.Warnings {
		m.warn(warning)
	}
	if phase.BadTransfers > 0 {
		m.warn(result.Warning{Code: BadData, Message: chart.Count.Format(float64(phase.BadTransfers)) + " transfers did not verify"})
	}
	if run.Status != result.OK {
		m.warn(result.Warning{Code: UnfinishedRun, Message: Ending(run.Status, run.Error)})
	}
}

func (m *Measure) warn(warning result.Warning) {
	switch {
	case slices.ContainsFunc(m.Warnings, func(w result.Warning) bool { return w.Code == warning.Code }):
	case Disqualifies(warning.Code):
		m.Warnings = slices.Insert(m.Warnings, 0, warning)
	default:
		m.Warnings = append(m.Warnings, warning)
	}
}

// Ending says how a file or a run ended.
func Ending(status result.Status, failure *result.Failure) string {
	if status == result.Running {
		return "still running, or killed, when the result was saved"
	}
	if failure != nil {
		return string(status) + ": " + failure.Message
	}
	return string(status)
}

// Codes lists the measure's warnings. A nil Measure has none.
func (m *Measure) Codes() []result.WarningCode {
	if m == nil {
		return nil
	}
	codes := make([]result.WarningCode, len(m.Warnings))
	for i, warning := range m.Warnings {
		codes[i] = warning.Code
	}
	return codes
}

// Doubtful reports whether a warning disqualifies the measure's figures.
func (m *Measure) Doubtful() bool { return slices.ContainsFunc(m.Codes(), Disqualifies) }

// Typical returns the repetition with the middle rate, or the slower of the middle two.
func (m *Measure) Typical() *result.Phase {
	phases := slices.SortedStableFunc(slices.Values(m.Phases), func(a, b *result.Phase) int {
		return cmp.Compare(float64(a.Bytes)/a.Seconds, float64(b.Bytes)/b.Seconds)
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
		if metric == Duration {
			values, weights = append(values, m.Seconds[i]), append(weights, 1)
		} else if amount, weight, known := metric.of(phase); known {
			values, weights = append(values, amount/weight), append(weights, weight)
		}
	}
	return repeats.Of(values, weights)
}
