package training_test

import (
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"syscall"
	"testing"
	"time"

	"github.com/mlior/mlior/internal/testkit/testenv"
	"github.com/mlior/mlior/internal/testkit/testfs"
	"github.com/mlior/mlior/result"
)

func TestAnInterruptedDataSetResumes(t *testing.T) {
	t.Parallel()
	for format, fault := range map[string]string{
		"files": "op=write skip=10 errno=ENOSPC", "indexed": "op=sync skip=30 errno=EIO", "tar": "op=write skip=10 kill",
	} {
		p := newPlace(t)
		line := "dataset --samples 30 --sample-size 2K --sample-stdev 500 --seed 7 --threads 1 --format " + format + " --dir "
		p.run(line + "whole")
		if outcome := p.with("MLIOR_FAULT=" + fault).command(line + "d").Start(t).Finish(t); outcome.Code == 0 {
			t.Fatalf("%s: the fault did not stop it", format)
		}
		p.fails(2, "train --dir d", "unfinished")
		resumed := p.on(testenv.InProcess, 3).last(line + "d")
		if !slices.Equal(p.digests("d"), p.digests("whole")) {
			t.Errorf("%s: the resumed data set differs: %q", format, p.files("d"))
		}
		if whole := p.last(line + "other").Phases[0].Bytes; resumed.Phases[0].Bytes >= whole {
			t.Errorf("%s: resuming wrote all %d bytes again", format, whole)
		}
	}
}

func TestASecondRunWritesOnlyWhatIsMissing(t *testing.T) {
	t.Parallel()
	p := newPlace(t)
	const line = "dataset --dir d --files 5 --sample-size 1K"
	p.run(line)
	if phases := p.last(line).Phases; len(phases) > 0 {
		t.Errorf("a complete data set was written again: %+v", phases)
	}
	p.must(os.Truncate(p.path("d/train/img_2_of_5.bin"), 10))
	p.fails(1, "train --dir d", "d/train/img_2_of_5.bin", "truncated", "offset 10")
	if written := p.last(line).Dataset.FilesWritten; written != 1 {
		t.Errorf("%d files were written, want 1", written)
	}
	p.run("train --dir d")
	p.must(os.Remove(p.path("d/train/img_2_of_5.bin")))
	p.write("d/train/img_2_of_5.bin/mine", nil)
	p.fails(1, line, "img_2_of_5.bin", "is a directory")
}

func TestOnlyMliorsOwnFilesAreReplacedOrRemoved(t *testing.T) {
	t.Parallel()
	p := newPlace(t)
	const line = "dataset --dir d --files 2 --sample-size 1K"
	p.write("d/train/cat.jpg", []byte("mine"))
	p.write("elsewhere", []byte("mine too"))
	p.write("d/.mlior-progress/notes", []byte("mine"))
	p.must(os.Symlink("../../elsewhere", p.path("d/train/img_0_of_2.bin")))
	p.fails(2, line, "mlior did not make it")
	p.fails(2, "train --generate --dir d --files 2", "mlior did not make it")
	p.fails(2, "dataset --remove --dir d", "made no data set")
	p.fails(2, "dataset --from d/train --format tar --dir other", "escape")
	p.fails(2, "dataset --from . --format tar --dir packed", "only read")
	p.fails(2, line+" --force", "img_0_of_2.bin is in the way")
	p.must(os.Remove(p.path("d/train/img_0_of_2.bin")))
	p.run(line + " --force")
	p.fails(2, line+" --format tar", "another data set")
	p.run(line + " --format tar --force")
	p.run("train --generate --dir d --files 2 --sample-size 1K --format tar") // and leaves what it did not make
	p.run("dataset --remove --dir d")
	if left := p.files("."); !slices.Equal(left, []string{"d/.mlior-progress/notes", "d/train/cat.jpg", "elsewhere"}) || string(p.read("elsewhere")) != "mine too" {
		t.Errorf("left: %q", left)
	}
}

func TestAFileWithADataSetsNameIsNeverTaken(t *testing.T) {
	t.Parallel()
	for name, line := range map[string]string{
		"train/img_1_of_2.npz":   "train --generate --files 2 --format npz", // as DLIO names it
		"train/data.bin.sz.idx":  "train --generate --files 2 --format indexed",
		"train/1/img_1_of_3.bin": "dataset --files 3 --subfolders 2",
		"index/0.txt":            "dataset --from mine --format tar",
	} {
		p := newPlace(t).on(testenv.InProcess, 2)
		p.write("mine/sample", []byte("x"))
		// The data set of a killed run is replaced even without --force.
		p.with("MLIOR_FAULT=op=read kill").command("train --generate --dir killed --files 3 --sample-size 1K").Start(t).Finish(t)
		for dir, force := range map[string]string{"bare": " --force", "killed": ""} {
			p.write(dir+"/"+name, []byte("mine"))
			before := p.digests(dir)
			p.fails(2, line+" --dir "+dir+force, name+" is in the way")
			if !slices.Equal(p.digests(dir), before) {
				t.Errorf("%s changed %s: %q", line, dir, p.files(dir))
			}
		}
	}
}

func TestAManifestThatCannotBeReadIsNotReplaced(t *testing.T) {
	t.Parallel()
	p := newPlace(t)
	p.write("d/mlior-dataset.json", []byte("mine"))
	p.fails(2, "dataset --dir d --files 1 --force", "cannot tell which files are its own")
	p.fails(2, "dataset --dir d --remove", "damaged")
}

func TestADirThroughALinkIsTheOneThatTheShellSees(t *testing.T) {
	t.Parallel()
	p := newPlace(t)
	p.must(os.MkdirAll(p.path("far/in"), 0o755))
	p.must(os.Symlink("far/in", p.path("link")))
	p.run("dataset --dir d --files 1")
	p.run("dataset --dir far/d --files 1")
	p.run("dataset --remove --dir link/../d")
	if len(p.files("d")) != 2 || len(p.files("far")) != 0 {
		t.Errorf("left: %q", p.files("."))
	}
}

func TestAFailingRankEndsTheRunAndKeepsFinishedEpochs(t *testing.T) {
	t.Parallel()
	testenv.EachLauncher(t, func(t *testing.T, launcher testenv.Launcher) {
		p := newPlace(t).on(launcher, 2).with("MLIOR_FAULT=op=read rank=1 skip=12 errno=EIO")
		p.fails(1, "train --generate --dir d --files 20 --sample-size 1K --compute-time 1ms", "rank 1", "d/train/img_", "input/output error")
		if run := p.runs()[1]; run.Status != result.Failed || len(run.Phases) != 1 {
			t.Errorf("the run is %s with %d epochs, want failed with 1", run.Status, len(run.Phases))
		}
		p.wantEmpty()
	})
}

func TestShortAndInterruptedCallsAreRetried(t *testing.T) {
	t.Parallel()
	for _, format := range []string{"files", "tfrecord", "npz"} {
		p := newPlace(t).with("MLIOR_FAULT=op=read errno=EINTR count=3; op=read short=100; op=write short=333")
		if epoch := p.last("train --generate --dir d --files 4 --sample-size 5000 --format " + format).Phases[0]; !epoch.Verified || epoch.Bytes < 20000 {
			t.Errorf("%s: %d bytes, verified %v", format, epoch.Bytes, epoch.Verified)
		}
	}
}

func TestAHungReadEndsAtTheStallLimit(t *testing.T) {
	t.Parallel()
	p := newPlace(t).on(testenv.InProcess, 2).with("MLIOR_FAULT=op=read rank=1 hang")
	p.fails(1, "train --generate --dir d --files 8 --sample-size 1K --stall-limit 2s", "rank 1", "read d/train/img_", "hung")
	p.wantEmpty()
}

// startTraining returns once a run is in its first step, which lasts an hour.
func (p *place) startTraining(flags string) *testenv.Process {
	p.Helper()
	own := *p
	own.result = filepath.Join(p.TempDir(), "result.json")
	process := own.command("train --compute-time 1h " + flags).Start(p)
	for deadline := time.Now().Add(time.Minute); time.Now().Before(deadline); time.Sleep(10 * time.Millisecond) {
		if file, err := result.ReadFile(own.result); err == nil && len(file.Runs) > 0 && file.Runs[len(file.Runs)-1].Workload == result.WorkloadTrain {
			break
		}
	}
	return process
}

func TestNoRunChangesADataSetInUse(t *testing.T) {
	t.Parallel()
	const shape, busy = " --dir d --files 4 --sample-size 1K", "another run is using"
	p := newPlace(t)
	for _, keep := range []string{"", " --keep"} {
		process := p.startTraining("--generate" + shape + keep)
		before := p.digests("d")
		for _, line := range []string{"train --generate --dir d --files 2", "dataset --force" + shape, "dataset --remove --dir d"} {
			p.fails(2, line, busy)
		}
		if keep == "" {
			p.fails(2, "train --dir d", busy) // it is about to be removed
		} else {
			p.run("train --dir d")
		}
		if after := p.digests("d"); len(before) != 5 || !slices.Equal(after, before) {
			t.Errorf("the data set changed under a run: %q", p.files("d"))
		}
		p.must(process.Process.Signal(syscall.SIGINT))
		process.Finish(t)
	}
	p.run("dataset --remove --dir d")
}

func TestASignalEndsTrainingAndASIGKILLIsCopedWith(t *testing.T) {
	t.Parallel()
	p := newPlace(t)
	for i, signal := range []syscall.Signal{syscall.SIGKILL, syscall.SIGINT} {
		process := p.startTraining("--generate --dir . --sample-size 1K --checkpoint-size 1K --files " + strconv.Itoa(4+i))
		p.must(process.Process.Signal(signal))
		if outcome := process.Finish(t); signal == syscall.SIGINT && outcome.Code != 130 {
			t.Errorf("exit %d: %s", outcome.Code, outcome.Stderr)
		}
	}
	p.wantEmpty()
}

func TestBadInputIsRefusedBeforeAnythingIsTouched(t *testing.T) {
	t.Parallel()
	p := newPlace(t)
	for line, text := range map[string]string{
		"dataset --workload unet3d":                                        "--dir is missing",
		"dataset --dir d --workload unet":                                  "did you mean unet3d?",
		"dataset --dir d --format hdf":                                     "did you mean hdf5?",
		"dataset --dir d --scale NaN":                                      "--scale NaN",
		"dataset --dir d --files 0":                                        "--files 0",
		"dataset --dir d --workload bert --scale 1e6":                      "more than a data set may have",
		"dataset --dir d --sample-size 5G":                                 "--sample-size 5G",
		"dataset --dir d --files 3 --stripe-count 4":                       "strip",
		"dataset --dir d --from nothing --format tar":                      "--from nothing",
		"train --dir d --workload resnet50":                                "add --generate",
		"train --dir d --generate --files 3 --batch 4":                     "do not fill one batch",
		"train --dir d --generate --accelerator b200":                      "v100, a100, h100",
		"dataset --dir d --format indexed --subfolders 2":                  "--subfolders has no effect",
		"dataset --dir d --format lmdb --threads 2":                        "--threads has no effect",
		"dataset --dir d --samples 8 --samples-per-file 2":                 "--samples-per-file has no effect",
		"dataset --dir d --from x --format indexed --files 2":              "--files has no effect",
		"dataset --dir d --remove --threads 2":                             "--threads has no effect",
		"train --dir d --generate --readers 0 --prefetch 3":                "--prefetch has no effect",
		"train --dir d --generate --shuffle=false --seed 3":                "--seed has no effect",
		"train --dir d --generate --threshold 50":                          "--threshold has no effect",
		"train --dir d --generate --accelerator a100":                      "--accelerator has no effect",
		"train --dir d --generate --warm --epochs 1":                       "--warm has no effect",
		"train --dir d --generate --checkpoint=false --checkpoint-steps 2": "--checkpoint-steps has no effect",
		"train --dir d --samples 8 --keep --dry-run":                       "--keep has no effect",
		"train --dir d --generate --threshold 0.9":                         "percentage",
		"train --dir d --generate --find-max":                              "--compute-time",
		"train --dir d --generate --direct --api mmap":                     "MMAP",
		"train --dir d --generate --direct --format lmdb":                  "--evict-when every",
		"train --dir d --generate --direct --transfer-size 1000":           "multiple of 4K",
		"train --dir d --generate --workload cosmoflow --checkpoint":       "--checkpoint-size",
	} {
		p.fails(2, line, text)
	}
	p.fails(2, "dataset --dir unmounted/d --files 1", "nor the folder above it")
	p.fails(2, "train --generate --dir unmounted/d --files 1", "nor the folder above it")
	p.fails(2, "train --generate --dir d --files 1 --checkpoint-size 1K --checkpoint-dir unmounted/saves", "--checkpoint-dir unmounted/saves")
	p.fails(1, "dataset --dir d --workload bert --scale 1000", "would fit")
	p.wantEmpty()
}

func TestForceSkipsTheSpaceCheckButLosesNoDataSetToIt(t *testing.T) {
	t.Parallel()
	p := newPlace(t)
	p.dir = testfs.Small(t, 1<<20)
	const tooLarge = "dataset --dir d --files 2 --sample-size 1M"
	p.fails(1, tooLarge, "would fit")
	p.fails(1, tooLarge+" --force", "no space left")
	p.run("dataset --dir d --remove")
	p.run("dataset --dir d --files 2 --sample-size 1K")
	p.fails(1, tooLarge+" --force", "would fit")
	p.run("train --dir d")
}

func TestFlagsThatContradictTheDataSetAreRefused(t *testing.T) {
	t.Parallel()
	p := newPlace(t)
	p.run("dataset --dir d --workload cosmoflow --files 4 --sample-size 1K")
	for _, flag := range []string{"--workload bert", "--format tar", "--files 5", "--sample-size 2K", "--scale 0.5"} {
		p.fails(2, "train --dir d "+flag, flag+" does not describe")
		p.fails(2, "dataset --remove --dir d "+flag, flag+" does not describe")
	}
	if got := p.last("train --dir d --files 4 --epochs 1").Training; got.Workload != "cosmoflow" {
		t.Errorf("the manifest's workload gave %+v", got)
	}
	p.run("dataset --dir d --workload cosmoflow --files 4 --sample-size 1K --remove")
}

func TestACheckpointCountsOnlyOnceCommitted(t *testing.T) {
	p := newPlace(t).on(testenv.InProcess, 2).with("MLIOR_FAULT=op=rename path=COMMITTED skip=1 errno=EIO")
	p.fails(1, "train --generate --dir d --files 8 --sample-size 100 --checkpoint-size 1K --checkpoint-steps 2", "COMMITTED", "input/output error")
}
