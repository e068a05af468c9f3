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

	"github.com/spf13/pflag"

	"github.com/mlior/mlior/internal/engine"
	"github.com/mlior/mlior/ior/internal/option"
	"github.com/mlior/mlior/ior/internal/runner"
	"github.com/mlior/mlior/result"
)

// Config is a validated list of tests. Ranks may share one while they run.
type Config struct {
	suite *option.Suite
	args  []string
}

// Parse reads IOR's arguments, without the program's name, and the script that -f names.
// The flags of the mlior command itself, such as --np, --result and --help, are errors.
func Parse(args []string) (*Config, error) { return ParseWith(args, nil) }

// ParseWith is Parse for the command. Long flags that are defined in extra are set there.
// For -h and --help the error is pflag.ErrHelp.
func ParseWith(args []string, extra *pflag.FlagSet) (*Config, error) {
	suite, err := option.Parse(args, extra)
	if err != nil {
		return nil, err
	}
	return &Config{suite, slices.Clone(args)}, nil
}

// ParseAsIOR is Parse for a program that was run under IOR's name. It implies --classic,
// and a report whose first line IOR's parsers accept.
func ParseAsIOR(args []string, extra *pflag.FlagSet) (*Config, error) {
	config, err := ParseWith(append([]string{"--classic"}, args...), extra)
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

// run runs the tests in order. It is collective.
func (c *Config) run(ctx context.Context, group engine.Group) ([]result.Run, error) {
	if err := c.suite.CheckSize(group.Comm.Size()); err != nil {
		return nil, err
	}
	return runner.Run(ctx, group, c.suite, c.args)
}
