package ior_test

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"

	"github.com/mlior/mlior/internal/base/units"
	"github.com/mlior/mlior/internal/target/trace"
	"github.com/mlior/mlior/internal/testkit/mpitest"
	"github.com/mlior/mlior/internal/testkit/testenv"
	"github.com/mlior/mlior/internal/testkit/testfs"
	"github.com/mlior/mlior/result"
)

// newDiskBench runs where files can be evicted.
func newDiskBench(t *testing.T, ranks int) *bench {
	b := newBench(t, ranks)
	b.dir = testfs.Disk(t)
	return b
}

// disqualifying lists the warnings that would fail --strict, and marks the rates that are withheld.
func disqualifying(run result.Run) string {
	var words []string
	for _, phase := range run.Phases {
		if phase.Withheld() {
			words = append(words, "NA")
		}
		for _, warning := range phase.Warnings {
			if warning.Code.Disqualifies() {
				words = append(words, string(warning.Code))
			}
		}
	}
	return strings.Join(words, " ")
}

func TestEachDefaultYieldsToItsSetting(t *testing.T) {
	t.Parallel()
	for line, want := range map[string]struct{ warnings, says string }{
		"-w -r":         {"", "writes flushed, unique data, cache evicted, reads not shifted (one host);"},
		"--direct":      {"", "writes flushed, unique data, cache evicted"},
		"-Y":            {"", "writes flushed"},
		"-C":            {"", "reads shifted to another task"},
		"-e=0":          {"unsynced-write", "writes not flushed"},
		"-O fsync=0":    {"unsynced-write", "writes not flushed"},
		"--evict=false": {"cached-read same-host-read", "cache not evicted"},
		"-l timestamp":  {"reducible-data", "timestamp data"},
		"--classic":     {"unsynced-write reducible-data cached-read same-host-read", "aggregate filesize  : 2 MiB\n\nResults"},
	} {
		t.Run(line, func(t *testing.T) {
			b := newDiskBench(t, 2)
			r := b.run(0, "--warningAsErrors "+line)
			if got := disqualifying(r.file.Runs[0]); got != want.warnings {
				t.Errorf("got %q, want %q", got, want.warnings)
			}
			if flushed := r.count(trace.Sync) > 0; flushed == strings.Contains(want.warnings, "unsynced") {
				t.Errorf("task 0: %s", r.story(0))
			}
			b.contains(r.Stdout, want.says)
			if want.warnings == "" {
				b.run(0, "--strict "+line)
			} else {
				b.contains(b.run(4, "--strict "+line).Stderr, "--strict: ")
			}
		})
	}
}

func TestDefaultsAreSettledForEachTestOfAScript(t *testing.T) {
	b := newDiskBench(t, 1)
	b.write("script", "IOR START\napi=DUMMY\nRUN\napi=POSIX\nRUN\nfsync=0\nRUN\nclassic=1,fsync=1\n")
	var got []string
	for _, run := range b.run(0, "-f script -w").file.Runs {
		got = append(got, run.Access.Data+": "+disqualifying(run))
	}
	if want := `["timestamp: synthetic" "unique: " "unique: unsynced-write" "timestamp: reducible-data"]`; fmt.Sprintf("%q", got) != want {
		t.Errorf("got  %q\nwant %s", got, want)
	}
}

func TestAPlainCheckTakesThePatternFromTheFile(t *testing.T) {
	t.Parallel()
	const partlyWritten = "-z --random-offset-seed=5 -s 2 -O stoneWallingWearOutIterations=3"
	for _, layout := range []string{"", "-F", "-a MMAP", "-t 16 -b 16", "-t 24 -b 4800 " + partlyWritten, "-z --random-offset-seed=5", partlyWritten} {
		t.Run(layout, func(t *testing.T) {
			b := newBench(t, 3)
			common := "-k -t 12k -b 96k " + layout
			for _, kind := range []string{"timestamp", "offset", "incompressible", "random", "unique"} {
				b.run(0, common+" --classic -w -G 7 -l "+kind)
				if run := b.run(0, common+" -R -G 7").file.Runs[0]; run.Access.Data != kind || !run.Phases[0].Verified {
					t.Errorf("%s was read as %s", kind, run.Access.Data)
				}
				b.run(0, common+" -W -G 7")
				b.run(3, common+" -R -G 8")
			}
			b.run(3, common+" -R -G 7 -l offset")
			b.run(3, common+" -R -G 7 --classic")
		})
	}
}

func TestAPlainCheckThroughMPI(t *testing.T) {
	t.Parallel()
	for _, layout := range []string{"-a MPIIO -c", "-a HDF5 -c --hdf5.setAlignment=1m", "-a HDF5 -F"} {
		t.Run(layout, func(t *testing.T) {
			b := newMPIBench(t)
			if strings.Contains(layout, "HDF5") {
				mpitest.ParallelHDF5(b.T, b.launcher)
			}
			script := "IOR START\n"
			for _, kind := range []string{"offset", "unique"} {
				b.run(0, "-w -k -G 7 -l "+kind+" -o "+kind+" "+layout)
				script += "testFile=" + kind + "\nRUN\n"
			}
			b.write("script", script)
			b.run(0, "-R -k -G 7 -f script "+layout)
		})
	}
}

func TestAPlainCheckFindsDamageWhereItLooksForThePattern(t *testing.T) {
	b := newBench(t, 1)
	for _, kind := range []string{"timestamp", "offset", "unique"} {
		b.run(0, "-w -k --force -G 7 -l "+kind)
		b.write("testFile", "x"+b.read("testFile")[1:])
		b.contains(b.run(3, "-R -k -G 7").Stderr, "at offset 0", "1 bad transfer")
	}
}

func TestAPartlyWrittenShuffleIsReadInItsWritersOrder(t *testing.T) {
	b := newBench(t, 3)
	const common = "-k -z --random-offset-seed=5 -t 4k -b 64k -O stoneWallingWearOutIterations=3 "
	for _, writer := range []string{"--classic", "-l unique"} {
		written := b.run(0, common+"-w "+writer).places(trace.Write)
		if read := b.run(0, common+"-r").places(trace.Read); len(read) != 9 || fmt.Sprint(read) != fmt.Sprint(written) {
			t.Errorf("%s: wrote %v, read %v", writer, written, read)
		}
		b.must(os.Remove(b.path("testFile")))
	}
}

func TestOneFileOfManyVerifiesByItsOwnName(t *testing.T) {
	t.Parallel()
	for _, kind := range []string{"unique", "timestamp", "random"} {
		t.Run(kind, func(t *testing.T) {
			b := newBench(t, 2)
			b.run(0, "-w -k -F -m -i 2 -G 7 -l "+kind)
			b.ranks = 1
			b.run(0, "-R -k -G 7 -o testFile.00000001.1")
			b.run(0, "-R -k -G 7 -m -i 2 -o testFile.00000001")
			b.run(3, "-R -k -G 9 -o testFile.00000001.1")
			b.write("testFile.00000000.0", b.read("testFile.00000001.0"))
			b.run(3, "-R -k -G 7 -F -m")
		})
	}
}

func TestARandomOrderVerifiesWithNoSeed(t *testing.T) {
	b := newBench(t, 3)
	for _, line := range []string{"-w -R -z", "-w -R -z -C -l offset"} {
		if r := b.run(0, line+" -t 4k -b 64k"); !r.phases()[1].Verified {
			t.Errorf("%s was not verified", line)
		}
	}
}

func TestRepeatedReadsComeFromTheDisk(t *testing.T) {
	t.Parallel()
	for _, line := range []string{
		"-z -z -t 64k -b 64k -s 200", "-Y -z -z -t 47008 -b 94016 -s 100",
		"-t 64k -b 1m -O minTimeDuration=0.2", "-t 47008 -b 940160 -O minTimeDuration=0.2",
	} {
		t.Run(line, func(t *testing.T) {
			b := newDiskBench(t, 1)
			saved := filepath.Join(t.TempDir(), "result.json")
			process := testenv.Command{Words: b.words(1, strings.Fields("--strict -w -R --result "+saved+" "+line)...), Dir: b.dir}.Start(t)
			if outcome := process.Finish(t); outcome.Code != 0 {
				t.Fatalf("exit %d: %s", outcome.Code, outcome.Stderr)
			}
			const blockBytes = 512
			usage, _ := process.ProcessState.SysUsage().(*syscall.Rusage)
			phases := testenv.Result(t, saved).Runs[0].Phases
			if usage.Oublock*blockBytes < phases[0].Bytes || usage.Inblock*blockBytes < phases[1].Bytes*95/100 {
				t.Errorf("counted %d bytes written and %d read; the disk saw %d and %d", phases[0].Bytes, phases[1].Bytes, usage.Oublock*blockBytes, usage.Inblock*blockBytes)
			}
		})
	}
}

func TestRepeatsThatCannotBeEvictedHaveNoRate(t *testing.T) {
	t.Parallel()
	for _, line := range []string{"-a MMAP -O minTimeDuration=0.1", "-a MMAP -Y -F -z -z -t 4k -b 4k -s 100", "-z -z -t 47008 -b 47008"} {
		t.Run(line, func(t *testing.T) {
			if got := disqualifying(newDiskBench(t, 4).run(0, line).file.Runs[0]); got != "NA cached-read" {
				t.Errorf("got %q", got)
			}
		})
	}
}

func TestWritesAreFlushedBetweenTripsAndAtTheStonewall(t *testing.T) {
	b := newMPIBench(t)
	for _, api := range []string{"POSIX", "MPIIO"} {
		story := b.run(0, "-w -t 4k -b 8k -O minTimeDuration=0.05 -a "+api).story(0)
		if !regexp.MustCompile(`^open:testFile( w0 w4 sync)+ sync close$`).MatchString(story) {
			t.Errorf("%s: %.200s", api, story)
		}
	}
	b.fault = "op=sync delay=200ms"
	if stdout := b.run(0, "-w -D 100 -O stoneWallingWearOut=1").Stdout; !regexp.MustCompile(`GiB time: (0\.[2-9]|[1-9])`).MatchString(stdout) {
		t.Errorf("the time to the stonewall lacks the flush:\n%s", stdout)
	}
}

func TestMemoryIsMeasuredAndLabelled(t *testing.T) {
	b := newBench(t, 2)
	b.dir = testfs.Small(t, 8<<20)
	r := b.run(0, "-w -r")
	if got := disqualifying(r.file.Runs[0]); strings.Contains(got, "NA") || !strings.Contains(got, "memory-fs") {
		t.Errorf("got %q", got)
	}
	b.contains(r.Stdout, "rates are of memory (tmpfs)")
	b.run(4, "-w --strict")
}

func TestASparseFileHasNoRateInAnyFormat(t *testing.T) {
	b := newDiskBench(t, 2)
	b.write("sparse", "")
	b.must(os.Truncate(b.path("sparse"), 2<<20))
	const line = "-r -k -i 2 -o sparse "
	r := b.run(0, line+"-O saveRankPerformanceDetailsCSV=ranks,summaryFile=text")
	if read := r.phases()[0]; !read.Withheld() || read.Bytes != 2<<20 || read.Seconds <= 0 {
		t.Errorf("%d bytes in %v s, with %v", read.Bytes, read.Seconds, read.Warnings)
	}
	b.contains(r.Stderr, "the read has no rate, since 100% of what was read is holes")
	b.contains(b.read("ranks"), ",NA,NA\n")
	b.contains(strings.Join(strings.Fields(b.read("text")), " "), "read NA NA NA 1024.00", "Max Read: NA (no true rate: the warning sparse-read", "read NA NA NA NA NA NA NA NA 0.")
	b.contains(b.run(0, line+"-O summaryFormat=CSV").Stdout, "\nread,NA,NA,NA,1024.0000,")
	document := b.run(0, line+"-v -O summaryFormat=JSON").Stdout
	if !json.Valid([]byte(document)) || strings.Contains(document+b.read("text"), "NaN") {
		t.Errorf("bad JSON:\n%s", document)
	}
	b.contains(document, `"bwMiB": "NA"`, `"iops": "NA"`, `"readMiB": "NA"`, `"bwMeanMIB": "NA"`, `"OPsMax": "NA"`)
	if b.run(0, line+"--classic").phases()[0].Withheld() {
		t.Error("--classic withheld a rate")
	}
}

func TestACharacterDeviceIsNotFlushed(t *testing.T) {
	b := newBench(t, 1)
	for _, line := range []string{"-w", "-w -Y"} {
		if write := b.run(0, line+" -E -o /dev/null").phases()[0]; *write.Flushed || !write.Withheld() {
			t.Errorf("%s: %v", line, write.Warnings)
		}
	}
}

func TestAReadOnlyRunOutlivesAFailedEviction(t *testing.T) {
	b := newBench(t, 1)
	var refused atomic.Bool
	mounted, backing := testfs.Mount(t, func(call *testfs.Call) syscall.Errno {
		if call.Op != testfs.Sync {
			return 0
		}
		refused.Store(true)
		return syscall.EIO
	})
	b.run(0, "-w -k -G 7 --dir "+backing)
	if read := b.run(0, "-R -k -G 7 --dir "+mounted).phases()[0]; !read.Verified || !refused.Load() {
		t.Errorf("verified: %v; a flush was refused: %v", read.Verified, refused.Load())
	}
}

func TestLostWritesFailTheRun(t *testing.T) {
	t.Parallel()
	for _, line := range []string{"", "--classic", "-F", "-z", "-F -D 100", "-O stoneWallingWearOutIterations=3", "-F -z -O stoneWallingWearOutIterations=3"} {
		t.Run(line, func(t *testing.T) {
			b := newBench(t, 2)
			var folder atomic.Value
			mounted, backing := testfs.Mount(t, func(call *testfs.Call) syscall.Errno {
				if call.Op == testfs.Sync { // the server acknowledges, but keeps only the start
					_ = os.Truncate(fmt.Sprint(folder.Load(), "/", call.Name), 256<<10)
				}
				return 0
			})
			folder.Store(backing)
			r := b.run(1, "-w -e --dir "+mounted+" "+line)
			b.contains(r.Stderr, "the storage lost writes")
			if len(r.phases()) > 0 || strings.Contains(r.Stdout, "\nwrite ") {
				t.Errorf("the write was recorded:\n%s", r.Stdout)
			}
		})
	}
}

func TestHolesInPlaceOfWritesFailTheRun(t *testing.T) {
	t.Parallel()
	for line, code := range map[string]int{"": 1, "-R": 3, "-s 2 -O stoneWallingWearOutIterations=6": 1, "-a HDF5 -s 2": 1} {
		t.Run(line, func(t *testing.T) {
			b := newDiskBench(t, 2)
			if strings.Contains(line, "HDF5") {
				b.launcher = launcherFor(b.ranks)
				mpitest.ParallelHDF5(b.T, b.launcher)
			}
			b.run(0, "-w "+line)
			b.fault = "op=write offset=256k drop"
			b.contains(b.run(code, "-w "+line).Stderr, "the storage lost writes")
		})
	}
}

func TestShortPhaseNamesTheBlockSizeForThirtySeconds(t *testing.T) {
	b := newBench(t, 2)
	for _, line := range []string{"-t 64k -b 256k -s 2", "-t 47008 -b 47008 -s 4", "-t 64k -b 64k -s 9 -D 100 -O stoneWallingWearOutIterations=3"} {
		r := b.run(0, "-w "+line)
		match := regexp.MustCompile(`-b (\w+)( -D 30)? would fill 30 s`).FindStringSubmatch(r.Stderr)
		if match == nil {
			t.Fatal(r.Stderr)
		}
		block, err := units.ParseBinarySize(match[1])
		b.must(err)
		access := r.file.Runs[0].Access
		if seconds := float64(2*block*access.Segments) / *r.phases()[0].BytesPerSecond; seconds < 29.9 || seconds > 33 || block%access.TransferBytes != 0 {
			t.Errorf("%s: -b %s would take %.1f s", line, match[1], seconds)
		}
	}
}

func TestTheRecordedCommandRepeatsTheRun(t *testing.T) {
	b := newBench(t, 2)
	first := b.run(0, "-e=0 -l timestamp -F -b 512k").file.Runs[0]
	first.Access.CallPath = "syscall" // the first run was traced
	words := append([]string{testenv.Binary(t)}, strings.Fields(first.Command)[1:]...)
	for name, launcher := range map[string][]string{"alone.json": nil, "launched.json": testenv.MPICH.Prefix(t, 2)} {
		testenv.Command{Words: append(append(launcher, words...), "--result", name), Dir: b.dir}.Run(t, 0)
		if again := testenv.Result(t, b.path(name)).Runs[0]; again.Ranks != 2 || again.Access != first.Access || again.Command != first.Command || *again.Phases[0].Flushed {
			t.Errorf("%s: %s ran %+v on %d ranks", name, first.Command, again.Access, again.Ranks)
		}
	}
}

func TestALinkNamedIORPassesForIt(t *testing.T) {
	b := newBench(t, 2)
	b.linkAsIOR()
	for range 2 { // the second run must know the first one's report
		b.contains(b.run(0, "-O summaryFile=report").file.Runs[0].Command, "mlior --classic ")
	}
	report := b.read("report")
	if !regexp.MustCompile(`^IOR-4\.1\.0\+mlior-[\d.]+: MPI Coordinated Test of Parallel I/O\n`).MatchString(report) || strings.Contains(report, "classic") {
		t.Error(report)
	}
}
