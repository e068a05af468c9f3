// Package ior runs IOR's tests from IOR's command lines and scripts.
//
// As in the command, a test flushes, evicts, writes unique data and reads on another host.
// The argument --classic gives IOR's own defaults, and the same bytes on disk.
//
// The command line is the interface: Parse turns arguments into a Config, which can be
// planned without I/O or run on a set of ranks. A run prints nothing; IOR's report is
// written only where -O summaryFile asks for it.
package ior

import (
	"context"
	"io"

	workload "github.com/mlior/mlior/internal/ior"
	"github.com/mlior/mlior/mpi"
	"github.com/mlior/mlior/result"
)

// Config is a validated list of tests, made by Parse. Ranks may share one while they run.
type Config struct{ tests *workload.Config }

// Parse reads IOR's arguments, without the program's name, and the script that -f names.
// The flags of the mlior command itself, such as --np, --result and --help, are errors.
func Parse(args []string) (*Config, error) {
	tests, err := workload.Parse(args, nil)
	if err != nil {
		return nil, err
	}
	return &Config{tests}, nil
}

// Plan returns a run for each test, with no phases. It touches nothing.
func (c *Config) Plan(ranks int) ([]result.Run, error) { return c.tests.Plan(ranks) }

// Describe prints the files, bytes and memory of each test. It touches nothing.
func (c *Config) Describe(w io.Writer, ranks int) error { return c.tests.Describe(w, ranks) }

// Run runs the tests in order. Every rank of comm must call it, and all get the same error.
// The runs are returned on rank 0, those that came before a failure included.
func (c *Config) Run(ctx context.Context, comm *mpi.Comm) ([]result.Run, error) {
	return c.tests.Run(ctx, comm)
}
