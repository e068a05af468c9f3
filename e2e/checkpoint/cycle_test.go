package checkpoint_test

import (
	"maps"
	"math"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/mlior/mlior/internal/target/trace"
	"github.com/mlior/mlior/internal/testkit/testenv"
	"github.com/mlior/mlior/internal/testkit/testfs"
	"github.com/mlior/mlior/result"
)

func TestEightShards(t *testing.T) {
	t.Parallel()
	testenv.EachLauncher(t, func(t *testing.T, launcher testenv.Launcher) {
		b := newBench(t).on(launcher, 3)
		got := b.run(0, "--shards 8 --size 172G --scale 0.00002")
		got.wantSound(t, 1, 1)
		wantText(t, got.Stdout, "Scaled", "Save", "Load", "Write/read", "slowest shard")
		writers := map[string]int{}
		for _, call := range got.callsOf(trace.Write) {
			writers[call.Path] = call.Rank
		}
		ranks := slices.Sorted(maps.Values(writers))
		if !slices.Equal(ranks, []int{0, 0, 0, 1, 1, 1, 2, 2}) || got.Plan.Scale != 0.00002 {
			t.Errorf("ranks %v wrote, at scale %g", ranks, got.Plan.Scale)
		}
		b.wantEmpty()
	})
}

// Each write waits until all eight are under way, so writers that took turns would time out.
func TestShardsRunAtOnce(t *testing.T) {
	t.Parallel()
	b, all := newBench(t), make(chan struct{})
	var arrived atomic.Int32
	b.dir, _ = testfs.Mount(t, func(call *testfs.Call) syscall.Errno {
		if call.Op != testfs.Write || !strings.HasPrefix(call.Name, "shard") {
			return 0
		}
		if arrived.Add(1) == 8 {
			close(all)
		}
		select {
		case <-all:
			return 0
		case <-time.After(20 * time.Second):
			return syscall.ETIMEDOUT
		}
	})
	b.run(0, "--shards 8 --size 64K --loads 0")
}

func TestSeparateJobsInEveryLayout(t *testing.T) {
	t.Parallel()
	for _, layout := range []string{"files", "dlio", "megatron", "deepspeed", "dcp", "safetensors", "shared"} {
		t.Run(layout, func(t *testing.T) {
			t.Parallel()
			b := newBench(t)
			flags := "--model testdata/config.json --threads 2 --scale 0.5 --layout " + layout
			if layout != "safetensors" {
				flags += " --tp 2 --pp 2 --dp 2 --zero 1"
			}
			saved := b.run(0, flags+" --save-only --count 2")
			saved.wantSound(t, 2, 0)

			var bytes, files int64
			for name, size := range sizesBelow(t, b.folder()) {
				if !regexp.MustCompile(`json$|latest|COMMITTED|metadata`).MatchString(name) {
					bytes, files = bytes+size, files+1
				}
			}
			if bytes != saved.Plan.Bytes || files != saved.Plan.Files || saved.Checkpoint.Folder != b.folder() {
				t.Errorf("%d bytes in %d files are left; the plan is %+v", bytes, files, saved.Plan)
			}
			for _, again := range []string{"", flags} {
				loaded := b.run(0, again+" --load-only")
				if loaded.wantSound(t, 0, 1); loaded.Checkpoint.Loads[0].Step != 2 {
					t.Errorf("loaded step %d", loaded.Checkpoint.Loads[0].Step)
				}
			}
		})
	}
}

// The release made these, with a --scale that shrank every tensor.
func TestVersion1StillLoads(t *testing.T) {
	t.Parallel()
	for _, saved := range []string{"version1", "version1-dcp", "version1-deepspeed"} {
		b := newBench(t)
		must(t, os.CopyFS(b.dir, os.DirFS("testdata/"+saved)))
		got := b.run(0, "--load-only --mtbf 3h")
		if got.wantSound(t, 0, 1); got.Phases[0].Transfers != got.Plan.Files || got.Checkpoint.WriteReadRatio != nil || got.Checkpoint.Cost != nil {
			t.Errorf("%s: %d calls for %d files, and figures from a save of tiny calls: %+v", saved, got.Phases[0].Transfers, got.Plan.Files, got.Checkpoint)
		}
	}
}

func TestScaleKeepsTheSizeOfCalls(t *testing.T) {
	t.Parallel()
	got := newBench(t).run(0, "--model gpt3-13b --layout dcp --scale 0.001 --api dummy --loads 0")
	if save := got.Phases[0]; save.Bytes/save.Transfers < 2e6 {
		t.Errorf("%d bytes in %d calls", save.Bytes, save.Transfers)
	}
}

func TestDLIOFileSetsTheCycle(t *testing.T) {
	t.Parallel()
	b := newBench(t)
	got := b.run(0, "--model testdata/workload.yaml --keep-last 2 --keep")
	got.wantSound(t, 3, 2)
	steps, _ := filepath.Glob(filepath.Join(b.folder(), "global_epoch1_step*"))
	loads := got.Checkpoint.Loads
	if len(steps) != 2 || !strings.HasSuffix(steps[0], "step2") || loads[0].Step != 3 || loads[1].Step != 2 || got.Plan.SpaceBytes != 3*got.Plan.Bytes {
		t.Errorf("kept %q, loaded %+v, planned %+v", steps, loads, got.Plan)
	}
	if again := b.run(0, "--model testdata/workload.yaml --load-only").Checkpoint.Loads; len(again) != 2 || again[1].Step != 2 {
		t.Errorf("another job loaded %+v", again)
	}
	if gap := got.Phases[1].Began.Sub(got.Phases[0].Began).Seconds() - got.Phases[0].Seconds; gap < 0.01 {
		t.Errorf("saves were %g s apart", gap)
	}
}

func TestDLIOFileWithACountOfZero(t *testing.T) {
	t.Parallel()
	b := newBench(t)
	model := func(counts string) string {
		path := filepath.Join(t.TempDir(), "workload.yaml")
		must(t, os.WriteFile(path, []byte("model: {model_size_bytes: 4096}\ncheckpoint: {"+counts+"}\n"), 0o600))
		return "--model " + path
	}
	saved := b.run(0, model("num_checkpoints_write: 2, num_checkpoints_read: 0")+" --keep")
	saved.wantSound(t, 2, 0)
	loads := model("num_checkpoints_write: 0, num_checkpoints_read: 3")
	wantText(t, b.run(2, loads).Stderr, "num_checkpoints_write", "--load-only")
	loaded := b.run(0, loads+" --load-only")
	loaded.wantSound(t, 0, 3)
}

func TestTensorSizedWrites(t *testing.T) {
	t.Parallel()
	got := newBench(t).run(0, "--model testdata/config.json --layout dcp --weights-only --loads 0")
	var sizes []int
	for _, call := range got.callsOf(trace.Write)[:6] {
		sizes = append(sizes, call.Bytes)
	}
	if want := []int{704, 1001 * 64 * 2, 873, 704, 64 * 2, 873}; !slices.Equal(sizes, want) || len(got.callsOf(trace.Sync)) != 1 {
		t.Errorf("writes of %v, want %v and one flush", sizes, want)
	}
}

func TestCommitFollowsEveryFlush(t *testing.T) {
	t.Parallel()
	b, log := newBench(t), filepath.Join(t.TempDir(), "calls")
	b.wrapper = []string{testenv.Program(t, "strace"), "-f", "-y", "-o", log, "-e", "trace=fsync,/^rename"}
	b.run(0, "--size 64K --shards 2 --layout dcp --loads 0")
	text, err := os.ReadFile(log)
	must(t, err)
	var order []string
	for _, match := range regexp.MustCompile(`(fsync|rename)\w*\(.*?mlior-checkpoint-[^/>]*([^>"]*)`).FindAllStringSubmatch(string(text), -1) {
		order = append(order, match[1]+" "+regexp.MustCompile(`__\d_0`).ReplaceAllString(match[2], "data"))
	}
	want := "fsync /step-1/data.distcp, fsync /step-1/data.distcp, fsync /step-1, fsync , " +
		"fsync /step-1/.metadata.tmp, rename /step-1/.metadata.tmp, fsync /step-1"
	if got := strings.Join(order, ", "); !strings.HasSuffix(got, want) {
		t.Errorf("calls: %s\nwant them to end: %s", got, want)
	}
}

func TestTheClockCoversFlushAndCommit(t *testing.T) {
	t.Parallel()
	b := newBench(t).with("op=sync path=shard-00002 delay=200ms")
	b.dir, _ = testfs.Mount(t, func(call *testfs.Call) syscall.Errno {
		if call.Op == testfs.Sync && strings.HasPrefix(call.Name, "COMMITTED") {
			time.Sleep(100 * time.Millisecond)
		}
		return 0
	})
	save := b.run(0, "--size 64K --shards 4 --loads 0").Checkpoint.Saves[0]
	if save.SlowestShardSeconds < 0.2 || save.Seconds < save.SlowestShardSeconds+0.1 || *save.StallSeconds != save.Seconds {
		t.Errorf("%+v", save)
	}
}

func TestSlowestShardIsNamed(t *testing.T) {
	t.Parallel()
	got := newBench(t).on(testenv.InProcess, 2).with("op=write path=shard-00003 delay=1s").run(0, "--size 64K --shards 5 --loads 0 --api dummy")
	if save := got.Checkpoint.Saves[0]; save.SlowestShard != 3 || save.SlowestHost == "" || save.MedianShardSeconds >= save.SlowestShardSeconds {
		t.Errorf("%+v", save)
	}
}

func TestReshardingReadsWholeShards(t *testing.T) {
	t.Parallel()
	b := newBench(t)
	b.on(testenv.InProcess, 2).run(0, "--size 2M --save-only")
	got := b.on(testenv.InProcess, 3).run(0, "--load-only")
	perRank := slices.Sorted(slices.Values(got.Phases[0].PerRank.Bytes))
	if !slices.Equal(perRank, []int64{1 << 20, 1 << 20, 2 << 20}) {
		t.Errorf("ranks read %v", perRank)
	}
}

func TestShardLoadedTwiceIsReadDirectly(t *testing.T) {
	t.Parallel()
	for _, layout := range []string{"files", "dcp", "safetensors", "shared"} {
		b := newBench(t)
		b.dir = testfs.Disk(t)
		b.run(0, "--size 2000003 --shards 2 --save-only --layout "+layout)
		got := b.on(testenv.InProcess, 4).run(0, "--load-only")
		if load := got.Phases[0]; load.Withheld() || !load.Verified || load.Bytes != 2*got.Plan.Bytes || got.Checkpoint.WriteReadRatio == nil {
			t.Errorf("%s: %d bytes:\n%s%s", layout, load.Bytes, got.Stdout, got.Stderr)
		}
		var direct int
		for _, open := range got.callsOf(trace.Open) {
			if strings.Contains(open.Flags, "O_DIRECT") {
				direct++
			}
		}
		if direct != 4 {
			t.Errorf("%s: %d of the 4 readers opened with O_DIRECT", layout, direct)
		}
	}
}

func TestShardLoadedTwiceFromTheCacheHasNoFigure(t *testing.T) {
	t.Parallel()
	for flags, hint := range map[string]string{
		"--size 1M --api mmap": "--api POSIX", "--size 1M --transfer-size 10000": "whole pages", "--size 12000": "too small",
	} {
		b := newBench(t)
		b.dir = testfs.Disk(t)
		got := b.run(0, flags+" --shards 2 --load-shards 4 --mtbf 3h")
		load, c := got.Phases[1], got.Checkpoint
		if !load.Withheld() || !load.Has(result.CachedRead) || c.Save == nil || c.Load != nil || c.WriteReadRatio != nil || c.Cost != nil {
			t.Errorf("%s: %+v", flags, c)
		}
		if wantText(t, got.Stdout, "withheld: the load has no rate", hint); !regexp.MustCompile(`(?m)^load .* NA `).MatchString(got.Stdout) {
			t.Errorf("%s: the table has a rate:\n%s", flags, got.Stdout)
		}
	}
}

func TestUnflushedSaveHasNoFigure(t *testing.T) {
	t.Parallel()
	b := newBench(t)
	b.dir = testfs.Disk(t)
	saved := b.with("op=sync errno=EINVAL").run(0, "--size 1M --direct --async --save-only --mtbf 3h")
	if c := saved.Checkpoint; !saved.Phases[0].Withheld() || c.Save != nil || c.Stall != nil || c.Saves[0].StallSeconds != nil || c.Cost != nil {
		t.Errorf("%+v", c)
	}
	wantText(t, saved.Stdout, "withheld: the save has no rate", "has no true time")
	loaded := b.run(0, "--load-only --direct --mtbf 3h")
	if c := loaded.Checkpoint; c.Load == nil || c.WriteReadRatio != nil || c.Cost != nil || !*loaded.Phases[0].Evicted {
		t.Errorf("%+v", c)
	}
	wantText(t, loaded.Stdout, "the save could not be flushed")
}

func TestRatioNeedsAColdLoad(t *testing.T) {
	t.Parallel()
	b := newBench(t)
	b.dir = testfs.Disk(t)
	saved := b.run(0, "--size 4M --shards 2 --save-only")
	got := b.run(0, "--load-only --mtbf 3h")
	load, c := got.Phases[0], got.Checkpoint
	if want := load.Seconds / saved.Phases[0].Seconds; !*load.Evicted || c.WriteReadRatio == nil || math.Abs(*c.WriteReadRatio/want-1) > 1e-9 {
		t.Errorf("want a ratio of %g:\n%s%s", want, got.Stdout, got.Stderr)
	}
	if c.Cost == nil || *c.Cost.RestartSeconds != load.Seconds {
		t.Errorf("cost %+v", c.Cost)
	}
	wantText(t, got.Stdout, "50% rule", "Young/Daly", "Time lost")

	b.dir = testfs.Small(t, 8<<20)
	if got = b.run(0, "--size 1M --mtbf 3h"); got.Checkpoint.WriteReadRatio != nil || got.Checkpoint.Cost.RestartSeconds != nil {
		t.Errorf("figures from a cached load: %+v", got.Checkpoint)
	}
	wantText(t, got.Stdout, "withheld: the load was served from the page cache")
}

func TestTimeLostSaysWhenItIsASubsets(t *testing.T) {
	t.Parallel()
	wantText(t, newBench(t).run(0, "--size 64K --shards 4 --subset 2 --mtbf 3h").Stdout, "for the subset")
}

func TestAsyncReportsStallApart(t *testing.T) {
	t.Parallel()
	b := newBench(t).with("op=sync delay=100ms")
	got := b.run(0, "--size 1M --shards 2 --async --count 2 --interval 40ms")
	got.wantSound(t, 2, 2)
	save := got.Checkpoint.Saves[0]
	if save.Seconds != *save.CopySeconds+got.Phases[0].Seconds || math.Abs(*save.StallSeconds-(save.Seconds-0.04)) > 1e-9 || got.Plan.MemoryBytes < 1<<20 {
		t.Errorf("%+v, %+v", save, got.Plan)
	}
	wantText(t, got.Stdout, "Stall", "Durable")
}

func TestMemoryDoesNotFollowSize(t *testing.T) {
	t.Parallel()
	process := testenv.Command{Words: []string{testenv.Binary(t), "checkpoint", "--shards", "8", "--size", "2G", "--api", "dummy"}}.Start(t)
	code := process.Finish(t).Code
	if kib := process.ProcessState.SysUsage().(*syscall.Rusage).Maxrss; code != 0 || kib > 256<<10 {
		t.Errorf("exit %d with %d KiB resident", code, kib)
	}
}
