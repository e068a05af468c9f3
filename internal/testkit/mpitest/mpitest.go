// Package mpitest runs a test's own code on ranks, under a real launcher.
package mpitest

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/mlior/mlior/internal/base/exit"
	"github.com/mlior/mlior/internal/native/dl"
	"github.com/mlior/mlior/internal/testkit/testenv"
	"github.com/mlior/mlior/mpi"
)

// dirVariable marks a test binary as started by Job, and names the ranks' shared folder.
const dirVariable = "MLIOR_TEST_RANK_DIR"

// Launch is a set of ranks that run the current test again, up to the same Job.
type Launch struct {
	Launcher testenv.Launcher
	Ranks    int
	Dir      string // "" for a fresh one
	Env      []string
}

// IsRank reports whether this process is one of a Job's.
func IsRank() bool { return os.Getenv(dirVariable) != "" }

// Run runs body on every rank, and fails the test if it fails on any.
// In the ranks it does not return, so a test has one Job.
func (j Launch) Run(t *testing.T, body func(comm *mpi.Comm, dir string)) {
	t.Helper()
	outcome := j.Try(t, func(comm *mpi.Comm, dir string) error {
		body(comm, dir)
		return nil
	})
	if outcome.Code != 0 {
		t.Fatalf("exit %d\n%s%s", outcome.Code, outcome.Stdout, outcome.Stderr)
	}
}

// Try is Run for jobs that are meant to fail. The ranks exit with their error's code.
func (j Launch) Try(t *testing.T, body func(comm *mpi.Comm, dir string) error) testenv.Outcome {
	t.Helper()
	if IsRank() {
		j.beRank(t, body)
	}
	t.Parallel() // but not in the ranks, where it would forbid counting allocations
	if j.Dir == "" {
		j.Dir = t.TempDir()
	}
	var words []string
	if j.Launcher != testenv.InProcess {
		words = j.Launcher.Prefix(t, j.Ranks)
	}
	names := strings.Split(t.Name(), "/")
	for i, name := range names {
		names[i] = "^" + regexp.QuoteMeta(name) + "$"
	}
	words = append(words, os.Args[0], "-test.v", "-test.run", strings.Join(names, "/"))
	return testenv.Command{Words: words, Env: append(j.Env, dirVariable+"="+j.Dir, "GORACE=atexit_sleep_ms=0")}.Start(t).Finish(t)
}

func (j Launch) beRank(t *testing.T, body func(*mpi.Comm, string) error) {
	err := mpi.Run(mpi.Options{Ranks: j.Ranks}, func(comm *mpi.Comm) error {
		returned := false
		defer func() {
			if t.Failed() && !returned { // by t.Fatal, which leaves the others waiting
				comm.Abort(exit.Failed)
			}
		}()
		err := body(comm, os.Getenv(dirVariable))
		returned = true
		return err
	})
	code := exit.Code(err)
	if t.Failed() {
		code = exit.Failed
	}
	t.Logf("exit %d: %v", code, err)
	dl.Exit(code)
}

// ParallelHDF5 returns the path of Debian's HDF5 for a launcher's MPI, or skips.
func ParallelHDF5(t *testing.T, launcher testenv.Launcher) string {
	t.Helper()
	return Library(t, "libhdf5_"+string(launcher)+".so.*")
}

// Library returns the path of a library that the system has installed, or skips.
func Library(t *testing.T, pattern string) string {
	t.Helper()
	paths, _ := filepath.Glob(filepath.Join("/usr/lib/*-linux-gnu", pattern))
	if len(paths) == 0 {
		testenv.Skip(t, pattern)
	}
	return paths[0]
}
