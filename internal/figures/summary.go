package figures

import (
	"math"
	"slices"

	"github.com/mlior/mlior/result"
)

// Summarize gives a summary for each kind of phase, in order of first appearance.
// Phases with no rate are left out.
func Summarize(phases []result.Phase) []result.Summary {
	var summaries []result.Summary
	for i := range phases {
		summaries = Including(summaries, &phases[i])
	}
	return summaries
}

// Including returns summaries that also cover one more phase, at a cost that does not
// grow with the repetitions. It leaves its argument as it was.
func Including(summaries []result.Summary, phase *result.Phase) []result.Summary {
	if phase.Rate() == nil {
		return summaries
	}
	summaries = slices.Clone(summaries)
	at := slices.IndexFunc(summaries, func(s result.Summary) bool { return s.Name == phase.Name })
	if at < 0 {
		at = len(summaries)
		summaries = append(summaries, result.Summary{Name: phase.Name})
	}
	s := &summaries[at]
	s.Repetitions++
	s.Bytes, s.Operations, s.Seconds = s.Bytes+phase.Bytes, s.Operations+phase.Operations, s.Seconds+phase.Seconds
	amount, overall, mean, lowest, highest, deviation := s.Bytes, &s.BytesPerSecond,
		&s.MeanBytesPerSecond, &s.MinBytesPerSecond, &s.MaxBytesPerSecond, &s.StdDevBytesPerSecond
	if phase.Operations > 0 {
		amount, overall, mean, lowest, highest, deviation = s.Operations, &s.OperationsPerSecond,
			&s.MeanOperationsPerSecond, &s.MinOperationsPerSecond, &s.MaxOperationsPerSecond, &s.StdDevOperationsPerSecond
	}
	if s.Seconds > 0 {
		*overall = float64(amount) / s.Seconds
	}
	rate, n := *phase.Rate(), float64(s.Repetitions)
	if n == 1 {
		*lowest = rate
	}
	*lowest, *highest = min(*lowest, rate), max(*highest, rate)

	// Welford's method updates the mean and the deviation without the earlier rates.
	variance, step := (*deviation)*(*deviation), rate-*mean
	*mean += step / n
	*deviation = math.Sqrt((variance*(n-1) + step*(rate-*mean)) / n)
	return summaries
}
