// Package metadata_test runs mlior mdtest as users do.
package metadata_test

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/mlior/mlior/internal/target/trace"
	"github.com/mlior/mlior/internal/testkit/testenv"
	"github.com/mlior/mlior/internal/testkit/testfs"
	"github.com/mlior/mlior/result"
)

// site is a folder to test, and another for the command's own files.
type site struct {
	*testing.T
	dir, home string
	env       []string
}

func siteIn(t *testing.T, dir string) *site { return &site{T: t, dir: dir, home: t.TempDir()} }

// newSite lies in memory, where a flush does not wait for other tests' data.
func newSite(t *testing.T) *site {
	t.Parallel()
	return siteIn(t, testfs.Small(t, 1<<30))
}

func (s *site) with(env ...string) *site { return &site{s.T, s.dir, s.home, slices.Concat(s.env, env)} }

// traced starts a fresh trace.
func (s *site) traced() *site {
	s.must(os.RemoveAll(filepath.Join(s.home, "trace")))
	return s.with("MLIOR_TRACE=" + filepath.Join(s.home, "trace"))
}

func (s *site) args(line string) []string {
	return slices.Concat([]string{"mdtest", "--dir", s.dir, "--result", "result.json"}, strings.Fields(line))
}

func (s *site) command(words []string) testenv.Command {
	return testenv.Command{Words: words, Dir: s.home, Env: s.env}
}

func (s *site) run(code int, line string) testenv.Outcome {
	s.Helper()
	s.must(os.RemoveAll(filepath.Join(s.home, "result.json"))) // A run that measures nothing would leave it.
	return s.command(append([]string{testenv.Binary(s)}, s.args(line)...)).Run(s, code)
}

func (s *site) result() result.Run {
	return testenv.Result(s, filepath.Join(s.home, "result.json")).Runs[0]
}

func (s *site) phase(name result.PhaseName) *result.Phase {
	s.Helper()
	phases := s.result().Phases
	at := slices.IndexFunc(phases, func(phase result.Phase) bool { return phase.Name == name })
	if at < 0 {
		s.Fatalf("no %s", name)
	}
	return &phases[at]
}

func (s *site) counts() (counts []int64) {
	for _, phase := range s.result().Phases {
		counts = append(counts, phase.Operations)
	}
	return counts
}

// calls returns the traced calls whose path holds a text.
func (s *site) calls(op trace.Op, text string) []trace.Call {
	calls, err := trace.LoadAll(filepath.Join(s.home, "trace"))
	s.must(err)
	return slices.DeleteFunc(calls, func(call trace.Call) bool { return call.Op != op || !strings.Contains(call.Path, text) })
}

// left lists the paths in the folder whose last part starts with a text.
func (s *site) left(prefix string) []string {
	return slices.DeleteFunc(testenv.Tree(s, s.dir), func(path string) bool { return !strings.HasPrefix(filepath.Base(path), prefix) })
}

func (s *site) must(err error) {
	s.Helper()
	if err != nil {
		s.Fatal(err)
	}
}

func (s *site) empty() {
	s.Helper()
	if left := s.left(""); len(left) > 0 {
		s.Errorf("%d names are left, from %s", len(left), left[0])
	}
}

func (s *site) matches(text string, patterns ...string) {
	s.Helper()
	for _, pattern := range patterns {
		if !regexp.MustCompile(pattern).MatchString(text) {
			s.Errorf("no %q in\n%s", pattern, text)
		}
	}
}

func equal[T any](s *site, what string, got, want T) {
	s.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		s.Errorf("%s (-want +got):\n%s", what, diff)
	}
}

func isTrue(flag *bool) bool { return flag != nil && *flag }
