package figures

import (
	"cmp"

	"github.com/mlior/mlior/result"
)

// Metric is one way to measure a phase.
type Metric int

// The metrics. IOPS counts transfers, and Operations counts calls that need move no bytes.
const (
	Bandwidth Metric = iota
	IOPS
	Operations
	Samples
	Utilisation
	Duration
	P99
)

var metrics = [...]struct {
	label         string
	unit          result.Unit
	suffix        string // follows a count
	lowerIsBetter bool
}{
	Bandwidth:   {"Throughput", result.UnitBytesPerSecond, "", false},
	IOPS:        {"Operations per second", result.UnitOperationsPerSecond, " IOPS", false},
	Operations:  {"Operations per second", result.UnitOperationsPerSecond, " ops/s", false},
	Samples:     {"Samples per second", result.UnitSamplesPerSecond, " samples/s", false},
	Utilisation: {"Accelerator utilisation", result.UnitPercent, "", false},
	Duration:    {"Time", result.UnitSeconds, "", true},
	P99:         {"99th percentile of latency", result.UnitSeconds, "", true},
}

// Label names the metric on a chart's axis.
func (m Metric) Label() string { return metrics[m].label }

// Unit is what the metric counts.
func (m Metric) Unit() result.Unit { return metrics[m].unit }

// Suffix is the unit that follows a plain count. It is empty for bytes, times and percentages.
func (m Metric) Suffix() string { return metrics[m].suffix }

// Format prints a value of the metric with its unit.
func (m Metric) Format(value float64) string {
	if m.Suffix() != "" {
		return count(value) + m.Suffix()
	}
	return format(value, m.Unit())
}

// IsRate reports whether the metric is an amount for each second.
func (m Metric) IsRate() bool {
	return m.Unit() != result.UnitSeconds && m.Unit() != result.UnitPercent
}

// ofCalls reports whether the metric describes single transfers, which a cache may merge.
func (m Metric) ofCalls() bool { return m == IOPS || m == P99 }

// of gives one phase's value, and its weight among the repetitions, which is 0 if the phase
// has no such value. A rate weighs its time, so that the mean is the total over the total time.
func (m Metric) of(phase *result.Phase, seconds float64) (value, weight float64) {
	calls := cmp.Or(phase.Operations, phase.Transfers)
	switch {
	case m == Bandwidth && phase.BytesPerSecond != nil:
		return float64(phase.Bytes) / phase.Seconds, phase.Seconds
	case (m == IOPS || m == Operations) && calls > 0:
		return float64(calls) / phase.Seconds, phase.Seconds
	case m == Samples && phase.Epoch != nil && phase.Epoch.SamplesPerSecond > 0:
		// A point's epochs have equally many samples, so their times are as the inverse rates.
		return phase.Epoch.SamplesPerSecond, 1 / phase.Epoch.SamplesPerSecond
	case m == Utilisation && phase.AUPercent != nil:
		return *phase.AUPercent, 1
	case m == Duration:
		return seconds, 1
	case m == P99 && phase.Latency != nil:
		return phase.Latency.P99Seconds, 1
	default:
		return 0, 0
	}
}
