// Package metadata runs mdtest's tests from mdtest's command lines.
//
// As in the command, a test flushes what it changes, writes unique data, works on another host's
// items, and gives no rate for a phase that only a client's cache can have answered. The argument
// --classic gives mdtest's own defaults, and the same bytes on disk.
//
// The command line is the interface: Parse turns arguments into a Config, which can be planned
// without I/O or run on a set of ranks. A run prints nothing.
package metadata

import (
	"context"
	"slices"

	"github.com/spf13/pflag"

	"github.com/mlior/mlior/internal/engine"
	"github.com/mlior/mlior/internal/target/stripes"
	"github.com/mlior/mlior/internal/workload"
	"github.com/mlior/mlior/metadata/internal/option"
	"github.com/mlior/mlior/metadata/internal/runner"
	"github.com/mlior/mlior/mpi"
	"github.com/mlior/mlior/result"
)

// Config is a validated test. Ranks may share one while they run.
type Config struct {
	test *option.Test
	args []string
}

// Parse reads mdtest's arguments, without the program's name. The flags of the mlior command
// itself, such as --np, --result and --help, are errors.
func Parse(args []string) (*Config, error) {
	test, err := option.Parse(args, nil)
	if err != nil {
		return nil, err
	}
	return &Config{test, slices.Clone(args)}, nil
}

// Run runs the test. Every rank of comm must call it, and all get the same error. Rank 0 gets a
// run for each number of tasks, with whatever was measured before a failure. It prints nothing.
func (c *Config) Run(ctx context.Context, comm *mpi.Comm) ([]result.Run, error) {
	return workload.Collect(ctx, comm, benchmark{c})
}

const (
	ownRanks   = "a job chooses the ranks: set ranks instead"
	ownOutputs = "a job has its own outputs: run it with --result or --html"
	noCommands = "a job file runs no shell commands: use mlior mdtest for that"
)

// Kind describes the workload to the mlior command and to jobs.
var Kind = &workload.Kind{
	Name:  result.WorkloadMdtest,
	Use:   "mdtest [mdtest options]",
	Short: "Measure how fast files and folders are created, looked up, read and removed",
	Long: `With mdtest's options, mlior runs mdtest's tests, and measures the storage: it flushes what it changes, writes
unique data and works on another host's items. A phase that only a client's cache can have answered gets NA.
--classic, or a link named mdtest, gives mdtest's own defaults. Counts and sizes are binary: -n 1k is 1,024.`,
	Example: `  mpirun -np 64 mlior mdtest -n 1000 -d /mnt/fs/md         # mdtest's flags, under any MPI
  mlior mdtest --np 4 -F -u -n 1000 -w 3901 --dir /mnt/fs  # small files, a folder for each rank
  mpirun mlior mdtest --classic -n 1000 -i 3               # mdtest's own defaults, caches and all
  mlior mdtest -n 1m -z 2 -b 10 --np 512 --dry-run         # the items, inodes and bytes of a test`,
	New:     func() workload.Config { return &step{draft: option.NewDraft()} },
	Grammar: &workload.Grammar{Parse: parseCommand, Usage: option.Help},
	SizedBy: "items and file-size",
	Reserved: map[string]string{
		"paths":       "a job works in a folder of its own: set dir instead",
		"status-file": "each point of a job creates its own items: set time-limit instead",
		"first":       ownRanks, "last": ownRanks, "step": ownRanks,
		"save-rank-performance-details": ownOutputs, "save-per-op-data-csv": ownOutputs,
		"run-cmd-before-phase": noCommands, "run-cmd-after-phase": noCommands,
	},
}

// parseCommand is Parse for the command. Under mdtest's name it implies --classic, and a report
// that mdtest's parsers accept.
func parseCommand(args []string, extra *pflag.FlagSet, linked bool) (workload.Benchmark, bool, error) {
	words := args
	if linked {
		words = append([]string{"--classic"}, args...)
	}
	test, err := option.Parse(words, extra)
	if err != nil {
		return nil, false, err
	}
	test.AsMdtest = linked
	return benchmark{&Config{test, args}}, test.Force, nil
}

// benchmark adds the method that only the command and jobs call.
type benchmark struct{ *Config }

func (b benchmark) RunOn(ctx context.Context, group engine.Group) error {
	return runner.Run(ctx, group, b.test, b.args)
}

// step is a job's one test. Fit turns the draft into the benchmark.
type step struct {
	benchmark
	draft *option.Draft
}

func (s *step) Flags() *pflag.FlagSet { return s.draft.Flags }

func (s *step) Fit(point workload.Point) error {
	test, err := s.draft.Fit(point)
	s.Config = &Config{test: test}
	return err
}

func (s *step) Idle(option string) string { return s.draft.Idle(option) }

func (s *step) Striping() stripes.Request { return s.test.Layout }

func (s *step) Estimate(*result.Run) workload.Estimate {
	t, passes := s.test, 0
	for _, phase := range option.Phases {
		if t.Runs(phase) {
			passes += t.Iterations
		}
	}
	return workload.Estimate{Passes: passes, Calls: float64(t.Shape.Items()), MaxSeconds: t.TimeLimit.Seconds(), PauseSeconds: t.Pause.Seconds() * float64(t.Iterations)}
}
