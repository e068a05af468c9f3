package ranks_test

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/mlior/mlior/internal/testkit/mpitest"
	"github.com/mlior/mlior/internal/testkit/testenv"
)

var (
	libraryOf = map[testenv.Launcher]string{testenv.OpenMPI: "libmpi.so.40", testenv.MPICH: "libmpich.so.12"}
	familyOf  = map[testenv.Launcher]string{testenv.OpenMPI: "Open MPI", testenv.MPICH: "MPICH"}
	otherOf   = map[testenv.Launcher]testenv.Launcher{testenv.OpenMPI: testenv.MPICH, testenv.MPICH: testenv.OpenMPI}
)

func eachMPI(t *testing.T, test func(*testing.T, testenv.Launcher)) {
	t.Parallel()
	testenv.EachMPI(t, func(t *testing.T, launcher testenv.Launcher) {
		t.Parallel()
		test(t, launcher)
	})
}

// checkRuns runs a command that takes IOR's options, and checks who its ranks were.
func checkRuns(t *testing.T, words []string, ranks int, family string) {
	t.Helper()
	dir := t.TempDir()
	outcome := testenv.Command{Words: append(words, "-w", "-R", "--result", "result.json"), Dir: dir}.Run(t, 0)
	file := testenv.Result(t, filepath.Join(dir, "result.json"))
	if got := file.Context; got.Ranks != ranks || !strings.Contains(got.MPI, "("+family+" ") || file.Runs[0].Phases[1].Bytes != int64(ranks)<<20 {
		t.Errorf("%v ran as %+v", words, got)
	}
	if strings.Count(outcome.Stdout, "Max Write:") != 1 || len(testenv.Tree(t, dir)) != 1 {
		t.Errorf("%v left %v and printed %s", words, testenv.Tree(t, dir), outcome.Stdout)
	}
}

// checkRefused expects one message for the whole job, and no file.
func checkRefused(t *testing.T, command testenv.Command, code int, wanted ...string) {
	t.Helper()
	command.Dir = t.TempDir()
	outcome := command.Run(t, code)
	for _, words := range append(wanted, "mlior: ") {
		if strings.Count(outcome.Stderr, words) != 1 {
			t.Errorf("want %q once in: %s", words, outcome.Stderr)
		}
	}
	if left := testenv.Tree(t, command.Dir); len(left) > 0 {
		t.Errorf("left %v", left)
	}
}

func TestOneBinaryJoinsEitherLaunchersRanks(t *testing.T) {
	eachMPI(t, func(t *testing.T, launcher testenv.Launcher) {
		mpitest.ParallelHDF5(t, launcher)
		checkRuns(t, launcher.Mlior(t, 2, "--np", "2", "-a", "HDF5", "-c", "-o", "f"), 2, familyOf[launcher])
	})
}

func TestALoneRankLoadsMPIWhenItNeedsIt(t *testing.T) {
	eachMPI(t, func(t *testing.T, launcher testenv.Launcher) {
		library := mpitest.Library(t, libraryOf[launcher])
		checkRuns(t, []string{testenv.Binary(t), "-a", "MPIIO", "-i", "2", "--mpi-lib", library}, 1, familyOf[launcher])
	})
}

func TestTheOtherFamilysLibraryIsAnError(t *testing.T) {
	eachMPI(t, func(t *testing.T, launcher testenv.Launcher) {
		library := mpitest.Library(t, libraryOf[otherOf[launcher]])
		checkRefused(t, testenv.Command{Words: launcher.Mlior(t, 2, "-k", "--mpi-lib", library)}, 1, library, "does not match the launcher")
	})
}

func TestHDF5ForTheOtherMPIIsRefused(t *testing.T) {
	eachMPI(t, func(t *testing.T, launcher testenv.Launcher) {
		setting := "MLIOR_HDF5_LIB=" + mpitest.ParallelHDF5(t, otherOf[launcher])
		checkRefused(t, testenv.Command{Words: launcher.Mlior(t, 2, "-k", "-a", "HDF5"), Env: []string{setting}}, 2, "built for another MPI")
	})
}

func TestNpMustAgreeWithTheLauncher(t *testing.T) {
	eachMPI(t, func(t *testing.T, launcher testenv.Launcher) {
		checkRefused(t, testenv.Command{Words: launcher.Mlior(t, 2, "-k", "--np", "3")}, 2, "--np 3 conflicts with the 2 ranks")
	})
}

func TestALibraryThatIsNoMPIIsBadInput(t *testing.T) {
	t.Parallel()
	for library, want := range map[string]string{"./absent.so": "no such library", "libc.so.6": "not an MPI library"} {
		checkRefused(t, testenv.Command{Words: []string{testenv.Binary(t), "-k", "-a", "MPIIO", "--mpi-lib", library}}, 2, "--mpi-lib "+library, want)
	}
}

func TestOneOfSeveralPodsRunsOnlyIfToldTo(t *testing.T) {
	t.Parallel()
	inPod := func(line string) testenv.Command {
		return testenv.Command{Words: append([]string{testenv.Binary(t)}, strings.Fields(line)...), Dir: t.TempDir(), Env: []string{"RANK=3", "WORLD_SIZE=4"}}
	}
	for _, line := range []string{"-w -k --result r.json", "dataset --dir d --samples 2", "run scaling --dir .", "evaluate --dir . --out o"} {
		checkRefused(t, inPod(line), 2, "torchrun", "mpirun", "--np N")
	}
	for _, line := range []string{"-w --np 1", "-w --dry-run", "run scaling --dir . --dry-run --set size-per-rank=1M", "run --list", "--version"} {
		inPod(line).Run(t, 0)
	}
}
