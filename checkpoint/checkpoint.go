// Package checkpoint measures how long a training job waits to save its state, and how
// long it takes to load it again.
//
// The command line is the interface: Parse turns the flags of "mlior checkpoint" into a
// Config, which can be planned or run on a set of ranks. A run prints nothing.
//
// Data is unique and streamed, so memory does not grow with the checkpoint. A save ends
// when its files, commit marker and folder are durable. A load runs on another host where
// there is one, starts with cold caches, and verifies every byte.
package checkpoint

import (
	"context"
	"io"

	workload "github.com/mlior/mlior/internal/checkpoint"
	"github.com/mlior/mlior/mpi"
	"github.com/mlior/mlior/result"
)

// Config is one checkpoint benchmark, made by Parse. Ranks may share one while they run.
type Config struct{ cycle *workload.Config }

// Parse reads the arguments that follow "mlior checkpoint". The flags of the command itself,
// such as --np, --result and --help, are errors. What depends on the model, the folder or
// the number of ranks is checked by each method.
func Parse(args []string) (*Config, error) {
	cycle, err := workload.Parse(args)
	if err != nil {
		return nil, err
	}
	return &Config{cycle}, nil
}

// Plan returns the one run that so many ranks would make, with no phases. It changes nothing on disk.
func (c *Config) Plan(ranks int) ([]result.Run, error) { return c.cycle.Plan(ranks) }

// Describe prints the files, bytes, space and memory of that run. It changes nothing on disk.
func (c *Config) Describe(w io.Writer, ranks int) error { return c.cycle.Describe(w, ranks) }

// Run saves and loads. Every rank of comm must call it, and all get the same error.
// The run is returned on rank 0, with the phases that came before a failure.
func (c *Config) Run(ctx context.Context, comm *mpi.Comm) ([]result.Run, error) {
	runs, err := c.cycle.Run(ctx, comm)
	if comm.Rank() != 0 {
		return nil, err
	}
	return runs, err
}
