package ranks_test

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/mlior/mlior/internal/testkit/mpitest"
	"github.com/mlior/mlior/internal/testkit/testenv"
)

func checkLines(t *testing.T, text string, patterns ...string) {
	t.Helper()
	for _, pattern := range patterns {
		if !regexp.MustCompile(`(?m)^  ` + strings.ReplaceAll(pattern, " ", " +")).MatchString(text) {
			t.Errorf("no line like %q in:\n%s", pattern, text)
		}
	}
}

func TestDoctorLeavesNothingBehind(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	checkLines(t, testenv.Mlior(t, dir, 0, "doctor").Stdout, "ok writing wrote", `\w+ io_uring `, `\w+ open files \d`)
	if left := testenv.Tree(t, dir); len(left) > 0 {
		t.Errorf("left %v", left)
	}
	checkRefused(t, testenv.Command{Words: []string{testenv.Binary(t), "doctor", "--dir", "absent"}}, 2, "--dir absent")
}

func TestDoctorPairsEachMPIWithItsHDF5(t *testing.T) {
	t.Parallel()
	mpitest.ParallelHDF5(t, testenv.OpenMPI)
	mpitest.ParallelHDF5(t, testenv.MPICH)
	checkLines(t, testenv.Mlior(t, t.TempDir(), 0, "doctor").Stdout,
		`ok library .*\(Open MPI \d`, `ok library .*\(MPICH \d`, `ok mpirun.mpich .*\(MPICH\)`,
		`ok HDF5, Open MPI .*libhdf5_openmpi`, `ok HDF5, MPICH .*libhdf5_mpich`)
}

func TestDoctorSaysWhatIsWrong(t *testing.T) {
	t.Parallel()
	limited := `ulimit -f 8; trap '' XFSZ; exec "$0" doctor --mpi-lib libc.so.6 --dir "$1"`
	dir := t.TempDir()
	outcome := testenv.Command{Words: []string{"sh", "-c", limited, testenv.Binary(t), dir}}.Run(t, 0)
	checkLines(t, outcome.Stdout, "no library libc.so.6 is not an MPI library", "no writing file too large", "note file size 4 KiB")
	if left := testenv.Tree(t, dir); len(left) > 0 {
		t.Errorf("left %v", left)
	}
}

// A module's libraries come before the system's, under the names that MVAPICH and Cray give them.
func TestDoctorNamesWhatEachLauncherLoads(t *testing.T) {
	t.Parallel()
	testenv.Program(t, "srun")
	module := t.TempDir()
	for name, file := range map[string]string{
		"libmpi.so.0":                    mpitest.Library(t, libraryOf[testenv.MPICH]),
		"libhdf5_parallel_gnu_99.so.200": mpitest.ParallelHDF5(t, testenv.MPICH),
	} {
		if err := os.Symlink(file, filepath.Join(module, name)); err != nil {
			t.Fatal(err)
		}
	}
	env := []string{"CRAY_LD_LIBRARY_PATH=" + module, "MPICH_GPU_SUPPORT_ENABLED=1", "RANK=0", "WORLD_SIZE=2"}
	outcome := testenv.Command{Words: []string{testenv.Binary(t), "doctor"}, Dir: t.TempDir(), Env: env}.Run(t, 0)
	checkLines(t, outcome.Stdout, "ok srun --mpi=pmix .* loads "+module+"/libmpi.so.0", "ok mpirun.mpich .* loads "+module+"/libmpi.so.0",
		"ok mpirun.openmpi .* loads /.*libmpi.so.40", "ok HDF5, MPICH "+module+"/libhdf5_parallel_gnu_99",
		"note GPU support MPICH_GPU_SUPPORT_ENABLED", "no started by .*torchrun")
}
