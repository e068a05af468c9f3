package faults_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/mlior/mlior/internal/testkit/testenv"
	"github.com/mlior/mlior/internal/testkit/testfs"
	"github.com/mlior/mlior/result"
)

// slowReads makes the read phase take a quarter of an hour, in calls that do return.
const slowReads = "op=read short=64 delay=30ms"

// awaitPhase waits until the result holds a finished phase.
func awaitPhase(t *testing.T, path string) {
	t.Helper()
	for began := time.Now(); time.Since(began) < time.Minute; time.Sleep(10 * time.Millisecond) {
		if file, err := result.ReadFile(path); err == nil && len(phasesOf(file)) > 0 {
			return
		}
	}
	t.Fatal("no phase finished")
}

func TestSignals(t *testing.T) {
	eachWorkload(t, func(t *testing.T, w workload) {
		for signal, name := range map[syscall.Signal]string{syscall.SIGINT: "SIGINT", syscall.SIGTERM: "SIGTERM"} {
			r := w.in(t, t.TempDir()).with(slowReads)
			process := r.command(t).Start(t)
			awaitPhase(t, r.result)
			if err := process.Process.Signal(signal); err != nil {
				t.Fatal(err)
			}
			outcome := process.Finish(t)
			if outcome.Code != 128+int(signal) {
				t.Errorf("exit %d after %s", outcome.Code, name)
			}
			r.ended(t, outcome, ending{128 + int(signal), "stopped by " + name, []result.PhaseName{w.write}})
		}
	})
}

// The exit code is then the launcher's own, and Open MPI passes Ctrl-C on as SIGTERM.
func TestCtrlCUnderALauncher(t *testing.T) {
	t.Parallel()
	testenv.EachMPI(t, func(t *testing.T, launcher testenv.Launcher) {
		t.Parallel()
		r := perProcess.in(t, t.TempDir()).under(launcher).with(slowReads)
		process := r.command(t).Start(t)
		awaitPhase(t, r.result)
		if err := process.Process.Signal(syscall.SIGINT); err != nil {
			t.Fatal(err)
		}
		process.Finish(t)
		file := testenv.Result(t, r.result)
		if left := testenv.Tree(t, r.dir); file.Status != result.Interrupted || len(phasesOf(file)) != 1 || len(left) > 0 {
			t.Errorf("%s with %v, leaving %v", file.Status, phasesOf(file), left)
		}
	})
}

func TestOneRankKilled(t *testing.T) {
	t.Parallel()
	testenv.EachLauncher(t, func(t *testing.T, launcher testenv.Launcher) {
		t.Parallel()
		for _, w := range []workload{perProcess, checkpoint} {
			r := w.in(t, t.TempDir()).under(launcher).with("op=read rank=1 offset=1m kill")
			if outcome := r.command(t).Start(t).Finish(t); outcome.Code == 0 {
				t.Errorf("%s: exit 0", w.name)
			}
			if file := testenv.Result(t, r.result); file.Status == result.OK || !slices.Equal(phasesOf(file), []result.PhaseName{w.write}) {
				t.Errorf("%s: %s with %v", w.name, file.Status, phasesOf(file))
			}
			r.under(testenv.InProcess).with("").command(t).Run(t, 0)
		}
	})
}

func TestStallLimit(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		workload
		launcher testenv.Launcher
		api      string
	}{
		"checkpoint": {checkpoint, testenv.InProcess, "--api=POSIX"},
		"posix":      {perProcess, testenv.OpenMPI, "-a=POSIX"},
		"inside mpi": {shared, testenv.MPICH, "-a=MPIIO"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r := c.in(t, t.TempDir(), c.api, "--stall-limit", "2s").under(c.launcher).with("op=read rank=0 offset=1m hang")
			r.fails(t, ending{1, `rank 0 on \S+: read /\S+ at offset 1048576 has hung for 2s`, []result.PhaseName{c.write}})
		})
	}
}

func TestStallLimitOnAMountThatIsDeadFromTheStart(t *testing.T) {
	t.Parallel()
	for name, line := range map[string]string{
		"ior":        "-w -o DEAD/file",
		"ior in dir": "-w -F --dir DEAD",
		"mdtest":     "mdtest -n 1 -d DEAD",
		"checkpoint": "checkpoint --size 4M --dir DEAD",
		"load":       "checkpoint --load-only --dir DEAD",
		"dataset":    "dataset --workload resnet50 --dir DEAD",
		"train":      "train --dir DEAD",
		"evaluate":   "evaluate --dir DEAD --out out",
		"job":        "run job.yaml",
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			dead, dir := testfs.Dead(t), t.TempDir()
			job := "version: 1\ndir: " + dead + "\nsteps:\n  - workload: ior\n"
			if err := os.WriteFile(filepath.Join(dir, "job.yaml"), []byte(job), 0o644); err != nil {
				t.Fatal(err)
			}
			launcher := testenv.InProcess
			if name == "checkpoint" {
				launcher = testenv.MPICH
			}
			args := strings.Fields(strings.ReplaceAll(line, "DEAD", dead) + " --stall-limit 1s")
			outcome := testenv.Command{Words: launcher.Mlior(t, 1, args...), Dir: dir}.Run(t, 1)
			onlyError(t, outcome, regexp.QuoteMeta(dead)+`\S* has hung for 1s \(--stall-limit\)`)
		})
	}
}

func TestHangIsReportedAfterThirtySeconds(t *testing.T) {
	t.Parallel()
	outcome := perProcess.in(t, t.TempDir()).with("op=write rank=1 offset=1m delay=34s").command(t).Run(t, 0)
	onlyError(t, outcome, `rank 1 on \S+: write /\S+ at offset 1048576 has hung for 30s$`)
}

func TestClosedStdout(t *testing.T) {
	eachWorkload(t, func(t *testing.T, w workload) {
		reader, writer, err := os.Pipe()
		if err != nil {
			t.Fatal(err)
		}
		defer writer.Close()
		reader.Close()
		r := w.in(t, t.TempDir())
		words := r.command(t).Words
		var stderr strings.Builder
		command := exec.CommandContext(t.Context(), words[0], words[1:]...)
		command.Stdout, command.Stderr = writer, &stderr
		if _ = command.Run(); command.ProcessState.ExitCode() != 1 {
			t.Fatalf("%v\n%s", command.ProcessState, &stderr)
		}
		onlyError(t, testenv.Outcome{Stderr: stderr.String()}, "standard output: broken pipe")
		if file, left := testenv.Result(t, r.result), testenv.Tree(t, r.dir); file.Status != result.Failed || len(left) > 0 {
			t.Errorf("%s, leaving %v", file.Status, left)
		}
	})
}

func TestResultMayNotReplaceTheReport(t *testing.T) {
	t.Parallel()
	words := []string{"sh", "-c", `"$0" --result log > log`, testenv.Binary(t)}
	onlyError(t, testenv.Command{Words: words, Dir: t.TempDir()}.Run(t, 2), "output goes there too")
}

// The last rank stops, as on a hung host. With a host name of its own, only its silence gives it away.
func TestFrozenRankIsNamed(t *testing.T) {
	t.Parallel()
	const steadyReads = "op=read delay=1s" // The read takes 8 s, and no healthy rank's call nears the limit.
	testenv.EachMPI(t, func(t *testing.T, launcher testenv.Launcher) {
		t.Parallel()
		for name, c := range map[string]struct {
			start, fault, message string
			extra                 []string
		}{
			"in a phase":      {`exec "$@"`, steadyReads, `rank 1 on \S+ is frozen: `, nil},
			"between phases":  {`exec "$@"`, "", `rank 1 on \S+ is frozen: `, []string{"-d", "10"}},
			"on another host": {`exec unshare --uts sh -c 'hostname far; exec "$@"' sh "$@"`, steadyReads, "rank 1 on far is frozen or cut off", nil},
		} {
			t.Run(name, func(t *testing.T) {
				t.Parallel()
				if exec.CommandContext(t.Context(), "sh", "-c", c.start, "sh", "true").Run() != nil {
					testenv.Skip(t, "root, to name a host")
				}
				r, pidFile := perProcess.in(t, t.TempDir(), append(c.extra, "--stall-limit", "3s")...), filepath.Join(t.TempDir(), "pid")
				script := `[ "$PMI_RANK$OMPI_COMM_WORLD_RANK" = 1 ] || exec "$@"; echo $$ > "$0"; ` + c.start
				words := slices.Concat(launcher.Prefix(t, ranks), []string{"sh", "-c", script, pidFile, testenv.Binary(t)}, r.arguments())
				process := testenv.Command{Words: words, Env: []string{"MLIOR_FAULT=" + c.fault}}.Start(t)
				awaitPhase(t, r.result)
				time.Sleep(2 * time.Second) // The ranks are then well into the read, or the pause.
				testenv.Command{Words: []string{"sh", "-c", `kill -STOP "$(cat "$0")"`, pidFile}}.Run(t, 0)
				outcome := process.Finish(t)
				onlyError(t, outcome, c.message)
				if file := testenv.Result(t, r.result); outcome.Code != 1 || file.Status != result.Failed {
					t.Errorf("exit %d, and the result is %s", outcome.Code, file.Status)
				}
			})
		}
	})
}
