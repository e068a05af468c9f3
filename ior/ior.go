// Package ior runs IOR's tests from IOR's command lines and scripts, with the same bytes on
// disk and the same reports.
//
// The command line is the interface: Parse turns arguments into a Config, which can be
// planned without I/O or run on a set of ranks.
package ior

import (
	"io"

	"github.com/spf13/pflag"

	"github.com/mlior/mlior/ior/internal/option"
)

// Config is a validated list of tests. Ranks may share one while they run.
type Config struct {
	suite          *option.Suite
	args           []string
	resultFile     string
	stdout, stderr io.Writer
}

// Parse reads IOR's arguments, and the script that -f names. Long flags that are defined in
// extra, which may be nil, are set there; a flag named result is kept apart from the test
// files. For -h and --help the error is pflag.ErrHelp.
func Parse(args []string, extra *pflag.FlagSet) (*Config, error) {
	suite, err := option.Parse(args, extra)
	if err != nil {
		return nil, err
	}
	config := &Config{suite: suite, args: args, stdout: io.Discard, stderr: io.Discard}
	if extra != nil && extra.Lookup("result") != nil {
		config.resultFile = extra.Lookup("result").Value.String()
	}
	return config, nil
}

// Flags lists the options of a test, each of which Parse takes as --name=value. Its Lookup
// accepts any spelling: block-size, blockSize or b. Setting them there has no effect.
func Flags() *pflag.FlagSet { return option.Flags() }

// Usage lists the options under headings, for a terminal.
func Usage() string { return option.Help() }

// SetOutput makes Run print IOR's report, from rank 0. IOR's warnings go to stdout too, as
// its parsers expect, unless JSON or CSV is printed there. Without it Run prints no report.
func (c *Config) SetOutput(stdout, stderr io.Writer) { c.stdout, c.stderr = stdout, stderr }
