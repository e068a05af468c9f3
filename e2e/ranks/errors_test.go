package ranks_test

import (
	"strings"
	"sync/atomic"
	"syscall"
	"testing"

	"github.com/mlior/mlior/internal/testkit/mpitest"
	"github.com/mlior/mlior/internal/testkit/testenv"
	"github.com/mlior/mlior/internal/testkit/testfs"
)

// Network file systems report a failed write late, at fsync or close, and MPI libraries
// drop some of those reports.
func TestLateErrorsGetThroughTheLibraries(t *testing.T) {
	eachMPI(t, func(t *testing.T, launcher testenv.Launcher) {
		mpitest.ParallelHDF5(t, launcher)
		for _, api := range []string{"MPIIO", "HDF5"} {
			for _, op := range []testfs.Op{testfs.Sync, testfs.Close} {
				errno := map[testfs.Op]syscall.Errno{testfs.Sync: syscall.EDQUOT, testfs.Close: syscall.ENOTCONN}[op]
				dir, _ := testfs.Mount(t, failAfterWriting(op, errno))
				words := []string{testenv.Binary(t), "-a", api, "-w", "-e", "--dir", dir, "--mpi-lib", libraryOf[launcher]}
				outcome := testenv.Command{Words: words, Env: []string{"OMPI_MCA_pml=ob1"}}.Run(t, 1)
				if !strings.Contains(outcome.Stderr, errno.Error()) || strings.Contains(outcome.Stdout, "Max Write") {
					t.Errorf("%s, failing at %s:\n%s%s", api, op, outcome.Stdout, outcome.Stderr)
				}
			}
		}
	})
}

func failAfterWriting(op testfs.Op, errno syscall.Errno) testfs.Hook {
	var written atomic.Bool
	return func(call *testfs.Call) syscall.Errno {
		if call.Op == testfs.Write && call.Bytes >= 64<<10 {
			written.Store(true)
		}
		if call.Op == op && written.Load() {
			return errno
		}
		return 0
	}
}

// collective writes and reads 8 MiB on two ranks of Open MPI, one of which does all the I/O.
func collective(t *testing.T, api string, hook testfs.Hook, env ...string) testenv.Command {
	mpitest.ParallelHDF5(t, testenv.OpenMPI)
	dir, _ := testfs.Mount(t, hook)
	words := testenv.OpenMPI.Mlior(t, 2, "-a", api, "-c", "-w", "-r", "-t", "4m", "-b", "4m", "--dir", dir)
	return testenv.Command{Words: words, Env: append(env, "OMPI_MCA_fcoll=vulcan", "OMPI_MCA_io_ompio_num_aggregators=1")}
}

// The refused byte lies inside a transfer, which therefore comes back short, with no errno.
func TestRefusalsInsideOpenMPIsCollectiveCalls(t *testing.T) {
	t.Parallel()
	const refusedByte = 7<<20 + 700<<10
	for name, c := range map[string]struct {
		api, env string
		op       testfs.Op
		errno    syscall.Errno
	}{
		"write":        {api: "MPIIO", op: testfs.Write, errno: syscall.EACCES},
		"read":         {api: "MPIIO", op: testfs.Read, errno: syscall.EPERM},
		"HDF5":         {api: "HDF5", op: testfs.Write, errno: syscall.ENOTCONN},
		"asynchronous": {api: "MPIIO", op: testfs.Write, errno: syscall.EDQUOT, env: "OMPI_MCA_io_ompio_bytes_per_agg=4194304"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			outcome := collective(t, c.api, func(call *testfs.Call) syscall.Errno {
				if call.Op == c.op && call.Offset <= refusedByte && refusedByte < call.Offset+int64(call.Bytes) {
					return c.errno
				}
				return 0
			}, strings.Fields(c.env)...).Run(t, 1)
			if !strings.Contains(outcome.Stderr, ": "+c.errno.Error()) || strings.Contains(outcome.Stdout, "Max Read") {
				t.Errorf("want %q and no rate:\n%s%s", c.errno, outcome.Stdout, outcome.Stderr)
			}
		})
	}
}

func TestShortWritesInsideOpenMPIsCollectiveCallsAreCompleted(t *testing.T) {
	t.Parallel()
	command := collective(t, "MPIIO", func(call *testfs.Call) syscall.Errno {
		if call.Op == testfs.Write {
			call.Bytes = min(call.Bytes, 300_000)
		}
		return 0
	})
	command.Words = append(command.Words, "-R")
	command.Run(t, 0)
}
