package ranks_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/mlior/mlior/internal/base/exit"
	"github.com/mlior/mlior/internal/testkit/testenv"
	"github.com/mlior/mlior/mpi"
)

// Go goes round the C library when it exits and when it releases memory, and MPI libraries
// count on hearing of both.
func TestTheLibraryHearsOfExitsAndReleasedBuffers(t *testing.T) {
	const libraryVariable = "MLIOR_TEST_WATCHFUL_MPI"
	if library := os.Getenv(libraryVariable); library != "" {
		os.Exit(exit.Code(mpi.Run(mpi.Options{Library: library}, func(comm *mpi.Comm) error {
			comm.Gather(comm.Broadcast(make([]byte, 4<<20)))
			return nil
		})))
	}
	t.Parallel()
	library := filepath.Join(t.TempDir(), "libwatchful.so")
	compiler := testenv.Program(t, "mpicc.mpich")
	if out, err := exec.CommandContext(t.Context(), compiler, "-shared", "-fPIC", "-o", library, "testdata/watchful.c", "-lucm").CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, out)
	}
	mlior := func(args string) []string {
		return testenv.MPICH.Mlior(t, 2, append(strings.Fields(args), "--mpi-lib", library)...)
	}
	for name, words := range map[string][]string{
		"a Go program": append(testenv.MPICH.Prefix(t, 2), os.Args[0], "-test.run", "^"+t.Name()+"$"),
		"transfers":    mlior("-a MPIIO -w -t 1m -i 2"),
		"strided":      mlior("-a MPIIO -w -t 512k -b 512k -s 2 --mpiio.useFileView --mpiio.useStridedDatatype"),
		"staging":      mlior("checkpoint --api mpiio --async --size 16M --save-only --dir ."),
	} {
		outcome := testenv.Command{Words: words, Dir: t.TempDir(), Env: []string{libraryVariable + "=" + library, "MPICH_GPU_SUPPORT_ENABLED=1"}}.Run(t, 0)
		if strings.Count(outcome.Stderr, "goodbye: some buffers, 0 stale\n") != 2 {
			t.Errorf("%s: want a clean goodbye from each rank, in:\n%s", name, outcome.Stderr)
		}
	}
}
