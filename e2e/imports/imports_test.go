// Package imports_test gives the binary other tools' output, as vendors and sites send it.
package imports_test

import (
	"bufio"
	"compress/gzip"
	"encoding/csv"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/mlior/mlior/internal/testkit/testenv"
)

// directRead is a made-up output of IOR, with a place for more options and one for a warning.
const directRead = `IOR-4.0.0: MPI Coordinated Test of Parallel I/O
Command line        : ior -w -r -e -l random --posix.odirect -t 1m -b 64m %s
api                 : POSIX
access              : file-per-process
nodes               : 4
tasks               : 16
xfersize            : 1 MiB
blocksize           : 64 MiB
access bw(MiB/s) IOPS Latency(s) block(KiB) xfer(KiB) open(s) wr/rd(s) close(s) total(s) iter
%s
write 128.00 128 0.01 65536 1024.00 0.001 8.00 0.001 8.00 0
read 256.00 256 0.01 65536 1024.00 0.001 4.00 0.001 4.00 0
`

// column reports on the text, and returns a column of the CSV.
func column(t *testing.T, text, name string) []string {
	t.Helper()
	dir := t.TempDir()
	if err := os.WriteFile(filepath.Join(dir, "ior.txt"), []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	return columnOf(t, dir, name, "report", "ior.txt")
}

// columnOf returns a column of the CSV that the command writes.
func columnOf(t *testing.T, dir, name string, args ...string) (values []string) {
	t.Helper()
	rows, err := csv.NewReader(strings.NewReader(testenv.Mlior(t, dir, 0, append(args, "--csv", "-")...).Stdout)).ReadAll()
	if err != nil {
		t.Fatal(err)
	}
	for _, row := range rows[1:] {
		values = append(values, row[slices.Index(rows[0], name)])
	}
	return values
}

func TestAnHonestLogCarriesNoWarningAndAFailedFlushDoes(t *testing.T) {
	t.Parallel()
	if got := column(t, fmt.Sprintf(directRead, "", ""), "warnings"); !slices.Equal(got, []string{"", ""}) {
		t.Errorf("an honest log has the warnings %q", got)
	}
	if got := column(t, fmt.Sprintf(directRead, "", "WARNING: fsync(9) failed"), "warnings"); !slices.Equal(got, []string{"unsynced-write", ""}) {
		t.Errorf("a failed flush gives the warnings %q", got)
	}
}

func TestUnlikeLayoutsAndHintsAreNotPooled(t *testing.T) {
	t.Parallel()
	text := fmt.Sprintf(directRead, "--posix.lustre.stripecount=2", "") + fmt.Sprintf(directRead, "--posix.lustre.stripecount=8", "") +
		fmt.Sprintf(directRead, "--posix.lustre.stripecount=8", "hints passed to MPI_File_open() {\n\tcb_nodes = 2\n}")
	if got := column(t, text, "repetitions"); !slices.Equal(got, slices.Repeat([]string{"1"}, 6)) {
		t.Errorf("the points have %q repetitions", got)
	}
}

func TestTheCommandIsSafeToPaste(t *testing.T) {
	t.Parallel()
	command := column(t, fmt.Sprintf(directRead, "-O it's,token=x -o a;>b", ""), "ior_command")[0]
	got := testenv.Command{Words: []string{"/bin/sh", "-c", `ior() { echo "$*"; }; ` + command}, Dir: t.TempDir()}.Run(t, 0).Stdout
	if !strings.HasSuffix(got, " -O it's,token=hidden -o a;>b\n") {
		t.Errorf("%s ran as %q", command, got)
	}
}

func TestInputPastALimitIsRefusedInOneLine(t *testing.T) {
	t.Parallel()
	const darshan, record = "# darshan log version: 3.41\n# nprocs: 1000000\n", "POSIX\t%d\t%d\tPOSIX_BYTES_READ\t4096\t/%s\t/\text4\n"
	ior, long := fmt.Sprintf(directRead, "", ""), strings.Repeat("a", 60_000)
	for name, test := range map[string]struct {
		command, head string
		lines         int
		line          func(i int) string
	}{
		"rows":        {"report", ior, 400_000, func(int) string { return "read 1 1 1 1 1 1 1 1 1 1\n" }},
		"launches":    {"report", "", 400_000, func(i int) string { return fmt.Sprintf("%d: IOR-4: MPI Coordinated\n", i) }},
		"warnings":    {"report", ior, 400_000, func(int) string { return "WARNING\n" }},
		"JSON":        {"report", `{"Command line": "", `, 1_100_000, func(i int) string { return fmt.Sprintf(`"%d":1,`, i) }},
		"text":        {"report", ior, 1200, func(int) string { return long + "\n" }},
		"mdtest":      {"report", "mdtest-4.0.0 was launched with 1 total task(s) on 1 node(s)\n1 tasks, 1 files\n", 1, func(int) string { return "SUMMARY rate: (of 999999999 iterations)\nFile stat 1 1 1 1\n" }},
		"IO500":       {"report", "IO500 version 1\n", 400_000, func(int) string { return "[RESULT] find 1 kIOPS : time 1 seconds\n" }},
		"files":       {"darshan", darshan, 260_000, func(i int) string { return fmt.Sprintf(record, i, i, long[:60]) }},
		"names":       {"darshan", darshan, 600, func(i int) string { return fmt.Sprintf(record, 0, i, long) }},
		"a gzip bomb": {"darshan", darshan, 1500, func(int) string { return long + "\n" }},
	} {
		t.Run(name, func(t *testing.T) {
			dir := t.TempDir()
			file, err := os.Create(filepath.Join(dir, "input"))
			if err != nil {
				t.Fatal(err)
			}
			var sink io.WriteCloser = file
			if name == "a gzip bomb" {
				defer file.Close()
				sink = gzip.NewWriter(file)
			}
			out := bufio.NewWriter(sink)
			_, _ = out.WriteString(test.head) // Flush reports the error.
			for i := range test.lines {
				_, _ = out.WriteString(test.line(i))
			}
			if out.Flush() != nil || sink.Close() != nil {
				t.Fatal("cannot write the input")
			}
			outcome, peak := testenv.Command{Words: []string{testenv.Binary(t), test.command, "input"}, Dir: dir}.Peak(t)
			named := strings.Contains(outcome.Stderr, "limit") || strings.Contains(outcome.Stderr, "at most")
			if outcome.Code != 2 || !named || strings.Count(outcome.Stderr, "\n") != 1 || peak > 300e6 {
				t.Errorf("exit %d with %d bytes of memory: %.300s", outcome.Code, peak, outcome.Stderr)
			}
		})
	}
}

func TestAHugeResultIsRefusedUnread(t *testing.T) {
	t.Parallel()
	path := filepath.Join(t.TempDir(), "huge.json")
	if os.WriteFile(path, []byte(`{"format": "mlior-result", `), 0o600) != nil || os.Truncate(path, 1<<30+1) != nil {
		t.Fatal("cannot write the input")
	}
	outcome, peak := testenv.Command{Words: []string{testenv.Binary(t), "report", path}, Dir: t.TempDir()}.Peak(t)
	if outcome.Code != 2 || !strings.Contains(outcome.Stderr, "limit of 1 GiB") || peak > 300e6 {
		t.Errorf("exit %d with %d bytes of memory: %s", outcome.Code, peak, outcome.Stderr)
	}
}

func TestLaunchesOverlapOnlyByMoreThanTheirWholeSeconds(t *testing.T) {
	t.Parallel()
	at := func(second string) string { // The two phases take 12.4 s.
		return strings.NewReplacer("Command line ", "Began : Fri Dec 25 16:26:"+second+" 2026\nCommand line ", "256.00", "232.73", "4.00", "4.40").Replace(fmt.Sprintf(directRead, "", ""))
	}
	for second, want := range map[string]string{"12": "2", "10": "1"} {
		dir := t.TempDir()
		if os.WriteFile(filepath.Join(dir, "a"), []byte(at("00")), 0o600) != nil || os.WriteFile(filepath.Join(dir, "b"), []byte(at(second)), 0o600) != nil {
			t.Fatal("cannot write the input")
		}
		if got := columnOf(t, dir, "repetitions", "report", "a", "b")[0]; got != want {
			t.Errorf("a launch at %s s gives %s repetitions", second, got)
		}
	}
}
