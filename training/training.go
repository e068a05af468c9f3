// Package training makes data sets, and reads them as the training of a model would.
//
// The command line is the interface: ParseDataset takes the arguments of "mlior dataset", and
// ParseTrain those of "mlior train". The flags of the command itself, such as --np, --result
// and --help, are errors. What depends on the workload, the folder or the number of ranks is
// checked by each method. A run prints nothing.
//
// One rank is one accelerator. Utilisation follows MLPerf Storage's formula, but results are
// MLPerf-like, never official submissions.
package training

import (
	"context"
	"io"

	"github.com/mlior/mlior/internal/flagline"
	workload "github.com/mlior/mlior/internal/training"
	"github.com/mlior/mlior/mpi"
	"github.com/mlior/mlior/result"
)

// Dataset makes a data set, packs a user's samples into one, or removes one.
// Ranks may share it while they run.
type Dataset struct{ dataset *workload.Dataset }

// ParseDataset reads the arguments that follow "mlior dataset".
func ParseDataset(args []string) (*Dataset, error) {
	dataset := workload.NewDataset()
	if err := flagline.Parse(dataset.Flags(), args); err != nil {
		return nil, err
	}
	return &Dataset{dataset}, nil
}

// Plan returns the runs that so many ranks would make, with no phases. It changes nothing on disk.
func (d *Dataset) Plan(ranks int) ([]result.Run, error) { return d.dataset.Plan(ranks) }

// Describe prints that plan.
func (d *Dataset) Describe(w io.Writer, ranks int) error { return d.dataset.Describe(w, ranks) }

// Run does the work. Every rank of comm must call it, and all get the same error.
// The runs are returned on rank 0.
func (d *Dataset) Run(ctx context.Context, comm *mpi.Comm) ([]result.Run, error) {
	runs, err := d.dataset.Run(ctx, comm)
	return onFirst(comm, runs), err
}

// Train reads a data set as training would. Ranks may share it while they run.
type Train struct{ train *workload.Train }

// ParseTrain reads the arguments that follow "mlior train".
func ParseTrain(args []string) (*Train, error) {
	train := workload.NewTrain()
	if err := flagline.Parse(train.Flags(), args); err != nil {
		return nil, err
	}
	return &Train{train}, nil
}

// Plan returns the runs that so many ranks would make, with no phases. It changes nothing on disk.
func (t *Train) Plan(ranks int) ([]result.Run, error) { return t.train.Plan(ranks) }

// Describe prints that plan.
func (t *Train) Describe(w io.Writer, ranks int) error { return t.train.Describe(w, ranks) }

// Run trains. Every rank of comm must call it, and all get the same error. The runs are returned
// on rank 0: first the data set's with --generate, then the training's, or each trial's with --find-max.
func (t *Train) Run(ctx context.Context, comm *mpi.Comm) ([]result.Run, error) {
	runs, err := t.train.Run(ctx, comm)
	return onFirst(comm, runs), err
}

func onFirst(comm *mpi.Comm, runs []result.Run) []result.Run {
	if comm.Rank() != 0 {
		return nil
	}
	return runs
}
