package training

import (
	"context"

	"github.com/mlior/mlior/internal/engine"
	"github.com/mlior/mlior/internal/workload/flagline"
	"github.com/mlior/mlior/mpi"
	"github.com/mlior/mlior/result"
)

// ParseDataset reads the arguments that follow "mlior dataset".
func ParseDataset(args []string) (*Dataset, error) {
	config := NewDataset()
	if err := flagline.Parse(config.Flags(), args); err != nil {
		return nil, err
	}
	return config, nil
}

// Run makes or removes the data set. Every rank of comm must call it, and all get the same error.
// The runs are returned on rank 0, with whatever was measured before a failure. It prints nothing.
func (d *Dataset) Run(ctx context.Context, comm *mpi.Comm) ([]result.Run, error) {
	runs, err := d.RunOn(ctx, engine.NewGroup(comm))
	if comm.Rank() != 0 {
		return nil, err
	}
	return runs, err
}

// RunOn is Run for the mlior command and for jobs, which print and record what happens.
func (d *Dataset) RunOn(ctx context.Context, group engine.Group) ([]result.Run, error) {
	return d.run(ctx, group)
}

// ParseTrain reads the arguments that follow "mlior train".
func ParseTrain(args []string) (*Train, error) {
	config := NewTrain()
	if err := flagline.Parse(config.Flags(), args); err != nil {
		return nil, err
	}
	return config, nil
}

// Run trains: first it makes the data set with --generate, and with --find-max each trial is a run. Every rank of comm must call it, and all get the same error.
// The runs are returned on rank 0, with whatever was measured before a failure. It prints nothing.
func (t *Train) Run(ctx context.Context, comm *mpi.Comm) ([]result.Run, error) {
	runs, err := t.RunOn(ctx, engine.NewGroup(comm))
	if comm.Rank() != 0 {
		return nil, err
	}
	return runs, err
}

// RunOn is Run for the mlior command and for jobs, which print and record what happens.
func (t *Train) RunOn(ctx context.Context, group engine.Group) ([]result.Run, error) {
	return t.run(ctx, group)
}
