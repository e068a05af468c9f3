package jobs_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/mlior/mlior/internal/testkit/testfs"
	"github.com/mlior/mlior/result"
)

// asRelease1 leaves of the result's fingerprint only what release 1.0.0 stored.
func (b bench) asRelease1() {
	file := b.result()
	file.Job.Fingerprint, _, _ = strings.Cut(file.Job.Fingerprint, ".")
	if err := file.Save(filepath.Join(b.home, "result.json")); err != nil {
		b.Fatal(err)
	}
}

func TestResumeNeedsTheSameFileSystem(t *testing.T) {
	b := newBench(t)
	disk, other := b.storage, testfs.Small(t, 16<<20)
	b.storage = filepath.Join(b.home, "link")
	point := func(to string) {
		_ = os.Remove(b.storage) // There is none at first.
		if err := os.Symlink(to, b.storage); err != nil {
			t.Fatal(err)
		}
	}
	args := b.job(threePoints, "--resume")
	point(disk)
	b.command("MLIOR_FAULT=op=write path=point-1- kill", args...).Run(t, -1) // before anything is measured
	point(other)
	b.contains(b.run(2, args...).Stderr, "on another file system than it was")
	point(disk)
	b.command("MLIOR_FAULT=op=write path=point-2- kill", args...).Run(t, -1)
	b.asRelease1()
	point(other)
	b.contains(b.run(2, args...).Stderr, "link was on", "and is now on")
	point(disk)
	b.contains(b.run(0, args...).Stdout, "Resumed, with 1 of 3 runs")
}

func TestResumeNeedsTheSameInputs(t *testing.T) {
	b := newBench(t)
	const model = `{"model_type": "llama", "hidden_size": 64, "intermediate_size": 96, "num_hidden_layers": 2, "num_attention_heads": 4, "vocab_size": 100}`
	config, sample := filepath.Join(b.home, "config.json"), filepath.Join(b.storage, "testFile")
	b.write(config, model)
	args := b.job("steps: [{workload: checkpoint, ranks: 1, options: {model: .}}, {workload: train, ranks: 1, dir: "+b.storage+"}]", "--resume")
	b.run(0, args...)
	b.write(config, strings.Replace(model, "96", "128", 1))
	b.contains(b.run(2, args...).Stderr, "has changed since the result was begun")
	b.write(config, model)
	b.contains(b.run(0, args...).Stdout, "Resumed, with 2 of 2 runs")
	b.write(sample, "another sample")
	b.contains(b.run(2, args...).Stderr, "has changed since the result was begun")

	b.asRelease1()
	b.write(config, strings.Replace(model, "96", "128", 1))
	b.contains(b.run(2, args...).Stderr, "has changed since the result was begun")
}

func TestIdleOptionsInAJob(t *testing.T) {
	b := newBench(t)
	out := b.run(0, b.job(`steps: [{name: a, ranks: 1, sweep: {api: [POSIX, MMAP], mmap.madv_pattern: [true, false]}},
        {name: b, workload: checkpoint, ranks: 1, size-total: 1M, options: {hdf5.noFill: true}}]`, "--html", "report.html")...)
	b.contains(out.Stderr, "--hdf5.noFill has no effect on POSIX")
	b.equal(b.each(func(run result.Run) string {
		return fmt.Sprint(run.Access.API, " ", len(run.Point.Sweep), " ", strings.Contains(run.Command, "madv") || strings.Contains(run.Command, "noFill"))
	}), []string{"POSIX 1 false", "MMAP 2 true", "MMAP 2 false", "POSIX 0 false"})
}
