package mpi

import (
	"errors"
	"fmt"
	"os"
	"runtime"
	"strconv"
	"time"

	"golang.org/x/sys/unix"

	"github.com/mlior/mlior/internal/base/exit"
	"github.com/mlior/mlior/internal/native/dl"
	"github.com/mlior/mlior/internal/native/libmpi"
)

const (
	// headStart lets rank 0 say why a job cannot start, before another rank's exit has
	// the launcher kill it.
	headStart = time.Second
	// A failed rank waits this long for the others, and then takes them to be stuck in a
	// collective. Rank 0 gets longer to arrive, since it alone writes reports.
	waitLimitOfRank0  = 10 * time.Second
	waitLimitOfOthers = 60 * time.Second
)

func runLaunched(launch launch, options Options, fn func(*Comm) error) error {
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	if launch.looksCrowded() {
		setTimerSlack(lazySlack)
	}
	world, err := launch.join(options)
	setTimerSlack(fineSlack)
	if err != nil {
		return err
	}
	comm := newWorld(world, hostName())
	peers := comm.peers.(*communicator)
	peers.crowding = crowding(comm)
	// The last reduction has its own communicator, so that it cannot match the collective that a stuck rank is in.
	lastComm, err := world.Dup()
	peers.must(err)

	err = call(fn, comm)
	unsound, anyUnsound := []int64{0}, []int64{0}
	if world.Library.Unsound() {
		unsound[0] = 1
	}
	lastReduction := lastComm.StartAllreduce(world.Library.Max, unsound, anyUnsound)
	if !peers.wait(lastReduction, time.Now(), waitLimit(comm.rank, err), idle) {
		fmt.Fprintf(os.Stderr, "mlior: %v\nmlior: rank %d on %s failed alone, and ends the job\n", err, comm.rank, comm.host)
		comm.Abort(exit.Code(err))
	}
	if anyUnsound[0] == 0 {
		peers.must(lastComm.Free())
		if world.Library.OverUCX && launch.localSize != world.Size {
			peers.settle()
		}
		peers.finalise(exit.Code(err))
	}
	return err
}

func waitLimit(rank int, err error) time.Duration {
	_, panicked := errors.AsType[panicError](err)
	switch {
	case err == nil:
		return forever
	case panicked:
		return 0
	case rank == 0:
		return waitLimitOfRank0
	}
	return waitLimitOfOthers
}

// join starts MPI and proves that it joined the ranks that the launcher started.
func (l launch) join(options Options) (*libmpi.Comm, error) {
	if options.Ranks != 0 && l.Size != 0 && options.Ranks != l.Size {
		return nil, l.refuse(l.conflict(options.Ranks, l.Size))
	}
	parent := fmt.Sprintf("/proc/%d/exe", os.Getppid())
	library, err := libmpi.Load(libmpi.Search{Path: options.Library, Prefer: l.family, Beside: parent})
	if err != nil {
		return nil, l.refuseOnHost(err)
	}
	// Open MPI would start a daemon for each process, or abort in each with a page of text.
	if library.Family == libmpi.OpenMPI && (l.Name == hydra || l.Name == srun && !l.pmi && !l.pmix) {
		return nil, l.refuse(l.mismatch(library))
	}
	world, err := library.Start()
	switch {
	case err != nil:
		return nil, l.refuse(err)
	case !l.matches(world):
		err = l.mismatch(library)
	case options.Ranks != 0 && options.Ranks != world.Size:
		err = l.conflict(options.Ranks, world.Size)
	default:
		return world, nil
	}
	library.Stop()
	return nil, l.refuse(err)
}

// matches takes any world of several ranks as proof where the launcher gives no count.
func (l launch) matches(world *libmpi.Comm) bool {
	if l.Size != 0 {
		return world.Size == l.Size
	}
	return world.Size > 1 || l.Rank == 0 && l.localSize <= 1
}

func (l launch) conflict(asked, started int) error {
	return exit.Usagef("--np %d conflicts with the %d ranks that %s started; leave --np out under a launcher", asked, started, l.Name)
}

func (l launch) mismatch(library *libmpi.Library) error {
	fix := "use the launcher that came with this library, or name the launcher's library with --mpi-lib"
	switch {
	case l.Name == srun:
		fix = "use srun --mpi=pmix for Open MPI or srun --mpi=pmi2 for MPICH, or name another library with --mpi-lib"
	case libmpi.Linked:
		fix = "use the launcher that came with this library, or build again with the launcher's mpicc"
	}
	return fmt.Errorf("the MPI library %s does not match the launcher, %s: each process would run alone as rank 0; %s", library, l.Name, fix)
}

// refuse returns an error that every rank has met.
func (l launch) refuse(err error) error {
	if l.Rank != 0 {
		time.Sleep(headStart)
	}
	return err
}

// refuseOnHost returns an error that perhaps only this host has met. Rank 0 may then
// be waiting inside MPI_Init with nothing to print, so the host speaks for itself.
func (l launch) refuseOnHost(err error) error {
	err = l.refuse(fmt.Errorf("on %s: %w", hostName(), err))
	if l.Rank != 0 && l.firstOnHost {
		fmt.Fprintf(os.Stderr, "mlior: rank %d %v\n", l.Rank, err)
	} else if l.Rank != 0 {
		time.Sleep(headStart)
	}
	if l.Name == hydra && l.firstOnHost && l.localSize != l.Size {
		dl.AtExit(func() { abortHydra(exit.Code(err)) })
	}
	return err
}

// abortHydra ends the job with no library, in the launcher's own protocol. Hydra ignores
// a process that exits before MPI_Init, and would leave the other hosts waiting for ever.
func abortHydra(code int) {
	if fd, err := strconv.Atoi(os.Getenv("PMI_FD")); err == nil {
		time.Sleep(headStart / 4)                                                // Give the error message time to get out.
		_, _ = unix.Write(fd, fmt.Appendf(nil, "cmd=abort exitcode=%d\n", code)) // The process exits anyway.
	}
}
