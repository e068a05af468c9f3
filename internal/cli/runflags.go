package cli

import (
	"errors"
	"strconv"

	"github.com/spf13/pflag"

	"github.com/mlior/mlior/internal/base/units"
	"github.com/mlior/mlior/internal/engine/progress"
	"github.com/mlior/mlior/internal/engine/record"
)

// runFlags mean the same in every command that runs on ranks.
type runFlags struct {
	ranks      rankCount // 0 if not given
	result     string
	dryRun     bool
	progress   progress.Mode
	stallLimit units.Duration
	library    string
	// defaultRanks is how many goroutine ranks the command wants when --np is not given.
	defaultRanks int
	// force and resume come from flags that each command words for itself.
	force, resume bool
}

func (f *runFlags) resultTarget() record.Target {
	return record.Target{Path: f.result, Force: f.force, Resume: f.resume, DryRun: f.dryRun}
}

func addRunFlags(flags *pflag.FlagSet) *runFlags {
	f := &runFlags{progress: progress.Auto}
	flags.Var(&f.ranks, "np", "run this many ranks in one process, with no MPI; leave it out under a launcher")
	flags.Var((*outputPath)(&f.result), "result", "save all figures, warnings and context to this JSON `file`")
	flags.BoolVar(&f.dryRun, "dry-run", false, "print the files, bytes and memory that the run needs, and do no I/O")
	flags.Var(&f.progress, "progress", "auto, bar, lines or off; auto is a bar on a terminal and lines elsewhere")
	flags.Var(&f.stallLimit, "stall-limit", "fail once a single call has hung this long; 0 waits for ever")
	flags.StringVar(&f.library, "mpi-lib", "", "load this MPI library `file`, not the one that goes with the launcher")
	return f
}

type rankCount int

func (r *rankCount) Set(text string) error {
	count, err := strconv.ParseInt(text, 10, 32)
	if err != nil || count < 1 {
		return errors.New("write a whole number of ranks, from 1 to 2147483647")
	}
	*r = rankCount(count)
	return nil
}

func (r rankCount) String() string { return strconv.Itoa(int(r)) }
func (rankCount) Type() string     { return "int" }
