package training_test

import (
	"io"
	"strings"
	"testing"

	"github.com/mlior/mlior/internal/testkit/testenv"
	"github.com/mlior/mlior/mpi"
	"github.com/mlior/mlior/result"
	"github.com/mlior/mlior/training"
)

const (
	ranks        = 2
	datasetBytes = 64 * 4096
)

type planner interface {
	Plan(ranks int) ([]result.Run, error)
	Describe(w io.Writer, ranks int) error
}

func checkPlan(t *testing.T, p planner, wanted string) {
	t.Helper()
	var text strings.Builder
	if err := p.Describe(&text, ranks); err != nil || !strings.Contains(text.String(), wanted) {
		t.Errorf("want %q, got %v and\n%s", wanted, err, &text)
	}
	if runs, err := p.Plan(ranks); err != nil || len(runs) != 1 || runs[0].Plan.Bytes != datasetBytes {
		t.Errorf("want one run of %d bytes, got %v and %+v", datasetBytes, err, runs)
	}
}

func parseDataset(t *testing.T, args ...string) *training.Dataset {
	t.Helper()
	dataset, err := training.ParseDataset(args)
	if err != nil {
		t.Fatal(err)
	}
	return dataset
}

func runOnRanks(t *testing.T, dataset *training.Dataset) (runs [ranks][]result.Run) {
	t.Helper()
	err := mpi.Run(mpi.Options{Ranks: ranks}, func(comm *mpi.Comm) (err error) {
		runs[comm.Rank()], err = dataset.Run(t.Context(), comm)
		return err
	})
	if err != nil {
		t.Fatal(err)
	}
	return runs
}

func TestDatasetIsPlannedMadeAndRemoved(t *testing.T) {
	dir := t.TempDir()
	dataset := parseDataset(t, "--dir", dir, "--samples", "64", "--sample-size", "4K")
	checkPlan(t, dataset, "256 KiB in 64 files")
	if left := testenv.Tree(t, dir); len(left) > 0 {
		t.Errorf("planning left %v", left)
	}

	if made := runOnRanks(t, dataset); made[0][0].Phases[0].Bytes != datasetBytes || made[1] != nil {
		t.Errorf("want %d bytes on rank 0 and nothing on rank 1, got %+v", datasetBytes, made)
	}

	train, err := training.ParseTrain([]string{"--dir", dir, "--batch", "8", "--compute-time", "1ms"})
	if err != nil {
		t.Fatal(err)
	}
	checkPlan(t, train, "16,000 samples/s")

	runOnRanks(t, parseDataset(t, "--dir", dir, "--remove"))
	if left := testenv.Tree(t, dir); len(left) > 0 {
		t.Errorf("removal left %v", left)
	}
}
