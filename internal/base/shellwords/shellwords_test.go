package shellwords

import (
	"os/exec"
	"slices"
	"strings"
	"testing"
)

func TestShellReadsItBack(t *testing.T) {
	words := []string{"-t", "a=b,c", "", "it's", "$HOME `x`", "two\nlines", "*", "~"}
	out, err := exec.CommandContext(t.Context(), "sh", "-c", `printf '%s|' `+Join(words...)).Output()
	if want := strings.Join(words, "|") + "|"; err != nil || string(out) != want {
		t.Errorf("got %q, %v; want %q", out, err, want)
	}
}

func FuzzSplitUndoesJoin(f *testing.F) {
	f.Add("a b", "it's")
	f.Add("", "\\\n;>\xff")
	f.Fuzz(func(t *testing.T, first, second string) {
		if got := Split(Join(first, second)); !slices.Equal(got, []string{first, second}) {
			t.Errorf("%q and %q came back as %q", first, second, got)
		}
	})
}
