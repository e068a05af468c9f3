package report_test

import (
	"bytes"
	"encoding/csv"
	"maps"
	"math"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/mlior/mlior/internal/testkit/standin"
	"github.com/mlior/mlior/internal/testkit/testenv"
	"github.com/mlior/mlior/result"
)

// measure makes a real result, with three repetitions.
func measure(t *testing.T, dir, name string, args ...string) {
	t.Helper()
	testenv.Mlior(t, dir, 0, append([]string{"-t", "64k", "-b", "512k", "-i", "3", "--result", name}, args...)...)
}

func read(t *testing.T, path ...string) []byte {
	t.Helper()
	data, err := os.ReadFile(filepath.Join(path...))
	if err != nil {
		t.Fatal(err)
	}
	return data
}

func write(t *testing.T, dir, name string, data []byte) {
	t.Helper()
	path := filepath.Join(dir, name)
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		t.Fatal(err)
	}
	if err := os.WriteFile(path, data, 0o600); err != nil {
		t.Fatal(err)
	}
}

func iorOutput(name string) string {
	return filepath.Join(testenv.Root(), "internal", "input", "iorimport", "testdata", name)
}

func contains(t *testing.T, text string, phrases ...string) {
	t.Helper()
	for _, phrase := range phrases {
		if !strings.Contains(strings.Join(strings.Fields(text), " "), phrase) {
			t.Errorf("no %q in:\n%s", phrase, text)
		}
	}
}

// tree maps each file under dir to its content.
func tree(t *testing.T, dir string) map[string]string {
	t.Helper()
	files := map[string]string{}
	err := filepath.WalkDir(dir, func(path string, entry os.DirEntry, err error) error {
		if files[path] = ""; err == nil && entry.Type().IsRegular() {
			files[path] = string(read(t, path))
		}
		return err
	})
	if err != nil {
		t.Fatal(err)
	}
	return files
}

func TestReportAgreesWithTheResult(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	measure(t, dir, "r.json", "--np", "2", "-F", "-e=0")
	file, err := result.ReadFile(filepath.Join(dir, "r.json"))
	if err != nil {
		t.Fatal(err)
	}
	before := tree(t, dir)
	contains(t, testenv.Mlior(t, dir, 0, "report", "r.json").Stdout, "Storage report: r", "2 ranks, 1 host, POSIX, 64 KiB transfers", "[unsynced-write]")
	if !maps.Equal(before, tree(t, dir)) {
		t.Error("a report that was asked for no file changed the folder")
	}
	records, err := csv.NewReader(strings.NewReader(testenv.Mlior(t, dir, 0, "report", "r.json", "--csv", "-").Stdout)).ReadAll()
	if err != nil || len(records) != 3 {
		t.Fatalf("%v, %v", records, err)
	}
	for i, summary := range file.Runs[0].Summaries {
		for column, want := range map[string]float64{"bytes_per_second": summary.BytesPerSecond, "mean_bytes_per_second": summary.MeanBytesPerSecond, "max_bytes_per_second": summary.MaxBytesPerSecond} {
			if got, _ := strconv.ParseFloat(records[i+1][slices.Index(records[0], column)], 64); math.Abs(got/want-1) > 1e-9 {
				t.Errorf("%s %s is %v, want %v", summary.Name, column, got, want)
			}
		}
	}
}

func TestPhasesThatMoveBytesStoreNoOperations(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	measure(t, dir, "r.json")
	stored := string(read(t, dir, "r.json"))
	if contains(t, stored, `"mean_bytes_per_second"`); regexp.MustCompile(`"\w*operations\w*":`).MatchString(stored) {
		t.Errorf("the result has keys for operations:\n%s", stored)
	}
}

func TestOutFolderHasEveryChartAndCanBeMadeAgain(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	measure(t, dir, "1.json", "--np", "1")
	measure(t, dir, "2.json", "--np", "2")
	for format, magic := range map[string]string{"svg": "<svg", "png": "\x89PNG", "pdf": "%PDF"} {
		testenv.Mlior(t, dir, 0, "report", "1.json", "2.json", "--out", "new/folder", "--chart-format", format)
		for _, chart := range []string{"concurrency", "write-read-ratio", "latency", "time-split", "access-sizes", "per-rank"} {
			if name := chart + "." + format; !bytes.HasPrefix(read(t, dir, "new/folder", name), []byte(magic)) {
				t.Errorf("%s is not of its format", name)
			}
		}
		contains(t, string(read(t, dir, "new/folder/report.md")), "](concurrency."+format+")")
	}
}

func TestCompareWithAVendorsIOROutput(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	measure(t, dir, "ours.json", "--np", "4", "-t", "256k", "-b", "1m", "-s", "2", "-e")
	write(t, dir, "vendor/run1.txt", read(t, iorOutput("text.txt")))
	write(t, dir, "vendor/run2.json", read(t, iorOutput("json.json")))
	write(t, dir, "vendor/README", []byte("as promised"))
	outcome := testenv.Mlior(t, dir, 0, "compare", "ours.json", "vendor", "--out", "both.html")
	contains(t, outcome.Stdout, "vendor against ours: of 2 comparable figures", "vendor: 4 of 4 figures may overstate the storage", "fsync true default",
		"1.85 GiB/s [reducible-data] [unsynced-write]", "3.63 GiB/s [unchecked-cache]", "Points that cannot be compared: vendor: 2 ranks")
	contains(t, outcome.Stderr, "left out of vendor: README", "wrote both.html")
	contains(t, string(read(t, dir, "both.html")), "<svg", "ior -t 256k -b 1m -s 2 -i 2 -o data")
}

func TestStripeSweepShowsWhatWasAskedAndGot(t *testing.T) {
	t.Parallel()
	testenv.Binary(t)
	dir, lustre := t.TempDir(), standin.Replay(t).Dir // which has four targets
	testenv.Mlior(t, dir, 0, "run", "stripe-sweep", "--dir", lustre, "--np", "2", "--result", "r.json", "--set", "repetitions=1",
		"--set", "size-per-rank=1M", "--set", "transfer-size=1M", "--set", "stripe-count=[1,8]", "--set", "stripe-size=[1M,4M]")
	summary := testenv.Mlior(t, dir, 0, "report", "r.json", "--out", "out").Stdout
	if !regexp.MustCompile(`stripe count 8, 4 MiB stripes +-c 8 -S 4M +-c 4 -S 4M.*\[layout-differs\]`).MatchString(summary) {
		t.Errorf("no row for the layout that was cut to four stripes in:\n%s", summary)
	}
	contains(t, string(read(t, dir, "out/stripes-write.svg")), ">Stripe count<", ">4 MiB<", "*<", "may not have got its layout")
}

func TestRunsThatDidNotFinish(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	testenv.Command{Words: []string{testenv.Binary(t), "--result", "failed.json"}, Dir: dir, Env: []string{"MLIOR_FAULT=op=read errno=EIO"}}.Run(t, 1)
	contains(t, testenv.Mlior(t, dir, 0, "report", "failed.json").Stdout, "Incomplete. Failed:", "nput/output error", "[unfinished-run]")
	testenv.Mlior(t, dir, 0, "--dry-run", "-b", "1t", "--result", "plan.json")
	contains(t, testenv.Mlior(t, dir, 0, "report", "plan.json").Stdout, "Dry run.", "1 TiB")
	contains(t, testenv.Mlior(t, dir, 2, "compare", "failed.json", "plan.json").Stderr, "plan.json has nothing to compare: it is a dry run")
}

func TestBadInputTouchesNothing(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	measure(t, dir, "r.json")
	whole := read(t, dir, "r.json")
	for name, data := range map[string][]byte{
		"cut.json": whole[:len(whole)/2], "new.json": bytes.Replace(whole, []byte(`"version": 1`), []byte(`"version": 2`), 1),
		"kind.json":  bytes.Replace(whole, []byte(`"workload": "ior"`), []byte(`"workload": "tape"`), 1),
		"phase.json": bytes.Replace(whole, []byte(`"name": "read"`), []byte(`"name": "rewind"`), 1),
		"other.json": []byte(`{"name": 1}`), "empty": nil, "binary": {0, 1, 2}, "notes/latency.svg": []byte("<svg>mine</svg>"),
	} {
		write(t, dir, name, data)
	}
	if err := os.Symlink("r.json", filepath.Join(dir, "link.html")); err != nil {
		t.Fatal(err)
	}
	before := tree(t, dir)
	for command, want := range map[string]string{
		"report":                                        "name a result",
		"report cut.json --html x.html":                 "cut.json: the result is truncated",
		"report new.json":                               "use a newer mlior",
		"report other.json":                             "other.json: it is neither an mlior result nor IOR's",
		"report kind.json":                              `unknown workload "tape"`,
		"report phase.json --html x.html":               `unknown phase "rewind"`,
		"report phase.json --out new/o":                 `unknown phase "rewind"`,
		"compare r.json phase.json":                     `unknown phase "rewind"`,
		"report empty":                                  "the file is empty",
		"report binary":                                 "neither",
		"report absent":                                 "absent: no such file",
		"report notes":                                  "the folder holds no result",
		"report r.json --html r.json":                   "r.json is one of the results to read",
		"report r.json --html link.html":                "link.html is one of the results to read",
		"report r.json --html x.html --csv other.json":  "other.json exists and is not one of mlior's reports",
		"report r.json --out notes":                     "latency.svg exists and is not",
		"report r.json --out binary":                    "it is a file; name a folder",
		"report r.json --html x --csv ./x":              "both write to",
		"report r.json --csv x.csv --html no/such.html": "cannot write no/such.html",
		"report r.json --out o --chart-format gif":      "svg, png or pdf",
		"report r.json --chart-format png":              "add --out FOLDER",
		"compare r.json":                                "two or more",
		"compare r.json cut.json --out o":               "truncated",
		"compare r.json r.json --label A":               "one --label for each",
	} {
		outcome := testenv.Mlior(t, dir, 2, strings.Fields(command)...)
		if contains(t, outcome.Stderr, want); outcome.Stdout != "" || !maps.Equal(before, tree(t, dir)) {
			t.Fatalf("%q printed %q or changed the folder", command, outcome.Stdout)
		}
	}
}
