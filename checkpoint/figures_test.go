package checkpoint

import (
	"strings"
	"testing"
	"time"
)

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
