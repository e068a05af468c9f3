package repeats

import (
	"cmp"
	"math"
	"slices"

	"gonum.org/v1/gonum/stat/distuv"
)

// Verdict says what a ratio shows.
type Verdict string

// The verdicts.
const (
	Faster  Verdict = "faster"
	Slower  Verdict = "slower"
	Same    Verdict = "the same"
	Unclear Verdict = "not enough evidence"
)

const (
	// Floor is the practical floor: figures that lie less than this share apart never differ.
	Floor = 0.05
	// Enough is how many repetitions a verdict needs on each side. Two can agree by luck, and
	// would then give a firmer answer than three.
	Enough = 3
	// chance is how often equal systems may be called different, over all their figures.
	chance = 0.05
	// minError stands in for a spread that rounding or luck has hidden: no storage
	// repeats itself to better than this.
	minError = 0.001
)

// Ratio is one figure over another.
type Ratio struct {
	Value     float64
	Low, High float64 // the 95% confidence interval; both 0 if there is a Lack
	Verdict   Verdict
	// Lack says what keeps the figures from any verdict, whatever their values. It is usually empty.
	Lack string

	p float64 // how often equal systems would lie this far apart
}

// Over compares s with a baseline. It reports false unless both were measured and are above zero.
// The verdict holds for a comparison that stands alone; pass several to Together.
//
// The interval is Student's, on the logarithm of the ratio, with Welch's degrees of freedom.
func (s Stat) Over(baseline Stat) (Ratio, bool) {
	r := Ratio{Value: s.Value / baseline.Value, Verdict: Unclear, p: 1}
	a, b := math.Pow(max(s.relativeError, minError), 2), math.Pow(max(baseline.relativeError, minError), 2)
	switch fewest := min(s.N, baseline.N); {
	case fewest == 0 || !(r.Value > 0 && r.Value+a+b < math.Inf(1)):
		return Ratio{Verdict: Unclear, p: 1}, false
	case fewest < Enough:
		r.Lack = "too few repetitions"
		return r, true
	case s.FewCalls || baseline.FewCalls:
		r.Lack = "too few calls"
		return r, true
	}
	// Rounding down makes up for Welch's estimate, which is too bold with few repetitions.
	freedom := math.Floor((a+b)*(a+b)/(a*a/float64(s.N-1)+b*b/float64(baseline.N-1)) + 1e-9)
	student, deviation, distance := distuv.StudentsT{Sigma: 1, Nu: freedom}, math.Sqrt(a+b), math.Abs(math.Log(r.Value))
	margin := student.Quantile(1-chance/2) * deviation
	r.Low, r.High, r.p = r.Value/math.Exp(margin), r.Value*math.Exp(margin), 2*student.Survival(distance/deviation)
	switch {
	case r.UnderFloor():
		if distance+margin <= math.Log(1+2*Floor) {
			r.Verdict = Same
		}
	case r.Low > 1:
		r.Verdict = Faster
	case r.High < 1:
		r.Verdict = Slower
	}
	return r, true
}

// UnderFloor reports whether the two figures lie too close together to matter.
func (r Ratio) UnderFloor() bool { return max(r.Value, 1/r.Value) < 1+Floor }

// Differs reports whether the verdict is faster or slower.
func (r Ratio) Differs() bool { return r.Verdict == Faster || r.Verdict == Slower }

// Together allows for the number of comparisons, by Benjamini and Hochberg's rule: it takes
// back each difference that chance could have put among so many.
func Together(ratios []*Ratio) {
	ratios = slices.SortedFunc(slices.Values(ratios), func(a, b *Ratio) int { return cmp.Compare(a.evidence(), b.evidence()) })
	for i, r := range slices.Backward(ratios) {
		if r.evidence() <= chance*float64(i+1)/float64(len(ratios)) {
			return
		}
		if r.Differs() {
			r.Verdict = Unclear
		}
	}
}

// evidence is the p-value of a difference. One that is under the floor lends nothing to the others.
func (r Ratio) evidence() float64 {
	if !r.Differs() {
		return 1
	}
	return r.p
}
