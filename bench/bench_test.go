package main

import (
	"errors"
	"os"
	"strings"
	"testing"

	"github.com/mlior/mlior/internal/testkit/testenv"
)

func TestCompareAlternatesAndJudgesTheMedianRatio(t *testing.T) {
	var order string
	side := func(name string, rates ...float64) turn {
		return func() (figures, error) {
			order += name
			return figures{"read": rates[strings.Count(order, name)-1] * mebibytesPerSecond.size}, nil
		}
	}
	rows, err := (&bench{rounds: 2}).compare(side("A", 10, 18, 90, 32), side("B", 10, 20, 30, 40), rate("read", 0.97))
	if err != nil || order != "ABBAABBA" {
		t.Fatalf("order %s, %v", order, err)
	}
	var out strings.Builder
	rows[0].print(&out, "case", true)
	if got, want := strings.Join(strings.Fields(out.String()), " "), "case read 25.00 MiB/s 25.00 MiB/s 0.95 0.80 to 3.00 at least 0.97 MISSED"; got != want {
		t.Errorf("got  %s\nwant %s", got, want)
	}
	if _, err := (&bench{rounds: 1}).compare(side("C", 1, 1), side("D", 0), rate("read", 1)); err == nil {
		t.Error("a missing rate was accepted")
	}
}

func TestAbsentPeersAreNamedAndNothingIsLeft(t *testing.T) {
	dir := t.TempDir()
	var out strings.Builder
	err := run(t.Context(), []string{"-quick", "-run", "^(posix-1m|loop)$", "-mlior", testenv.Binary(t), "-tmpfs", dir,
		"-ior", "absent", "-mpirun", "absent", "-python", "absent"}, &out)
	left, readErr := os.ReadDir(dir)
	if err := errors.Join(err, readErr); err != nil || len(left) > 0 {
		t.Fatalf("left %v: %v", left, err)
	}
	for _, want := range []string{"skipped: needs IOR", " ns "} {
		if !strings.Contains(out.String(), want) {
			t.Errorf("no %q in:\n%s", want, &out)
		}
	}
}
