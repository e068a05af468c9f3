package ior_test

import (
	"encoding/binary"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"github.com/mlior/mlior/internal/testkit/testenv"
	"github.com/mlior/mlior/internal/testkit/testfs"
)

var notes = strings.Repeat("These are somebody's notes.\n", 40_000)

func TestForeignFilesSurvive(t *testing.T) {
	b := newBench(t, 1)
	b.write("notes", notes)
	b.write("notes.00000000", notes)
	b.write("empty", "")
	b.must(os.Symlink("notes", b.path("link")))
	b.write("script", "IOR START\ntestFile=new,keepFile=1\nRUN\ntestFile=notes\n")
	for _, line := range []string{"-o notes", "-w -F -o notes", "-o link", "-f script"} {
		b.refuses(line, "not benchmark data")
	}
	b.run(0, "-r -o notes --force -i 2")
	b.run(0, "-r -o link")
	b.run(3, "-R -G 1 -o notes")
	b.run(1, "-r -b 2m -o notes")
	b.run(1, "-r -o empty")
	if b.read("notes") != notes {
		t.Error("the notes changed")
	}
	b.leaves("empty", "link", "notes", "notes.00000000", "script")
}

func TestNameThatLeadsNowhereIsNotTakenForAnotherFile(t *testing.T) {
	b := newBench(t, 1)
	b.write("notes", notes)
	b.write("notes.00000000", notes)
	b.must(os.Symlink("missing/../notes", b.path("link")))
	b.must(os.Symlink("missing/", b.path("slash")))
	for _, name := range []string{"missing/../notes", "missing/../notes -F", "missing/../notes -F -u", "link", "missing/", "slash"} {
		b.refuses("-o "+name, "create it")
	}
}

func TestReportsOnStandardStreamsKeepTheLog(t *testing.T) {
	b := newBench(t, 1)
	b.write("out", "earlier\n")
	b.write("err", "earlier\n")
	const line = `exec "$0" -O summaryFile=/dev/stdout,saveRankPerformanceDetailsCSV=/dev/stderr >>out 2>>err`
	testenv.Command{Words: []string{"sh", "-c", line, testenv.Binary(t)}, Dir: b.dir}.Run(t, 0)
	b.contains(b.read("out"), "earlier\nmlior-", "Max Read:")
	b.contains(b.read("err"), "earlier\naccess,rank,", "\nread,0,")
}

func TestFirstLookAtAFileIsWatched(t *testing.T) {
	b := newBench(t, 1)
	mounted, backing := testfs.Mount(t, func(call *testfs.Call) syscall.Errno {
		if call.Op == testfs.Open {
			time.Sleep(time.Second)
		}
		return 0
	})
	b.must(os.WriteFile(backing+"/notes", []byte(notes), 0o600))
	b.contains(b.run(1, "--stall-limit 100ms -o "+mounted+"/notes").Stderr, "inspect "+mounted+"/notes has hung")
}

func TestPathThatMPIWouldMisreadIsBadInput(t *testing.T) {
	b := newMPIBench(t)
	b.write("script", "IOR START\nkeepFile=1\nRUN\napi=MPIIO,testFile=ufs:data\n")
	b.refuses("-f script", "without a colon")
}

func TestListOfIntegersIsNotTakenForBenchmarkData(t *testing.T) {
	b := newBench(t, 1)
	var integers []byte
	for i := range uint64(1 << 15) {
		integers = binary.LittleEndian.AppendUint64(integers, i)
	}
	b.write("indexes", string(integers))
	b.refuses("-o indexes", "not benchmark data")
}

// positions is a user's table that equals what IOR writes with -G 1 -t 16k.
func positions() string {
	var table []byte
	for i := range uint64(1 << 17) {
		table = binary.LittleEndian.AppendUint64(table, 1+i%2048)
	}
	return string(table)
}

func TestIORsPatternsNeedAMarkOrClassic(t *testing.T) {
	b := newBench(t, 1)
	b.write("table", positions())
	b.refuses("-w -o table", "not benchmark data")
	b.contains(b.run(0, "-r -o table").Stderr, "table stays")
	b.leaves("table")
	b.run(0, "-r -o table --classic")
	b.leaves()
	b.write("table", positions())
	b.run(0, "-w -o table --classic")
	b.leaves()
}

func TestZerosGoOnlyWithForce(t *testing.T) {
	b := newBench(t, 1)
	b.write("written", string(make([]byte, 1<<20)))
	b.write("sparse", "")
	b.must(os.Truncate(b.path("sparse"), 64<<20))
	for _, name := range b.files() {
		b.refuses("-w --classic -o "+name, "not benchmark data")
		b.run(0, "-r --classic -o "+name)
		b.read(name)
		b.run(0, "-w --force -o "+name)
	}
	b.leaves()
}

func TestChangedTestFileIsTheUsers(t *testing.T) {
	b := newBench(t, 2)
	for _, data := range []string{"-l unique", "--classic"} {
		b.run(0, "-w -k -t 1m -b 8m --force "+data)
		file, err := os.OpenFile(b.path("testFile"), os.O_WRONLY, 0)
		b.must(err)
		_, err = file.WriteAt([]byte("mine"), 7<<20+12345)
		b.must(errors.Join(err, file.Close()))
		b.refuses("-w "+data, "not benchmark data")
		b.run(0, "-r "+data)
		b.leaves("testFile")
	}
}

// A copy has no mark, like a file of version 1 or one on a file system without extended attributes.
func TestUnmarkedUniqueDataProvesItself(t *testing.T) {
	b := newBench(t, 2)
	for _, line := range []string{"", "-F -m -i 2", "-z -t 1000 -b 64000", "-F -u"} {
		for _, next := range []string{"-w ", "-r "} {
			b.run(0, "-w -k -l unique "+line)
			for _, name := range b.files() {
				if !strings.HasSuffix(name, "/") {
					content := b.read(name)
					b.must(os.Remove(b.path(name)))
					b.write(name, content)
				}
			}
			b.run(0, next+line)
			if left := slices.DeleteFunc(b.files(), func(name string) bool { return strings.HasSuffix(name, "/") }); len(left) > 0 {
				t.Errorf("%s%s left %v", next, line, left)
			}
		}
	}
}

func TestSamplesAndShardsAreNotTestFiles(t *testing.T) {
	b := newBench(t, 1)
	testenv.Mlior(t, b.dir, 0, "dataset", "--samples", "2", "--sample-size", "1M", "--seed", "123", "--dir", "set")
	testenv.Mlior(t, b.dir, 0, "checkpoint", "--size", "2M", "--shards", "2", "--save-only", "--dir", "saved")
	shards, _ := filepath.Glob(b.path("saved/*/step-1/shard-00000.bin"))
	before := b.files()
	for _, name := range []string{"set/train/img_0_of_2.bin", "set/train/img_1_of_2.bin", shards[0]} {
		b.refuses("-w --classic -o "+name, "not benchmark data")
		b.run(0, "-r --classic -o "+name)
		b.leaves(before...)
	}
}

func TestMarkedHDF5FileIsReplacedAndRemoved(t *testing.T) {
	b := newMPIBench(t)
	for _, line := range []string{"-w -k", "-w -k", "-r"} {
		b.run(0, "-a HDF5 "+line)
	}
	b.leaves()
}

func TestKilledRunDoesNotBlockTheNext(t *testing.T) {
	b := newBench(t, 1)
	for _, line := range []string{"", "-l timestamp", "-l offset -F", "-a MMAP"} {
		b.fault = "op=write skip=2 kill"
		b.run(-1, line)
		b.fault = ""
		b.run(0, line)
		b.leaves()
	}
	for line, users := range map[string]string{"-l timestamp": notes, "": positions()} {
		b.fault = "op=write skip=2 kill"
		b.run(-1, "--force "+line)
		b.write("testFile", users)
		b.fault = ""
		b.contains(b.run(2, line).Stderr, "not benchmark data")
	}
}

func TestSecondRunOnOneTestFileIsRefused(t *testing.T) {
	b := newBench(t, 2)
	b.must(os.Symlink(".", b.path("here")))
	words := testenv.InProcess.Mlior(t, 2, "-w", "-k", "-F", "-G", "7", "--result", "first.json")
	first := testenv.Command{Words: words, Dir: b.dir, Env: []string{"MLIOR_FAULT=op=write hang"}}.Start(t)
	for began := time.Now(); !slices.Contains(b.files(), "testFile.00000001") && time.Since(began) < time.Minute; {
		time.Sleep(10 * time.Millisecond)
	}
	for _, line := range []string{"-F --force", "-F -r --dir here", "-o testFile.00000001", "-a DUMMY --force --result first.json"} {
		b.contains(b.run(2, line).Stderr, "is in use by another run")
	}
	b.run(0, "-F -o other")
	b.read("testFile.00000000")
	b.read("testFile.00000001")
	b.must(first.Process.Kill())
	first.Finish(t)
}

func TestForeignFileIsNotRemovedAfterBeingWrittenInto(t *testing.T) {
	b := newBench(t, 2)
	b.write("notes", notes)
	b.write("script", "IOR START\nRUN\nreadFile=1\n")
	b.contains(b.run(0, "-E -i 2 -o notes -f script").Stdout, `WARNING: The file "notes" exists already and will be overwritten`)
	b.write("notes", notes)
	b.fault = "op=read errno=EIO"
	b.run(1, "-E -o notes")
	b.leaves("notes", "script")
}

func TestWhatMayBeReplaced(t *testing.T) {
	b := newBench(t, 2)
	b.write("notes", notes)
	b.run(0, "--force -o notes")
	b.write("striped", "")
	b.run(0, "-E -o striped")
	for _, line := range []string{"-l unique", "-l random", "-l offset -z", "-z --randomPrefill 1m -O stoneWallingWearOutIterations=1", "-l timestamp"} {
		b.run(0, "-w -k -o data "+line)
	}
	b.contains(b.run(1, "-o data --warningAsErrors").Stderr, "exists already and will be deleted")
	b.leaves("data")
	b.run(0, "-r -i 2 -o data")
	b.leaves()
}

func TestLinksAreFollowedAndKept(t *testing.T) {
	b := newBench(t, 2)
	b.must(os.Mkdir(b.path("far"), 0o700))
	b.must(os.Symlink("far/data", b.path("link")))
	b.run(0, "-w -k -o link")
	b.run(0, "-r -o link")
	b.leaves("far/", "far/data", "link")
	b.run(0, "-o link -i 2")
	b.leaves("far/", "link")
}

func TestTargetsThatAreNotFiles(t *testing.T) {
	b := newBench(t, 1)
	b.must(unix.Mkfifo(b.path("pipe"), 0o600))
	b.must(os.Mkdir(b.path("folder"), 0o700))
	b.must(os.Symlink("loop", b.path("loop")))
	b.refuses("--force -o pipe", "is a pipe")
	b.refuses("-r -o pipe", "is a pipe")
	b.refuses("--force -o folder", "is a folder")
	b.refuses("-o loop", "too many levels")
	b.refuses("-o missing/data", "create it")
	b.refuses("-F -u --dir missing", "create it")
	b.refuses("-r", "does not exist")

	if unix.Mknod(b.path("zero"), unix.S_IFCHR|0o600, int(unix.Mkdev(1, 5))) != nil {
		return // only root can make a device of the test's own
	}
	b.refuses("-o zero", "is a device")
	if device, err := os.Open(b.path("zero")); err == nil { // the folder may be mounted nodev
		b.must(device.Close())
		b.run(0, "--force -o zero")
		b.leaves("folder/", "loop", "pipe", "zero")
	}
}

func TestReportsAreNeverTestFilesOrTheScript(t *testing.T) {
	b := newBench(t, 2)
	const script = "IOR START\nRUN\n"
	b.write("script", script)
	b.must(os.Link(b.path("script"), b.path("twin")))
	b.must(os.Symlink(".", b.path("here")))
	for _, line := range []string{
		"-o x -O summaryFile=here/x", "-F -o x -O saveRankPerformanceDetailsCSV=x.00000001", "-m -i 3 -o x -O summaryFile=x.2",
		"-o ops-0-00001.csv -O savePerOpDataCSV=ops", "-k -r -o x -O stoneWallingStatusFile=./x", "-f script -o twin --force",
	} {
		b.refuses(line, "is also the test file")
	}
	for _, line := range []string{
		"-f script -O summaryFile=twin --force", "-O summaryFile=x,saveRankPerformanceDetailsCSV=x", "-O summaryFile=ops-0-00000.csv,savePerOpDataCSV=ops",
	} {
		b.refuses(line, "are the same file")
	}
	b.refuses("-O summaryFile=missing/report", "cannot be written")
	b.refuses("-O savePerOpDataCSV=missing/ops", "cannot be written")
	if b.read("script") != script {
		t.Error("the script changed")
	}
	b.contains(b.run(2, "-o x --result x").Stderr, "--result x is also the test file")
}

func TestReportsReplaceOnlyEarlierReports(t *testing.T) {
	b := newBench(t, 2)
	const all = "-i 2 -O summaryFile=report,saveRankPerformanceDetailsCSV=ranks,savePerOpDataCSV=ops,summaryFormat="
	for _, format := range []string{"JSON", "CSV", "default", "default"} {
		b.run(0, all+format)
	}
	earlier := b.read("report")
	for _, name := range []string{"report", "ranks", "ops-1-00001.csv"} {
		b.write(name, notes)
		b.refuses(all+"CSV", name+" exists and is not one earlier report")
		if b.read(name) != notes || name == "ranks" && b.read("report") != earlier {
			t.Errorf("the run that was refused for %s changed a file", name)
		}
		b.run(0, all+"default --force")
		earlier = b.read("report")
	}
	b.refuses("-O summaryFile=ranks", "give --force")
	b.write("ranks", b.read("ranks")+"a row of my own\n")
	b.refuses(all+"CSV", "has been edited")
	b.run(0, "-w -k -o data")
	b.refuses("--dryRun -o data -O summaryFile=data", "give --force")
}

func TestFaultsLeaveNoFilesUnlessAsked(t *testing.T) {
	b := newBench(t, 2)
	b.fault = "op=read rank=1 errno=EIO"
	for _, line := range []string{"", "-F -u", "-F -C -m -i 2 -g"} {
		r := b.run(1, line)
		if phases := r.phases(); len(phases) != 1 || strings.Contains(r.Stdout, "Summary") {
			t.Errorf("%s: %d phases, and\n%s", line, len(phases), r.Stdout)
		}
		b.leaves()
	}
	for _, flag := range []string{"-k", "-K", "--keep"} {
		b.run(1, flag)
		b.leaves("testFile")
	}
	b.fault = ""
	b.run(0, "-K")
	b.leaves()
}

func TestFailedReadRemovesOnlyWhatItsRunWrote(t *testing.T) {
	b := newBench(t, 2)
	b.write("script", "IOR START\nwriteFile=1,keepFile=1\nRUN\nwriteFile=0,keepFile=0,readFile=1,blockSize=4m\n")
	for _, layout := range []string{"", "-F -C "} {
		b.run(1, layout+"-f script")
		b.leaves("script")
		b.run(0, layout+"-w -k")
		kept := b.files()
		b.run(1, layout+"-r -b 4m")
		b.leaves(kept...)
		b.run(0, layout+"-r")
		b.leaves("script")
	}
}

func TestDryRunsTouchNothing(t *testing.T) {
	b := newBench(t, 2)
	b.write("notes", notes)
	b.contains(b.run(0, "--dryRun --force -o notes -k -D 9 -O stoneWallingWearOut=1,stoneWallingStatusFile=status").Stdout, "dryRun              : 1")
	planned := b.run(0, "--dry-run -F -b 1p -o notes")
	if plan := planned.file.Runs[0].Plan; plan.Bytes != 2<<50 || plan.Files != 2 || b.read("notes") != notes {
		t.Errorf("plan %+v", plan)
	}
	b.leaves("notes")
}

func TestRunsThatCannotFitAreRefused(t *testing.T) {
	b := newBench(t, 2)
	b.refuses("-M 100%", "lower -M")
	b.refuses("-O memoryPerTask=7e", "lower -M")
	b.contains(b.run(1, "-b 1p").Stderr, "not enough space")
	b.leaves()
}
