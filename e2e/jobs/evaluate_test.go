package jobs_test

import (
	"bytes"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/mlior/mlior/internal/testkit/testenv"
	"github.com/mlior/mlior/internal/testkit/testfs"
	"github.com/mlior/mlior/result"
)

func (b bench) evaluate(more ...string) []string {
	return append([]string{"evaluate", "--dir", b.storage, "--out", ".", "--budget", "1s"}, more...)
}

func TestEvaluateAnswersEveryQuestion(t *testing.T) {
	t.Parallel()
	for _, launcher := range []testenv.Launcher{testenv.InProcess, testenv.MPICH} {
		t.Run(string(launcher), func(t *testing.T) {
			b := newBench(t)
			args := b.evaluate("--label", "A <b>", "--cost", "1000")
			out := testenv.Command{Words: launcher.Mlior(t, 2, args...), Dir: b.home}.Run(t, 0)
			file := b.result()
			var topics []string
			for _, answer := range file.Job.Answers {
				if topics = append(topics, string(answer.Topic)); len(answer.Figures) == 0 {
					t.Errorf("no figures: %+v", answer)
				}
				b.contains(out.Stdout, answer.Question, answer.Text)
			}
			b.equal(topics, []string{"one-thread", "one-client", "scaling", "shared-file", "write-read", "small-files", "cost"})
			checkSmallFiles(t, file)
			checkOneThreadWrite(t, file)
			report, _ := os.ReadFile(filepath.Join(b.home, "report.html"))
			b.contains(string(report), "A &lt;b&gt;", "What does one thread get?", "<svg")
			if lines := strings.Count(out.Stdout, "\n"); lines > 30 {
				t.Errorf("the verdict takes %d lines", lines)
			}
			b.checkTidy()
		})
	}
}

// checkOneThreadWrite works the first figure out again from the phases.
func checkOneThreadWrite(t *testing.T, file *result.File) {
	var bytes, seconds float64
	for _, run := range file.Runs {
		if run.Point.Step == "per-process" && run.Ranks == 1 {
			bytes, seconds = bytes+float64(run.Phases[0].Bytes), seconds+run.Phases[0].Seconds
		}
	}
	if got := file.Job.Answers[0].Figures[0]; got.Name != "write" || got.Value != bytes/seconds {
		t.Errorf("%+v, but one thread wrote %v bytes in %v s", got, bytes, seconds)
	}
}

// checkSmallFiles wants a rate for each phase that ran, and the answer to say which could have none.
func checkSmallFiles(t *testing.T, file *result.File) {
	stats := false
	for _, run := range file.Runs {
		for _, phase := range run.Phases {
			if stats = stats || phase.Name == result.FileStat; run.Point.Step == "small-files" && phase.Withheld() {
				t.Errorf("the %s ran for nothing: %v", phase.Name, phase.Warnings)
			}
		}
	}
	if answer := file.Job.Answers[5]; answer.Figures[0].Name != "file-create" || strings.Contains(answer.Text, "no figure for stats") == stats {
		t.Errorf("%+v", answer)
	}
}

func TestEvaluateKeepsAnEarlierResult(t *testing.T) {
	b := newBench(t)
	b.contains(b.run(0, b.evaluate("--np", "1")...).Stderr, "; raise --budget")
	path := filepath.Join(b.home, "result.json")
	before, _ := os.ReadFile(path)
	b.contains(b.run(2, b.evaluate()...).Stderr, "--force")
	b.run(0, "report", "result.json", "--out", ".")
	derived := testenv.Tree(t, b.home)
	b.contains(b.command("MLIOR_FAULT=op=write errno=EIO", b.evaluate("--force")...).Run(t, 1).Stderr, "still holds the earlier result")
	b.contains(b.run(2, "-w", "--result", "result.json").Stderr, "holds an evaluation")
	if after, _ := os.ReadFile(path); !bytes.Equal(before, after) {
		t.Error("measurements were replaced")
	}
	b.equal(testenv.Tree(t, b.home), derived)
	b.run(0, b.evaluate("--np", "1", "--force")...)
	if after, _ := os.ReadFile(path); bytes.Equal(before, after) {
		t.Error("--force replaced nothing")
	}
	b.equal(testenv.Tree(t, b.home), []string{"report.html", "result.json"})
	b.write(path, "the user's")
	b.contains(b.run(2, b.evaluate("--force")...).Stderr, "not an mlior result")
	b.checkTidy()
}

func TestEvaluateNamesTheFolderThatAKillLeft(t *testing.T) {
	b := newBench(t)
	b.command("MLIOR_FAULT=op=read kill", b.evaluate("--np", "1")...).Run(t, -1)
	left, _ := filepath.Glob(filepath.Join(b.storage, "mlior-job-*"))
	if len(left) != 1 {
		t.Fatalf("the kill left %v", left)
	}
	before := testenv.Tree(t, b.storage)
	out := b.command("MLIOR_FAULT=op=write errno=EIO", b.evaluate("--np", "1")...).Run(t, 1)
	b.contains(out.Stderr, left[0]+" was left by a killed job or evaluation")
	b.equal(testenv.Tree(t, b.storage), before)
}

func TestEvaluateFitsASmallFileSystemAndDoubtsRAM(t *testing.T) {
	t.Parallel()
	b := bench{t, t.TempDir(), testfs.Small(t, 2<<20)}
	out := b.run(4, b.evaluate("--np", "2", "--require", "read >= 1 KB/s")...)
	b.contains(out.Stdout, "Not shown: the ratio means nothing", "not shown read >= 1 KB/s", "may overstate the storage")
	if slices.Contains(b.each(status), "failed") || len(testenv.Tree(t, b.storage)) > 0 {
		t.Error(out.Stderr)
	}
}

func TestEvaluateRefusesBadInputBeforeMakingAnything(t *testing.T) {
	b := newBench(t)
	for flag, want := range map[string]string{
		"--np=99999": "at most", "--dir=absent": "cannot work in absent", "--budget=0": "from 1s to 7d", "--cost=-1": "above zero", "--cost=NaN": "above zero",
		"--rules=jupyter": "did you mean jupiter?", "--require=write>=5": "a rate needs its unit", "--stripe=-c 4": "only Lustre and BeeGFS",
	} {
		b.contains(b.run(2, b.evaluate("--out=new/deep", flag)...).Stderr, want)
	}
	b.contains(b.run(0, b.evaluate("--out=new", "--dry-run", "--np=6")...).Stdout, "shared 6 ranks", "half of what is free")
	b.equal(testenv.Tree(t, b.home), nil)
	b.checkTidy()
}
