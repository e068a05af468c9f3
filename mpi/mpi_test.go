package mpi_test

import (
	"bytes"
	"errors"
	"os"
	"os/signal"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"github.com/mlior/mlior/internal/base/exit"
	"github.com/mlior/mlior/internal/testkit/mpitest"
	"github.com/mlior/mlior/internal/testkit/testenv"
	"github.com/mlior/mlior/mpi"
)

func TestRanks(t *testing.T) {
	testenv.EachLauncher(t, func(t *testing.T, launcher testenv.Launcher) {
		mpitest.Launch{Launcher: launcher, Ranks: 3}.Run(t, func(comm *mpi.Comm, dir string) {
			family := map[testenv.Launcher]string{testenv.OpenMPI: "(Open MPI ", testenv.MPICH: "(MPICH "}[launcher]
			if comm.Size() != 3 || comm.InProcess() != (family == "") || !strings.Contains(comm.Library(), family) {
				t.Fatalf("%d ranks, in process %v, library %q", comm.Size(), comm.InProcess(), comm.Library())
			}
			checkBarriers(t, comm, dir)
			checkData(t, comm)
			checkReductions(t, comm)
			checkSplit(t, comm)
			if !comm.InProcess() {
				checkSignals(t)
				checkIdleRanksSleep(t, comm)
			}
		})
	})
}

// Ranks that outnumber their cores pass barriers and short reductions through rank 0.
func TestRanksOnOneCore(t *testing.T) {
	testenv.EachLauncher(t, func(t *testing.T, launcher testenv.Launcher) {
		if mpitest.IsRank() {
			moveToFirstCore(t)
		}
		mpitest.Launch{Launcher: launcher, Ranks: 3}.Run(t, func(comm *mpi.Comm, dir string) {
			checkBarriers(t, comm, dir)
			checkReductions(t, comm)
		})
	})
}

func moveToFirstCore(t *testing.T) {
	runtime.LockOSThread()
	for core := range 1024 {
		var only unix.CPUSet
		if only.Set(core); unix.SchedSetaffinity(0, &only) == nil {
			return
		}
	}
	t.Fatal("no core is allowed")
}

func checkBarriers(t *testing.T, comm *mpi.Comm, dir string) {
	for i, barrier := range []func(){comm.Barrier, comm.TightBarrier} {
		path := filepath.Join(dir, "ab"[i:i+1])
		if comm.Rank() == 2 {
			time.Sleep(20 * time.Millisecond)
			_ = os.Mkdir(path, 0o700)
		}
		barrier()
		if _, err := os.Stat(path); err != nil {
			t.Errorf("left barrier %d before the last rank came: %v", i, err)
		}
	}
}

func checkData(t *testing.T, comm *mpi.Comm) {
	data := func(rank, length int) []byte { return bytes.Repeat([]byte{byte(rank), 7, 9}, length)[:length] }
	for _, length := range []int{0, 1, 247, 248, 249, 300_000} {
		if got := comm.Broadcast(data(comm.Rank(), length+comm.Rank())); !bytes.Equal(got, data(0, length)) {
			t.Errorf("broadcast of %d bytes gave %d, or others", length, len(got))
		}
		var want [][]byte
		if comm.Rank() == 0 {
			want = [][]byte{nil, data(1, length), data(2, 2*length)}
		}
		if !slices.EqualFunc(comm.Gather(data(comm.Rank(), length*comm.Rank())), want, bytes.Equal) {
			t.Errorf("gather of %d bytes is wrong on rank %d", length, comm.Rank())
		}
	}
}

func checkReductions(t *testing.T, comm *mpi.Comm) {
	rank := int64(comm.Rank())
	for _, c := range []struct {
		op   mpi.Op
		want []int64
	}{{mpi.Sum, []int64{3 << 40, -3}}, {mpi.Min, []int64{0, -2}}, {mpi.Max, []int64{2 << 40, 0}}} {
		for _, times := range []int{1, 512, 513} {
			values := slices.Repeat([]int64{rank << 40, -rank}, times)
			if comm.Allreduce(c.op, values); !slices.Equal(values, slices.Repeat(c.want, times)) {
				t.Errorf("operation %d gave %v, want %d times %v", c.op, values, times, c.want)
			}
		}
	}
	comm.Allreduce(mpi.Sum, nil)

	// Rank 2 joins the sum only after the others have found it unfinished.
	gate := comm.Split(0, 0)
	defer gate.Free()
	if rank == 2 {
		gate.Barrier()
	}
	values := []int64{rank + 1}
	pending := comm.StartSum(values)
	values[0] = 100
	if rank != 2 {
		for _, timeout := range []time.Duration{0, time.Millisecond} {
			if _, done := pending.Wait(timeout); done {
				t.Error("a sum ended without rank 2")
			}
		}
		gate.Barrier()
	}
	comm.Barrier()
	if totals, done := pending.Wait(time.Minute); !done || totals[0] != 6 {
		t.Errorf("sum %v, done %v", totals, done)
	}
}

func checkSplit(t *testing.T, comm *mpi.Comm) {
	part := comm.Split(-(comm.Rank() % 2), -comm.Rank())
	if (part == nil) != (comm.Rank() == 1) {
		t.Fatalf("rank %d got %v", comm.Rank(), part)
	}
	if part != nil {
		defer part.Free()
		if root := part.Broadcast([]byte{byte(comm.Rank())}); part.Size() != 2 || part.Rank() != 1-comm.Rank()/2 || root[0] != 2 {
			t.Errorf("rank %d is %d of %d, under rank %d", comm.Rank(), part.Rank(), part.Size(), root[0])
		}
	}
}

var nowhere *int

// checkSignals would end the process if MPICH had kept SIGSEGV or SIGUSR1.
func checkSignals(t *testing.T) {
	caught := make(chan os.Signal, 1)
	signal.Notify(caught, syscall.SIGUSR1)
	_ = syscall.Tgkill(os.Getpid(), syscall.Gettid(), syscall.SIGUSR1)
	<-caught
	defer func() {
		if recover() == nil {
			t.Error("a nil pointer did not panic")
		}
	}()
	*nowhere++
}

// checkIdleRanksSleep counts sleeps, which a loaded machine cannot turn into spinning.
func checkIdleRanksSleep(t *testing.T, comm *mpi.Comm) {
	const rusageThread = 1
	var before, after syscall.Rusage
	comm.Barrier()
	_ = syscall.Getrusage(rusageThread, &before)
	if comm.Rank() == 0 {
		time.Sleep(300 * time.Millisecond)
	}
	comm.Barrier()
	_ = syscall.Getrusage(rusageThread, &after)
	if comm.Rank() != 0 && after.Nvcsw == before.Nvcsw {
		t.Errorf("rank %d never slept in a long barrier", comm.Rank())
	}
}

func TestAbortEndsEveryRankWithItsCode(t *testing.T) {
	testenv.EachLauncher(t, func(t *testing.T, launcher testenv.Launcher) {
		outcome := mpitest.Launch{Launcher: launcher, Ranks: 2}.Try(t, func(comm *mpi.Comm, _ string) error {
			if comm.Rank() == 1 {
				go comm.Abort(3)
				time.Sleep(time.Hour)
			}
			comm.Barrier()
			return nil
		})
		if outcome.Code != 3 {
			t.Errorf("%+v", outcome)
		}
	})
}

func TestThousandsOfLocalRanks(t *testing.T) {
	const ranks = 4096
	var wrong atomic.Int64
	err := mpi.Run(mpi.Options{Ranks: ranks}, func(comm *mpi.Comm) error {
		part := comm.Split(comm.Rank()%64, 0)
		for range 5 {
			values := []int64{1}
			comm.Allreduce(mpi.Sum, values)
			if part.Allreduce(mpi.Sum, values); values[0] != ranks*ranks/64 || part.Rank() != comm.Rank()/64 {
				wrong.Add(1)
			}
		}
		return nil
	})
	if err != nil || wrong.Load() != 0 {
		t.Errorf("%d wrong sums, error %v", wrong.Load(), err)
	}
}

func TestALocalRankThatLeavesFreesTheOthers(t *testing.T) {
	for want, leave := range map[string]func(*mpi.Comm) error{
		"disk on fire":                   func(*mpi.Comm) error { return errors.New("disk on fire") },
		"panic: oops":                    func(*mpi.Comm) error { panic("oops") },
		"ended while other ranks waited": func(*mpi.Comm) error { return nil },
	} {
		var cleaned, wentOn atomic.Int64
		err := mpi.Run(mpi.Options{Ranks: 4}, func(comm *mpi.Comm) error {
			defer cleaned.Add(1)
			pair := comm.Split(comm.Rank()/2, 0)
			if comm.Rank() == 3 {
				return leave(comm)
			}
			pair.Barrier()
			comm.StartSum([]int64{1}).Wait(time.Hour)
			wentOn.Add(1)
			return nil
		})
		if err == nil || !strings.Contains(err.Error(), want) || cleaned.Load() != 4 || wentOn.Load() != 0 {
			t.Errorf("want %q: error %v, %d cleaned up, %d went on", want, err, cleaned.Load(), wentOn.Load())
		}
	}
}

func TestLocalRanksThatDisagreeFail(t *testing.T) {
	err := mpi.Run(mpi.Options{Ranks: 2}, func(comm *mpi.Comm) error {
		comm.Allreduce(mpi.Sum, make([]int64, 1+comm.Rank()))
		return nil
	})
	if err == nil || !strings.Contains(err.Error(), "disagree") {
		t.Errorf("got %v", err)
	}
}

func TestRankCountsOutOfRangeAreBadInput(t *testing.T) {
	for _, ranks := range []int{-1, 8193} {
		err := mpi.Run(mpi.Options{Ranks: ranks}, func(*mpi.Comm) error { return nil })
		if exit.Code(err) != exit.Usage {
			t.Errorf("%d ranks: %v", ranks, err)
		}
	}
}
