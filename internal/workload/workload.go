// Package workload says what the mlior command and jobs know of any workload. Each workload
// declares a Kind, and package kinds lists them.
package workload

import (
	"context"
	"io"

	"github.com/spf13/pflag"

	"github.com/mlior/mlior/internal/base/exit"
	"github.com/mlior/mlior/internal/base/units"
	"github.com/mlior/mlior/internal/engine"
	"github.com/mlior/mlior/internal/engine/record"
	"github.com/mlior/mlior/internal/target/stripes"
	"github.com/mlior/mlior/mpi"
	"github.com/mlior/mlior/result"
)

// Kind describes one workload.
type Kind struct {
	// Name names the workload in job files and results, and is the first word of Use.
	Name result.Workload
	// Use, Short, Long and Example are the help of its command.
	Use, Short, Long, Example string
	// New returns the default settings.
	New func() Config
	// Grammar is nil unless the command line is another tool's, which pflag cannot read.
	Grammar *Grammar
	// Listing is nil unless the command has a flag that prints a list in place of a run.
	Listing *Listing

	// Reserved gives, for each option that a job may not set, the reason and what to do instead.
	Reserved map[string]string
	// SizedBy names the options that size a workload which cannot fit itself to a number of bytes.
	SizedBy string
	// Search names the switch, if any, that makes one point try several numbers of ranks.
	Search string
	// MakesData says that a run leaves a data set for later steps, so a job runs it only once.
	MakesData bool
	// ReadsData is nil unless the workload reads a data set.
	ReadsData *DataReader
}

// Grammar reads the command line of a tool that mlior replaces.
type Grammar struct {
	// Parse sets the long flags of mlior itself in extra, and returns pflag.ErrHelp for -h. Linked
	// says that the program was started under the kind's name. Force reports the tool's --force.
	Parse func(args []string, extra *pflag.FlagSet, linked bool) (_ Benchmark, force bool, _ error)
	// Usage lists the tool's options, for the end of the command's help.
	Usage func() string
}

// StrayWordError is a Grammar's complaint about a word that follows no flag.
type StrayWordError struct{ Word, Message string }

func (e *StrayWordError) Error() string { return e.Message }

// Listing is a flag such as --list-models.
type Listing struct {
	Flag, Usage string
	Print       func(io.Writer) error
}

// DataReader says how a job gives a workload its data set.
type DataReader struct {
	// Generate names the switch with which it makes its own.
	Generate string
	// Inherits names the options that it takes from the step that makes the data set.
	Inherits []string
}

// Benchmark is a workload whose settings are complete.
type Benchmark interface {
	// Plan returns the runs that so many ranks would make, with no phases. It writes nothing.
	Plan(ranks int) ([]result.Run, error)
	// Describe prints the plan.
	Describe(w io.Writer, ranks int) error
	// RunOn is collective, and returns the same error on all ranks. Its runs go to group.Record.
	RunOn(ctx context.Context, group engine.Group) error
}

// Config is a workload's settings. A job sets Flags, calls Fit, and only then calls the rest.
type Config interface {
	Benchmark
	// Flags holds the options by their long names. A job uses "keep" and "time-limit" if they exist.
	Flags() *pflag.FlagSet
	// Fit completes the settings for one point of a job.
	Fit(Point) error
	// Striping returns the layout that the settings ask for.
	Striping() stripes.Request
	// Estimate says what decides the length of a planned run.
	Estimate(planned *result.Run) Estimate
}

// Idler is a Config with options that do nothing in some of its modes. A job does not sweep them there.
type Idler interface {
	// Idle says why an option would do nothing beside the others, whatever its value, in words that
	// follow "has no effect". It returns "" for one that has an effect. It is called before Fit.
	Idle(option string) string
}

// FileOptions may name a text file that shapes a run, and DataOptions name a file or a folder of
// samples. They mean the same in every workload. A job resumes only if what they name is unchanged.
var (
	FileOptions = []string{"model", "workload", "mpiio.hintsFileName", "hdf5.hintsFileName"}
	DataOptions = []string{"from"}
)

// MaxSettingsBytes limits the text of all the settings that a job or a script expands to, counted
// once for each run, since each run's plan and result hold a copy.
const MaxSettingsBytes = 8 * units.MiB

// Point is what a job decides for a workload.
type Point struct {
	// Dir is the folder to work in. The job removes it, so commands and options in the result name ShownDir.
	Dir, ShownDir string
	Ranks         int
	// BytesPerRank is 0 unless the step has a size. Round it up, so that a rule's minimum is met.
	BytesPerRank float64
}

// SetDir sets the flag "dir" to Dir, and has it print as ShownDir.
func (p Point) SetDir(flags *pflag.FlagSet) error {
	flag := flags.Lookup("dir")
	flag.Value = shownAs{flag.Value, p.ShownDir}
	return flags.Set("dir", p.Dir)
}

type shownAs struct {
	pflag.Value
	text string
}

func (s shownAs) String() string { return s.text }

// Estimate describes a run as passes over its planned bytes. A job supposes the storage's speed.
type Estimate struct {
	Passes                 int
	Calls                  float64 // that one rank makes one after another, in a pass
	MinSeconds, MaxSeconds float64 // of a pass; 0 for no bound
	PauseSeconds           float64 // over the whole run
}

// Collect runs a benchmark that prints nothing, and returns on rank 0 the runs that it recorded.
func Collect(ctx context.Context, comm *mpi.Comm, benchmark Benchmark) ([]result.Run, error) {
	group, recorder := engine.NewGroup(comm), record.InMemory(result.Context{})
	group.Record = recorder.Record
	err := benchmark.RunOn(ctx, group)
	return recorder.File().Runs, err
}

// JudgeStrictly returns the error of --strict for the first figure of a run that proves nothing, or nil.
// Of names the run, as in " of test 2", and may be empty.
func JudgeStrictly(run *result.Run, of string) error {
	for _, phase := range run.Phases {
		for _, warning := range phase.Warnings {
			if warning.Code.Disqualifies() {
				return exit.Unmetf("--strict: a %s%s is not a true one (%s): %s", phase.Name, of, warning.Code, warning.Message)
			}
		}
	}
	return nil
}
