package checkpoint_test

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/mlior/mlior/internal/testkit/mpitest"
	"github.com/mlior/mlior/internal/testkit/testenv"
	"github.com/mlior/mlior/internal/testkit/testfs"
	"github.com/mlior/mlior/result"
)

func overwrite(path string, offset int64, data []byte) error {
	file, err := os.OpenFile(path, os.O_WRONLY, 0)
	if err != nil {
		return err
	}
	defer file.Close()
	_, err = file.WriteAt(data, offset)
	return err
}

func flip(path string, offset int64) error {
	data, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	return overwrite(path, offset, []byte{^data[offset]})
}

func TestBadShardsExit3(t *testing.T) {
	t.Parallel()
	const shard, other, older = "step-2/shard-00001.bin", "step-2/shard-00000.bin", "step-1/shard-00001.bin"
	source := newBench(t)
	source.run(0, "--size 400000 --shards 2 --count 2 --keep-last 2 --save-only")
	for name, c := range map[string]struct {
		harm func(in func(string) string) error
		want []string
	}{
		"damaged":   {func(in func(string) string) error { return flip(in(shard), 123_457) }, []string{shard, "offset 123457", "damaged"}},
		"zeroed":    {func(in func(string) string) error { return overwrite(in(shard), 8192, make([]byte, 4096)) }, []string{shard, "offset 819", "zeros"}},
		"truncated": {func(in func(string) string) error { return os.Truncate(in(shard), 5000) }, []string{shard, "truncated", "offset 5000"}},
		"extended":  {func(in func(string) string) error { return os.Truncate(in(shard), 200_001) }, []string{shard, "offset 200000"}},
		"missing":   {func(in func(string) string) error { return os.Remove(in(shard)) }, []string{shard, "missing"}},
		"stale":     {func(in func(string) string) error { return os.Rename(in(older), in(shard)) }, []string{shard, "at offset", "stale"}},
		"marker":    {func(in func(string) string) error { return flip(in("step-2/COMMITTED"), 7) }, []string{"step-2/COMMITTED", "offset 7"}},
		"swapped": {func(in func(string) string) error {
			must(t, os.Remove(in(shard)))
			return os.Link(in(other), in(shard))
		}, []string{shard, "at offset", "another file"}},
	} {
		b := newBench(t)
		must(t, os.CopyFS(b.dir, os.DirFS(source.folder())))
		must(t, c.harm(func(name string) string { return filepath.Join(b.dir, name) }))
		before := len(sizesBelow(t, b.dir))
		got := b.run(3, "--load-only")
		if wantText(t, got.Stderr, c.want...); len(got.Phases) > 0 || len(sizesBelow(t, b.dir)) != before {
			t.Errorf("%s: a failed load has a rate, or removed files", name)
		}
	}
}

func TestDamagedHeaderExits3(t *testing.T) {
	t.Parallel()
	b := newBench(t)
	must(t, os.CopyFS(b.dir, os.DirFS("testdata/version1")))
	must(t, flip(filepath.Join(b.dir, "step-1/model-00002-of-00002.safetensors"), 40))
	wantText(t, b.run(3, "--load-only").Stderr, "model-00002-of-00002.safetensors", "offset 40", "header")
}

func TestNoMarkerIsIncomplete(t *testing.T) {
	t.Parallel()
	for layout, marker := range map[string]string{"files": "step-1/COMMITTED", "dcp": "step-1/.metadata", "deepspeed": "latest"} {
		b := newBench(t)
		b.run(0, "--size 64K --shards 2 --save-only --layout "+layout)
		must(t, os.Remove(filepath.Join(b.folder(), marker)))
		wantText(t, b.run(3, "--load-only").Stderr, "incomplete", marker)
	}
}

func TestKilledSaveLeavesThePreviousOne(t *testing.T) {
	t.Parallel()
	for layout, second := range map[string]string{"files": "step-2", "megatron": "iter_0000002"} {
		b := newBench(t)
		flags := "--size 1M --shards 2 --count 3 --transfer-size 64K --layout " + layout
		b.with("op=write path="+second+" skip=3 kill").run(-1, flags)
		loaded := b.run(0, "--load-only")
		if loaded.wantSound(t, 0, 1); loaded.Checkpoint.Loads[0].Step != 1 {
			t.Errorf("loaded %+v", loaded.Checkpoint.Loads)
		}
		wantText(t, loaded.Stderr, second+", which is incomplete")
		wantText(t, b.run(0, flags).Stderr, "which a killed run left")
		b.wantEmpty()
	}
}

func TestKilledJobLeavesAnEarlierJobsCheckpoint(t *testing.T) {
	t.Parallel()
	b := newBench(t)
	b.run(0, "--size 64K --save-only")
	earlier := b.folder()
	b.with("op=sync kill").run(-1, "--size 128K --save-only")
	if got := b.run(0, "--load-only"); got.Plan.Bytes != 64<<10 {
		t.Errorf("loaded %d bytes", got.Plan.Bytes)
	}
	if b.run(0, "--size 64K"); b.folder() != earlier {
		t.Errorf("%s is gone", earlier)
	}
}

func TestOnlyItsOwnFolderGoes(t *testing.T) {
	t.Parallel()
	b := newBench(t)
	b.with("op=sync kill").run(-1, "--size 64K")
	left, _ := filepath.Rel(b.dir, b.folder())
	theirs := []string{"latest", "step-1/shard-00000.bin", "mlior-checkpoint-mine/step-1/shard-00000.bin", left + "/step-1/notes.txt"}
	for _, name := range theirs {
		must(t, os.MkdirAll(filepath.Dir(filepath.Join(b.dir, name)), 0o777))
		must(t, os.WriteFile(filepath.Join(b.dir, name), []byte("mine"), 0o600))
	}
	b.run(0, "--size 64K --count 2")
	sizes := sizesBelow(t, b.dir)
	for _, name := range theirs {
		if sizes[name] != 4 || len(sizes) != len(theirs) {
			t.Errorf("%s: left are %v", name, sizes)
		}
	}
}

func TestChangedShardOfAKilledRunStays(t *testing.T) {
	t.Parallel()
	b := newBench(t)
	b.with("op=sync kill").run(-1, "--size 3M")
	shard := filepath.Join(b.folder(), "step-1/shard-00000.bin")
	edited, err := os.ReadFile(shard)
	must(t, err)
	copy(edited[len(edited)-4:], "mine")
	must(t, os.WriteFile(shard, edited, 0o600))
	wantText(t, b.run(0, "--size 64K").Stderr, shard+" is not the file that the run wrote")
	if data, _ := os.ReadFile(shard); !slices.Equal(data, edited) {
		t.Errorf("the file now holds %d other bytes", len(data))
	}
}

// Locks on the mount are the kernel's own and do not reach the folder behind it, as between
// two hosts. Both runs have the same host name.
func TestRunWhoseLockDoesNotReachIsLeftAlone(t *testing.T) {
	t.Parallel()
	here, there := newBench(t), newBench(t)
	there.dir, here.dir = testfs.Mount(t, func(*testfs.Call) syscall.Errno { return 0 })
	process, _ := there.startWaiting("")
	before := len(sizesBelow(t, here.folder()))
	wantText(t, here.run(0, "--size 64K").Stderr, "may still be at work")
	if after := sizesBelow(t, here.folder()); len(after) != before {
		t.Errorf("of %d files, left are %v", before, after)
	}
	wantText(t, here.run(0, "--load-only").Stderr, "may still be at work")
	must(t, process.Process.Signal(syscall.SIGINT))
	process.Finish(t)
}

// startWaiting starts a run, and returns once it is asleep after its first save.
func (b *bench) startWaiting(flags string) (*testenv.Process, string) {
	b.t.Helper()
	command, out := b.command("--size 64K --count 2 --interval 1h " + flags)
	process := command.Start(b.t)
	b.t.Cleanup(func() { _ = process.Wait() }) // An interrupted run still writes its result, so it must end before its folders go.
	for deadline := time.Now().Add(time.Minute); time.Now().Before(deadline); time.Sleep(10 * time.Millisecond) {
		if file, err := result.ReadFile(filepath.Join(out, "result.json")); err == nil && len(file.Runs) > 0 && len(file.Runs[0].Phases) > 0 {
			break
		}
	}
	return process, out
}

func TestLiveRunIsLeftAloneUntilInterrupted(t *testing.T) {
	t.Parallel()
	b := newBench(t)
	process, out := b.startWaiting("")
	live := b.folder()
	if b.run(0, "--size 64K"); b.folder() != live {
		t.Fatal("one run removed another's folder")
	}
	must(t, process.Process.Signal(syscall.SIGINT))
	if got := b.collect(process.Finish(t), out); got.Code != 130 || got.Status != result.Interrupted || len(got.Phases) != 1 {
		t.Errorf("exit %d, status %s, %d phases", got.Code, got.Status, len(got.Phases))
	}
	b.wantEmpty()
}

func TestLoadPassesOverALiveRun(t *testing.T) {
	t.Parallel()
	b := newBench(t)
	b.run(0, "--size 128K --save-only")
	earlier := b.folder()
	b.startWaiting("")
	got := b.run(0, "--load-only")
	if wantText(t, got.Stderr, "another run is still at work"); got.Checkpoint.Folder != earlier {
		t.Errorf("loaded %s, want %s", got.Checkpoint.Folder, earlier)
	}
	must(t, os.RemoveAll(earlier))
	wantText(t, b.run(2, "--load-only").Stderr, "wait for it to end")
}

// The test plays a run whose lock does not reach the loader's host, and acts as the first shard is opened.
func TestCheckpointRemovedDuringTheLoadIsNotCorrupt(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		layout, tracker string
		remove          []string
		code            int
		want            string
	}{
		"removed": {layout: "files", remove: []string{"step-1/COMMITTED", "step-1/shard-00001.bin"}, code: 1, want: "another run removed it"},
		"pruned":  {layout: "megatron", tracker: "3", remove: []string{"iter_0000001/mp_rank_01"}, code: 1, want: "another run removed it"},
		"lost":    {layout: "megatron", tracker: "2", remove: []string{"iter_0000001/mp_rank_01"}, code: 3, want: "mp_rank_01/model_optim_rng.pt"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			source, b := newBench(t), newBench(t)
			source.run(0, "--size 64K --shards 2 --save-only --layout "+c.layout)
			path := filepath.Join(source.folder(), "mlior-manifest.json") // The run that is played keeps two.
			manifest, _ := os.ReadFile(path)
			if err := os.WriteFile(path, []byte(strings.Replace(string(manifest), `"keep_last":1`, `"keep_last":2`, 1)), 0o600); err != nil {
				t.Fatal(err)
			}
			var backing atomic.Pointer[string]
			interfere := sync.OnceFunc(func() {
				if c.tracker != "" {
					_ = os.WriteFile(filepath.Join(*backing.Load(), "latest_checkpointed_iteration.txt"), []byte(c.tracker), 0o600)
				}
				for _, name := range c.remove {
					_ = os.RemoveAll(filepath.Join(*backing.Load(), name))
				}
			})
			mounted, files := testfs.Mount(t, func(call *testfs.Call) syscall.Errno {
				if call.Op == testfs.Open && (call.Name == "shard-00000.bin" || call.Name == "model_optim_rng.pt") {
					interfere()
				}
				return 0
			})
			backing.Store(&files)
			must(t, os.CopyFS(files, os.DirFS(source.folder())))
			b.dir = mounted
			wantText(t, b.run(c.code, "--load-only").Stderr, c.want)
		})
	}
}

func TestFaultsKeepFinishedPhasesAndLeaveNothing(t *testing.T) {
	t.Parallel()
	for _, c := range []struct {
		fault, flags string
		code, phases int
		want         string
	}{
		{"op=write path=/step-2/ errno=ENOSPC", "", 1, 1, "no space left"},
		{"op=sync path=/step-2/ errno=EDQUOT", "--layout shared", 1, 1, "quota"},
		{"op=close errno=EIO", "--async", 1, 0, "input/output error"},
		{"op=read errno=EIO", "--layout dcp", 1, 2, "input/output error"},
		{"op=write path=/step-2/ offset=20k drop", "--transfer-size 16K", 1, 1, "offset 16384"},
	} {
		t.Run(c.fault, func(t *testing.T) {
			t.Parallel()
			b := newBench(t).on(testenv.InProcess, 2).with(c.fault + " rank=1")
			got := b.run(c.code, "--size 256K --shards 4 --count 2 "+c.flags)
			if wantText(t, got.Stderr, "rank ", b.dir, c.want); len(got.Phases) != c.phases || got.Status != result.Failed {
				t.Errorf("%d phases, status %s", len(got.Phases), got.Status)
			}
			b.wantEmpty()
		})
	}
}

// The writes of the second save are reported as done, and never made.
func TestShortCheckpointIsNeverCommitted(t *testing.T) {
	t.Parallel()
	try := func(t *testing.T, b *bench, flags, second string) {
		t.Helper()
		got := b.with("op=write rank=1 skip=1 drop path="+second).run(1, "--size 1M --shards 2 --count 2 --keep --transfer-size 64K "+flags)
		if wantText(t, got.Stderr, second, "lost writes"); len(got.Phases) != 1 {
			t.Errorf("%s: %d phases", flags, len(got.Phases))
		}
		if loaded := b.run(0, "--load-only"); loaded.Checkpoint.Loads[0].Step != 1 {
			t.Errorf("%s: step %d was committed", flags, loaded.Checkpoint.Loads[0].Step)
		}
	}
	for flags, second := range map[string]string{
		"--async": "/step-2/", "--layout dcp --threads 2": "/step-2/", "--layout safetensors": "/step-2/", "--layout shared": "/step-2/",
		"--layout megatron": "/iter_0000002/", "--layout deepspeed": "_step2/", "--layout dlio": "_step2/",
	} {
		try(t, newBench(t).on(testenv.InProcess, 2), flags, second)
	}
	testenv.EachMPI(t, func(t *testing.T, launcher testenv.Launcher) {
		try(t, newBench(t).on(launcher, 2), "--layout shared --api mpiio --collective=false", "/step-2/")
	})
}

// HDF5 gives the file its full size, whatever arrives.
func TestHDF5CheckpointWithHolesIsNeverCommitted(t *testing.T) {
	t.Parallel()
	mpitest.ParallelHDF5(t, testenv.OpenMPI)
	for _, layout := range []string{"shared", "files"} {
		b := newBench(t).on(testenv.OpenMPI, 2)
		flags := "--size 1M --api hdf5 --collective=false --transfer-size 64K --layout " + layout
		whole := b.run(0, flags)
		whole.wantSound(t, 1, 1)
		wantText(t, b.with("op=write rank=1 skip=1 drop").run(1, flags+" --save-only").Stderr, "lost writes")
		b.wantEmpty()
	}
}

func TestFailureInACollectiveWrite(t *testing.T) {
	t.Parallel()
	b := newBench(t).on(testenv.OpenMPI, 2).with("op=write rank=1 skip=1 errno=EIO after")
	wantText(t, b.run(1, "--size 1M --shards 3 --layout shared --api mpiio --transfer-size 64K").Stderr, "rank 1", "checkpoint.bin")
	b.wantEmpty()
}

func TestFailedSaveOnlyKeepsWhatWasCommitted(t *testing.T) {
	t.Parallel()
	b := newBench(t)
	b.with("op=sync errno=EIO").run(1, "--size 64K --save-only")
	b.wantEmpty()
	b.with("op=sync path=_step2/ errno=EIO").run(1, "--size 64K --count 2 --save-only --layout deepspeed")
	if got := b.run(0, "--load-only"); strings.Contains(got.Stderr, "incomplete") {
		t.Errorf("the failed save is still there:\n%s", got.Stderr)
	}
}

func TestSpaceIsCheckedFirst(t *testing.T) {
	t.Parallel()
	b := newBench(t)
	b.dir = testfs.Small(t, 8<<20)
	got := b.run(1, "--shards 8 --size 172G --count 2")
	wantText(t, got.Stderr, "344 GiB", "8 MiB")
	scale := regexp.MustCompile(`--scale [\d.e-]+`).FindString(got.Stderr)
	if b.wantEmpty(); len(got.calls) > 0 || scale == "" {
		t.Fatalf("%d calls were made:\n%s", len(got.calls), got.Stderr)
	}
	b.run(0, "--shards 8 --size 172G --count 2 "+scale)
	wantText(t, b.run(1, "--size 16M --force").Stderr, "no space left")
	b.wantEmpty()
}
