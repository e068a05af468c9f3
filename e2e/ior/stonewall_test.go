package ior_test

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/mlior/mlior/internal/target/trace"
	"github.com/mlior/mlior/internal/testkit/testenv"
	"github.com/mlior/mlior/result"
)

// A slow task stops after at most 5 transfers of a time limit of 50 ms.
const slowTask = "op=write rank=1 delay=10ms count=5; op=write rank=0 delay=100us"

func TestShiftedReadAfterTimeLimitReadsJustWhatWasWritten(t *testing.T) {
	t.Parallel()
	for _, line := range []string{"-C -b 1t", "-C -F -b 1t", "-Z -z -b 64k -s 1m", "-C -z -z -b 64k -s 1m"} {
		t.Run(line, func(t *testing.T) {
			b := newBench(t, 2)
			b.fault = slowTask
			r := b.run(0, "-w -R -D 0.05 -t 4k --random-offset-seed=1 "+line)
			written := map[string]bool{}
			for _, place := range r.places(trace.Write) {
				written[place] = true
			}
			for _, place := range r.places(trace.Read) {
				if !written[place] {
					t.Fatalf("read %s, which was not written", place)
				}
			}
			if read := r.phases()[1]; read.Bytes == 0 || !read.Verified || read.Has(result.SparseRead) || r.count(trace.Read) > 5 {
				t.Errorf("read %d bytes, %d transfers on task 0, with %v", read.Bytes, r.count(trace.Read), read.Warnings)
			}
			b.contains(r.Stdout, "WARNING: Maybe caused by deadlineForStonewalling")
			b.leaves()
		})
	}
}

func TestLaterTestOfAScriptReadsJustWhatWasWritten(t *testing.T) {
	b := newBench(t, 2)
	b.fault = slowTask
	b.write("script", "IOR START\nwriteFile=1,keepFile=1,deadlineForStonewalling=0.05\nRUN\nwriteFile=0,checkRead=1,keepFile=0,deadlineForStonewalling=0\n")
	r := b.run(0, "-f script -F -C -G 1 -t 4k -b 1g")
	b.readsWhatWasWritten(r)
	if share := r.file.Runs[1].Phases[0].SameHostShare; share == nil || *share != 1 {
		t.Errorf("share read on the writer's host: %v", share)
	}
	b.leaves("script")
}

func TestWearOutAndStatusFile(t *testing.T) {
	b := newBench(t, 2)
	b.fault = slowTask
	const common = "-k -F -C -G 4 -t 4k -b 1t -O stoneWallingStatusFile=status "
	written := b.run(0, common+"-w -i 2 -D 0.05 -O stoneWallingWearOut=1")
	last := written.phases()[1]
	count := last.Transfers / 2
	if status := b.read("status"); status != strconv.FormatInt(count, 10) || last.PerRank.Bytes[0] != last.PerRank.Bytes[1] {
		t.Errorf("status %q after writing %v", status, last.PerRank.Bytes)
	}
	if read := b.run(0, common+"-R -D 500 -O stoneWallingWearOut=1").phases()[0]; read.Bytes != last.Bytes {
		t.Errorf("read %d of %d bytes", read.Bytes, last.Bytes)
	}
	if status := b.read("status"); status != strconv.FormatInt(count, 10) {
		t.Errorf("the read changed the status to %q", status)
	}

	b.write("status", "my notes")
	b.refuses(common+"-r", `holds "my notes"`)
	b.refuses(common+"-w -D 1 -O stoneWallingWearOut=1", `holds "my notes"`)
	b.write("status", "0")
	if read := b.run(0, common+"-r").phases()[0]; read.Bytes != 0 {
		t.Errorf("read %d bytes with a count of 0", read.Bytes)
	}
	missing := b.run(0, "-r -k -F -t 4k -b 4k -O stoneWallingStatusFile=missing")
	b.contains(missing.Stdout, "WARNING: Could not read the stonewalling status file missing")
}

func TestTimeLimitedReadEndsWithEachFile(t *testing.T) {
	b := newBench(t, 2)
	const common = "-k -F -G 3 -t 4k "
	b.run(0, common+"-w -b 16k")
	b.must(os.Truncate(b.path("testFile.00000001"), 8192))
	r := b.run(0, common+"-R -C -b 1t -D 500")
	if read := r.phases()[0].PerRank.Bytes; !slices.Equal(read, []int64{8192, 16384}) {
		t.Errorf("the tasks read %v", read)
	}
	b.contains(r.Stderr, "no further than its end")
	b.contains(b.run(1, common+"-R -b 16k").Stderr, "too short")
	b.must(os.Truncate(b.path("testFile.00000001"), 5000))
	b.contains(b.run(1, common+"-R -b 16k -D 500").Stderr, "too short")
}

func TestCollectiveTasksStopTogether(t *testing.T) {
	b := newMPIBench(t)
	b.fault = slowTask
	r := b.run(0, "-a MPIIO -c -w -R -C -t 4k -b 1g -D 0.05 -O stoneWallingWearOut=1,minTimeDuration=0.01")
	if wrote := r.phases()[0].PerRank.Bytes; wrote[0] != wrote[1] || wrote[0] > 6*4096 || !r.phases()[1].Verified {
		t.Errorf("the tasks wrote %v", wrote)
	}
}

func TestMinimumDurationCountsEveryPass(t *testing.T) {
	b := newBench(t, 2)
	b.fault = "op=write delay=1ms"
	r := b.run(0, "-w -t 4k -b 8k -O minTimeDuration=0.05")
	if write := r.phases()[0]; write.Seconds < 0.05 || write.Bytes != int64(len(r.places(trace.Write)))*4096 || r.count(trace.Write)%2 != 0 {
		t.Errorf("%d bytes in %v s from %s", write.Bytes, write.Seconds, r.story(0))
	}
}

func TestStonewallFiguresCountEveryPass(t *testing.T) {
	b := newBench(t, 1)
	b.fault = "op=write delay=1ms"
	r := b.run(0, "-w -k -t 4k -b 8k -D 500 -O stoneWallingWearOut=1,minTimeDuration=0.1")
	b.contains(r.Stdout, fmt.Sprintf("pairs accessed min: %d max: %[1]d ", r.count(trace.Write)), "deadlineForStonewallingaccessed: 2\n")
}

func TestRewritesThatOneFlushHidesAreWarnedOf(t *testing.T) {
	b := newBench(t, 1)
	for line, want := range map[string]bool{"-e -O minTimeDuration=0.3": true, "-Y -O minTimeDuration=0.01": false, "-e -O minTimeDuration=1ns": false} {
		b.fault = "op=write delay=2ms"
		write := b.run(0, "--classic -w -t 4k -b 4k "+line).phases()[0]
		if want = want && write.Transfers > 1; write.Has(result.UnsyncedWrite) != want || *write.Flushed == want {
			t.Errorf("%s: flushed is %v after %d transfers, with %v", line, *write.Flushed, write.Transfers, write.Warnings)
		}
	}
}

func TestPrefillIsNotCountedAndSpoilsNothing(t *testing.T) {
	b := newBench(t, 3)
	const common = "-w -W -z --random-offset-seed=2 --randomPrefill=32k -t 4k -b 64k "
	b.fault = "op=write rank=2 delay=5ms count=2"
	if write := b.run(0, common+"-s 2").phases()[0]; write.Bytes != 3*2*65536 {
		t.Errorf("counted %d bytes", write.Bytes)
	}
	if limited := b.run(0, common+"-s 1g -D 0.02 -k"); !strings.HasPrefix(limited.story(0), "open:testFile w0 w32 w") {
		t.Errorf("task 0: %.100s", limited.story(0))
	}
}

func TestPauses(t *testing.T) {
	b := newBench(t, 1)
	r := b.run(0, "-v -d 0.05 -O interIODelay=5000")
	write, read := r.phases()[0], r.phases()[1]
	if gap := read.Began.Sub(write.Began).Seconds() - write.Seconds; write.Seconds < 0.02 || read.Seconds < 0.02 || gap < 0.05 {
		t.Errorf("write %v s, gap %v s, read %v s", write.Seconds, gap, read.Seconds)
	}
	b.contains(r.Stdout, "delaying 0.05 seconds . . .\n")
}

func TestTheCatchUpCanBeBounded(t *testing.T) {
	b := newBench(t, 2)
	b.fault = "op=write rank=1 delay=100ms; op=write rank=0 delay=100us"
	const common = "-F -k -G 4 -t 4k -b 1g -O stoneWallingStatusFile=status "
	r := b.run(0, common+"-w -D 0.5 -O stoneWallingWearOut=1 --wear-out-limit 0.2")
	said := []string{"At its time limit, the write of repetition 0 had moved", "B/s). The straggler was rank 1 on", "ended by --wear-out-limit"}
	b.contains(r.Stderr, said...)
	b.contains(strings.Join(r.file.Runs[0].Notes, " "), said...)
	wrote := r.phases()[0].PerRank.Bytes
	if status := b.read("status"); wrote[1] >= wrote[0] || status != strconv.FormatInt(wrote[1]/4096, 10) {
		t.Errorf("status %q after writing %v", status, wrote)
	}
	b.run(0, common+"-R")
}

func TestACatchUpThatFailsKeepsTheRateAtTheLimit(t *testing.T) {
	b := newBench(t, 2)
	b.fault = "op=write rank=1 offset=4k errno=EIO; op=write rank=1 delay=600ms; op=write rank=0 delay=100us"
	r := b.run(1, "-F -t 4k -b 1g -w -D 0.5 -O stoneWallingWearOut=1")
	b.contains(strings.Join(r.file.Runs[0].Notes, " "), "B/s). The straggler was rank 1 on", "with 1 of", "did not finish")
}

func TestATimeLimitMakesTheSizeOnlyACeiling(t *testing.T) {
	b := newBench(t, 4)
	b.contains(b.run(0, "-a DUMMY --dummy.delay-xfer 1000 -w -z -t 4k -b 4m -s 1t -D 0.05").Stdout, "segments            : 1099511627776")
	b.refuses("-a DUMMY -w -t 4k -b 4m -s 1t", "limit of 4 EiB")
}

func TestSkippedPhasesAreNamed(t *testing.T) {
	b := newBench(t, 1)
	b.fault = "op=write delay=20ms"
	r := b.run(0, "-w -r -i 3 -T 10ms")
	b.contains(r.Stderr, "-T skipped 5 of 6 phases")
	b.contains(strings.Join(r.file.Runs[0].Notes, " "), "-T skipped 5 of 6 phases")
}

func TestATimeLimitEndsAHugeRandomPlanOnManyRanks(t *testing.T) {
	path := filepath.Join(t.TempDir(), "result.json")
	testenv.Mlior(t, t.TempDir(), 0, append(strings.Fields("--np 430 -w -z -t 4k -b 1g -s 10000000 -D 1 -a DUMMY --result"), path)...)
	if write := testenv.Result(t, path).Runs[0].Phases[0]; write.Bytes == 0 || len(write.PerRank.Bytes) != 430 {
		t.Errorf("%d ranks wrote %d bytes", len(write.PerRank.Bytes), write.Bytes)
	}
}
