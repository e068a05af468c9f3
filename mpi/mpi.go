// Package mpi gives a program ranks and the few collectives that a benchmark needs.
//
// Under mpirun, mpiexec or srun the ranks are the launcher's processes, joined through
// the site's library: Open MPI or the MPICH family, loaded at run time. With no
// launcher they are goroutines, and no MPI is needed. A library that does not match
// the launcher is an error, never many copies of rank 0.
package mpi

import (
	"fmt"
	"os"
	"runtime/debug"

	"github.com/mlior/mlior/internal/base/exit"
	"github.com/mlior/mlior/internal/base/host"
	"github.com/mlior/mlior/internal/native/dl"
)

// maxLocalRanks is the most goroutine ranks that one process runs. Each needs a
// thread while it waits for storage.
const maxLocalRanks = 8192

// Options say where ranks come from.
type Options struct {
	// Ranks is how many goroutine ranks to run when there is no launcher, up to 8,192;
	// 0 means 1, if CheckAlone allows it. Under a launcher it must be 0 or the launcher's count.
	Ranks int
	// Library is the MPI library to load, if not the one that goes with the launcher.
	Library string
}

// Run calls fn once for each rank of this process, and returns the error of the lowest
// one that failed. A panic becomes an error. A goroutine rank that waits for one that
// has returned ends there, running its deferred calls.
//
// Under a launcher Run starts and finalises MPI, so a process can call it only once.
// If ranks cannot be joined every process gets the error, and rank 0 should print it.
func Run(options Options, fn func(*Comm) error) error {
	if options.Ranks < 0 {
		return exit.Usagef("--np %d: the number of ranks must be 1 or more", options.Ranks)
	}
	dl.SpareAddressSpace()
	if launch, launched := detect(ownEnvironment()); launched {
		return runLaunched(launch, options, fn)
	}
	if err := CheckAlone(); err != nil && options.Ranks == 0 {
		return err
	}
	if options.Ranks > maxLocalRanks {
		return exit.Usagef("--np %d: one process runs at most %d ranks; start more with mpirun or srun", options.Ranks, maxLocalRanks)
	}
	if err := host.CheckThreads(options.Ranks, 1, 0); err != nil {
		return exit.Usagef("%d ranks: %w; raise the limit, or use fewer ranks", options.Ranks, err)
	}
	return runLocal(max(options.Ranks, 1), options.Library, fn)
}

// panicError is a rank's panic, with its stack.
type panicError struct{ text string }

func (p panicError) Error() string { return p.text }

func call(fn func(*Comm) error, comm *Comm) (err error) {
	defer func() {
		if value := recover(); value != nil {
			err = panicError{fmt.Sprintf("rank %d on %s: panic: %v\n%s", comm.rank, comm.host, value, debug.Stack())}
		}
	}()
	return fn(comm)
}

func hostName() string {
	if name, err := os.Hostname(); err == nil && name != "" {
		return name
	}
	return "localhost"
}
