package ranks_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/mlior/mlior/internal/testenv"
)

func TestLinkedBuild(t *testing.T) {
	eachMPI(t, func(t *testing.T, launcher testenv.Launcher) {
		binary := filepath.Join(t.TempDir(), "mlior")
		build := exec.CommandContext(t.Context(), "go", "build", "-buildvcs=false", "-ldflags=-s -w", "-tags", "mpi", "-o", binary, "./cmd/mlior")
		build.Dir = testenv.Root()
		build.Env = append(os.Environ(), "CGO_ENABLED=1", "PKG_CONFIG=true", "CC="+testenv.Program(t, "mpicc."+string(launcher)))
		if out, err := build.CombinedOutput(); err != nil {
			t.Fatalf("%v\n%s", err, out)
		}
		checkRuns(t, append(launcher.Prefix(t, 2), binary, "-a", "MPIIO", "-c"), 2, familyOf[launcher])
		checkRefused(t, testenv.Command{Words: append(otherOf[launcher].Prefix(t, 2), binary, "-k")}, 1, "does not match the launcher", "build again")
	})
}
