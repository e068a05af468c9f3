package jobs_test

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/mlior/mlior/internal/testkit/testenv"
)

func (b bench) resultText() string {
	b.Helper()
	text, err := os.ReadFile(filepath.Join(b.home, "result.json"))
	if err != nil {
		b.Fatal(err)
	}
	return string(text)
}

func TestOnlyForceReplacesAJobsResult(t *testing.T) {
	b := newBench(t)
	b.run(0, b.job(threePoints)...)
	job := b.resultText()
	for _, line := range []string{
		"-w", "checkpoint --size 1M", "dataset --samples 2 --sample-size 4K --dir set", "train --dir set --epochs 1",
		"run job.yaml --dir .", "-w --dry-run",
	} {
		args := strings.Fields(line + " --result result.json")
		b.write(filepath.Join(b.home, "result.json"), job)
		if b.contains(b.run(2, args...).Stderr, "--force"); b.resultText() != job {
			t.Errorf("%s changed the result", line)
		}
		if b.run(0, append(args, "--force")...); b.resultText() == job {
			t.Errorf("%s --force did not replace the result", line)
		}
	}
}

func TestARunThatMeasuresNothingCostsNoResult(t *testing.T) {
	b := newBench(t)
	b.run(0, "--result", "result.json")
	b.job("steps: [{size-per-rank: 900T}]")
	earlier, before := b.resultText(), testenv.Tree(t, b.home)
	for line, code := range map[string]int{
		"-b 900t -t 1m": 1, "checkpoint --size 900T": 1, "dataset --samples 1000000 --sample-size 1G --dir set": 1, "run job.yaml --dir .": 1,
		"-r": 2, "-M 100%": 2, "train --dir absent": 2, "dataset --from . --format tar --dir " + b.storage: 2,
	} {
		for _, name := range []string{"result.json", "new.json"} {
			b.run(code, strings.Fields(line+" --result "+name)...)
			if b.equal(testenv.Tree(t, b.home), before); b.resultText() != earlier {
				t.Errorf("%s replaced the result", line)
			}
		}
	}
	if b.command("MLIOR_FAULT=op=write errno=EIO", "--result", "result.json").Run(t, 1); b.resultText() != earlier {
		t.Error("a run that failed in its first phase replaced the result")
	}
}

func TestAJobOnAnotherHostIsNotTakenForAKilledOne(t *testing.T) {
	b := newBench(t)
	args := b.job(threePoints, "--resume")
	b.command("MLIOR_FAULT=op=read path=point-2- kill", args...).Run(t, -1)
	resultLock, folderLock := filepath.Join(b.home, ".result.json.mlior-lock"), filepath.Join(b.result().Job.Folders[0], ".mlior-lock")
	for _, path := range []string{resultLock, folderLock} { // as a host whose flock does not reach this one leaves them
		b.write(path, `{"host": "elsewhere", "process": 7, "boot": "b", "reach": "device 1 of boot b"}`)
	}
	earlier, files := b.resultText(), testenv.Tree(t, b.storage)
	b.contains(b.run(2, args...).Stderr, "result.json may be in use by another run (process 7 on elsewhere)", "--force")
	if err := os.Remove(resultLock); err != nil {
		t.Fatal(err)
	}
	b.contains(b.run(2, args...).Stderr, "the job's folder", "on elsewhere")
	b.contains(b.run(0, "run", "job.yaml", "--dir", b.storage).Stderr, "may be running on another host")
	if b.equal(testenv.Tree(t, b.storage), files); b.resultText() != earlier {
		t.Error("the result was taken")
	}
	b.run(0, append(slices.Clone(args), "--force")...)
	b.equal(b.each(status), []string{"ok", "ok", "ok"})
	b.checkTidy()
}
