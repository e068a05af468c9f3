package main

import (
	"os"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

func TestReferenceIsCurrent(t *testing.T) {
	committed, err := os.ReadFile("../../docs/commands.md")
	if diff := cmp.Diff(string(committed), reference()); err != nil || diff != "" {
		t.Errorf("run make docs: %v\n%s", err, diff)
	}
}

func TestEveryHelpOpensWithExamples(t *testing.T) {
	all := reference() + help("mlior") + help("mlior stripe")
	if pages, opening := strings.Count(all, "```text\n"), strings.Count(all, "```text\nExamples:\n"); pages != opening {
		t.Errorf("%d of %d open with examples", opening, pages)
	}
}
