package figures

import (
	"math"
	"slices"

	"github.com/mlior/mlior/result"
)

// Summarize gives a summary for each kind of phase, in order of first appearance.
// Phases with no rate are left out.
func Summarize(phases []result.Phase) []result.Summary {
	summaries := []result.Summary{}
	for i := range phases {
		summaries = Including(summaries, &phases[i])
	}
	return summaries
}

// Including returns summaries that also cover one more phase, at a cost that does not
// grow with the repetitions. It leaves its argument as it was.
func Including(summaries []result.Summary, phase *result.Phase) []result.Summary {
	if phase.BytesPerSecond == nil {
		return summaries
	}
	rate := *phase.BytesPerSecond
	summaries = slices.Clone(summaries)
	at := slices.IndexFunc(summaries, func(s result.Summary) bool { return s.Name == phase.Name })
	if at < 0 {
		at = len(summaries)
		summaries = append(summaries, result.Summary{Name: phase.Name, MinBytesPerSecond: rate})
	}
	s := &summaries[at]
	s.Bytes += phase.Bytes
	if s.Seconds += phase.Seconds; s.Seconds > 0 {
		s.BytesPerSecond = float64(s.Bytes) / s.Seconds
	}
	s.MinBytesPerSecond, s.MaxBytesPerSecond = min(s.MinBytesPerSecond, rate), max(s.MaxBytesPerSecond, rate)

	// Welford's update.
	squares := s.StdDevBytesPerSecond * s.StdDevBytesPerSecond * float64(s.Repetitions)
	s.Repetitions++
	step := rate - s.MeanBytesPerSecond
	s.MeanBytesPerSecond += step / float64(s.Repetitions)
	s.StdDevBytesPerSecond = math.Sqrt((squares + step*(rate-s.MeanBytesPerSecond)) / float64(s.Repetitions))
	return summaries
}

// CachedLimit is the largest share of a read that a cache may serve, for it to count as the storage's.
const CachedLimit = 0.05
