package shellwords

import (
	"os/exec"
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
