package report_test

import (
	"maps"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/mlior/mlior/internal/testkit/testenv"
)

func TestReusedOutFolderLosesOnlyItsStaleCharts(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	measure(t, dir, "1.json", "--np", "1")
	measure(t, dir, "2.json", "--np", "2")
	testenv.Mlior(t, dir, 0, "report", "1.json", "2.json", "--out", "out")
	read(t, dir, "out/concurrency.svg")
	write(t, dir, "out/logo.svg", []byte("<svg/>"))
	write(t, dir, "out/per-rank.svg", append(read(t, dir, "out/per-rank.svg"), "<!-- mine -->"...))
	if err := os.Rename(filepath.Join(dir, "out/latency.svg"), filepath.Join(dir, "out/kept.svg")); err != nil {
		t.Fatal(err)
	}
	contains(t, testenv.Mlior(t, dir, 0, "report", "1.json", "--out", "out", "--chart-format", "png").Stderr, "per-rank.svg may have been edited")
	testenv.Mlior(t, dir, 0, "report", "1.json", "--out", "fresh", "--chart-format", "png")
	want := slices.Sorted(slices.Values(append(testenv.Tree(t, filepath.Join(dir, "fresh")), "kept.svg", "logo.svg", "per-rank.svg")))
	if got := testenv.Tree(t, filepath.Join(dir, "out")); !slices.Equal(got, want) {
		t.Errorf("the folder holds %v, want %v", got, want)
	}
}

func TestEditedReportIsReplacedOnlyWithForce(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	measure(t, dir, "r.json")
	for _, flag := range []string{"--html", "--markdown", "--csv"} {
		args := []string{"report", "r.json", flag, "report" + flag}
		testenv.Mlior(t, dir, 0, args...)
		testenv.Mlior(t, dir, 0, args...)
		text := read(t, dir, args[3])
		text[len(text)/2]++
		write(t, dir, args[3], text)
		before := tree(t, dir)
		if contains(t, testenv.Mlior(t, dir, 2, args...).Stderr, "edited", "--force"); !maps.Equal(before, tree(t, dir)) {
			t.Errorf("%s: a refusal changed a file", flag)
		}
		testenv.Mlior(t, dir, 0, append(args, "--force")...)
		write(t, dir, args[3], []byte("my notes"))
		testenv.Mlior(t, dir, 2, append(args, "--force")...)
	}
}
