package repeats

import (
	"math"
	"math/rand/v2"
	"testing"
)

// statOf sums up repetitions that each moved the same amount.
func statOf(rates ...float64) Stat {
	seconds := make([]float64, len(rates))
	for i, rate := range rates {
		seconds[i] = 1000 / rate
	}
	return Of(rates, seconds)
}

func around(rate float64) []float64 { return []float64{0.95 * rate, rate, 1.05 * rate} }

func near(got, want float64) bool { return math.Abs(got-want) <= 1e-4*math.Abs(want) }

// The times are 9, 10, 11 s against 18, 20, 22 s. Each mean has a relative error of
// 0.1/sqrt(3), so there are 4 degrees of freedom, for which Student's table gives 2.7764.
func TestIntervalMatchesAWorkedExample(t *testing.T) {
	ratio, _ := statOf(1000/9.0, 100, 1000/11.0).Over(statOf(1000/18.0, 50, 1000/22.0))
	factor := math.Exp(2.7764 * 0.1 * math.Sqrt(2.0/3))
	if !near(ratio.Value, 2) || !near(ratio.Low, 2/factor) || !near(ratio.High, 2*factor) {
		t.Errorf("got %+v, want 2 from %v to %v", ratio, 2/factor, 2*factor)
	}
}

func TestVerdicts(t *testing.T) {
	for _, c := range []struct {
		own, baseline []float64
		want          Verdict
	}{
		{around(200), around(100), Faster},
		{around(50), around(100), Slower},
		{around(105), around(100), Unclear},
		{[]float64{1000}, around(100), Unclear},
		{[]float64{110, 120}, around(100), Unclear},
		{[]float64{1000, 1010}, []float64{100, 101}, Unclear},
		{[]float64{103, 103, 103}, []float64{100, 100, 100}, Same},
		{[]float64{106, 106, 106}, []float64{100, 100, 100}, Faster},
		{[]float64{50, 100, 200}, []float64{50, 100, 200}, Unclear},
		{[]float64{100.1, 100.1, 100.1}, []float64{100, 100, 100}, Same},
	} {
		if ratio, ok := statOf(c.own...).Over(statOf(c.baseline...)); !ok || ratio.Verdict != c.want {
			t.Errorf("%v over %v: got %+v, want %s", c.own, c.baseline, ratio, c.want)
		}
	}
	if ratio, ok := statOf(100).Over(statOf()); ok {
		t.Errorf("a ratio to nothing: %+v", ratio)
	}
}

func TestIntervalsHoldTheTruthNineteenTimesInTwenty(t *testing.T) {
	const trials, truth = 1500, 1.5
	random := rand.New(rand.NewPCG(1, 2))
	draw := func(count int, rate, spread float64) Stat {
		rates := make([]float64, count)
		for i := range rates { // the mean time is that of the given rate
			rates[i] = rate / math.Exp(spread*random.NormFloat64()-spread*spread/2)
		}
		return statOf(rates...)
	}
	for _, c := range []struct {
		own, baseline       int
		spread, otherSpread float64
		atMost              float64
	}{{3, 3, 0.1, 0.1, 0.99}, {3, 10, 0.2, 0.03, 0.99}, {10, 10, 0.3, 0.3, 0.97}, {3, 8, 0.2, 0.02, 1}} {
		held := 0.0
		for range trials {
			if r, _ := draw(c.own, 100*truth, c.spread).Over(draw(c.baseline, 100, c.otherSpread)); r.Low <= truth && truth <= r.High {
				held++
			}
		}
		if share := held / trials; share < 0.93 || share > c.atMost {
			t.Errorf("%+v: %.3f of the intervals hold the true ratio", c, share)
		}
	}
}

// drawn is a figure of so many repetitions, whose deviation is the share noise of its rate.
func drawn(random *rand.Rand, count int, rate, noise float64) Stat {
	rates := make([]float64, count)
	for i := range rates {
		rates[i] = rate * math.Exp(noise*random.NormFloat64())
	}
	return statOf(rates...)
}

func TestEqualSystemsSeldomDifferAndATwofoldLeadShows(t *testing.T) {
	const trials, figures = 500, 18
	random := rand.New(rand.NewPCG(3, 4))
	differences := func(lead, least, most float64) (count float64) {
		var ratios []*Ratio
		for range figures {
			noise := func() float64 { return least + (most-least)*random.Float64() }
			ratio, _ := drawn(random, Enough, 100*lead, noise()).Over(drawn(random, Enough, 100, noise()))
			ratios = append(ratios, &ratio)
		}
		Together(ratios)
		for _, ratio := range ratios {
			if ratio.Verdict == Faster || (lead == 1 && ratio.Verdict == Slower) {
				count++
			}
		}
		return count
	}
	for _, noise := range [][2]float64{{0.01, 0.01}, {0.05, 0.05}, {0.1, 0.1}, {0.15, 0.15}, {0.05, 0.15}, {0.01, 0.15}} {
		var falseClaims, shown float64
		for range trials {
			falseClaims += min(differences(1, noise[0], noise[1]), 1) / trials
			shown += differences(2, noise[0], noise[1]) / trials / figures
		}
		if t.Logf("noise %v: %.3f false, %.3f shown", noise, falseClaims, shown); falseClaims > 0.05 || shown < 0.8 {
			t.Errorf("at noise %v, too many false claims or too few leads", noise)
		}
	}
}

func TestLessEvidenceNeverGivesAFirmerAnswer(t *testing.T) {
	random := rand.New(rand.NewPCG(5, 6))
	// spread has n rates, whose times have the same mean and sample deviation for any n.
	spread := func(n int, rate, noise float64) Stat {
		rates := make([]float64, n)
		for i := range rates {
			rates[i] = rate / (1 + noise*(float64(i)-float64(n-1)/2)/math.Sqrt(float64(n*(n+1))/12))
		}
		return statOf(rates...)
	}
	for range 500 {
		rate, noise := 100*math.Exp(0.3*random.NormFloat64()), 0.15*random.Float64()
		verdict := func(n int, noise float64, fewCalls bool) Verdict {
			own := spread(n, rate, noise)
			own.FewCalls = fewCalls
			ratio, _ := own.Over(spread(n, 100, noise))
			return ratio.Verdict
		}
		for n := 1; n < 8; n++ {
			got := verdict(n, noise, false)
			if got != Unclear && (n < Enough || got != verdict(n+1, noise, false) || got != verdict(n, noise/2, false)) {
				t.Fatalf("%v against 100 at noise %v is %s with %d repetitions, and not with more evidence", rate, noise, got, n)
			}
			if got = verdict(n, noise, true); got != Unclear {
				t.Fatalf("a few calls gave %s", got)
			}
		}
	}
}
