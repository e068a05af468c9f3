package targettest

import (
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/mlior/mlior/internal/testkit/testenv"
)

// CompileLibrary builds a C file into a shared library of this name in a new folder,
// and returns its path. It skips the test where there is no compiler.
func CompileLibrary(t testing.TB, source, name string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), name)
	if out, err := exec.CommandContext(t.Context(), testenv.Program(t, "gcc"), "-shared", "-fPIC", "-o", path, source, "-ldl").CombinedOutput(); err != nil {
		t.Fatalf("compiling %s: %v\n%s", source, err, out)
	}
	return path
}
