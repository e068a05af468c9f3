package testenv

import (
	"context"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/mlior/mlior/internal/base/clock"
)

// commandLimit only catches a hang; no test depends on how fast a run is.
const commandLimit = 2 * time.Minute

// Launcher is a way of starting ranks.
type Launcher string

// The launchers.
const (
	InProcess Launcher = "in-process"
	OpenMPI   Launcher = "openmpi"
	MPICH     Launcher = "mpich"
)

// EachLauncher runs a subtest with no MPI and with both.
func EachLauncher(t *testing.T, test func(*testing.T, Launcher)) {
	t.Helper()
	t.Run(string(InProcess), func(t *testing.T) { test(t, InProcess) })
	EachMPI(t, test)
}

// EachMPI runs a subtest under Open MPI and under MPICH.
func EachMPI(t *testing.T, test func(*testing.T, Launcher)) {
	t.Helper()
	for _, launcher := range []Launcher{OpenMPI, MPICH} {
		t.Run(string(launcher), func(t *testing.T) { test(t, launcher) })
	}
}

// Prefix returns the words that start a program on this many ranks, or skips.
func (l Launcher) Prefix(t testing.TB, ranks int) []string {
	t.Helper()
	words := []string{Program(t, "mpirun."+string(l)), "-np", strconv.Itoa(ranks)}
	if l == OpenMPI {
		words = append(words, "--oversubscribe", "--allow-run-as-root", "--quiet",
			"--mca", "pml", "ob1", "--mca", "btl", "self,vader") // probing for networks is slow
	}
	return words
}

// Mlior returns the command line that runs mlior on this many ranks.
func (l Launcher) Mlior(t testing.TB, ranks int, args ...string) []string {
	t.Helper()
	words := append([]string{Binary(t)}, args...)
	if l == InProcess {
		return append(words, "--np", strconv.Itoa(ranks))
	}
	return append(l.Prefix(t, ranks), words...)
}

// Command is a program to run. Env adds to the test's own environment.
type Command struct {
	Words []string
	Dir   string
	Env   []string
}

// Outcome is how a command ended.
type Outcome struct {
	Code           int
	Stdout, Stderr string
}

// Process is a command under way.
type Process struct {
	*exec.Cmd
	stdout, stderr strings.Builder
	deadline       context.Context
	wait           func() error
}

// Start starts the command. It is ended with the test at the latest, and waited for, so that
// it does not write in a folder that the test is removing.
func (c Command) Start(t testing.TB) *Process {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), commandLimit)
	t.Cleanup(cancel)
	process := &Process{Cmd: exec.CommandContext(ctx, c.Words[0], c.Words[1:]...), deadline: ctx}
	process.Dir, process.Env = c.Dir, append(os.Environ(), c.Env...)
	process.Stdout, process.Stderr = &process.stdout, &process.stderr
	process.Cancel = func() error { return process.Process.Signal(syscall.SIGTERM) } // a launcher passes this on
	process.WaitDelay = 5 * time.Second
	if err := process.Start(); err != nil {
		t.Fatal(err)
	}
	process.wait = sync.OnceValue(process.Cmd.Wait)
	// The wait is bounded, since a process may be stuck in a mount that a later cleanup releases.
	t.Cleanup(func() { clock.Within(2*process.WaitDelay, func() { _ = process.Wait() }) })
	return process
}

// Wait waits for the process. It may be called more than once.
func (p *Process) Wait() error { return p.wait() }

// Finish waits for the process. A hang or a Go panic fails the test.
func (p *Process) Finish(t testing.TB) Outcome {
	t.Helper()
	err := p.Wait()
	outcome := Outcome{p.ProcessState.ExitCode(), p.stdout.String(), p.stderr.String()}
	if _, exited := errors.AsType[*exec.ExitError](err); p.deadline.Err() != nil || (err != nil && !exited) {
		t.Fatalf("%v hung: %v\n%s%s", p.Args, err, outcome.Stdout, outcome.Stderr)
	}
	if strings.Contains(outcome.Stderr, "\ngoroutine ") {
		t.Fatalf("%v crashed:\n%s", p.Args, outcome.Stderr)
	}
	return outcome
}

// Run runs the command and fails the test unless it exits with the code.
func (c Command) Run(t testing.TB, code int) Outcome {
	t.Helper()
	outcome := c.Start(t).Finish(t)
	if outcome.Code != code {
		t.Fatalf("%v: exit %d, want %d\n%s%s", c.Words, outcome.Code, code, outcome.Stdout, outcome.Stderr)
	}
	return outcome
}

// Mlior runs the binary in dir with no launcher, and fails the test unless it exits with the code.
func Mlior(t testing.TB, dir string, code int, args ...string) Outcome {
	t.Helper()
	return Command{Words: append([]string{Binary(t)}, args...), Dir: dir}.Run(t, code)
}

// Peak runs the command, and also returns the most bytes of memory that it held. A small program
// starts it, since the kernel counts the parent's memory at the fork as the child's.
func (c Command) Peak(t testing.TB) (Outcome, int64) {
	t.Helper()
	const measure = `import resource, subprocess, sys
code = subprocess.call(sys.argv[2:])
with open(sys.argv[1], "w") as out:
    print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss, file=out)
sys.exit(code)`
	path := filepath.Join(t.TempDir(), "peak")
	c.Words = append([]string{Python(t, "resource"), "-c", measure, path}, c.Words...)
	outcome := c.Start(t).Finish(t)
	text, _ := os.ReadFile(path) // If it is missing, the number cannot be parsed.
	kib, err := strconv.ParseInt(strings.TrimSpace(string(text)), 10, 64)
	if err != nil {
		t.Fatalf("%v\n%s", err, outcome.Stderr)
	}
	return outcome, kib << 10
}
