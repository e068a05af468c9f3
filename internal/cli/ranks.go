package cli

import (
	"cmp"
	"context"
	"os"
	"runtime"
	"time"

	"golang.org/x/term"

	"github.com/mlior/mlior/internal/base/exit"
	"github.com/mlior/mlior/internal/base/version"
	"github.com/mlior/mlior/internal/cluster"
	"github.com/mlior/mlior/internal/engine"
	"github.com/mlior/mlior/internal/engine/progress"
	"github.com/mlior/mlior/internal/engine/record"
	"github.com/mlior/mlior/mpi"
	"github.com/mlior/mlior/result"
)

// rankCount returns how many ranks there will be, as far as is known before MPI starts.
func (a *app) rankCount(flags *runFlags) int {
	if a.launched {
		return max(cmp.Or(int(flags.ranks), a.launch.Size), 1)
	}
	return max(cmp.Or(int(flags.ranks), flags.defaultRanks), 1)
}

func (a *app) context(ranks int, library string, hosts []result.Host) result.Context {
	return result.Context{
		Tool: "mlior", Version: version.Number, Commit: version.Commit(), GoVersion: runtime.Version(),
		Command: a.command, Launcher: a.launch.Name, MPI: library, Ranks: ranks, Hosts: hosts,
	}
}

// withoutRanks lets plan fill in the result of a dry run, and then saves it.
func (a *app) withoutRanks(flags *runFlags, ranks int, hosts []result.Host, plan func(*record.Recorder) error) error {
	recorder, err := record.New(flags.resultTarget(), a.context(ranks, "", hosts))
	if err != nil {
		return err
	}
	defer recorder.Close()
	if err := plan(recorder); err != nil {
		return err
	}
	return recorder.Finish(nil)
}

// rankWork is a command's work on one rank. The recorder is nil but on rank 0, and the
// group records every run in it. It must return the same error on all ranks.
type rankWork func(ctx context.Context, group engine.Group, recorder *record.Recorder) error

// onRanks runs work on every rank, then saves the result and prints the warnings and the error.
func (a *app) onRanks(flags *runFlags, work rankWork) error {
	options := mpi.Options{Ranks: int(flags.ranks), Library: flags.library}
	if err := mpi.CheckAlone(); err != nil && flags.ranks == 0 {
		return err
	}
	if !a.launched {
		options.Ranks = a.rankCount(flags)
	}
	guard := newGuard(a, flags.result)
	defer guard.release()
	return a.join(options, nil, func(comm *mpi.Comm) error {
		recorder, err := a.openResult(flags.resultTarget(), comm, guard)
		if err != nil {
			return err
		}
		group := engine.NewGroup(comm)
		group.Log, group.Progress, group.StallLimit = a.stderr, a.progressMode(flags.progress), time.Duration(flags.stallLimit)
		group.ResultPath, group.Force, group.Cleanup, group.Abandon = flags.result, flags.force, &guard.cleanup, guard.abandon
		if comm.Rank() == 0 {
			group.Out, group.Record = a.stdout, recorder.Record
		}
		err = cluster.Agree(comm, work(guard.ctx, group, recorder))
		if comm.Rank() == 0 {
			err = a.conclude(comm, recorder, err)
		}
		return cluster.Agree(comm, err)
	})
}

// join starts the ranks, and runs work if none of them has failed already. It reports
// the outcome from inside, because a launcher kills rank 0 once another rank exits.
func (a *app) join(options mpi.Options, failure error, work func(*mpi.Comm) error) error {
	a.settled = true
	reported := false
	err := mpi.Run(options, func(comm *mpi.Comm) error {
		err := cluster.Agree(comm, failure)
		if err == nil {
			err = work(comm)
		}
		if comm.Rank() == 0 {
			a.complain(err)
			reported = err != nil
		}
		return err
	})
	if !reported {
		err = cmp.Or(failure, err) // Bad input matters more than a library that failed to load.
		a.complain(err)
	}
	return err
}

// openResult gives rank 0 its recorder, and tells the guard of it. It is collective.
func (a *app) openResult(target record.Target, comm *mpi.Comm, guard *guard) (*record.Recorder, error) {
	hosts := cluster.Locate(comm).Describe(comm)
	var recorder *record.Recorder
	var began time.Time
	var err error
	if comm.Rank() == 0 {
		if recorder, err = record.New(target, a.context(comm.Size(), comm.Library(), hosts)); err == nil {
			began = recorder.File().Began
		}
	}
	if err := cluster.Agree(comm, err); err != nil {
		return nil, err
	}
	began = cluster.Broadcast(comm, began)
	if comm.Rank() == 0 || !comm.InProcess() {
		guard.armed.Store(&armed{comm, recorder, began})
	}
	return recorder, nil
}

// conclude saves the result for the last time, and prints the warnings.
func (a *app) conclude(comm *mpi.Comm, recorder *record.Recorder, err error) error {
	err = cmp.Or(err, a.stdout.failure())
	saidAlready := recorder.StoppedWork()
	if library := comm.Library(); library != recorder.File().Context.MPI { // MPI-IO may have loaded it late.
		_ = recorder.Update(func(file *result.File) { file.Context.MPI = library }) // Finish reports a failure.
	}
	saveErr := recorder.Finish(err)
	if path := recorder.Spared(); path != "" && !exit.Refused(err) {
		a.say("note: nothing was measured, so " + path + " still holds the earlier result")
	}
	printWarnings(a.stderr, recorder.File().Runs)
	if err != nil && saveErr != nil && !saidAlready {
		a.complain(saveErr)
	}
	return cmp.Or(err, saveErr)
}

// progressMode does not trust a terminal under a launcher, which may fake one.
func (a *app) progressMode(asked progress.Mode) progress.Mode {
	if asked != progress.Auto {
		return asked
	}
	if file, ok := a.stderr.(*os.File); ok && !a.launched && term.IsTerminal(int(file.Fd())) {
		return progress.Bar
	}
	return progress.Lines
}
