package training_test

import (
	"fmt"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/mlior/mlior/internal/target/trace"
	"github.com/mlior/mlior/internal/testkit/testenv"
	"github.com/mlior/mlior/internal/testkit/testfs"
	"github.com/mlior/mlior/result"
)

func TestWorkloadsRunScaledDown(t *testing.T) {
	t.Parallel()
	testenv.EachLauncher(t, func(t *testing.T, launcher testenv.Launcher) {
		t.Parallel()
		for i, want := range []struct {
			workload, scale, format, accelerator string
			batch                                int64
			compute, threshold                   float64
		}{
			{"unet3d", "1e-4", "npz", "h100", 7, 0.323, 90},
			{"resnet50", "2e-5", "tfrecord", "h100", 400, 0.224, 90},
			{"cosmoflow", "1e-6", "tfrecord", "h100", 1, 0.0035, 70},
			{"bert", "3e-6", "tfrecord", "v100", 48, 0.968, 90},
			{"dlrm", "3e-6", "indexed", "v100", 1, 0.064296, 90},
		} {
			if launcher != testenv.InProcess && (launcher == testenv.OpenMPI) != (i%2 == 1) {
				continue // each workload runs alone and under one of the MPIs
			}
			p := newPlace(t).on(launcher, 2)
			// Open MPI jobs that start together race to make one session folder.
			process := p.with("TMPDIR=" + t.TempDir()).command(fmt.Sprintf("train --generate --dir d --epochs 1 --steps 2 --accelerator h100 --workload %s --scale %s", want.workload, want.scale)).Start(t)
			defer func() { // they mostly sleep, so they run at once
				if outcome := process.Finish(t); outcome.Code != 0 {
					t.Fatalf("%s: exit %d: %s", want.workload, outcome.Code, outcome.Stderr)
				}
				run := p.runs()[1]
				got, epoch := run.Training, run.Phases[0]
				if run.Dataset.Format != want.format || got.Accelerator != want.accelerator || got.BatchSamples != want.batch ||
					got.ComputeSeconds != want.compute || got.ThresholdPercent != want.threshold {
					t.Errorf("%s ran as %+v", want.workload, got)
				}
				if epoch.Epoch.Samples != 2*2*want.batch || epoch.Seconds < 2*want.compute || *epoch.AUPercent > 100 || !epoch.Has(result.SmallDataset) {
					t.Errorf("%s: %d samples in %v s at %v%%, warnings %v", want.workload, epoch.Epoch.Samples, epoch.Seconds, *epoch.AUPercent, epoch.Warnings)
				}
				p.wantEmpty()
			}()
		}
	})
}

// opened returns the data files that a traced run opened, rank by rank in order.
func opened(p *place, line string) (paths []string, calls []trace.Call) {
	p.Helper()
	dir := p.TempDir()
	p.with(append(slices.Clip(p.env), "MLIOR_TRACE="+dir)...).run(line)
	calls, err := trace.Load(dir)
	p.must(err)
	for _, call := range calls {
		if call.Op == trace.Open {
			paths = append(paths, call.Path)
		}
	}
	return paths, calls
}

func TestEachFileIsReadOnceAnEpochInANewOrder(t *testing.T) {
	t.Parallel()
	p := newPlace(t)
	p.run("dataset --dir d --files 26 --sample-size 1000")
	paths, _ := opened(p.on(testenv.InProcess, 3), "train --dir d --batch 2 --readers 3 --epochs 1")
	if slices.Sort(paths); len(paths) != 24 || len(slices.Compact(paths)) != 24 {
		t.Errorf("3 ranks with batches of 2 opened %q, want 24 files once each", paths)
	}
	paths, _ = opened(p, "train --dir d --readers 1")
	again, _ := opened(p, "train --dir d --readers 1")
	if len(paths) != 52 || slices.Equal(paths[:26], paths[26:]) || !slices.Equal(paths, again) {
		t.Errorf("two epochs opened %q, and with the same seed %q", paths, again)
	}
}

// With no compute the readers take the steps, which must still wait for each batch in turn.
func TestWithoutComputeStepsWaitForTheSlowestReader(t *testing.T) {
	t.Parallel()
	p := newPlace(t).with("MLIOR_FAULT=op=read path=img_00_ delay=200ms")
	stdout := p.command("train --generate --dir d --files 13 --sample-size 100 --batch 2 --readers 4 --shuffle=false --epochs 1").Run(t, 0).Stdout
	epoch := p.runs()[1].Phases[0]
	if got := epoch.Epoch; got.Samples != 12 || epoch.Bytes != 1200 || got.BatchWait.MaxSeconds < 0.19 || got.SamplesPerSecond > 12/0.2 || got.SamplesPerSecond < 12/epoch.Seconds {
		t.Errorf("%d bytes in %v s: %+v, waits %+v", epoch.Bytes, epoch.Seconds, got, got.BatchWait)
	}
	if strings.Contains(stdout, "±") {
		t.Errorf("one epoch has a deviation:\n%s", stdout)
	}
}

func TestStreamedBytesAreReadOnce(t *testing.T) {
	t.Parallel()
	runs := newPlace(t).on(testenv.InProcess, 3).run("train --generate --dir d --format tfrecord --samples 60 --samples-per-file 25 --sample-size 3K --sample-stdev 1K")
	if written, read := runs[0].Phases[0].Bytes, runs[1].Phases[0].Bytes; read != written {
		t.Errorf("12 readers read %d bytes of %d", read, written)
	}
}

// A reader that takes 30 ms a sample keeps a 10 ms step at most a third busy.
func TestUtilisationFollowsTheStorage(t *testing.T) {
	t.Parallel()
	p := newPlace(t)
	p.run("dataset --dir d --files 24 --sample-size 1000")
	const line = "train --dir d --epochs 1 --compute-time 10ms --readers 1 --require-pass"
	p.with("MLIOR_FAULT=op=read rank=1 delay=30ms").on(testenv.InProcess, 2).fails(4, line, "under the threshold of 90%")
	epoch := p.runs()[0].Phases[0]
	// Rank 0 has fast storage, but waits at the barrier. Its first wait there counts.
	if *epoch.AUPercent > 34.5 || *epoch.Epoch.Pass || epoch.Epoch.BatchWait.MaxSeconds < 0.02 {
		t.Errorf("utilisation is %v%%, and the longest wait %v s", *epoch.AUPercent, epoch.Epoch.BatchWait.MaxSeconds)
	}
	if want := 24 / epoch.Seconds; epoch.Epoch.SamplesPerSecond < want || epoch.Bytes != 24000 {
		t.Errorf("%v samples/s and %d bytes in %v s", epoch.Epoch.SamplesPerSecond, epoch.Bytes, epoch.Seconds)
	}
}

func TestColdAndWarmEpochsAreApart(t *testing.T) {
	t.Parallel()
	p := newPlace(t)
	run := p.last("train --generate --keep --dir d --files 40 --sample-size 64K --epochs 3 --warm")
	if run.Phases[0].Has(result.MemoryFS) {
		testenv.Skip(t, "a temporary folder on disk")
	}
	if cold, warm := run.Training.Cold, run.Training.Warm; cold == nil || cold.Epochs != 1 || warm.Epochs != 2 || !run.Phases[1].Has(result.CachedRead) {
		t.Errorf("cold %+v, warm %+v", cold, warm)
	}
	var samples, seconds float64
	for _, epoch := range run.Phases {
		samples, seconds = samples+40, seconds+40/epoch.Epoch.SamplesPerSecond
	}
	if got := run.Training.All.SamplesPerSecond; math.Abs(got*seconds/samples-1) > 1e-9 {
		t.Errorf("all epochs have %v samples/s, from %v samples in %v s", got, samples, seconds)
	}
	p.fails(2, "train --dir d --warm --evict-when every", "give one")
	for _, flags := range []string{"", "--api mmap", "--direct"} {
		if run := p.last("train --dir d " + flags); run.Training.Warm != nil || run.Phases[1].Has(result.CachedRead) || run.Phases[1].Bytes != 40<<16 {
			t.Errorf("%s: warm %+v, %d bytes, warnings %v", flags, run.Training.Warm, run.Phases[1].Bytes, run.Phases[1].Warnings)
		}
	}
}

func TestDirectReadsAreAlignedInEveryContainer(t *testing.T) {
	t.Parallel()
	for _, format := range []string{"files", "npz", "tfrecord", "tar", "indexed"} {
		p := newPlace(t)
		_, calls := opened(p, "train --generate --dir d --direct --samples 12 --sample-size 9999 --sample-stdev 3K --transfer-size 8K --format "+format+grouped(format, "--samples-per-file 5"))
		reads := slices.DeleteFunc(calls, func(call trace.Call) bool { return call.Op != trace.Read })
		if len(reads) == 0 || slices.ContainsFunc(reads, func(call trace.Call) bool { return (call.Offset|int64(call.Bytes))%4096 != 0 || call.Bytes > 8192 }) {
			t.Errorf("%s was read as %+v", format, reads)
		}
	}
}

func TestFindMaxStopsWhereTheStorageDoes(t *testing.T) {
	t.Parallel()
	testenv.EachLauncher(t, func(t *testing.T, launcher testenv.Launcher) {
		t.Parallel()
		p := newPlace(t)
		// With two steps in order, the fourth rank reads file 7, which is far too slow.
		mounted, backing := testfs.Mount(t, func(call *testfs.Call) syscall.Errno {
			if call.Op == testfs.Read && strings.HasPrefix(call.Name, "img_07_") {
				time.Sleep(time.Second)
			}
			return 0
		})
		p.run("dataset --files 40 --sample-size 100 --dir " + backing)
		if launcher != testenv.InProcess {
			p = p.on(launcher, 4)
		}
		// The threshold is low enough for a busy machine.
		runs := p.run("train --find-max --epochs 1 --steps 2 --shuffle=false --readers 0 --compute-time 100ms --threshold 15 --dir " + mounted)
		var tried []int
		for _, run := range runs {
			tried = append(tried, run.Ranks)
		}
		if search := runs[len(runs)-1].Training.Search; !slices.Equal(tried, []int{1, 2, 4, 3}) || search == nil || search.Accelerators != 3 {
			t.Errorf("tried %v and found %+v, want 3", tried, search)
		}
	})
}

func TestCheckpointsLieOutsideTheEpoch(t *testing.T) {
	t.Parallel()
	p := newPlace(t).on(testenv.InProcess, 2).with("MLIOR_FAULT=op=write path=checkpoints delay=300ms")
	run := p.last("train --generate --dir d --files 8 --sample-size 100 --compute-time 1ms --checkpoint-size 1001 --checkpoint-steps 3 --checkpoint-dir saves")
	var when []string
	for _, saved := range run.Training.Checkpoints {
		when = append(when, fmt.Sprint(saved.Epoch, saved.Step, saved.Bytes, saved.Seconds >= 0.3))
	}
	if want := []string{"0 3 1001 true", "1 2 1001 true"}; !slices.Equal(when, want) {
		t.Errorf("checkpoints (epoch, step, bytes, slow) are %q, want %q", when, want)
	}
	epoch := run.Phases[0]
	whole := epoch.PerHost[0].Seconds
	if epoch.Bytes != 800 || epoch.Epoch.CheckpointSeconds < 0.3 || math.Abs(epoch.Seconds+epoch.Epoch.CheckpointSeconds-whole) > 1e-6 {
		t.Errorf("the epoch has %d bytes in %v s, and %v s of checkpoints, of %v s", epoch.Bytes, epoch.Seconds, epoch.Epoch.CheckpointSeconds, whole)
	}
	p.wantEmpty()
}

func TestAUsersFolderIsOnlyRead(t *testing.T) {
	t.Parallel()
	p := newPlace(t)
	writeSamples(p)
	before := p.digests("mine")
	p.fails(2, "train --dir mine --checkpoint-size 1K", "only read")
	run := p.on(testenv.InProcess, 3).last("train --dir mine --sample-size 1M")
	if epoch := run.Phases[1]; epoch.Epoch.Samples != 9 || epoch.Bytes != 36*700 || epoch.Verified || !strings.Contains(fmt.Sprint(epoch.Warnings), "samples average") {
		t.Errorf("%d samples, %d bytes, verified %v, warnings %v", epoch.Epoch.Samples, epoch.Bytes, epoch.Verified, epoch.Warnings)
	}
	if !slices.Equal(p.digests("mine"), before) {
		t.Error("the folder changed")
	}
}

func TestAUsersShardsAreReadByTheRecord(t *testing.T) {
	t.Parallel()
	for _, format := range []string{"tfrecord", "tar"} {
		p := newPlace(t)
		p.run("dataset --dir d --samples 20 --samples-per-file 7 --sample-size 2K --sample-stdev 500 --format " + format)
		p.must(os.Remove(p.path("d/mlior-dataset.json")))
		run := p.on(testenv.InProcess, 4).last("train --dir d")
		if data := run.Dataset; data.Format != format || data.Source != "folder" || run.Phases[0].Epoch.Samples != 20 {
			t.Errorf("read %d samples of %+v", run.Phases[0].Epoch.Samples, data)
		}
	}
}

func TestADLIOFileDrivesBothCommands(t *testing.T) {
	t.Parallel()
	p := newPlace(t)
	file, err := filepath.Abs("testdata/small.yaml")
	p.must(err)
	p.run("dataset --workload " + file)
	run := p.last("train --workload " + file)
	got := run.Training
	if names := p.files("data"); len(names) != 7 || names[1] != "data/small/train/0/img_0_of_6.tfrecord" {
		t.Errorf("the data set is %q", names)
	}
	if got.Workload != "small" || got.Readers != 2 || got.ThresholdPercent != 70 || len(run.Phases) != 2 || run.Phases[0].Epoch.Steps != 4 || len(got.Checkpoints) != 1 {
		t.Errorf("ran %d epochs as %+v", len(run.Phases), got)
	}
}

func TestADLIOFolderOnAMissingMountIsNotMade(t *testing.T) {
	t.Parallel()
	p := newPlace(t)
	p.write("w.yaml", []byte("dataset: {num_files_train: 2, record_length_bytes: 4096, data_folder: "+p.path("mount/data")+"}"))
	p.fails(2, "dataset --workload w.yaml", "mount the file system")
	p.fails(2, "train --generate --workload w.yaml", "mount the file system")
	p.must(os.Mkdir(p.path("mount"), 0o755)) // which fails if either command made it
	p.run("dataset --workload w.yaml")
}

func TestADLIOModelsLayersAreNotLeftOutOfItsCheckpoint(t *testing.T) {
	t.Parallel()
	p := newPlace(t)
	p.write("w.yaml", []byte("model: {num_layers: 2}\nworkflow: {checkpoint: true}"))
	p.fails(2, "train --dry-run --workload w.yaml", "--checkpoint-size")
	p.run("train --dry-run --workload w.yaml --checkpoint-size 1G")
}

func TestDryRunOfAFullWorkloadTouchesNothing(t *testing.T) {
	t.Parallel()
	p := newPlace(t)
	for _, command := range []string{"dataset", "train"} {
		if plan := p.last(command + " --dry-run --dir d --workload cosmoflow").Plan; plan.Files != 524288 || plan.Bytes != 524288*2828486 {
			t.Errorf("%s plans %+v", command, plan)
		}
	}
	p.wantEmpty()
}
