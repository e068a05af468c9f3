package ior_test

import (
	"os"
	"strings"
	"syscall"
	"testing"

	"github.com/mlior/mlior/internal/testkit/mpitest"
	"github.com/mlior/mlior/internal/testkit/testenv"
	"github.com/mlior/mlior/internal/testkit/testfs"
	"github.com/mlior/mlior/result"
)

func TestAnyCountOfBadTransfersExitsThree(t *testing.T) {
	b := newBench(t, 1)
	b.run(0, "-w -k -G 1 -t 4k")
	r := b.run(3, "-R -K -G 2 -t 4k")
	b.contains(r.Stdout, "WARNING: Incorrect data on read (256 errors found).", "Summary of all tests:")
	b.contains(r.Stderr, "testFile did not verify at offset 0")
	b.leaves("testFile")

	b.fault = "op=write offset=300000 corrupt"
	r = b.run(3, "-w -W -r")
	b.contains(r.Stdout, "WARNING: Incorrect data on write (1 errors found).")
	b.contains(r.Stderr, "at offset 300000")
	b.leaves()
}

func TestEveryPatternVerifiesWithNoSignatureGiven(t *testing.T) {
	b := newBench(t, 2)
	for kind, reducible := range map[string]bool{"timestamp": true, "offset": true, "incompressible": true, "random": false, "unique": false} {
		if phases := b.run(0, "-w -W -R -C -l "+kind).phases(); phases[0].Has(result.ReducibleData) != reducible || !phases[1].Verified {
			t.Errorf("%s: %v", kind, phases[0].Warnings)
		}
	}
}

func TestMisplacedTransfer(t *testing.T) {
	b := newBench(t, 1)
	for kind, code := range map[string]int{"timestamp": 0, "offset": 3, "unique": 3} {
		b.run(0, "-w -k -G 1 -t 4k -b 8k -l "+kind)
		b.write("testFile", strings.Repeat(b.read("testFile")[:4096], 2))
		r := b.run(code, "-R -k -G 1 -t 4k -b 8k -l "+kind)
		if code == 0 {
			b.contains(r.Stderr, "cannot tell one of a task's transfers from another")
		}
		b.must(os.Remove(b.path("testFile")))
	}
}

func TestUniqueDataIsFreshUnlessSigned(t *testing.T) {
	b := newBench(t, 2)
	seen := map[string]bool{}
	var stdout string
	for range 2 {
		stdout = b.run(0, "-w -k -F -m -i 2 -l unique -t 4k -b 4k").Stdout
		for _, name := range b.files() {
			seen[b.read(name)] = true
		}
	}
	if len(seen) != 8 {
		t.Errorf("2 runs of 2 repetitions on 2 tasks gave %d different files", len(seen))
	}
	_, stamp, _ := strings.Cut(stdout, "Using Time Stamp ")
	b.run(0, "-R -F -m -l unique -t 1k -b 4k -G "+strings.Fields(stamp)[0])

	b.run(0, "-w -k -l unique -G 9 -t 64k -b 384k -z")
	b.ranks = 3
	b.run(0, "-R -k -l unique -G 9 -t 8k -b 32k -s 8")
	b.contains(b.run(3, "-R -l unique -G 10 -t 8k -b 256k").Stderr, "another run")
}

func TestStrictFailsOnHoles(t *testing.T) {
	b := newBench(t, 2)
	b.write("sparse", "")
	b.must(os.Truncate(b.path("sparse"), 2<<20))
	r := b.run(4, "-r --strict -o sparse")
	b.contains(r.Stdout, "Summary of all tests:")
	b.contains(r.Stderr, "--strict", "sparse-read")
}

func TestStrictFailsOnlyIfTheReadWasCached(t *testing.T) {
	b := newBench(t, 2)
	b.contains(b.run(4, "--strict --evict=false -O minTimeDuration=0.4 -t 4k -b 4k").Stderr, "cached-read")

	saved := b.path("result.json")
	outcome := testenv.Command{Words: b.launcher.Mlior(b, 2, "--strict", "--result", saved), Dir: b.dir}.Start(b).Finish(b)
	file, err := result.ReadFile(saved)
	b.must(err)
	write, read := file.Runs[0].Phases[0], file.Runs[0].Phases[1]
	inRAM := read.Has(result.MemoryFS)
	if (outcome.Code == 4) != inRAM || *read.Evicted == inRAM || !*write.Flushed || write.Has(result.ReducibleData) {
		t.Errorf("exit %d with %v and %v", outcome.Code, write.Warnings, read.Warnings)
	}
}

func TestShortFileIsAnErrorWithEveryBackEnd(t *testing.T) {
	b := newBench(t, 1)
	b.run(0, "-w -k")
	for _, api := range []string{"POSIX", "MMAP", "AIO"} {
		b.contains(b.run(1, "-r -k -b 2m -a "+api).Stderr, "too short")
	}
}

func TestOwnLayoutsVerify(t *testing.T) {
	b := newMPIBench(t)
	const common = "-w -R -C -l offset -s 2 -t 8k -b 24k "
	b.run(0, common+"-a MPIIO -c -V -S")
	mpitest.ParallelHDF5(b.T, b.launcher)
	b.run(0, common+"-a HDF5")
}

func TestEvictedCheckReadsTheStorage(t *testing.T) {
	b := newBench(t, 1)
	b.dir = testfs.Disk(t)
	process := testenv.Command{Words: b.launcher.Mlior(t, 1, "-w", "-W", "--evict", "-b", "8m"), Dir: b.dir}.Start(t)
	code := process.Finish(t).Code
	const blockBytes = 512
	if usage, _ := process.ProcessState.SysUsage().(*syscall.Rusage); code != 0 || usage.Inblock*blockBytes < 8<<20 {
		t.Errorf("exit %d after reading %d blocks from the disk", code, usage.Inblock)
	}
}
