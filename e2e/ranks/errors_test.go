package ranks_test

import (
	"strings"
	"sync/atomic"
	"syscall"
	"testing"

	"github.com/mlior/mlior/internal/libmpi/mpitest"
	"github.com/mlior/mlior/internal/testenv"
	"github.com/mlior/mlior/internal/testenv/testfs"
)

// Network file systems report a failed write late, at fsync or close, and MPI libraries
// drop some of those reports.
func TestLateErrorsGetThroughTheLibraries(t *testing.T) {
	eachMPI(t, func(t *testing.T, launcher testenv.Launcher) {
		mpitest.ParallelHDF5(t, launcher)
		for _, api := range []string{"MPIIO", "HDF5"} {
			for _, op := range []testfs.Op{testfs.Sync, testfs.Close} {
				dir, _ := testfs.Mount(t, failAfterWriting(op))
				words := []string{testenv.Binary(t), "-a", api, "-w", "-e", "--dir", dir, "--mpi-lib", libraryOf[launcher]}
				outcome := testenv.Command{Words: words, Env: []string{"OMPI_MCA_pml=ob1"}}.Run(t, 1)
				if !strings.Contains(outcome.Stderr, syscall.EDQUOT.Error()) || strings.Contains(outcome.Stdout, "Max Write") {
					t.Errorf("%s, failing at %s:\n%s%s", api, op, outcome.Stdout, outcome.Stderr)
				}
			}
		}
	})
}

func failAfterWriting(op testfs.Op) testfs.Hook {
	var written atomic.Bool
	return func(call *testfs.Call) syscall.Errno {
		if call.Op == testfs.Write && call.Bytes >= 64<<10 {
			written.Store(true)
		}
		if call.Op == op && written.Load() {
			return syscall.EDQUOT
		}
		return 0
	}
}
