// Package ior is the IOR workload. The public package of this name offers what an outside
// program needs of it; the command and job files also need its list of options.
package ior

import (
	"context"
	"slices"

	"github.com/spf13/pflag"

	"github.com/mlior/mlior/internal/ior/option"
	"github.com/mlior/mlior/internal/ior/runner"
	"github.com/mlior/mlior/mpi"
	"github.com/mlior/mlior/result"
)

// Config is a validated list of tests. Ranks may share one while they run.
type Config struct {
	suite *option.Suite
	args  []string
}

// Parse reads IOR's arguments, and the script that -f names. Long flags that are defined in
// extra, which may be nil, are set there. For -h and --help the error is pflag.ErrHelp.
func Parse(args []string, extra *pflag.FlagSet) (*Config, error) {
	suite, err := option.Parse(args, extra)
	if err != nil {
		return nil, err
	}
	return &Config{suite, slices.Clone(args)}, nil
}

// ParseAsIOR is Parse for a program that was run under IOR's name. It implies --classic,
// and a report whose first line IOR's parsers accept.
func ParseAsIOR(args []string, extra *pflag.FlagSet) (*Config, error) {
	config, err := Parse(append([]string{"--classic"}, args...), extra)
	if err == nil {
		config.suite.AsIOR, config.args = true, config.args[1:]
	}
	return config, err
}

// Flags lists the options of a test, each of which Parse takes as --name=value. Its Lookup
// accepts any spelling: block-size, blockSize or b. Setting them there has no effect.
func Flags() *pflag.FlagSet { return option.Flags() }

// Forced reports whether every test has --force.
func (c *Config) Forced() bool {
	return !slices.ContainsFunc(c.suite.Tests, func(test option.Test) bool { return !test.Force })
}

// Usage lists the options under headings, for a terminal.
func Usage() string { return option.Help() }

// Run runs the tests in order. Every rank of comm must call it, and all get the same error.
// The runs are returned on rank 0, those that came before a failure included.
func (c *Config) Run(ctx context.Context, comm *mpi.Comm) ([]result.Run, error) {
	if err := c.suite.CheckSize(comm.Size()); err != nil {
		return nil, err
	}
	return runner.Run(ctx, comm, c.suite, c.args)
}
