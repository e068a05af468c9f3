package ranks_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/mlior/mlior/internal/testkit/testenv"
)

func TestLinkedBuild(t *testing.T) {
	eachMPI(t, func(t *testing.T, launcher testenv.Launcher) {
		binary := filepath.Join(t.TempDir(), "linked")
		build := exec.CommandContext(t.Context(), "go", "build", "-buildvcs=false", "-ldflags=-s -w", "-tags", "mpi", "-o", binary, "./e2e/ranks/testdata/linked")
		build.Dir = testenv.Root()
		build.Env = append(os.Environ(), "CGO_ENABLED=1", "PKG_CONFIG=true", "CC="+testenv.Program(t, "mpicc."+string(launcher)))
		if out, err := build.CombinedOutput(); err != nil {
			t.Fatalf("%v\n%s", err, out)
		}
		dir := t.TempDir()
		outcome := testenv.Command{Words: append(launcher.Prefix(t, 2), binary), Dir: dir}.Run(t, 0)
		if data, _ := os.ReadFile(filepath.Join(dir, "data")); string(data) != "01" || !strings.Contains(outcome.Stdout, familyOf[launcher]) {
			t.Errorf("wrote %q with %s", data, outcome.Stdout)
		}
		checkRefused(t, testenv.Command{Words: append(otherOf[launcher].Prefix(t, 2), binary)}, 1, "does not match the launcher", "build again")
	})
}
