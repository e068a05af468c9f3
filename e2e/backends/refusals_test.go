package backends_test

import (
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/mlior/mlior/internal/testkit/mpitest"
	"github.com/mlior/mlior/internal/testkit/testenv"
	"github.com/mlior/mlior/internal/testkit/testfs"
)

func TestRefusalsThatOpenMPIHidesFailTheRun(t *testing.T) {
	t.Parallel()
	for _, c := range []struct {
		args  string
		ranks int
		op    testfs.Op
		errno syscall.Errno
	}{
		{"-a MPIIO -c", 4, testfs.Write, syscall.ESHUTDOWN},
		{"-a MPIIO", 2, testfs.Close, syscall.ECOMM},
		{"-a MPIIO", 1, testfs.Read, syscall.EACCES},
		{"-a HDF5", 1, testfs.Read, syscall.ENOTCONN},
	} {
		t.Run(c.args+" "+string(c.op), func(t *testing.T) {
			t.Parallel()
			if strings.Contains(c.args, "HDF5") {
				mpitest.ParallelHDF5(t, testenv.OpenMPI)
			}
			mounted, _ := testfs.Mount(t, func(call *testfs.Call) syscall.Errno {
				if call.Name == "data" && call.Op == c.op && (call.Offset >= 64<<10 || c.op == testfs.Close) {
					return c.errno
				}
				return 0
			})
			args := append(strings.Fields(c.args+" -w -r -t 64k -b 256k --stall-limit 20s -o"), filepath.Join(mounted, "data"))
			done := testenv.Command{Words: testenv.OpenMPI.Mlior(t, c.ranks, args...), Dir: t.TempDir()}.Run(t, 1)
			if !strings.Contains(done.Stderr, ": "+c.errno.Error()) {
				t.Error(done.Stderr)
			}
		})
	}
}
