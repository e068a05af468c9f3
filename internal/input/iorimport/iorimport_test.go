package iorimport

import (
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/mlior/mlior/internal/base/lists"
	"github.com/mlior/mlior/result"
)

// The files in testdata are what IOR 4.1.0+dev printed, with the host renamed.
func recorded(t testing.TB, name string) string {
	t.Helper()
	data, err := os.ReadFile(filepath.Join("testdata", name))
	if err != nil {
		t.Fatal(err)
	}
	return string(data)
}

func parse(t *testing.T, text string) []*result.File {
	t.Helper()
	files, err := Parse(text)
	if err != nil {
		t.Fatal(err)
	}
	return files
}

func from(text, start string) string {
	_, rest, _ := strings.Cut(text, start)
	return start + rest
}

// outline has a line for each run: its status and shape, and each phase's MiB/s and bytes.
func outline(files []*result.File) []string {
	var lines []string
	for _, file := range files {
		for _, run := range file.Runs {
			a := run.Access
			line := fmt.Sprintf("%s %d/%d %s shared=%t collective=%t t=%d b=%d s=%d:",
				run.Status, run.Ranks, run.Hosts, a.API, a.SharedFile, a.Collective, a.TransferBytes, a.BlockBytes, a.Segments)
			for _, phase := range run.Phases {
				line += fmt.Sprintf(" %s %.2f %d", phase.Name, float64(phase.Bytes)/phase.Seconds/(1<<20), phase.Bytes)
			}
			lines = append(lines, line)
		}
	}
	return lines
}

func TestRecordedOutputs(t *testing.T) {
	const (
		shared = " 2/1 POSIX shared=true collective=false t=262144 b=1048576 s=1:"
		own    = "ok 2/1 POSIX shared=false collective=false t=262144 b=1048576 s=1:"
		walled = "ok 2/1 POSIX shared=false collective=false t=16384 b=4194304 s=1:"
		script = "t=131072 b=1048576 s=1:"
	)
	for name, want := range map[string][]string{
		"text.txt": {"ok 4/1 POSIX shared=true collective=false t=262144 b=1048576 s=2:" +
			" write 1714.50 8388608 read 3645.00 8388608 write 2128.82 8388608 read 3793.00 8388608"},
		"text-vv.txt": {"ok 4/1 MPIIO shared=true collective=true t=262144 b=1048576 s=1:" +
			" write 104.91 4194304 read 320.15 4194304 write 274.11 4194304 read 305.97 4194304"},
		"script.txt": {
			"ok 2/1 POSIX shared=true collective=false " + script + " write 1894.02 2097152 read 16811.00 2097152",
			"ok 2/1 POSIX shared=false collective=false " + script + " write 3782.00 2097152 read 13596.00 2097152",
			"ok 2/1 MPIIO shared=true collective=true " + script + " write 6.59 2097152 read 7.04 2097152 write 33.14 2097152 read 479.16 2097152",
		},
		"stonewall.txt":         {walled + " write 1.53 1638400 read 1.45 1605632"},
		"verify-failure.txt":    {"failed" + shared + " read 440.62 2097152"},
		"json.json":             {own + " write 3661.55 2097152 read 306.00 2097152 write 4175.51 2097152 read 17260.51 2097152"},
		"json-v-stonewall.json": {own + " write 3502.55 2097152 read 17260.51 2097152"},
		"broken-wear-out.json":  {walled + " write 1.53 1638400 read 1.54 1638400"},
		"broken-quote.json":     {"ok" + shared + " write 197.88 2097152 read 15060.34 2097152 write 192.02 2097152 read 352.74 2097152"},
		"broken-bad.json":       {"failed" + shared + " read 584.82 2097152"},
		"broken-error.json":     {"failed" + shared},
		"broken-always.json": {
			"ok 2/1 POSIX shared=true collective=false " + script + " write 427.99 2097152 read 300.97 2097152 write 2751.27 2097152 read 25040.62 2097152",
			"ok 2/1 POSIX shared=false collective=false " + script + " write 616.36 2097152 read 13168.93 2097152 write 4782.56 2097152 read 15391.94 2097152",
			"ok 2/1 MPIIO shared=true collective=true " + script + " write 86.93 2097152 read 19.21 2097152 write 34.14 2097152 read 62.25 2097152",
		},
	} {
		text := recorded(t, name)
		if strings.HasPrefix(name, "broken") == json.Valid([]byte(text)) && strings.HasSuffix(name, ".json") {
			t.Errorf("%s is not what its name says", name)
		}
		files := parse(t, text)
		if diff := cmp.Diff(want, outline(files)); diff != "" {
			t.Errorf("%s:\n%s", name, diff)
		}
		for _, phase := range files[0].Runs[0].Phases {
			if !phase.Has(result.ReducibleData) && !phase.Has(result.SameHostRead) && !phase.Has(result.UncheckedCache) {
				t.Errorf("%s: the %s, on one host and with time stamps for data, is not marked", name, phase.Name)
			}
		}
	}
}

// In a summary file IOR gives no count of the bytes, which were 1,622,016.
func TestAStonewallIsNotTakenForThePlannedSize(t *testing.T) {
	for _, phase := range parse(t, recorded(t, "stonewall.json"))[0].Runs[0].Phases {
		if math.Abs(float64(phase.Bytes)/1622016-1) > 1e-3 {
			t.Errorf("the %s moved %d bytes", phase.Name, phase.Bytes)
		}
	}
}

func TestContext(t *testing.T) {
	file := parse(t, recorded(t, "broken-quote.json"))[0]
	target := file.Runs[0].FileSystem
	if file.Context.Version != "4.1.0+dev" || file.Context.Hosts[0].Name != "node1" || file.Began.Year() != 2026 ||
		target.Path != `q"d\x` || target.TotalBytes != 252<<30 {
		t.Errorf("got %+v on %+v", file.Context, target)
	}
	if failure := parse(t, recorded(t, "broken-error.json"))[0].Error; !strings.Contains(failure.Message, "No such file") {
		t.Errorf("the failure is %+v", failure)
	}
	if phase := parse(t, recorded(t, "verify-failure.txt"))[0].Runs[0].Phases[0]; phase.BadTransfers != 8 {
		t.Errorf("%d bad transfers, want 8", phase.BadTransfers)
	}
}

func TestTheCommandLineSuppliesWhatTheTextLacks(t *testing.T) {
	for flags, want := range map[string]string{
		"":                                      "unsynced=true direct=false timestamp []",
		"-e":                                    "unsynced=false direct=false timestamp [{fsync true}]",
		"-wYr -l incompressible":                "unsynced=false direct=false incompressible [{fsync-per-write true}]",
		"-O useO_DIRECT=1,fsync=1":              "unsynced=false direct=true timestamp [{fsync true}]",
		"--posix.odirect":                       "unsynced=true direct=true timestamp []",
		"-ei 2":                                 "unsynced=false direct=false timestamp [{fsync true}]",
		"-wie 2 -lrandom":                       "unsynced=false direct=false random [{fsync true}]",
		"-e=1 -O --posix.odirect=1":             "unsynced=false direct=true timestamp [{fsync true}]",
		"-O keepFile = 1, fsync = 1":            "unsynced=false direct=false timestamp [{fsync true}]",
		"-e -e --posix.odirect --posix.odirect": "unsynced=true direct=false timestamp []", // IOR then does neither
		"-e -O fsync=0":                         "unsynced=true direct=false timestamp []",
		"-O fsync=true":                         "unsynced=true direct=false timestamp []",
		"--posix.lustre.stripecount -1":         "unsynced=true direct=false timestamp [{stripe-count -1}]",
		"-f deck.ior":                           "unsynced=false direct=false  []",
		"--dataPacketType=o -o -best":           "unsynced=true direct=false offset []",
		"--posix.lustre.stripecount 8":          "unsynced=true direct=false timestamp [{stripe-count 8}]",
	} {
		run := parse(t, strings.Replace(recorded(t, "text.txt"), "ior -t", "ior "+flags+" -t", 1))[0].Runs[0]
		got := fmt.Sprintf("unsynced=%t direct=%t %s %v", run.Phases[0].Has(result.UnsyncedWrite), run.Access.Direct, run.Access.Data, run.Options)
		if got != want {
			t.Errorf("%q: got %s, want %s", flags, got, want)
		}
	}
}

func TestAScriptMayHaveUndoneTheCommandsFlush(t *testing.T) {
	for _, flags := range []string{"-e", "-O fsync=0,fsyncPerWrite=0"} {
		run := parse(t, strings.Replace(recorded(t, "text.txt"), "ior -t", "ior -f deck.ior "+flags+" -t", 1))[0].Runs[0]
		if flushed := run.Phases[0].Flushed; flushed != nil {
			t.Errorf("%s: flushed is %t, want unknown", flags, *flushed)
		}
	}
}

func TestOptionsCountAsTheToolAndBackEndTookThem(t *testing.T) {
	for _, test := range []struct{ api, command, want string }{
		{"MMAP", "ior --posix.odirect", "unsynced=true direct=false collective=false depth=1 timestamp"},
		{"MPIIO", "ior -B", "unsynced=true direct=false collective=true depth=1 timestamp"},
		{"AIO", "ior --posix.odirect", "unsynced=true direct=true collective=false depth=128 timestamp"},
		{"AIO", "ior --aio.max-pending=32", "unsynced=true direct=false collective=false depth=32 timestamp"},
		{"POSIX", "bin/mlior --strict", "unsynced=false direct=false collective=false depth=1 unique"},
		{"POSIX", "mlior -e --fsync -l unique", "unsynced=false direct=false collective=false depth=1 unique"},
		{"URING", "mlior --direct --iodepth 4", "unsynced=true direct=true collective=false depth=4 timestamp"},
	} {
		text := regexp.MustCompile(`(?m)^Command line.*`).ReplaceAllString(recorded(t, "text.txt"), "Command line: "+test.command)
		run := parse(t, strings.NewReplacer("POSIX", test.api, "independent", "collective").Replace(text))[0].Runs[0]
		a := run.Access
		got := fmt.Sprintf("unsynced=%t direct=%t collective=%t depth=%d %s", run.Phases[0].Has(result.UnsyncedWrite), a.Direct, a.Collective, a.QueueDepth, a.Data)
		if got != test.want {
			t.Errorf("%s with %s: got %s, want %s", test.command, test.api, got, test.want)
		}
	}
}

func TestOtherFormsReadAlike(t *testing.T) {
	text, object := recorded(t, "script.txt"), recorded(t, "json.json")
	var tree map[string]json.RawMessage
	if err := json.Unmarshal([]byte(object), &tree); err != nil {
		t.Fatal(err)
	}
	sorted, _ := json.Marshal(tree)
	everyLine := regexp.MustCompile(`(?m)^`)
	for name, c := range map[string]struct {
		got  string
		like []string
	}{
		"in a job's log":       {"Loading modules\nread the manual: x\n" + text + "Machine: done\n", []string{text}},
		"tagged by srun":       {everyLine.ReplaceAllString(text, " 0: "), []string{text}},
		"tagged by Open MPI":   {everyLine.ReplaceAllString(object, "[1,0]<stdout>:"), []string{object}},
		"quoted in a mail":     {everyLine.ReplaceAllString(text, "> "), []string{text}},
		"coloured":             {everyLine.ReplaceAllString(text, "\x1b[1;32m"), []string{text}},
		"copied from a page":   {strings.ReplaceAll(text, " ", "\u00a0"), []string{text}},
		"saved with points":    {strings.ReplaceAll(object, ": 0,", ": 0.0,"), []string{object}},
		"with no banner":       {from(text, "Options:"), []string{text}},
		"sorted, on one line":  {string(sorted), []string{object}},
		"several in one file":  {text + text + object + object, []string{text, text, object, object}},
		"after a crashed JSON": {recorded(t, "broken-error.json") + object, []string{recorded(t, "broken-error.json"), object}},
	} {
		var want []string
		for _, like := range c.like {
			want = append(want, outline(parse(t, like))...)
		}
		if diff := cmp.Diff(want, outline(parse(t, c.got))); diff != "" {
			t.Errorf("%s:\n%s", name, diff)
		}
	}
}

func TestACutNeverChangesAFigure(t *testing.T) {
	rates := func(file *result.File) (all []float64) {
		for _, run := range file.Runs {
			for _, phase := range run.Phases {
				all = append(all, *phase.BytesPerSecond)
			}
		}
		return all
	}
	for name, lastRow := range map[string]string{"text.txt": "0.002109", "json.json": "17260.5103"} {
		text := recorded(t, name)
		whole := rates(parse(t, text)[0])
		for length := 0; length < len(text); length += 7 {
			files, err := Parse(text[:length])
			if err != nil {
				continue
			}
			got := rates(files[0])
			if !slices.Equal(got, whole[:len(got)]) || (files[0].Status == result.OK && length < strings.Index(text, lastRow)) {
				t.Fatalf("%s cut at %d: %s, with %v", name, length, files[0].Status, got)
			}
		}
	}
}

func TestRefusals(t *testing.T) {
	text := recorded(t, "text.txt")
	for want, input := range map[string]string{
		"CSV does not say":   recorded(t, "csv.csv"),
		"from version 3.3":   strings.Replace(recorded(t, "mdtest.txt"), "4.1.0+dev", "1.9.3", 1),
		"such a CSV":         "rank,items,rate-Directory creation\n",
		"only mdtest's":      from(recorded(t, "mdtest.txt"), "SUMMARY"),
		"only IOR's summary": from(text, "Summary of all"),
		"how many tasks":     from(text, "Results:"),
		`1714,50`:            strings.Replace(text, "1714.50", "1714,50", 1),
		"is damaged":         strings.Replace(text, "0.003008 ", "\n", 1),
	} {
		if _, err := Parse(input); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
	if _, err := Parse(`{"Version": "2", "name": "a package"}`); !errors.Is(err, ErrForeign) {
		t.Errorf("other JSON: %v", err)
	}
}

func FuzzParse(f *testing.F) {
	for _, name := range []string{"text.txt", "stonewall.txt", "json.json", "broken-wear-out.json", "broken-quote.json", "broken-error.json"} {
		f.Add(recorded(f, name))
	}
	f.Add(version2)
	f.Add(strings.ReplaceAll("\n"+fourHosts("-e -C -l r", writeRow+sizes(1, 2)+readRow), "\n", "\nMon 10:00:00 [0] "))
	f.Fuzz(func(t *testing.T, text string) {
		files, _ := Parse(text)
		for _, file := range files {
			if _, err := json.Marshal(file); err != nil { // as for a figure that is no number
				t.Fatal(err)
			}
			for _, run := range lists.Where(file.Runs, func(run result.Run) bool { return run.Workload == result.WorkloadIOR }) {
				for _, phase := range run.Phases {
					marked := slices.ContainsFunc(phase.Warnings, func(w result.Warning) bool { return w.Code.Disqualifies() })
					shown := phase.Flushed != nil || phase.SameHostShare != nil || phase.Evicted != nil || run.Access.Direct
					if phase.Bytes <= 0 || (!phase.Withheld() && (phase.Seconds <= 0 || (!marked && !shown))) {
						t.Fatalf("%+v", phase)
					}
				}
			}
		}
	})
}

func TestSecretsAreHidden(t *testing.T) {
	const flags = "--S3.access-key=SECRET --S3.secret-key SECRET -O password=SECRET,fsync=1 --S3.host ftp://me:SECRET@host --S3.region=eu"
	for _, name := range []string{"text.txt", "json.json"} {
		text := strings.Replace(recorded(t, name), "ior -", "ior "+flags+" -", 1)
		text = regexp.MustCompile(`(test filename"?\s*: "?)`).ReplaceAllString(text, "${1}s3://me:SECRET@host/")
		stored, _ := json.Marshal(parse(t, text))
		if got := string(stored); strings.Contains(got, "SECRET") || !strings.Contains(got, "hidden,fsync=1") || !strings.Contains(got, `"value":"eu"`) {
			t.Errorf("%s: %s", name, got)
		}
	}
}
