// Package repeats sums up the repetitions of a figure, and says whether two figures differ.
// Verdicts and reports both ask it, so that they cannot disagree on what is noise.
package repeats

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/stat"
)

// Stat is one figure over its repetitions. Where it was not measured, N is 0.
type Stat struct {
	N        int
	Samples  []float64 // the figure in each repetition
	Value    float64   // for a rate, the total amount over the total time
	Min, Max float64
	Mean     float64
	StdDev   float64 // of the population, as in a result's summaries
	// FewCalls says that a repetition made too few calls for its figure to be compared.
	FewCalls bool

	relativeError float64 // the standard error of Value over Value
}

// Of sums up values. The weight of a rate is its time, and that of any other figure is 1.
func Of(values, weights []float64) Stat {
	if len(values) == 0 {
		return Stat{}
	}
	s := Stat{N: len(values), Samples: values, Value: values[0], Mean: values[0], Min: slices.Min(values), Max: slices.Max(values)}
	if s.Min == s.Max {
		return s
	}
	s.Value = stat.Mean(values, weights)
	s.Mean, s.StdDev = stat.PopMeanStdDev(values, nil)
	var squares float64 // This is the usual standard error of a ratio of two sums.
	for i, value := range values {
		residual := weights[i] * (value - s.Value)
		squares += residual * residual
	}
	s.relativeError = math.Sqrt(squares/float64(s.N*(s.N-1))) / stat.Mean(weights, nil) / s.Value
	return s
}

// RelativeDeviation is the sample standard deviation as a share of the mean. It needs two repetitions.
func (s Stat) RelativeDeviation() float64 { return stat.StdDev(s.Samples, nil) / s.Mean }
