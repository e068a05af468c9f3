// Package repeats sums up the repetitions of a figure, and says whether two figures differ.
// Verdicts and reports both ask it, so that they cannot disagree on what is noise.
package repeats

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/stat"
	"gonum.org/v1/gonum/stat/distuv"
)

// Stat is one figure over its repetitions. Where it was not measured, N is 0.
type Stat struct {
	N        int
	Samples  []float64 // the figure in each repetition
	Value    float64   // for a rate, the total amount over the total time
	Min, Max float64
	Mean     float64
	StdDev   float64 // of the population, as in a result's summaries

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

// Verdict says what a ratio shows.
type Verdict string

// The verdicts.
const (
	Faster      Verdict = "faster"
	Slower      Verdict = "slower"
	WithinNoise Verdict = "within noise"
	TooFew      Verdict = "too few repetitions"
)

const (
	confidence = 0.95
	// Enough is how many repetitions it takes to tell "no difference" from "no evidence".
	Enough = 3
	// minError stands in for a spread that rounding or luck has hidden: no storage
	// repeats itself to better than this.
	minError = 0.001
)

// Ratio is one figure over another.
type Ratio struct {
	Value     float64
	Low, High float64 // the 95% confidence interval; both 0 if a side has one repetition
	Verdict   Verdict
}

// Over compares s with a baseline. It reports false unless both were measured and are above zero.
//
// The interval is Student's, on the logarithm of the ratio, and assumes no equal spreads.
// It has Welch's degrees of freedom, except where a side has only two repetitions: Welch's
// estimate then gives intervals that are too narrow, so it has one.
func (s Stat) Over(baseline Stat) (Ratio, bool) {
	r := Ratio{Value: s.Value / baseline.Value, Verdict: TooFew}
	fewest := min(s.N, baseline.N)
	a, b := math.Pow(max(s.relativeError, minError), 2), math.Pow(max(baseline.relativeError, minError), 2)
	if fewest == 0 || !(r.Value > 0 && r.Value+a+b < math.Inf(1)) {
		return Ratio{}, false
	}
	if fewest == 1 {
		return r, true
	}
	freedom := 1.0
	if fewest >= Enough {
		freedom = math.Floor((a+b)*(a+b)/(a*a/float64(s.N-1)+b*b/float64(baseline.N-1)) + 1e-9)
	}
	t := distuv.StudentsT{Sigma: 1, Nu: freedom}.Quantile((1 + confidence) / 2)
	factor := math.Exp(t * math.Sqrt(a+b))
	r.Low, r.High = r.Value/factor, r.Value*factor
	switch {
	case r.Low > 1:
		r.Verdict = Faster
	case r.High < 1:
		r.Verdict = Slower
	case fewest >= Enough:
		r.Verdict = WithinNoise
	}
	return r, true
}
