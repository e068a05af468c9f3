package engine

import (
	"fmt"
	"io"
	"os"
	"time"

	"github.com/mlior/mlior/internal/base/exit"
	"github.com/mlior/mlior/internal/base/oserror"
	"github.com/mlior/mlior/internal/cluster"
	"github.com/mlior/mlior/internal/engine/progress"
	"github.com/mlior/mlior/internal/target"
	"github.com/mlior/mlior/internal/target/posix"
	"github.com/mlior/mlior/mpi"
	"github.com/mlior/mlior/result"
)

// DefaultStallNotice is how long a call may hang before it is reported.
const DefaultStallNotice = 30 * time.Second

// Group is the ranks that run one workload, and where their output and results go.
// Make one with NewGroup, and change a copy as needed.
type Group struct {
	Comm        *mpi.Comm
	Target      target.Target // the storage under test; the mounted file systems until a workload opens its own
	Out         io.Writer     // for reports; only rank 0 writes to it
	Log         io.Writer     // for notes, progress and stalls; any rank may write to it
	Progress    progress.Mode
	Label       string        // starts each progress line
	StallLimit  time.Duration // 0 for none
	StallNotice time.Duration
	// ShortHint, if set, replaces a workload's advice for a short phase, since a job has other options.
	ShortHint string
	// ResultPath is the --result file, which must never be used as a test file.
	ResultPath string
	// Force says that the command was given --force.
	Force bool
	// Record is called on rank 0 whenever a run changes, always with the same pointer for one run.
	Record func(*result.Run) error
	// Cleanup holds the test files of every session, for a process that must end at once.
	Cleanup *CleanupList
	// Abandon ends the process, and so the run, from any goroutine, when ranks are stuck and cannot agree.
	Abandon func(cause error)
}

// NewGroup returns a group that prints nothing and records nothing.
func NewGroup(comm *mpi.Comm) Group {
	cleanup := &CleanupList{}
	return Group{
		Comm: comm, Target: posix.Local(), Out: io.Discard, Log: io.Discard, StallNotice: DefaultStallNotice, Cleanup: cleanup,
		Abandon: func(cause error) {
			fmt.Fprintln(os.Stderr, "mlior:", cause)
			cleanup.Sweep()
			os.Exit(exit.Code(cause)) // A launcher then ends the other ranks.
		},
	}.Unrecorded()
}

// On returns the same group on other ranks, such as a part of its own.
func (g Group) On(comm *mpi.Comm) Group {
	g.Comm = comm
	return g
}

// OnFirst runs work on the ranks below a number, and returns nil at once on the others. It is collective.
func (g Group) OnFirst(ranks int, work func(Group) error) error {
	if ranks < g.Comm.Size() {
		if g.Comm = g.Comm.Split(min(ranks-1-g.Comm.Rank(), 0), g.Comm.Rank()); g.Comm == nil {
			return nil
		}
		defer g.Comm.Free()
	}
	return work(g)
}

// Using returns the same group on another target.
func (g Group) Using(storage target.Target) Group {
	g.Target = storage
	return g
}

// Unrecorded returns a group whose runs do not enter the result.
func (g Group) Unrecorded() Group {
	g.Record = func(*result.Run) error { return nil }
	return g
}

// Watch runs an untimed call on the storage, such as an unlink, under the stall watch.
// Its error names the action and the path. It is not collective.
func (g Group) Watch(action, path string, call func() error) (err error) {
	if g.Look(action, path, func() { err = call() }); err != nil {
		return fmt.Errorf("%s %s: %w", action, path, oserror.Cause(err))
	}
	return nil
}

// Look is Watch for a call that cannot fail, or that deals with its own errors.
func (g Group) Look(action, path string, call func()) {
	describe := func(length time.Duration) error {
		return cluster.Place(g.Comm, fmt.Errorf("%s %s has hung for %v", action, path, length))
	}
	notice := time.AfterFunc(g.StallNotice, func() { fmt.Fprintln(g.Log, "mlior:", describe(g.StallNotice)) })
	defer notice.Stop()
	if limit := g.StallLimit; limit > 0 {
		end := time.AfterFunc(limit, func() { g.Abandon(stall(describe(limit))) })
		defer end.Stop()
	}
	call()
}
