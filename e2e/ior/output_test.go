package ior_test

import (
	"encoding/csv"
	"encoding/json"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/mlior/mlior/internal/testkit/testenv"
)

const everyRemark = "-vvv -N 9 -i 0 -j 1ns -d 1ms -D 9 -O stoneWallingWearOut=1,stoneWallingWearOutIterations=2,summaryAlways=1,debug=x "

func TestJSONOnStdoutIsAlwaysWhole(t *testing.T) {
	b := newBench(t, 2)
	var document struct {
		Error string
		Tests []struct {
			Parameters struct {
				Name string `json:"testFileName"`
				Data string `json:"data packet type"`
			}
			Options struct {
				Order string `json:"ordering inter file"`
			}
		}
	}
	const line = everyRemark + `-O summaryFormat=JSON -o a"b -l random -Z -Z`
	r := b.run(0, line)
	b.must(json.Unmarshal([]byte(r.Stdout), &document))
	if test := document.Tests[0]; test.Parameters.Name != `a"b` || test.Parameters.Data != "r" || test.Options.Order != "random task offset" {
		t.Errorf("%+v", test)
	}
	b.contains(r.Stderr, "WARNING: More tasks requested (9) than available (2),", "stonewalling pairs accessed min: 2 max: 2")

	b.fault = "op=read errno=EIO"
	b.must(json.Unmarshal([]byte(b.run(1, line).Stdout), &document))
	b.contains(document.Error, "input/output error")
}

func TestCSVOnStdoutHoldsOnlyRows(t *testing.T) {
	b := newBench(t, 2)
	b.fault = "op=read rank=1 delay=20ms"
	rows, err := csv.NewReader(strings.NewReader(b.run(0, everyRemark+"-O summaryFormat=CSV").Stdout)).ReadAll()
	if err != nil || len(rows) != 3 {
		t.Fatalf("%v: %q", err, rows)
	}
	write, _ := strconv.ParseFloat(rows[1][3], 64)
	read, _ := strconv.ParseFloat(rows[2][3], 64)
	if write == 0 || read < 0.01 {
		t.Errorf("latencies %v and %v must show fast calls, and slow ones on any rank", write, read)
	}
}

func TestDetailsHoldNoEnvironment(t *testing.T) {
	b := newBench(t, 2)
	b.fault = "op=close rank=1 delay=600ms count=1"
	r := b.run(0, "-vvvv -F -C -j 0.1 -O summaryFile=report")
	b.contains(r.Stdout, "Writing output to report\n", "task 0 reading testFile.00000001\n", "task 1 writing to offset 786432\n", "task 1, write elapsed close time is")
	b.contains(b.read("report"), "\nParameters: \n", "\nMax Read:  ", "Summary of all tests:")
	if strings.Contains(r.Stdout+r.Stderr+b.read("report"), "hunter2") {
		t.Error("a variable's value was printed")
	}
}

func TestPerRankAndPerTransferFilesKeepEveryPhase(t *testing.T) {
	b := newBench(t, 2)
	for range 2 { // a run starts the files afresh
		b.run(0, "-i 2 -O savePerOpDataCSV=ops,saveRankPerformanceDetailsCSV=ranks")
	}
	for _, name := range []string{"ops-0-00000.csv", "ops-1-00001.csv", "ranks"} {
		if rows, err := csv.NewReader(strings.NewReader(b.read(name))).ReadAll(); err != nil || len(rows) != 1+8 {
			t.Errorf("%s: %v, %q", name, err, rows)
		}
	}
}

func TestOneFileUnderTwoNamesKeepsEveryTest(t *testing.T) {
	b := newBench(t, 1)
	b.write("script", "IOR START\nsaveRankPerformanceDetailsCSV=ranks\nRUN\nsaveRankPerformanceDetailsCSV=./ranks\n")
	b.run(0, "-f script")
	if rows := b.read("ranks"); strings.Count(rows, "\n") != 1+4 {
		t.Errorf("want a heading and four phases:\n%s", rows)
	}
}

func TestOwnWarningsAreNotErrors(t *testing.T) {
	b := newBench(t, 2)
	b.contains(b.run(0, "--classic --warningAsErrors").Stderr, "cached-read", "unsynced-write")
	b.contains(b.run(0, "-l offset --warningAsErrors").Stderr, "reducible-data")
	b.contains(b.run(1, "--warningAsErrors -O stoneWallingWearOutIterations=1").Stderr, "Expected aggregate file size")
	b.leaves()
}

func TestMemory(t *testing.T) {
	t.Parallel()
	peakMiB := func(line string) int64 {
		outcome, peak := testenv.Command{Words: testenv.InProcess.Mlior(t, 1, strings.Fields("-a DUMMY -w "+line)...)}.Peak(t)
		if outcome.Code != 0 {
			t.Fatalf("%s: %s", line, outcome.Stderr)
		}
		return peak >> 20
	}
	plain := peakMiB("")
	for _, line := range []string{"-z", "-z -F", "-z -b 4k -s 1g"} {
		if peak := peakMiB("-t 4k -b 1p -D 0.05 " + line); peak > plain+32 {
			t.Errorf("%s: %d MiB, against %d MiB for a small test", line, peak, plain)
		}
	}
	if peak := peakMiB("-M 100m"); peak < 100 {
		t.Errorf("-M 100m held %d MiB", peak)
	}
}

func TestHelp(t *testing.T) {
	t.Parallel()
	help := testenv.Mlior(t, t.TempDir(), 0, "-w", "-h").Stdout
	if !regexp.MustCompile(`(?s)^Examples:\n.*\n  stripe .*--np.*\n  -b, --block-size SIZE`).MatchString(help) {
		t.Errorf("help:\n%s", help)
	}
	if own := testenv.Mlior(t, t.TempDir(), 0, "stripe", "--help").Stdout; strings.Contains(own, "--block-size") {
		t.Errorf("a command's help lists IOR's options:\n%s", own)
	}
	if message := testenv.Mlior(t, t.TempDir(), 2, "strpe").Stderr; !strings.Contains(message, "did you mean stripe?") {
		t.Error(message)
	}
}
