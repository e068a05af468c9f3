package checkpoint

import (
	"math"
	"strings"
	"testing"
	"time"

	"github.com/mlior/mlior/checkpoint/internal/store"
)

func TestYoungDaly(t *testing.T) {
	const bytes, mtbf = 5.29e12, 11_135
	for _, c := range []struct{ rate, minutes, percent float64 }{{20e9, 40.5, 21.8}, {62e9, 23.0, 12.4}, {250e9, 11.4, 6.2}} {
		saves := &store.Saves{Seconds: bytes / c.rate, BlockedSeconds: bytes / c.rate}
		got := youngDaly(saves, nil, mtbf)
		if math.Abs(got.IntervalSeconds/60-c.minutes) > 0.05 || math.Abs(100*got.LostShare-c.percent) > 0.05 {
			t.Errorf("%g B/s: %+v", c.rate, got)
		}
		if more := youngDaly(saves, new(111.35), mtbf).LostShare - got.LostShare; math.Abs(more-0.01) > 1e-12 {
			t.Errorf("a restart of a hundredth of the MTBF adds %g", more)
		}
	}
	// sqrt(2*1*200) = 20 s is too short for a write of 50 s: 1/50 + (25+49)/200.
	if got := youngDaly(&store.Saves{Seconds: 50, BlockedSeconds: 1}, nil, 200); got.IntervalSeconds != 50 || math.Abs(got.LostShare-0.39) > 1e-12 {
		t.Errorf("asynchronous: %+v", got)
	}
}

func TestAsyncStall(t *testing.T) {
	for interval, want := range map[time.Duration]float64{0: 2, 4 * time.Second: 8, time.Minute: 2} {
		if got := asyncStall(2, 10, interval); got != want {
			t.Errorf("with %v between saves: %g s, want %g", interval, got, want)
		}
	}
}

func FuzzPlan(f *testing.F) {
	f.Add("--shards 8 --size 172G --scale 0.01 --async", 3)
	f.Add("--model mlperf-405b --subset 8 --layout deepspeed --count 10 --keep-last 3", 512)
	f.Add("--model gpt3-13b --layout dcp --dp 7 --threads 3 --direct --load-shards 5", 1)
	f.Add("--model mlperf-8b --layout safetensors --max-shard-size 1G", 2)
	f.Fuzz(func(t *testing.T, flags string, ranks int) {
		config := newConfig()
		err := config.Flags().Parse(strings.Fields(flags))
		if err != nil || strings.ContainsAny(config.model, "./") || config.loadOnly {
			return
		}
		runs, err := config.Plan(ranks % (1 << 31))
		if err != nil {
			return
		}
		if plan := runs[0].Plan; plan.Bytes < plan.Files || plan.Files < 1 || plan.MemoryBytes < 1 || plan.SpaceBytes < 0 {
			t.Errorf("%+v", plan)
		}
		if err := config.Describe(&strings.Builder{}, ranks%(1<<31)); err != nil {
			t.Error(err)
		}
	})
}
