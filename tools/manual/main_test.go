package main

import (
	"os"
	"testing"

	"github.com/google/go-cmp/cmp"
)

func TestReferenceIsCurrent(t *testing.T) {
	committed, err := os.ReadFile("../../docs/commands.md")
	if diff := cmp.Diff(string(committed), reference()); err != nil || diff != "" {
		t.Errorf("run make docs: %v\n%s", err, diff)
	}
}
