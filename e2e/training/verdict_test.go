package training_test

import (
	"fmt"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/mlior/mlior/internal/testkit/testfs"
	"github.com/mlior/mlior/result"
)

// wantNoVerdict runs a line with --require-pass, which must show no pass and give the cause.
func (p *place) wantNoVerdict(line, cause string) {
	p.Helper()
	p.fails(4, line+" --require-pass", "no pass was shown", cause)
	runs := p.runs()
	run := runs[len(runs)-1]
	if epoch := run.Phases[0]; epoch.Epoch.Pass != nil || !epoch.Has(result.NoVerdict) || run.Training.All.Pass != nil || run.Training.Search != nil {
		p.Errorf("%s: epoch %+v, warnings %v, all %+v", line, epoch.Epoch, epoch.Warnings, run.Training.All)
	}
}

func TestOnlyTrainingThatIsLikeTheWorkloadGetsAVerdict(t *testing.T) {
	t.Parallel()
	p := newPlace(t)
	p.dir = testfs.Disk(t)
	p.write("w.yaml", []byte("dataset: {num_files_train: 16, record_length_bytes: 4096, format: npz}\ntrain: {computation_time: 0.02}\nmetric: {au: 0.02}"))
	const file = "train --generate --dir d --workload w.yaml"
	if epoch := p.last(file + " --require-pass").Phases[0]; !*epoch.Epoch.Pass {
		t.Errorf("the plain run has %+v", epoch.Epoch)
	}
	for flags, cause := range map[string]string{
		"--scale 0.01":         "the samples average 41 B",
		"--sample-size 1K":     "the samples average 1 KiB",
		"--steps 7":            "run 8 steps or more",
		"--steps 7 --find-max": "run 8 steps or more",
		"--batch 2":            "a batch of 1, not of 2",
		"--accelerator a100":   "not one published for the a100",
	} {
		p.wantNoVerdict(file+" "+flags, cause)
	}
	p.with("MLIOR_FAULT=op=read delay=1ms").wantNoVerdict(file, "MLIOR_FAULT")
	for i := range 8 {
		p.write(fmt.Sprint("empty/", i), nil)
	}
	p.wantNoVerdict("train --dir empty --epochs 1 --readers 1 --compute-time 20ms --threshold 2", "nothing was read")
	for flags, want := range map[string]bool{"bert": false, "bert --accelerator h100": true, "unet3d --batch 1": true} {
		notes := newPlace(t).last("train --dry-run --workload " + flags).Notes
		if strings.Contains(fmt.Sprint(notes), "the step time is") != want {
			t.Errorf("%s has the notes %q", flags, notes)
		}
	}
}

func TestAnEpochThatTheStorageServedTooSlowlyCannotPass(t *testing.T) {
	t.Parallel()
	// The wait for the first batch is left out of utilisation, however long it is.
	mounted, backing := testfs.Mount(t, func(call *testfs.Call) syscall.Errno {
		if call.Op == testfs.Read && strings.HasPrefix(call.Name, "img_0_") {
			time.Sleep(2 * time.Second)
		}
		return 0
	})
	p := newPlace(t)
	p.run("dataset --files 8 --sample-size 4K --dir " + backing)
	p.wantNoVerdict("train --epochs 1 --readers 1 --shuffle=false --compute-time 50ms --threshold 20 --dir "+mounted, "a pass takes 4.00")
}

func TestSamplesThatShareAPageAreNotServedFromTheCache(t *testing.T) {
	t.Parallel()
	p := newPlace(t)
	p.dir = testfs.Disk(t)
	p.run("dataset --dir d --format indexed --samples 200 --sample-size 100")
	run := p.last("train --dir d --epochs 1")
	if epoch := run.Phases[0]; epoch.Withheld() == strings.Contains(fmt.Sprint(run.Notes), "direct I/O") {
		t.Errorf("withheld %v, notes %q", epoch.Withheld(), run.Notes)
	}
	if epoch := p.last("train --dir d --epochs 1 --api mmap").Phases[0]; !epoch.Withheld() || !strings.Contains(fmt.Sprint(epoch.Warnings), "share pages") {
		t.Errorf("mapped samples have a rate, and the warnings %v", epoch.Warnings)
	}
	if epoch := p.last("train --dir d --epochs 1 --api mmap --shuffle=false").Phases[0]; epoch.Withheld() {
		t.Errorf("a stream has no rate: %v", epoch.Warnings)
	}
}

func TestAWorkloadFilesSettingsAreRecorded(t *testing.T) {
	t.Parallel()
	p := newPlace(t)
	p.write("w.yaml", []byte("reader: {prefetch_size: 5, preprocess_time: 0.5}\ntrain: {total_training_steps: 3}"))
	options := p.last("train --dry-run --workload w.yaml --steps 4").Options
	for name, value := range map[string]string{"prefetch": "5", "preprocess-time": "0.5s", "steps": "4", "shuffle": "false"} {
		if !slices.Contains(options, result.Option{Name: name, Value: value}) {
			t.Errorf("no %s of %s in %v", name, value, options)
		}
	}
}
