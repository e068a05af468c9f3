package checkpoint_test

import (
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/mlior/mlior/internal/target/trace"
	"github.com/mlior/mlior/internal/testkit/testenv"
	"github.com/mlior/mlior/result"
)

// configParameters is the count for testdata/config.json.
const configParameters = 2*1001*64 + 64 + 2*(2*64*16*(4+2)+2*64+3*(3*64*96+64))

// bench runs commands against one --dir.
type bench struct {
	t        *testing.T
	dir      string
	launcher testenv.Launcher
	ranks    int
	fault    string
	wrapper  []string // between the launcher and mlior
}

type outcome struct {
	testenv.Outcome
	result.Run
	calls []trace.Call
}

func newBench(t *testing.T) *bench {
	return &bench{t: t, dir: t.TempDir(), launcher: testenv.InProcess, ranks: 1}
}

func (b *bench) on(launcher testenv.Launcher, ranks int) *bench {
	changed := *b
	changed.launcher, changed.ranks = launcher, ranks
	return &changed
}

func (b *bench) with(fault string) *bench {
	changed := *b
	changed.fault = fault
	return &changed
}

// command returns the command, and the folder for its result and trace.
func (b *bench) command(flags string) (testenv.Command, string) {
	b.t.Helper()
	out := b.t.TempDir()
	args := append([]string{"checkpoint", "--dir", b.dir, "--result", filepath.Join(out, "result.json")}, strings.Fields(flags)...)
	words := b.launcher.Mlior(b.t, b.ranks, args...)
	if b.wrapper != nil {
		at := len(words) - len(args) - 1
		if b.launcher == testenv.InProcess {
			at = 0
		}
		words = append(append(words[:at:at], b.wrapper...), words[at:]...)
	}
	return testenv.Command{Words: words, Env: []string{"MLIOR_TRACE=" + out, "MLIOR_FAULT=" + b.fault}}, out
}

func (b *bench) run(code int, flags string) outcome {
	b.t.Helper()
	command, out := b.command(flags)
	return b.collect(command.Run(b.t, code), out)
}

func (b *bench) collect(ended testenv.Outcome, out string) outcome {
	b.t.Helper()
	o := outcome{Outcome: ended}
	o.calls, _ = trace.Load(out) // there is none if nothing was opened
	if file, err := result.ReadFile(filepath.Join(out, "result.json")); err == nil && len(file.Runs) > 0 {
		o.Run = file.Runs[0]
	} else if ended.Code == 0 {
		b.t.Fatalf("no run in the result: %v", err)
	}
	return o
}

// folder returns the one folder that runs have left.
func (b *bench) folder() string {
	b.t.Helper()
	folders, _ := filepath.Glob(filepath.Join(b.dir, "mlior-checkpoint-*"))
	if len(folders) != 1 {
		b.t.Fatalf("runs left %q, want one folder", folders)
	}
	return folders[0]
}

func (b *bench) wantEmpty() {
	b.t.Helper()
	if entries, err := os.ReadDir(b.dir); err != nil || len(entries) > 0 {
		b.t.Errorf("left behind: %v %v", entries, err)
	}
}

func sizesBelow(t *testing.T, dir string) map[string]int64 {
	t.Helper()
	sizes := map[string]int64{}
	must(t, fs.WalkDir(os.DirFS(dir), ".", func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		info, err := entry.Info()
		if err == nil {
			sizes[path] = info.Size()
		}
		return err
	}))
	return sizes
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func wantText(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("no %q in:\n%s", part, text)
		}
	}
}

func (o *outcome) callsOf(op trace.Op) (calls []trace.Call) {
	for _, call := range o.calls {
		if call.Op == op {
			calls = append(calls, call)
		}
	}
	return calls
}

// wantSound checks for so many flushed saves and verified loads, each of the planned bytes.
func (o *outcome) wantSound(t *testing.T, saves, loads int) {
	t.Helper()
	if len(o.Phases) != saves+loads || len(o.Checkpoint.Saves) != saves || len(o.Checkpoint.Loads) != loads {
		t.Fatalf("%d phases, want %d saves and %d loads:\n%s", len(o.Phases), saves, loads, o.Stdout)
	}
	for i, phase := range o.Phases {
		sound := phase.Name == result.Load && phase.Verified
		if i < saves {
			sound = phase.Name == result.Save && *phase.Flushed
		}
		if !sound || phase.Bytes != o.Plan.Bytes {
			t.Errorf("phase %d: %s of %d bytes, sound %v; the plan has %d", i, phase.Name, phase.Bytes, sound, o.Plan.Bytes)
		}
	}
}
