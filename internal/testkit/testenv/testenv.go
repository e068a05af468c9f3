// Package testenv gives tests the real binary, the real launchers and one way to skip.
package testenv

import (
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"sync"
	"testing"

	"github.com/mlior/mlior/result"
)

// Skip skips a test for want of something, and names it. With MLIOR_TEST_NO_SKIP
// set, as in CI, it fails the test instead.
func Skip(t testing.TB, missing string) {
	t.Helper()
	if os.Getenv("MLIOR_TEST_NO_SKIP") != "" {
		t.Fatalf("needs %s, and MLIOR_TEST_NO_SKIP is set", missing)
	}
	t.Skipf("needs %s", missing)
}

// Program returns the path of a program, or skips.
func Program(t testing.TB, name string) string {
	t.Helper()
	path, err := exec.LookPath(name)
	if err != nil {
		Skip(t, name)
	}
	return path
}

// Python returns an interpreter that can import the module, or skips.
func Python(t testing.TB, module string) string {
	t.Helper()
	for _, python := range []string{"/usr/bin/python3", "python3"} {
		probe := fmt.Sprintf("import importlib.util, sys; sys.exit(importlib.util.find_spec(%q) is None)", module)
		if exec.CommandContext(t.Context(), python, "-c", probe).Run() == nil {
			return python
		}
	}
	Skip(t, "python3 with "+module)
	return ""
}

// Root returns the top folder of the source tree.
func Root() string { return root }

// root is found before any test can change the working folder.
var root = func() string {
	dir, _ := os.Getwd()
	for ; dir != "/"; dir = filepath.Dir(dir) {
		if _, err := os.Stat(filepath.Join(dir, "go.mod")); err == nil {
			break
		}
	}
	return dir
}()

var build = sync.OnceValues(func() (string, error) {
	if path := os.Getenv("MLIOR_TEST_BINARY"); path != "" {
		return filepath.Abs(path)
	}
	// Go leaves a binary that is up to date alone, so test packages can share this one.
	path := filepath.Join(Root(), "bin", "test", "mlior")
	command := exec.Command("go", "build", "-buildvcs=false", "-o", path, "./cmd/mlior")
	command.Dir, command.Env = Root(), append(os.Environ(), "CGO_ENABLED=0")
	if out, err := command.CombinedOutput(); err != nil {
		return "", fmt.Errorf("%w\n%s", err, out)
	}
	return path, nil
})

// Binary returns mlior as users get it: MLIOR_TEST_BINARY, or else a fresh build.
func Binary(t testing.TB) string {
	t.Helper()
	path, err := build()
	if err != nil {
		t.Fatalf("building mlior: %v", err)
	}
	return path
}

// Result reads a result file that must parse.
func Result(t testing.TB, path string) *result.File {
	t.Helper()
	file, err := result.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return file
}

// Tree lists everything under a folder, by paths relative to it.
func Tree(t testing.TB, dir string) []string {
	t.Helper()
	var paths []string
	err := filepath.WalkDir(dir, func(path string, _ fs.DirEntry, err error) error {
		if path != dir {
			relative, _ := filepath.Rel(dir, path)
			paths = append(paths, relative)
		}
		return err
	})
	if err != nil {
		t.Fatal(err)
	}
	return paths
}
