package iorimport

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/mlior/mlior/result"
)

// These rows move the 8 GiB of fourHosts.
const (
	writeRow = "write 1024.00 996 0.01 1028000 1028.00 0.001 7.84 0.001 7.84 0\n"
	readRow  = "read 2048.00 1992 0.01 1028000 1028.00 0.001 3.92 0.001 3.92 0\n"
)

// fourHosts is a made-up output of 8 tasks on 4 hosts. Pairs of old and new text change it.
func fourHosts(flags, rows string, changes ...string) string {
	return strings.NewReplacer(changes...).Replace(`IOR-4.0.0: MPI Coordinated Test of Parallel I/O
Began               : Mon Mar  2 09:00:00 2026
Command line        : ior -t 1028k -b 1028000k ` + flags + `
Machine             : Linux client
TestID              : 0
StartTime           : Mon Mar  2 09:00:01 2026

Options:
api                 : POSIX
test filename       : /scratch/data
access              : file-per-process
type                : independent
segments            : 1
ordering in a file  : sequential
ordering inter file : constant task offset
task offset         : 1
nodes               : 4
tasks               : 8
clients per node    : 2
repetitions         : 1
xfersize            : 1.00 MiB
blocksize           : 1003.91 MiB

access bw(MiB/s) IOPS Latency(s) block(KiB) xfer(KiB) open(s) wr/rd(s) close(s) total(s) iter
` + rows)
}

func sizes(stat, moved int64) string {
	return fmt.Sprintf("WARNING: Stat() of aggregate file size      = %d.\nWARNING: Using actual aggregate bytes moved = %d.\n", stat, moved)
}

// verdicts gives each phase's disqualifying warnings, or else the evidence for it.
func verdicts(run result.Run) string {
	var all []string
	for _, phase := range run.Phases {
		var words []string
		for _, warning := range phase.Warnings {
			if warning.Code.Disqualifies() {
				words = append(words, string(warning.Code))
			}
		}
		if phase.Flushed != nil && *phase.Flushed {
			words = append(words, "flushed")
		}
		if phase.SameHostShare != nil && *phase.SameHostShare == 0 {
			words = append(words, "shifted")
		}
		all = append(all, cmp.Or(strings.Join(words, "+"), "-"))
	}
	return strings.Join(all, " ")
}

func TestALogIsJudgedOnWhatItShows(t *testing.T) {
	const (
		honest  = "-w -r -C -e -l random"
		both    = writeRow + readRow
		planned = 8 * 1028000 << 10
		noNodes = "nodes               : 4\n"
		offset  = "task offset         : 1"
		reps    = "repetitions         : 1"
		limit   = reps + "\nstonewallingTime    : 5"
		half    = "write 1024.00 996 0.01 1028000 1028.00 0.001 3.92 0.001 3.92 0\n"
	)
	shared := []string{"file-per-process", "single-shared-file"}
	for name, test := range map[string]struct{ text, want string }{
		"honest":                   {fourHosts(honest, both), "flushed shifted"},
		"repeated":                 {fourHosts(honest, both+both), "flushed shifted flushed shifted"},
		"repeated in one file":     {fourHosts(honest+" -E", both+both), "flushed shifted flushed unchecked-cache"},
		"IOR's defaults":           {fourHosts("", both, "constant task offset", "no tasks offsets"), "unsynced-write+reducible-data same-host-read"},
		"incompressible":           {fourHosts("-w -e -l incompressible", writeRow), "reducible-data+flushed"},
		"random that repeats":      {fourHosts(honest, writeRow, "1028.00", "1024.00"), "reducible-data+flushed"},
		"random before IOR 4":      {fourHosts(honest, writeRow, "IOR-4.0.0", "IOR-3.0.1"), "reducible-data+flushed"},
		"failed flush":             {fourHosts(honest, "WARNING: fsync(7) failed\n"+writeRow), "unsynced-write"},
		"failed flush, told late":  {fourHosts(honest, writeRow+"other: ior WARNING: msync() failed, errno 5\n"), "unsynced-write"},
		"flush refused at once":    {"WARNING: fsync() not supported in selected backend.\n" + fourHosts(honest, writeRow), "unsynced-write"},
		"another warning":          {fourHosts(honest, "WARNING: The file \"/fsync/x\" exists already\n"+writeRow), "flushed"},
		"warnings sent elsewhere":  {fourHosts(honest+" -O summaryFile=x", writeRow), "unchecked-cache"},
		"short files":              {fourHosts(honest, sizes(4096, planned)+writeRow+sizes(4096, planned)+readRow), "unsynced-write sparse-read+shifted"},
		"empty files":              {fourHosts(honest, sizes(0, planned)+writeRow), "unsynced-write"},
		"long files":               {fourHosts(honest, sizes(2*planned, planned)+writeRow), "unsynced-write"},
		"an edited rate":           {fourHosts(honest, writeRow, "1024.00", "4096.00"), "unsynced-write"},
		"a time limit":             {fourHosts(honest, sizes(planned/2, planned/2)+half, reps, limit), "flushed"},
		"holes after a time limit": {fourHosts(honest, sizes(planned, planned/2)+half+readRow, append(shared, reps, limit)...), "flushed sparse-read+shifted"},
		"one host":                 {fourHosts(honest, both, "nodes               : 4", "nodes : 1", "node    : 2", "node : 8"), "flushed same-host-read"},
		"a shift all the way":      {fourHosts(honest, both, offset, "task offset : 8"), "flushed same-host-read"},
		"a shift by the check's":   {fourHosts(honest+" -W", both, offset, "task offset : 2"), "flushed unchecked-cache"},
		"uneven hosts":             {fourHosts(honest, both, "node    : 2", "node : 5"), "flushed unchecked-cache"},
		"stated hosts":             {fourHosts(honest+" -O numNodes=4", both), "flushed unchecked-cache"},
		"faked hosts":              {"Fake number of node: using 4\n" + fourHosts(honest, both), "flushed unchecked-cache"},
		"another program's flags":  {fourHosts("-w", writeRow+"Command line used: mdtest -e 1 -Y\n"), "unsynced-write+reducible-data"},
		"an old, safe shift":       {fourHosts(honest, both, noNodes, ""), "flushed shifted"},
		"an old, doubtful shift":   {fourHosts(honest, both, noNodes, "", "node    : 2", "node : 4"), "flushed unchecked-cache"},
		"a random shift":           {fourHosts(honest, both, "constant task", "random task"), "flushed unchecked-cache"},
		"collective":               {fourHosts(honest, both, append(shared, "POSIX", "MPIIO", "independent", "collective")...), "flushed unchecked-cache"},
		"reads alone":              {fourHosts("-r -C", readRow+readRow), "unchecked-cache cached-read"},
		"direct reads":             {fourHosts("-r --posix.odirect", readRow+readRow), "- -"},
		"direct, with a script":    {fourHosts("-r --posix.odirect -f deck", readRow), "unchecked-cache"},
		"a script":                 {fourHosts(honest+" -f deck", writeRow), "unchecked-cache+reducible-data"},
		"random":                   {fourHosts(honest+" -z", both, "sequential", "random"), "merged-writes+flushed shifted"},
		"random, with repeats":     {fourHosts(honest+" -Y -z -z", both, "sequential", "random"), "flushed unchecked-cache"},
		"random and direct":        {fourHosts(honest+" -z --posix.odirect", both, "sequential", "random"), "flushed -"},
		"DUMMY":                    {fourHosts(honest, both, "POSIX", "DUMMY"), "synthetic synthetic"},
		"shared memory":            {fourHosts(honest, writeRow, "/scratch", "/dev/shm"), "memory-fs+flushed"},
	} {
		if got := verdicts(parse(t, test.text)[0].Runs[0]); got != test.want {
			t.Errorf("%s: got %s, want %s", name, got, test.want)
		}
	}
}

func TestWarningsAndLostRowsAreNamed(t *testing.T) {
	rows := "WARNING: unlink() failed, --token SECRET\n" + writeRow + strings.Replace(writeRow, "1024.00", "0.000000", 1) +
		strings.Replace(writeRow, "1024.00", "-nan", 1) + writeRow + "Finished : Mon Mar  2 09:01:00 2026\n"
	run := parse(t, fourHosts("-w", rows, "repetitions         : 1", "repetitions : 5"))[0].Runs[0]
	want := []string{
		"IOR warned: unlink() failed, --token hidden.", "IOR's output has a row for only 4 of its 5 writes.",
		"IOR's write 2 is left out, since its row gives 0.000000 MiB/s in 7.84 s.", "IOR's write 3 is left out, since its row gives -nan MiB/s in 7.84 s.",
	}
	if !slices.Equal(run.Notes, want) || len(run.Phases) != 2 || run.Phases[1].Repetition != 3 {
		t.Errorf("%d phases, and the notes %q", len(run.Phases), run.Notes)
	}
}

func TestOutputWithNoSummaryIsWholeIfItsRowsAre(t *testing.T) {
	for _, test := range []struct {
		flags, rows string
		want        result.Status
	}{
		{"-w", writeRow, result.OK}, {"-r -R", readRow, result.OK}, {"", writeRow + readRow, result.OK},
		{"", writeRow, result.Interrupted}, {"-w -W", writeRow, result.Interrupted}, {"-w -f deck", writeRow, result.Interrupted},
		{"-w", writeRow + "ERROR: cannot close\n", result.Failed},
	} {
		if file := parse(t, fourHosts(test.flags, test.rows))[0]; file.Status != test.want || file.Runs[0].Status != test.want {
			t.Errorf("%q with %q: got %s, want %s", test.flags, test.rows, file.Status, test.want)
		}
	}
	if file := parse(t, fourHosts("-w -i 2", writeRow, "repetitions         : 1", "repetitions : 2"))[0]; file.Status != result.Interrupted {
		t.Errorf("one row of two: %s", file.Status)
	}
}

func TestAPlanBeyondCountingIsOnlyACeiling(t *testing.T) {
	text := fourHosts("-w", sizes(8421376000, 8421376000)+writeRow, "segments            : 1", "segments : 9000000000\nstonewallingTime : 7")
	if phase := parse(t, text)[0].Runs[0].Phases[0]; phase.Bytes != 8421376000 {
		t.Errorf("%d bytes", phase.Bytes)
	}
}

func TestPhasesHaveTheirStart(t *testing.T) {
	rows := writeRow + readRow + "Commencing write performance test: Mon Mar  2 09:00:30 2026\n" + writeRow
	var got []string
	for _, phase := range parse(t, fourHosts("", rows))[0].Runs[0].Phases {
		got = append(got, phase.Began.Format(time.TimeOnly))
	}
	if want := []string{"09:00:01", "09:00:08", "09:00:30"}; !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
	for _, phase := range parse(t, from(fourHosts("", writeRow+readRow), "Options"))[0].Runs[0].Phases {
		if !phase.Began.IsZero() {
			t.Errorf("a start was invented: %v", phase.Began)
		}
	}
}

func TestStripingAndHintsAreKept(t *testing.T) {
	const hints = "hints passed to MPI_File_open() {\n\tcb_nodes = 4\n}\nhints returned from opened file {\n\tother = 1\n}\n"
	for want, text := range map[string]string{
		"Lustre -c 8 -S 4M [{stripe-count 8} {stripe-size 4M}]": fourHosts("--posix.lustre.stripecount=8 -O lustreStripeSize=4m", writeRow),
		"Lustre -c -1 [{stripe-count -1}]":                      fourHosts("-f deck", writeRow, "segments ", "Lustre stripe size = Use default\n stripe count = -1\nsegments "),
		"BeeGFS -S 512K [{stripe-size 512K}]":                   fourHosts("-O --posix.beegfs.ChunkSize=512k", writeRow),
		"  [{hint.cb_nodes 4}]":                                 fourHosts("", hints+writeRow),
		"  [{hintsFileName h} {posix.lustre.pool flash}]":       fourHosts("-U h -O --posix.lustre.pool=flash", writeRow),
	} {
		run := parse(t, text)[0].Runs[0]
		layout := cmp.Or(run.Layout, &result.Layout{})
		if got := fmt.Sprintf("%s %s %v", layout.FileSystem, layout.Asked, run.Options[1:]); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}

// version2 is made up in the form that IOR 2.10's source prints. It has rows only with -vv.
const version2 = `IOR-2.10.3: MPI Coordinated Test of Parallel I/O

Run began: Fri Jan  9 08:00:00 2015
Command line used: IOR -e -F -C -t 4m -b 1g -i 2
Summary:
	api                = POSIX
	test filename      = testFile
	access             = file-per-process
	ordering in a file = sequential offsets
	ordering inter file=constant task offsets = 2
	clients            = 6 (2 per node)
	repetitions        = 2
	xfersize           = 4 MiB
	blocksize          = 1 GiB
	aggregate filesize = 6 GiB

ROWS
Operation  Max (MiB)  Min (MiB)  Mean (MiB)   Std Dev  Max (OPs)  Min (OPs)  Mean (OPs)   Std Dev  Mean (s)
---------  ---------  ---------  ----------   -------  ---------  ---------  ----------   -------  --------
write        1024.00     512.00      768.00    256.00     256.00     128.00      192.00     64.00   9.00000   EXCEL

Max Write: 1024.00 MiB/sec (1073.74 MB/sec)
`

func TestVersion2(t *testing.T) {
	const (
		shape = "ok 6/3 POSIX shared=false collective=false t=4194304 b=1073741824 s=1:"
		rows  = "access bw(MiB/s) block(KiB) xfer(KiB) open(s) wr/rd(s) close(s) total(s) iter\n" +
			"write 512.00 1048576 4096 0.01 11.98 0.01 12.00 0 XXCEL\nwrite 1024.00 1048576 4096 0.01 5.98 0.01 6.00 1 XXCEL\n"
		end = "Run finished: Fri Jan  9 08:01:00 2015\n"
	)
	want := []string{shape + " write 512.00 6442450944 write 1024.00 6442450944", shape + " write 682.67 6442450944", shape + " write 682.67 6442450944"}
	files := parse(t, strings.Replace(version2, "ROWS", rows, 1)+from(version2, "Summary:")+from(version2, "Summary:")+end)
	if got := outline(files); !slices.Equal(got, want) {
		t.Errorf("got %q", got)
	}
	if run := files[0].Runs[1]; len(run.Notes) != 1 || !slices.Contains(run.Options, result.Option{Name: "task-per-node-offset", Value: "2"}) {
		t.Errorf("notes %q and options %v", run.Notes, run.Options)
	}
}

func TestAnyPrefixIsFoundFromTheBanner(t *testing.T) {
	midnight := time.Date(2026, time.February, 28, 23, 59, 50, 0, time.UTC)
	stamped := func(layout string) func(int) string {
		return func(line int) string {
			return midnight.Add(time.Duration(line) * 777 * time.Millisecond).Format(layout)
		}
	}
	for _, name := range []string{"script.txt", "stonewall.txt", "broken-wear-out.json"} {
		text := recorded(t, name)
		for _, prefix := range []func(line int) string{
			stamped(time.ANSIC + "<stdout>:"), stamped(time.RFC3339Nano + " "), stamped("[Jan _2 03:04:05 PM] "),
			func(line int) string { return fmt.Sprintf("[%6.2f] (worker é, pid=7) ", float64(line)*3.3) },
			func(int) string { return "ior-launcher-x7k2p | " }, func(int) string { return "#\t" }, func(int) string { return "nid00012: " },
		} {
			var got strings.Builder
			for i, line := range slices.Collect(strings.Lines(text)) {
				got.WriteString(prefix(i) + line)
			}
			if !slices.Equal(outline(parse(t, got.String()+text)), outline(parse(t, text+text))) {
				t.Errorf("%s reads otherwise behind %q", name, prefix(0))
			}
		}
	}
}

func TestTheCommandIsQuoted(t *testing.T) {
	const want = `ior -t 1028k -b 1028000k -o 'a;>it'\''s' -O '$(x),password=hidden'`
	if got := parse(t, fourHosts("-o a;>it's -O $(x),password=SECRET", writeRow))[0].Runs[0].IORCommand; got != want {
		t.Errorf("got %s", got)
	}
}
