package report

import (
	"encoding/json"
	"errors"
	"flag"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/mlior/mlior/ior/internal/option"
	"github.com/mlior/mlior/result"
)

var update = flag.Bool("update", false, "rewrite the golden files")

// sample prints two repetitions that move 8 MiB: writes in 1 s and 4 s, reads in 1 ms.
func sample(t *testing.T, format option.Format, failure error, args ...string) string {
	t.Helper()
	suite, err := option.Parse(append(strings.Fields("--classic -v -i 2 -s 2 -A 7 -Z -D 5 -O stoneWallingWearOut=1"), args...), nil)
	if err != nil {
		t.Fatal(err)
	}
	at := time.Date(2026, 3, 5, 4, 41, 48, 0, time.UTC)
	var out strings.Builder
	report := New(format, &out, &out, Head{Version: "1.0.0", Command: "mlior -v", Machine: "Linux node1", Began: at})
	test := &Test{
		Test: &suite.Tests[0], Began: at, Tasks: 4, Nodes: 2, TasksPerNode: 2, Path: suite.Tests[0].TestFile, Platform: "node(Linux)",
		FileSystem: result.FileSystem{TotalBytes: 3 << 40, UsedBytes: 3 << 38, TotalInodes: 1 << 24, UsedInodes: 1 << 21},
	}
	report.BeginTest(test)
	report.BeginTable()
	for repetition, writeSeconds := range []float64{1, 4} {
		for _, phase := range []result.Phase{{Name: result.Write, Seconds: writeSeconds}, {Name: result.Read, Seconds: 0.001}} {
			phase.Bytes, phase.Latency = 8<<20, &result.Latency{MeanSeconds: phase.Seconds / 64}
			phase.BytesPerSecond = new(float64(phase.Bytes) / phase.Seconds)
			phase.Spans = &result.Spans{OpenSeconds: phase.Seconds / 4, TransferSeconds: phase.Seconds / 2, CloseSeconds: phase.Seconds / 8}
			report.Add(test, Row{Phase: &phase, Repetition: repetition, Stonewall: &Stonewall{phase.Seconds / 2, []int64{8, 4, 2, 2}}})
		}
		report.Add(test, Row{Repetition: repetition, RemoveSeconds: 0.25})
	}
	if failure == nil {
		report.EndTest(test)
	}
	report.Finish(at, failure)
	return out.String()
}

func TestGolden(t *testing.T) {
	for name, format := range map[string]option.Format{"report.txt": option.Text, "report.json": option.JSON, "report.csv": option.CSV} {
		got, path := sample(t, format, nil), "testdata/"+name
		if *update {
			if err := os.WriteFile(path, []byte(got), 0o644); err != nil {
				t.Fatal(err)
			}
		}
		want, err := os.ReadFile(path)
		if diff := cmp.Diff(string(want), got); err != nil || diff != "" {
			t.Errorf("%s: %v\n%s", name, err, diff)
		}
	}
}

func TestUsersTextStaysText(t *testing.T) {
	const path = "a\"b\\\nwrite 999 %s"
	for _, failure := range []error{nil, errors.New(path)} {
		var document struct {
			Tests []struct{ Path string }
		}
		text := sample(t, option.JSON, failure, "-o", path, "-O", "summaryAlways=1")
		if err := json.Unmarshal([]byte(text), &document); err != nil || document.Tests[0].Path != path {
			t.Errorf("%v:\n%s", err, text)
		}
	}
	if text := sample(t, option.Text, nil, "-o", path); strings.Contains(text, "\nwrite 999") || !strings.Contains(text, " write 999 %s\n") {
		t.Errorf("the path broke its line:\n%s", text)
	}
}

func TestIsSummary(t *testing.T) {
	text, object := sample(t, option.Text, nil), sample(t, option.JSON, nil)
	failed := errors.New("no space")
	for name, test := range map[string]struct {
		text string
		want bool
	}{
		"text": {text, true}, "JSON": {object, true}, "CSV": {sample(t, option.CSV, nil), true},
		"IOR's text":     {strings.Replace(text, "mlior-1.0.0", "IOR-4.1.0+dev", 1), true},
		"failed text":    {sample(t, option.Text, failed), true},
		"failed JSON":    {sample(t, option.JSON, failed), true},
		"two runs":       {sample(t, option.Text, failed) + text, false},
		"two JSON runs":  {object + object, false},
		"notes before":   {"vendor A\n" + text, false},
		"notes after":    {text + "vendor A\n", false},
		"other JSON":     {"{\n  \"Version\": \"2\",\n  \"Name\": \"x\"\n}\n", false},
		"a per-rank CSV": {RankHeading, false},
	} {
		if got := IsSummary(strings.NewReader(test.text)); got != test.want {
			t.Errorf("%s: got %v", name, got)
		}
	}
}

func TestPerRankRows(t *testing.T) {
	var rows strings.Builder
	err := RankRows(&rows, &result.Phase{Name: result.Read, PerRank: &result.RankWork{
		Bytes: []int64{1000, 0}, Seconds: []float64{0.5, 0.25}, TransferSeconds: []float64{0.25, 0},
	}})
	want := "read,0,5.0000000000e-01,2.5000000000e-01,2.0000000000e+03,4.0000000000e+03\n" +
		"read,1,2.5000000000e-01,0.0000000000e+00,0.0000000000e+00,0.0000000000e+00\n"
	if err != nil || rows.String() != want {
		t.Errorf("%v:\n%s", err, rows.String())
	}
}

// A file that passes may be replaced, so a log of two runs never may.
func FuzzIsSummary(f *testing.F) {
	f.Add("mlior-1: " + banner + "\nBegan : now\nFinished : now\n")
	f.Add("{\n\"Version\": 1,\n\"Began\": 2\n}")
	f.Fuzz(func(t *testing.T, text string) {
		if IsSummary(strings.NewReader(text+"\nBegan\nBegan\n")) && !strings.Contains(text, csvHeading) {
			t.Errorf("%q passes with further runs after it", text)
		}
	})
}
