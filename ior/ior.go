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
	"slices"

	"github.com/mlior/mlior/internal/workload"
	"github.com/mlior/mlior/ior/internal/option"
	"github.com/mlior/mlior/mpi"
	"github.com/mlior/mlior/result"
)

// Config is a validated list of tests. Ranks may share one while they run.
type Config struct {
	suite *option.Suite
	args  []string
}

// Parse reads IOR's arguments, without the program's name, and the script that -f names.
// The flags of the mlior command itself, such as --np, --result and --help, are errors.
func Parse(args []string) (*Config, error) {
	suite, err := option.Parse(args, nil)
	if err != nil {
		return nil, err
	}
	return &Config{suite, slices.Clone(args)}, nil
}

// Run runs the tests in order. Every rank of comm must call it, and all get the same error.
// The runs are returned on rank 0, with whatever was measured before a failure. It prints nothing.
func (c *Config) Run(ctx context.Context, comm *mpi.Comm) ([]result.Run, error) {
	return workload.Collect(ctx, comm, benchmark{c})
}
