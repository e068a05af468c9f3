package training_test

import (
	"crypto/sha256"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/mlior/mlior/internal/testkit/testenv"
	"github.com/mlior/mlior/result"
)

// place is a temporary working folder. Commands run in it save their result beside it.
type place struct {
	*testing.T
	dir, result string
	launcher    testenv.Launcher
	ranks       int
	env         []string
}

func newPlace(t *testing.T) *place {
	t.Helper()
	return &place{T: t, dir: t.TempDir(), result: filepath.Join(t.TempDir(), "result.json"), launcher: testenv.InProcess, ranks: 1}
}

func (p *place) on(launcher testenv.Launcher, ranks int) *place {
	other := *p
	other.launcher, other.ranks = launcher, ranks
	return &other
}

func (p *place) with(env ...string) *place {
	other := *p
	other.env = env
	return &other
}

func (p *place) command(line string) testenv.Command {
	p.Helper()
	words := p.launcher.Mlior(p, p.ranks, append(strings.Fields(line), "--result", p.result)...)
	return testenv.Command{Words: words, Dir: p.dir, Env: p.env}
}

// run runs a command line that must succeed, and returns its runs.
func (p *place) run(line string) []result.Run {
	p.Helper()
	p.command(line).Run(p, 0)
	return p.runs()
}

func (p *place) last(line string) result.Run {
	p.Helper()
	runs := p.run(line)
	return runs[len(runs)-1]
}

func (p *place) runs() []result.Run {
	p.Helper()
	file, err := result.ReadFile(p.result)
	p.must(err)
	return file.Runs
}

// fails runs a command line that must exit with the code and say each of the texts.
func (p *place) fails(code int, line string, texts ...string) {
	p.Helper()
	stderr := p.command(line).Run(p, code).Stderr
	for _, text := range texts {
		if !strings.Contains(stderr, text) {
			p.Errorf("%s: the message lacks %q:\n%s", line, text, stderr)
		}
	}
}

func (p *place) must(err error) {
	p.Helper()
	if err != nil {
		p.Fatal(err)
	}
}

func (p *place) path(name string) string { return filepath.Join(p.dir, name) }

func (p *place) read(name string) []byte {
	p.Helper()
	data, err := os.ReadFile(p.path(name))
	p.must(err)
	return data
}

func (p *place) write(name string, data []byte) {
	p.Helper()
	p.must(os.MkdirAll(filepath.Dir(p.path(name)), 0o755))
	p.must(os.WriteFile(p.path(name), data, 0o644))
}

// files lists the files below a folder in order, relative to the place.
func (p *place) files(folder string) (names []string) {
	p.Helper()
	p.must(fs.WalkDir(os.DirFS(p.dir), folder, func(name string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			names = append(names, name)
		}
		return err
	}))
	return names
}

// digests returns the SHA-256 of each file below a folder, in order.
func (p *place) digests(folder string) (sums []string) {
	p.Helper()
	for _, name := range p.files(folder) {
		sums = append(sums, fmt.Sprintf("%x", sha256.Sum256(p.read(name))))
	}
	return sums
}

func (p *place) wantEmpty() {
	p.Helper()
	if entries, err := os.ReadDir(p.dir); err != nil || len(entries) > 0 {
		p.Errorf("left behind: %v, %v", entries, err)
	}
}
