package trainer

import (
	"slices"
	"strings"
	"testing"

	"github.com/mlior/mlior/internal/cluster"
	"github.com/mlior/mlior/result"
)

func TestBracketFindsEveryLimit(t *testing.T) {
	const ceiling = 37
	for limit := range ceiling + 3 {
		b, trials := bracket{ceiling: ceiling}, 0
		for count := b.next(); count > 0; count = b.next() {
			b.note(count, count <= limit)
			trials++
		}
		if b.passed != min(limit, ceiling) || trials > 11 {
			t.Errorf("a limit of %d was found as %d in %d trials", limit, b.passed, trials)
		}
	}
}

func TestTrialsTakeARankFromEachHostInTurn(t *testing.T) {
	hosts := cluster.NewHosts(strings.Fields("a a a b c c"))
	var places []int
	for rank := range 6 {
		places = append(places, spreadOverHosts(hosts, rank))
	}
	if want := []int{0, 3, 5, 1, 2, 4}; !slices.Equal(places, want) {
		t.Errorf("places are %v, want %v", places, want)
	}
}

func TestWarmEpochsCannotEarnAPass(t *testing.T) {
	epoch := func(percent float64, warm bool) result.Phase {
		return result.Phase{Bytes: 1, Seconds: 1, BytesPerSecond: new(1.0), AUPercent: &percent, Epoch: &result.EpochFigures{Warm: warm, SamplesPerSecond: percent, Pass: new(percent >= 90)}}
	}
	figures := &result.Training{ThresholdPercent: 90, BatchSamples: 100, ComputeSeconds: 1}
	summarize(figures, 1, []result.Phase{epoch(80, false), epoch(100, true), epoch(96, true)})
	if *figures.All.AUPercent != 92 || !*figures.All.Pass || *figures.Warm.StdDevAUPercent != 2 || *Verdict(figures) {
		t.Errorf("all %+v, warm %+v, passed %v", figures.All, figures.Warm, Verdict(figures))
	}
	slowStart := epoch(89, false)
	slowStart.Epoch.SamplesPerSecond = 50
	if summarize(figures, 1, []result.Phase{slowStart, epoch(99, false)}); Verdict(figures) != nil {
		t.Errorf("%v samples/s have a verdict, where a pass takes 90", figures.All.SamplesPerSecond)
	}
}
