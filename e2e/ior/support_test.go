package ior_test

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/mlior/mlior/internal/target/trace"
	"github.com/mlior/mlior/internal/testkit/testenv"
	"github.com/mlior/mlior/result"
)

// bench is a folder in which a test runs mlior.
type bench struct {
	*testing.T
	dir      string
	launcher testenv.Launcher
	ranks    int
	fault    string
	link     string // to run in place of mlior, if set
}

func newBench(t *testing.T, ranks int) *bench {
	t.Parallel()
	return &bench{T: t, dir: t.TempDir(), launcher: testenv.InProcess, ranks: ranks}
}

func newMPIBench(t *testing.T) *bench {
	const ranks = 2
	b := newBench(t, ranks)
	b.launcher = launcherFor(ranks)
	return b
}

// launcherFor saves CPU time: MPICH's ranks spin even when they outnumber the cores.
func launcherFor(ranks int) testenv.Launcher {
	if ranks > 2 {
		return testenv.OpenMPI
	}
	return testenv.MPICH
}

// linkAsIOR has later runs go through a link named ior.
func (b *bench) linkAsIOR() {
	b.link = filepath.Join(b.TempDir(), "ior")
	b.must(os.Symlink(testenv.Binary(b), b.link))
}

func (b *bench) words(ranks int, args ...string) []string {
	words := b.launcher.Mlior(b, ranks, args...)
	if b.link != "" {
		words[slices.Index(words, testenv.Binary(b))] = b.link
	}
	return words
}

// ran is everything that one run left to look at.
type ran struct {
	testenv.Outcome
	calls []trace.Call
	file  *result.File // nil if none was saved
}

func (b *bench) run(code int, line string) ran {
	b.Helper()
	traces, saved := b.TempDir(), filepath.Join(b.TempDir(), "result.json")
	words := b.words(b.ranks, append([]string{"--result", saved}, strings.Fields(line)...)...)
	env := []string{"MLIOR_TRACE=" + traces, "MLIOR_FAULT=" + b.fault, "SECRET_TOKEN=hunter2"}
	r := ran{Outcome: testenv.Command{Words: words, Dir: b.dir, Env: env}.Run(b, code)}
	r.calls, _ = trace.Load(traces) // a refused run has neither
	r.file, _ = result.ReadFile(saved)
	return r
}

// refuses checks that a run is bad input, said once, and that it changes no file.
func (b *bench) refuses(line, want string) {
	b.Helper()
	before := b.files()
	r := b.run(2, line)
	if strings.Count(r.Stderr, "mlior:") != 1 || r.Stdout != "" || len(r.calls) > 0 {
		b.Errorf("%s: want one message and no work, got %d calls and\n%s%s", line, len(r.calls), r.Stdout, r.Stderr)
	}
	b.contains(r.Stderr, want)
	b.leaves(before...)
}

func (b *bench) contains(text string, wanted ...string) {
	b.Helper()
	for _, want := range wanted {
		if !strings.Contains(text, want) {
			b.Errorf("no %q in\n%s", want, text)
		}
	}
}

func (b *bench) path(name string) string { return filepath.Join(b.dir, name) }

func (b *bench) write(name, content string) {
	b.Helper()
	b.must(os.WriteFile(b.path(name), []byte(content), 0o600))
}

func (b *bench) read(name string) string {
	b.Helper()
	content, err := os.ReadFile(b.path(name))
	b.must(err)
	return string(content)
}

func (b *bench) must(err error) {
	b.Helper()
	if err != nil {
		b.Fatal(err)
	}
}

// files lists all that the folder holds, folders with a closing slash.
func (b *bench) files() []string {
	var names []string
	b.must(fs.WalkDir(os.DirFS(b.dir), ".", func(name string, entry fs.DirEntry, err error) error {
		if err == nil && entry.IsDir() {
			name += "/"
		}
		names = append(names, name)
		return err
	}))
	return names[1:]
}

func (b *bench) leaves(names ...string) {
	b.Helper()
	if got := b.files(); !slices.Equal(got, names) {
		b.Errorf("the folder holds %q, want %q", got, names)
	}
}

func (r ran) phases() []result.Phase { return r.file.Runs[0].Phases }

// story tells a rank's calls in short: "open:data w0 w4 sync close", with offsets in KiB.
func (r ran) story(rank int) string {
	var words []string
	for _, call := range r.calls {
		switch {
		case call.Rank != rank:
		case call.Op == trace.Open:
			words = append(words, "open:"+call.Path)
		case call.Op == trace.Read || call.Op == trace.Write:
			words = append(words, fmt.Sprintf("%c%d", call.Op[0], call.Offset>>10))
		default:
			words = append(words, string(call.Op))
		}
	}
	return strings.Join(words, " ")
}

// places lists the file and offset of every call of one kind, sorted.
func (r ran) places(op trace.Op) []string {
	var places []string
	for _, call := range r.calls {
		if call.Op == op && call.Bytes > 0 {
			places = append(places, fmt.Sprint(call.Path, "@", call.Offset))
		}
	}
	slices.Sort(places)
	return places
}

// readsWhatWasWritten checks that each transfer was written once and read once.
func (b *bench) readsWhatWasWritten(r ran) {
	b.Helper()
	written, read := r.places(trace.Write), r.places(trace.Read)
	if len(written) == 0 || !slices.Equal(written, read) || len(slices.Compact(slices.Clone(written))) != len(written) {
		b.Errorf("wrote %d transfers and read %d, which differ or repeat", len(written), len(read))
	}
}

// count is the number of calls of one kind on rank 0.
func (r ran) count(op trace.Op) int {
	count := 0
	for _, call := range r.calls {
		if call.Rank == 0 && call.Op == op {
			count++
		}
	}
	return count
}
