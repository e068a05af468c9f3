package ior_test

import (
	"fmt"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/mlior/mlior/internal/target/trace"
	"github.com/mlior/mlior/internal/testkit/testenv"
	"github.com/mlior/mlior/result"
)

func TestCallsOfTaskOne(t *testing.T) {
	t.Parallel()
	for line, want := range map[string]string{
		"-s 2":                             "open:f w8 w12 w32 w36 close open:f r8 r12 r32 r36 close",
		"-F -s 2 -w":                       "open:f.00000001 w0 w4 w8 w12 close",
		"-e -e -g":                         "open:f w8 w12 sync close open:f r8 r12 close",
		"-w -Y":                            "open:f w8 sync w12 sync close",
		"-C":                               "open:f w8 w12 close open:f r16 r20 close",
		"-C -Q 3 -F":                       "open:f.00000001 w0 w4 close open:f.00000002 r0 r4 close",
		"-C -w -W -r -O numTasksOnNode0=1": "open:f w8 w12 close open:f r0 r4 close open:f r16 r20 close",
		"-N 2 -C -s 2":                     "open:f w8 w12 w24 w28 close open:f r0 r4 r16 r20 close",
		"-N 0 -b 4k":                       "open:f w4 close open:f r4 close",
		"-N 1":                             "",
		"-w -F -u -m -i 2":                 "open:1/f.00000001.0 w0 w4 close open:1/f.00000001.1 w0 w4 close",
		"-w -F -z -b 32k --random-offset-seed=11":                     "open:f.00000001 w12 w20 w4 w16 w0 w24 w28 w8 close",
		"-w -F -z -b 32k --random-offset-seed=11 --randomPrefill=16k": "open:f.00000001 w0 w16 w12 w20 w4 w16 w0 w24 w28 w8 close",
		"-s 9 -O stoneWallingWearOutIterations=3":                     "open:f w8 w12 w32 close open:f r8 r12 r32 close",
		"-i 5 -T 1ns": "open:f w8 w12 close",
	} {
		t.Run(line, func(t *testing.T) {
			b := newBench(t, 3)
			if got := b.run(0, "--classic -o f -t 4k -b 8k "+line).story(1); got != want {
				t.Errorf("got  %s\nwant %s", got, want)
			}
			b.leaves()
		})
	}
}

func TestEachTransferIsWrittenOnceAndReadOnce(t *testing.T) {
	t.Parallel()
	for _, line := range []string{
		"-C", "-F -Z -X 5", "-Z -Q 9 -O numNodes=9", "-F -Z -Z", "-z -C", "-z -Z -l unique", "-z -b 4k", "-z -F -b 4k -C",
		"-a AIO -z -C", "-a MMAP -F -Z", "-e --evict -C -l unique",
	} {
		t.Run(line, func(t *testing.T) {
			b := newBench(t, 4)
			r := b.run(0, "-w -R --random-offset-seed=3 -t 4k -b 16k -s 5 "+line)
			b.readsWhatWasWritten(r)
			if phases := r.phases(); !phases[1].Verified || phases[1].Bytes != r.file.Runs[0].Plan.Bytes {
				t.Errorf("read %d bytes, verified: %v", phases[1].Bytes, phases[1].Verified)
			}
		})
	}
}

func TestShuffleCrossesSegments(t *testing.T) {
	b := newBench(t, 1)
	var segments []int64
	for _, call := range b.run(0, "-w -z -t 4k -b 8k -s 50").calls {
		if call.Op == trace.Write {
			segments = append(segments, call.Offset/8192)
		}
	}
	if len(segments) != 100 || len(slices.Compact(segments)) < 80 {
		t.Errorf("segments in order of writing: %v", segments)
	}
}

func TestRandomBlocks(t *testing.T) {
	b := newBench(t, 3)
	r := b.run(0, "--classic -w -R -z -z --random-offset-seed=1 -t 4k -b 8k -s 40 -k -G 5 --evict")
	if read := r.phases()[1]; !read.Verified || !read.Has(result.CachedRead) || read.Bytes != 3*40*8192 {
		t.Errorf("repeats must be warned of: %+v", read.Warnings)
	}
	b.run(0, "-R -t 4k -b 8k -s 40 -k -G 5")
	b.contains(b.run(2, "-r -z -z -b 2m").Stderr, "lower -b")
	b.leaves("testFile")
}

func TestDirectIOHoldsForItsOwnTestOnly(t *testing.T) {
	b := newBench(t, 1)
	b.write("script", "IOR START\nuseO_DIRECT=0\nRUN\nuseO_DIRECT=1\nRUN\n--posix.odirect=0\nRUN\n")
	var direct []bool
	for _, call := range b.run(0, "--posix.odirect --posix.odirect -f script").calls {
		if call.Op == trace.Open {
			direct = append(direct, strings.Contains(call.Flags, "O_DIRECT"))
		}
	}
	if !slices.Equal(direct, []bool{false, false, true, true, false, false}) {
		t.Errorf("O_DIRECT in each open: %v", direct)
	}
}

func TestCollectiveCallsUnderEachMPI(t *testing.T) {
	t.Parallel()
	testenv.EachMPI(t, func(t *testing.T, launcher testenv.Launcher) {
		b := newBench(t, 3)
		b.launcher = launcher
		b.write("script", "IOR START\napi=MPIIO,numTasks=2,collective=1\nRUN\ncollective=0\nRUN\napi=POSIX,collective=1\n")
		r := b.run(0, "-f script -o data -w -R -C -e -t 4k -b 8k")
		const test = "open:data w8 w12 sync close open:data r0 r4 close"
		if r.story(1) != test+" "+test+" "+test || r.story(2) != "" {
			t.Errorf("rank 1: %s\nrank 2: %s", r.story(1), r.story(2))
		}
		var kinds []string
		for _, call := range r.calls {
			if call.Rank == 0 && call.Op == trace.Open {
				kinds = append(kinds, fmt.Sprint(call.Collective))
			}
		}
		if got := strings.Join(kinds, " "); got != "true true false false false false" {
			t.Errorf("collective in each open: %s", got)
		}
		b.contains(r.Stdout, "api                 : MPIIO\napiVersion          : (")
		b.leaves("script")
		b.refuses("-b 64x", "-b 64x")
	})
}

func TestFilesOfEachTaskHaveItsOwnSize(t *testing.T) {
	b := newMPIBench(t)
	b.write("script", "IOR START\napi=MMAP,testFile=mapped\nRUN\napi=MPIIO,preallocate=1,testFile=allocated\n")
	b.run(0, "-f script -w -F -k")
	for _, name := range []string{"mapped.00000001", "allocated.00000001"} {
		if size := len(b.read(name)); size != 1<<20 {
			t.Errorf("%s has %d bytes", name, size)
		}
	}
}

func TestDualMount(t *testing.T) {
	b := newBench(t, 1)
	for node := range 64 {
		b.must(os.Mkdir(b.path(fmt.Sprint("mount", node)), 0o700))
	}
	if story := b.run(0, "-w -F -y -o mount").story(0); !regexp.MustCompile(`^open:mount\d+/data\.00000000 w0 `).MatchString(story) {
		t.Error(story)
	}
}
