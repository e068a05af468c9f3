package jobs_test

import (
	"io"
	"strings"
	"testing"

	"github.com/mlior/mlior/internal/testkit/testenv"
	"github.com/mlior/mlior/jobs"
)

func TestDescriptionsFollowTheRanksAndWriteNothing(t *testing.T) {
	dir := t.TempDir()
	job, err := jobs.ParseJob([]string{"scaling", "--dir", dir, "--set", "size-per-rank=1M", "--set", "transfer-size=1M"})
	if err != nil {
		t.Fatal(err)
	}
	evaluation, err := jobs.ParseEvaluation([]string{"--dir", dir, "--budget", "1m"})
	if err != nil {
		t.Fatal(err)
	}
	for wanted, describe := range map[string]func(io.Writer, int) error{
		"Points: 6, with 3 repetitions": job.Describe, // two steps, on 1, 2 and 4 ranks
		"checkpoint   4 ranks":          evaluation.Describe,
	} {
		var text strings.Builder
		if err := describe(&text, 4); err != nil || !strings.Contains(text.String(), wanted) {
			t.Errorf("want %q, got %v and\n%s", wanted, err, &text)
		}
	}
	if left := testenv.Tree(t, dir); len(left) > 0 {
		t.Errorf("describing left %v", left)
	}
}
