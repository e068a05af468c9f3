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
	"github.com/mlior/mlior/internal/target/stripes"
	"github.com/mlior/mlior/internal/workload"
	"github.com/mlior/mlior/internal/workload/grammar"
	"github.com/mlior/mlior/ior/internal/option"
	"github.com/mlior/mlior/ior/internal/runner"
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

const (
	ownFiles   = "a job names its files itself, in a folder of its own: set dir instead"
	ownOutputs = "a job has its own outputs: run it with --result or --html"
)

// Kind describes the workload to the mlior command and to jobs.
var Kind = &workload.Kind{
	Name:  result.WorkloadIOR,
	Use:   "mlior [IOR options]",
	Short: "Parallel I/O and model-checkpoint benchmark",
	Long: `With IOR's options, mlior runs IOR's tests, and measures the storage: it flushes writes, evicts the cache,
writes unique data and reads on another host. --classic, or a link named ior, gives IOR's own defaults.
Sizes are binary: 4k, 1m, 1MB and 1MiB. Each option is also a directive, for -O and for scripts.`,
	Example: `  mpirun -np 64 mlior -w -r -t 1m                     # IOR's flags and scripts, under any MPI
  mlior --np 4 -F -t 1m -b 1g --dir /mnt/fs           # four ranks with no MPI, a file each
  mpirun mlior --strict -b 8g --result run.json       # exit 4 unless every figure is the storage's
  mpirun mlior --classic -w -r -t 1m                  # IOR's own defaults, page cache and all
  mlior -f tests.ior --dry-run                        # the files, bytes and memory of a script`,
	New:     func() workload.Config { return &step{draft: option.NewDraft()} },
	Grammar: &workload.Grammar{Parse: parseCommand, Usage: option.Help},
	Reserved: map[string]string{
		"test-file": ownFiles, "dual-mount": ownFiles,
		"summary-file": ownOutputs, "summary-format": ownOutputs,
		"save-rank-performance-details-csv": ownOutputs, "save-per-op-data-csv": ownOutputs,
		"keep-file-with-error": "a job keeps all its files or none: run it with --keep",
		"num-tasks":            "a job chooses the ranks: set ranks instead",
		"dryRun":               "it measures nothing: to see the job's plan, run it with --dry-run",
	},
}

// parseCommand is Parse for the command. Under IOR's name it implies --classic, and a report
// whose first line IOR's parsers accept.
func parseCommand(args []string, extra *pflag.FlagSet, linked bool) (workload.Benchmark, bool, error) {
	words := args
	if linked {
		words = append([]string{"--classic"}, args...)
	}
	suite, err := option.Parse(words, extra)
	if err != nil {
		return nil, false, err
	}
	suite.AsIOR = linked
	forced := !slices.ContainsFunc(suite.Tests, func(test option.Test) bool { return !test.Force })
	return benchmark{&Config{suite, args}}, forced, nil
}

// benchmark adds the method that only the command and jobs call.
type benchmark struct{ *Config }

func (b benchmark) RunOn(ctx context.Context, group engine.Group) error {
	return runner.Run(ctx, group, b.suite, b.args)
}

// step is a job's one test. Fit turns the draft into the benchmark.
type step struct {
	benchmark
	draft *option.Draft
}

func (s *step) Flags() *pflag.FlagSet { return s.draft.Flags }

func (s *step) Fit(point workload.Point) error {
	suite, err := s.draft.Fit(point)
	s.Config = &Config{suite: suite}
	return err
}

func (s *step) Idle(option string) string { return s.draft.Idle(option) }

func (s *step) Striping() stripes.Request { return s.suite.Tests[0].Layout }

func (s *step) Estimate(planned *result.Run) workload.Estimate {
	test := &s.suite.Tests[0]
	calls := float64(planned.Plan.Bytes) / float64(planned.Ranks) / float64(test.Transfer) / float64(planned.Access.QueueDepth)
	return workload.Estimate{Passes: test.Repetitions * (1 + grammar.Digit(test.Read)), Calls: calls, MaxSeconds: test.Deadline.Seconds()}
}
