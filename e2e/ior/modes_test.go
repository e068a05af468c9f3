package ior_test

import (
	"os"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"

	"github.com/mlior/mlior/internal/target/trace"
	"github.com/mlior/mlior/internal/testkit/testfs"
)

func TestRandomWritesAreDirectWhereTheStorageAllows(t *testing.T) {
	for name, refused := range map[string]bool{"allowed": false, "refused": true} {
		t.Run(name, func(t *testing.T) {
			b := newBench(t, 2)
			var direct atomic.Bool
			mounted, backing := testfs.Mount(t, func(call *testfs.Call) syscall.Errno {
				if call.Op == testfs.Open && call.Flags&syscall.O_DIRECT != 0 {
					if refused {
						return syscall.EINVAL
					}
					direct.CompareAndSwap(false, strings.HasPrefix(call.Name, "testFile"))
				}
				return 0
			})
			r := b.run(0, "-w -z -F -u -t 64k -b 256k --dir "+mounted)
			run := r.file.Runs[0]
			if direct.Load() == refused || run.Access.Direct == refused || strings.Contains(run.IORCommand, "--posix.odirect") == refused {
				t.Errorf("opened directly: %v; recorded %+v and %s", direct.Load(), run.Access, run.IORCommand)
			}
			b.contains(r.Stdout, map[bool]string{false: "unique data, direct I/O;", true: "buffered (direct I/O does not work here)"}[refused])
			if left, _ := os.ReadDir(backing); len(left) > 0 {
				t.Errorf("left %v", left)
			}
		})
	}
}

func TestAShortFileFailsBeforeTheFirstRead(t *testing.T) {
	b := newBench(t, 2)
	b.run(0, "-w -k -F -G 1 -t 4k -b 64k")
	b.must(os.Truncate(b.path("testFile.00000001"), 60<<10))
	for _, phase := range []string{"-r", "-r -z", "-W"} {
		r := b.run(1, phase+" -F -G 1 -t 4k -b 64k")
		if b.contains(r.Stderr, "testFile.00000001: the file is too short: it has 61440 bytes, where 65536 are needed"); len(r.places(trace.Read)) > 0 {
			t.Errorf("%s read first", phase)
		}
	}
	b.run(0, "-R -F -G 1 -t 4k -b 64k -O stoneWallingWearOutIterations=15")
}

func TestTheReportCountsLaunchedRanksAndQuotesItsCommand(t *testing.T) {
	b := newBench(t, 3)
	b.contains(b.run(0, "-w -N 2 -o a;b -c").Stdout, "clients per node    : 3", "tasks               : 2", " -o 'a;b' ")
}

func TestAStrayByteLeavesTheRestOfAScriptAlone(t *testing.T) {
	b := newBench(t, 1)
	b.write("script", "IOR START\n# \xe9\ntestFile=größe\nkeepFile=8\nwriteFile=1\nRUN\n")
	b.run(0, "-f script")
	b.leaves("größe", "script")
}
