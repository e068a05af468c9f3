package iorimport

import (
	"encoding/json"
	"fmt"
	"math"
	"slices"
	"strings"
	"testing"

	"github.com/mlior/mlior/internal/base/lists"
	"github.com/mlior/mlior/internal/figures"
	"github.com/mlior/mlior/result"
)

// mdtestLog makes up an output of six tasks, in which every phase ran at 1,000 a second.
func mdtestLog(flags, nodemap, lines string) string {
	text := fmt.Sprintf("mdtest-4.0.0 was launched with 6 total task(s) on %d node(s)\nCommand line used: mdtest -n 1000 %s\nNodemap: %s\n6 tasks, 6000 files\n%s\n"+
		"SUMMARY rate: (of 1 iterations)\n", 6/strings.Count(nodemap, "1"), flags, nodemap, lines)
	for _, row := range mdtestRows {
		text += "   " + row.label + " 1000.000 1000.000 1000.000 0.000\n"
	}
	return text
}

func mdtestPoint(t *testing.T, text string) *figures.Point {
	t.Helper()
	files, err := Parse(text)
	if err != nil {
		t.Fatal(err)
	}
	return figures.Pool(files...)[0]
}

func TestMdtestIsJudgedOnWhatItShows(t *testing.T) {
	const sound, leftOut, blocks = "", "left out", "110000"
	for _, test := range []struct {
		flags, nodemap, lines string
		phase                 result.PhaseName
		want                  string
	}{
		{"-N 1", blocks, "", result.FileStat, sound},
		{"-N=1 -w 3901 -e 3901", "100100", "", result.FileRead, sound},
		{"-FYu", blocks, "", result.FileCreate, sound},
		{"-y -w 4k --dataPacketType=r", blocks, "", result.FileCreate, sound},
		{"-N 1", "111000", "", result.FileStat, sound},
		{"-N 1", "111000", "", result.FileRead, "cached-metadata"},
		{"", blocks, "", result.FileStat, "cached-metadata"},
		{"-N 1", "111111", "", result.DirStat, "cached-metadata"},
		{"-N 3", blocks, "", result.FileStat, "cached-metadata"},
		{"-N 1", "101000", "", result.FileStat, "cached-metadata"},
		{"-N 1 -T", blocks, "", result.FileStat, "cached-metadata"},
		{"-N 1 -c", blocks, "", result.FileStat, "cached-metadata"},
		{"-N 1", blocks, "Fake number of node: using 3", result.FileStat, "cached-metadata"},
		{"-y", blocks, "", result.FileCreate, "unsynced-write"},
		{"-Y -w 3901", blocks, "", result.FileCreate, "reducible-data"},
		{"-Y", blocks, "WARNING: fsync(7) failed", result.FileCreate, "unsynced-write"},
		{"-Y -a DUMMY", blocks, "", result.FileCreate, "synthetic"},
		{"-Y -d /dev/shm", blocks, "", result.FileRemove, "memory-fs"},
		{"-N 1 -w 8 -e 8 -X", blocks, "ERROR: verifying the data on read (2 errors)!", result.FileRead, "bad-data"},
		{"-N 1", blocks, "[1,4]<stdout>:WARNING: unable to stat file a/b", result.FileStat, leftOut},
		{"-Y", blocks, `WARNING: [RANK 000]: unlink() of file "a" failed`, result.FileRemove, leftOut},
		{"-Y", blocks, "WARNING: unable to create tree directory 'a'", result.FileCreate, leftOut},
		{"-N 1 -w 3901", blocks, "", result.FileRead, leftOut},
		{"-Y -W 1", blocks, "", result.DirCreate, leftOut},
		{"-Y -W 1 -z 1", blocks, "", result.FileCreate, leftOut},
		{"-Y -I 10 -z 1 -b 2", blocks, "", result.FileCreate, leftOut},
		{"-Y -S", blocks, "", result.FileRemove, leftOut},
	} {
		point, got := mdtestPoint(t, mdtestLog(test.flags, test.nodemap, test.lines)), "lost without a word"
		if measure := point.Measure(figures.Kind(test.phase)); measure != nil {
			got = figures.Codes(lists.Where(measure.Codes(), figures.Disqualifies), " ")
		} else if strings.Contains(strings.Join(point.Run().Notes, ""), string(test.phase)) {
			got = leftOut
		}
		if !strings.Contains(got, test.want) || (test.want == sound && got != sound) {
			t.Errorf("%+v: got %q", test, got)
		}
	}
}

func TestMdtestsIterationsAreWorkedOutFromItsSummary(t *testing.T) {
	for row, want := range map[string][]float64{
		"(of 3 iterations)\nFile stat 900.000 100.000 400.000 435.890":               {100, 200, 900},
		"(of 4 iterations)\nFile stat 900.000 100.000 400.000 355.903":               {100, 200, 400, 900},
		"(of 2 iterations)\nFile stat 9.000 1.000 5.000 300.000 100.000 200.000 141": {100, 300},
		"(of 1 iterations)\nFile stat   :  101.000 99.000 100.000 1.000":             {100},
	} {
		head, _, _ := strings.Cut(mdtestLog("", "111111", ""), "(of")
		got := mdtestPoint(t, head+row+"\n").Measure(figures.Kind(result.FileStat)).Stat(figures.Operations).Samples
		if !slices.EqualFunc(got, want, func(a, b float64) bool { return math.Abs(a-b) < 0.01 }) {
			t.Errorf("%s: got %v", row, got)
		}
	}
}

func TestMdtestsCountsAndTimes(t *testing.T) {
	for text, want := range map[string]string{
		mdtestLog("-F -W 1", "111111", "Continue stonewall hit min: 100 max: 200 avg: 150.0 "): "1200 in 1.2 s",
		strings.Replace(mdtestLog("-Z", "111111", ""), "SUMMARY rate", "SUMMARY time", 1):      "6000 in 1000 s",
		strings.ReplaceAll("\n"+mdtestLog("", "111111", ""), "\n", "\n[1,0]<stdout>:"):         "6000 in 6 s",
	} {
		phase := mdtestPoint(t, text).Measure(figures.Kind(result.FileCreate)).Phases[0]
		if got := fmt.Sprintf("%d in %.4g s", phase.Operations, phase.Seconds); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}

func TestMdtestThatTestedNothingOrStoppedEarly(t *testing.T) {
	whole := mdtestLog("", "111111", "")
	if run := mdtestPoint(t, strings.Replace(whole, "6000 files", "0 files", 1)).Run(); len(run.Phases) > 0 || !strings.Contains(run.Notes[0], "no items") {
		t.Errorf("%+v", run)
	}
	head, _, _ := strings.Cut(whole, "SUMMARY")
	if run := mdtestPoint(t, head+"ERROR: open64 failed\n").Run(); run.Status != result.Failed || !strings.Contains(run.Error.Message, "open64") {
		t.Errorf("%+v", run)
	}
	for length := len(head); length < len(whole)-1; length++ {
		run := mdtestPoint(t, whole[:length]).Run()
		if run.Status == result.OK || slices.ContainsFunc(run.Phases, func(p result.Phase) bool { return *p.Rate() != 1000 }) {
			t.Fatalf("cut at %d: %+v", length, run)
		}
	}
}

func TestIORAndMdtestInOneFile(t *testing.T) {
	files, err := Parse(recorded(t, "mdtest.txt") + recorded(t, "text.txt") + recorded(t, "mdtest.txt"))
	if got := lists.Map(files, func(f *result.File) string { return fmt.Sprint(f.Context.Tool, " ", f.Status) }); err != nil || !slices.Equal(got, []string{"IOR ok", "mdtest ok", "mdtest ok"}) {
		t.Errorf("%q, %v", got, err)
	}
}

func FuzzMdtest(f *testing.F) {
	f.Add(recorded(f, "mdtest.txt"))
	f.Add(mdtestLog("-N 1 -W 1 -x a -z 2 -b 3 --posix.odirect", "110000", "Continue stonewall hit min: 1 max: 2\nWARNING: unable to stat file a"))
	f.Fuzz(func(t *testing.T, text string) {
		files, _ := Parse(text)
		if _, err := json.Marshal(files); err != nil { // as for a figure that is no number
			t.Fatal(err)
		}
		for _, point := range figures.Pool(files...) {
			lookups := point.Measure(figures.Kind(result.FileStat))
			if lookups != nil && point.Run().Hosts == 1 && !lookups.Doubtful() && !strings.Contains(text, "mlior") {
				t.Fatalf("one host proved %+v", lookups.Phases[0])
			}
		}
	})
}
