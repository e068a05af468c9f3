package result

import (
	"slices"

	"gonum.org/v1/gonum/stat"
)

// Summary covers the repetitions of one kind of phase. Rates are bytes per second.
type Summary struct {
	Name        PhaseName `json:"name"`
	Repetitions int       `json:"repetitions"`
	Bytes       int64     `json:"bytes"`
	Seconds     float64   `json:"seconds"`
	// Overall is total bytes over total time. Mean, IOR's figure, is the mean of the
	// rates, which one fast repetition pulls up.
	Overall float64 `json:"overall_bytes_per_second"`
	Mean    float64 `json:"mean_bytes_per_second"`
	Min     float64 `json:"min_bytes_per_second"`
	Max     float64 `json:"max_bytes_per_second"`
	StdDev  float64 `json:"stddev_bytes_per_second"` // of the population, as IOR has it
}

// Summarize gives a Summary for each kind of phase, in order of first appearance.
// Phases with no rate are left out.
func Summarize(phases []Phase) []Summary {
	summaries := []Summary{}
	rates := map[PhaseName][]float64{}
	for i := range phases {
		phase := &phases[i]
		if phase.BytesPerSecond == nil {
			continue
		}
		at := slices.IndexFunc(summaries, func(s Summary) bool { return s.Name == phase.Name })
		if at < 0 {
			at = len(summaries)
			summaries = append(summaries, Summary{Name: phase.Name})
		}
		summaries[at].Bytes += phase.Bytes
		summaries[at].Seconds += phase.Seconds
		rates[phase.Name] = append(rates[phase.Name], *phase.BytesPerSecond)
	}
	for i := range summaries {
		summary := &summaries[i]
		own := rates[summary.Name]
		summary.Repetitions = len(own)
		if summary.Seconds > 0 {
			summary.Overall = float64(summary.Bytes) / summary.Seconds
		}
		summary.Min, summary.Max = slices.Min(own), slices.Max(own)
		summary.Mean = stat.Mean(own, nil)
		if summary.Min < summary.Max {
			summary.StdDev = stat.PopStdDev(own, nil)
		}
	}
	return summaries
}
