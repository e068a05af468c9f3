package warnings_test

import (
	"flag"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/mlior/mlior/internal/figures"
	"github.com/mlior/mlior/internal/testkit/testenv"
	"github.com/mlior/mlior/internal/testkit/testfs"
	"github.com/mlior/mlior/result"
)

var (
	draws     = flag.Int("draws", 24, "how many commands TestNoProvenFigureBeatsTheDisk draws")
	firstSeed = flag.Int("seed", 1, "the seed of the first; each later one takes the next")
)

// The disk's speed. It serves one request at a time, and a busy machine only slows it down.
const (
	diskBytesPerSecond    = 16 << 20
	diskRequestsPerSecond = 500
	sampleBytes           = 16 << 10
)

// knownDisk returns a folder of that speed, with the page cache in front of it.
func knownDisk(t *testing.T, kind string) string {
	t.Helper()
	var turn sync.Mutex
	var ready atomic.Bool
	serve := func(call *testfs.Call) syscall.Errno {
		if call.Bytes > 0 && ready.Load() {
			turn.Lock()
			defer turn.Unlock()
			time.Sleep(max(time.Second/diskRequestsPerSecond, time.Duration(call.Bytes)*time.Second/diskBytesPerSecond))
		}
		return 0
	}
	defer ready.Store(true)
	mount := testfs.MountCached
	if kind == "loop" {
		mount = testfs.Mount
	}
	dir, _ := mount(t, serve)
	if kind == "fuse" {
		return dir
	}
	return testfs.Loop(t, dir, "defaults")
}

// drawn is a command, and the kind of knownDisk that it runs on.
type drawn struct {
	disk, fault string
	ranks       int
	args        []string
}

// pick takes one of the choices that each text lists between bars. A choice may be empty.
func pick(t *rapid.T, lists ...string) (words []string) {
	for _, list := range lists {
		choices := strings.Split(list, "|")
		words = append(words, strings.Fields(rapid.SampledFrom(choices).Draw(t, list))...)
	}
	return words
}

func drawCommand(t *rapid.T) drawn {
	const apis = "|--direct|--api MMAP|--api URING|--api URING --direct|--api AIO|--api AIO --direct|--api MPIIO|--api HDF5|--api DUMMY"
	command := drawn{disk: pick(t, "fuse|loop|cached-loop")[0], ranks: rapid.IntRange(1, 3).Draw(t, "ranks")}
	if rapid.IntRange(0, 15).Draw(t, "fault") == 7 {
		command.fault = "op=read drop"
	}
	switch pick(t, "ior|checkpoint|train|ior")[0] {
	case "ior":
		command.args = pick(t, apis, "-t 4k -b 256k|-t 512 -b 64k|-t 64k -b 1m|-t 1m -b 2m|-t 4k -b 16k -s 16|-t 6000 -b 384000", "-z||-z -z", "|-F",
			"||--classic|--classic -e -l unique|--classic -e -l unique --evict|--evict=false", "||-Y|-C|-i 2|-D 1|-O minTimeDuration=1|-w -W -r -R")
	case "checkpoint":
		command.args = pick(t, "checkpoint --size 3M", apis, "|--layout shared|--layout safetensors", "|--transfer-size 16k|--transfer-size 1m",
			"||--threads 2|--async|--count 2|--loads 2|--load-shards 1|--load-shards 5")
	default:
		command.args = pick(t, fmt.Sprint("train --generate --samples 192 --sample-size ", sampleBytes), "|--direct|--api MMAP",
			"|--format tar|--format tfrecord|--format npz|--format indexed|--format lmdb|--format hdf5", "|--readers 0|--readers 1", "|--batch 8",
			"|--compute-time 100us", "||--warm|--evict-when never|--shuffle=false|--steps 6|--checkpoint-size 1M --checkpoint-epochs 1")
	}
	return command
}

// ceilings gives the most that the disk allows of each figure.
func ceilings() map[figures.Figure]float64 {
	most := map[figures.Figure]float64{{Phase: result.Epoch, Metric: figures.Samples}: diskBytesPerSecond / sampleBytes}
	for _, name := range []result.PhaseName{result.Write, result.Read, result.Save, result.Load, result.Epoch} {
		most[figures.Figure{Phase: name, Metric: figures.Bandwidth}] = diskBytesPerSecond
	}
	most[figures.Figure{Phase: result.Write, Metric: figures.IOPS}] = diskRequestsPerSecond
	most[figures.Figure{Phase: result.Read, Metric: figures.IOPS}] = diskRequestsPerSecond
	return most
}

// check runs the command, and returns how many figures it proved. Options that mlior refuses prove none.
func (d drawn) check(t *testing.T) (proven int64) {
	t.Helper()
	path := filepath.Join(t.TempDir(), "result.json")
	launcher := testenv.InProcess
	if slices.Contains(d.args, "MPIIO") || slices.Contains(d.args, "HDF5") {
		launcher = testenv.OpenMPI
	}
	args := slices.Concat(d.args, []string{"--dir", knownDisk(t, d.disk), "--result", path, "--progress", "off", "--force"})
	outcome := testenv.Command{Words: launcher.Mlior(t, d.ranks, args...), Env: []string{"MLIOR_FAULT=" + d.fault}}.Start(t).Finish(t)
	if outcome.Code != 0 {
		t.Logf("%+v: exit %d: %s", d, outcome.Code, outcome.Stderr)
		return 0
	}
	for _, point := range figures.Pool(figures.Afresh(testenv.Result(t, path))) {
		for figure, most := range ceilings() {
			reading := figure.At(point)
			if !reading.Measured || slices.ContainsFunc(reading.Warnings, figures.Disqualifies) {
				continue
			}
			if proven++; reading.Value > most*(1+figures.CachedLimit) {
				t.Errorf("%+v: the %s proves %s, but the disk gives %s", d, figure.Phase, figure.Metric.Format(reading.Value), figure.Metric.Format(most))
			}
		}
	}
	return proven
}

// For a long run: go test ./e2e/warnings -run NoProvenFigure -v -parallel 8 -draws 1000 -seed 100.
func TestNoProvenFigureBeatsTheDisk(t *testing.T) {
	t.Parallel()
	var proven atomic.Int64
	knownDisk(t, "loop") // A machine that cannot mount it skips the whole test.
	t.Cleanup(func() {
		if t.Logf("%d commands proved %d figures", *draws, proven.Load()); proven.Load() < int64(*draws)/4 {
			t.Error("so few proven figures show nothing")
		}
	})
	for seed := *firstSeed; seed < *firstSeed+*draws; seed++ {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			t.Parallel()
			proven.Add(rapid.Custom(drawCommand).Example(seed).check(t))
		})
	}
}
