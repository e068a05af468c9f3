// Package faults_test checks how runs end when the storage, a rank or the user stops them.
package faults_test

import (
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/mlior/mlior/internal/testkit/testenv"
	"github.com/mlior/mlior/result"
)

const ranks = 2

// workload writes 2 MiB on each rank and then reads it back, with a flush and a check.
type workload struct {
	name        string
	args        []string
	write, read result.PhaseName
}

var (
	perProcess = workload{"ior", []string{"-w", "-R", "-F", "-e", "-t", "256k", "-b", "2m", "-l", "unique"}, result.Write, result.Read}
	shared     = workload{"shared", []string{"-w", "-R", "-e", "-t", "256k", "-b", "2m", "-l", "unique"}, result.Write, result.Read}
	checkpoint = workload{"checkpoint", []string{"checkpoint", "--size", "4M", "--shards", "2", "--transfer-size", "256k"}, result.Save, result.Load}
)

func eachWorkload(t *testing.T, test func(*testing.T, workload)) {
	t.Helper()
	t.Parallel()
	for _, w := range []workload{perProcess, shared, checkpoint} {
		t.Run(w.name, func(t *testing.T) { test(t, w) })
	}
}

// trial is one run of a workload in a folder.
type trial struct {
	workload
	launcher testenv.Launcher
	dir      string
	extra    []string
	fault    string // MLIOR_FAULT
	result   string
	earlier  []string // files of an earlier run, which must stay
}

func (w workload) in(t *testing.T, dir string, extra ...string) *trial {
	t.Helper()
	return &trial{workload: w, launcher: testenv.InProcess, dir: dir, extra: extra, result: filepath.Join(t.TempDir(), "result.json")}
}

func (r *trial) under(launcher testenv.Launcher) *trial { r.launcher = launcher; return r }
func (r *trial) with(fault string) *trial               { r.fault = fault; return r }

func (r *trial) arguments() []string {
	return slices.Concat(r.args, []string{"--dir", r.dir, "--result", r.result, "--progress", "off"}, r.extra)
}

func (r *trial) command(t *testing.T) testenv.Command {
	t.Helper()
	return testenv.Command{Words: r.launcher.Mlior(t, ranks, r.arguments()...), Env: []string{"MLIOR_FAULT=" + r.fault}}
}

// ending is how a trial must end.
type ending struct {
	code     int
	message  string // a regular expression for the one error line
	finished []result.PhaseName
}

// placed matches the rank, the host and a file, and then the cause.
func placed(cause string) string { return `rank \d+ on \S+: .*/\S+.*` + cause }

func (r *trial) fails(t *testing.T, want ending) {
	t.Helper()
	r.ended(t, r.command(t).Run(t, want.code), want)
}

func (r *trial) ended(t *testing.T, outcome testenv.Outcome, want ending) {
	t.Helper()
	message := onlyError(t, outcome, want.message)
	if left := testenv.Tree(t, r.dir); !slices.Equal(left, r.earlier) {
		t.Errorf("left behind %v, want %v", left, r.earlier)
	}
	if want.code == 2 {
		if left := testenv.Tree(t, filepath.Dir(r.result)); len(left) > 0 {
			t.Errorf("a run that was refused wrote %v", left)
		}
		return
	}
	file := testenv.Result(t, r.result)
	status := result.Failed
	if want.code > 128 {
		status = result.Interrupted
	}
	if file.Status != status || file.Error.ExitCode != want.code || "mlior: "+file.Error.Message != message {
		t.Errorf("the result is %s with %+v", file.Status, file.Error)
	}
	if got := phasesOf(file); !slices.Equal(got, want.finished) {
		t.Errorf("the result holds %v, want %v", got, want.finished)
	}
}

func onlyError(t *testing.T, outcome testenv.Outcome, pattern string) string {
	t.Helper()
	var lines []string
	for line := range strings.SplitSeq(outcome.Stderr, "\n") {
		if strings.HasPrefix(line, "mlior: ") && !strings.HasPrefix(line, "mlior: warning: ") && !strings.HasPrefix(line, "mlior: note: ") {
			lines = append(lines, line)
		}
	}
	if len(lines) != 1 || !regexp.MustCompile(pattern).MatchString(lines[0]) {
		t.Fatalf("want one error that matches %q, got:\n%s", pattern, outcome.Stderr)
	}
	return lines[0]
}

func phasesOf(file *result.File) []result.PhaseName {
	var names []result.PhaseName
	for _, run := range file.Runs {
		for _, phase := range run.Phases {
			names = append(names, phase.Name)
		}
	}
	return names
}
