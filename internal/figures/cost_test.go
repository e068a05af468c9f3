package figures

import (
	"math"
	"testing"
)

func TestYoungDaly(t *testing.T) {
	const bytes, mtbf = 5.29e12, 11_135
	for _, c := range []struct{ rate, minutes, percent float64 }{{20e9, 40.5, 21.8}, {62e9, 23.0, 12.4}, {250e9, 11.4, 6.2}} {
		save := bytes / c.rate
		got := CheckpointCost(save, save, nil, mtbf)
		if math.Abs(got.IntervalSeconds/60-c.minutes) > 0.05 || math.Abs(100*got.LostShare-c.percent) > 0.05 {
			t.Errorf("%g B/s: %+v", c.rate, got)
		}
		if more := CheckpointCost(save, save, new(111.35), mtbf).LostShare - got.LostShare; math.Abs(more-0.01) > 1e-12 {
			t.Errorf("a restart of a hundredth of the MTBF adds %g", more)
		}
	}
	// sqrt(2*1*200) = 20 s is too short for a write of 50 s: 1/50 + (25+49)/200.
	if got := CheckpointCost(1, 50, nil, 200); got.IntervalSeconds != 50 || math.Abs(got.LostShare-0.39) > 1e-12 {
		t.Errorf("asynchronous: %+v", got)
	}
}
