package report_test

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/mlior/mlior/internal/testkit/testenv"
	"github.com/mlior/mlior/internal/testkit/testfs"
	"github.com/mlior/mlior/jobs"
	"github.com/mlior/mlior/result"
)

func TestAnEditedResultIsJudgedAgain(t *testing.T) {
	t.Parallel()
	dir := testfs.Disk(t)
	write(t, dir, "job.yaml", []byte("steps: [{name: s, ranks: 1, size-per-rank: 1M, sweep: {transfer-size: [64K, 1M]}}]\nrequire: [write >= 1 PB/s]\n"))
	testenv.Mlior(t, dir, 4, "run", "job.yaml", "--dir", ".", "--result", "true.json")
	for want, edit := range map[string]func(*result.Phase){
		"fail":      func(*result.Phase) {},
		"not shown": func(p *result.Phase) { p.Seconds = 1e-10 },
	} {
		file := testenv.Result(t, filepath.Join(dir, "true.json"))
		file.Error, file.Job.Requirements[0].Outcome, file.Job.Answers[0].Text = nil, result.Pass, "Invented."
		for i := range file.Runs {
			edit(&file.Runs[i].Phases[0])
		}
		if err := file.Save(filepath.Join(dir, "edited.json")); err != nil {
			t.Fatal(err)
		}
		report, comparison := testenv.Mlior(t, dir, 0, "report", "edited.json").Stdout, testenv.Mlior(t, dir, 0, "compare", "edited.json", "true.json").Stdout
		contains(t, report, "0 of 1 met", "write >= 1 PB/s "+want, "Best write")
		contains(t, comparison, "write >= 1 PB/s "+want)
		contains(t, jobs.Outcome(file), want+" write >= 1 PB/s")
		if all := report + comparison + jobs.Outcome(file); strings.Contains(all, "Invented") {
			t.Error(all)
		}
	}
}

func TestOneResultGivenTwiceIsNotTwiceTheEvidence(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	measure(t, dir, "a.json")
	write(t, dir, "b.json", read(t, dir, "a.json"))
	contains(t, testenv.Mlior(t, dir, 0, "report", "a.json", "b.json").Stdout, "2 points", "overlapped in time")
}
