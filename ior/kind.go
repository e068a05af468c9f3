package ior

import (
	"context"

	"github.com/mlior/mlior/internal/engine"
	"github.com/mlior/mlior/mpi"
	"github.com/mlior/mlior/result"
)

// Run runs the tests in order. Every rank of comm must call it, and all get the same error.
// The runs are returned on rank 0, with whatever was measured before a failure. It prints nothing.
func (c *Config) Run(ctx context.Context, comm *mpi.Comm) ([]result.Run, error) {
	runs, err := c.RunOn(ctx, engine.NewGroup(comm))
	if comm.Rank() != 0 {
		return nil, err
	}
	return runs, err
}

// RunOn is Run for the mlior command and for jobs, which print and record what happens.
func (c *Config) RunOn(ctx context.Context, group engine.Group) ([]result.Run, error) {
	return c.run(ctx, group)
}
