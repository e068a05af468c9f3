package warnings_test

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/mlior/mlior/internal/target/posix"
	"github.com/mlior/mlior/internal/testkit/testenv"
	"github.com/mlior/mlior/internal/testkit/testfs"
	"github.com/mlior/mlior/result"
)

func TestInventedFiguresAreSynthetic(t *testing.T) {
	t.Parallel()
	dir := testfs.Disk(t)
	for _, args := range writeAndRead {
		for _, phase := range run(t, dir, 0, "op=write delay=1ms", args).phases {
			if !phase.Has(result.Synthetic) || phase.Withheld() {
				t.Errorf("%s with faults: the %s has the warnings %v", args, phase.Name, phase.Warnings)
			}
		}
		for _, phase := range run(t, dir, 0, "", args+" --api DUMMY").phases {
			if !phase.Has(result.Synthetic) || phase.Withheld() || phase.Flushed != nil || phase.Evicted != nil || phase.CachedShare != nil {
				t.Errorf("%s on DUMMY: %+v", args, phase)
			}
		}
	}
}

func TestMemoryBehindAnotherName(t *testing.T) {
	t.Parallel()
	ram, disk := testfs.Small(t, 64<<20), testfs.Disk(t)
	if err := errors.Join(os.Symlink(filepath.Join(ram, "linked"), filepath.Join(disk, "link")), os.Symlink(ram, filepath.Join(disk, "ram"))); err != nil {
		t.Fatal(err)
	}
	for _, args := range []string{
		"-w -o link",
		"-w --np 2 -F -o first@ram/second",
		"train --generate --dir data --samples 8 --sample-size 4K --epochs 1 --checkpoint-size 1M --checkpoint-steps 4 --checkpoint-dir " + ram,
	} {
		if stderr := testenv.Mlior(t, disk, 0, strings.Fields(args)...).Stderr; !strings.Contains(stderr, string(result.MemoryFS)) {
			t.Errorf("%s:\n%s", args, stderr)
		}
	}
	run(t, testfs.Overlay(t, ram), 0, "", "-w").raises(t, result.MemoryFS)
	run(t, testfs.Overlay(t, disk), 0, "", "-w").spares(t, result.MemoryFS)
}

func TestMergedWrites(t *testing.T) {
	t.Parallel()
	dir := testfs.Disk(t)
	const buffered = "--classic -w -e -l unique -t 4k -b 256k "
	for _, api := range []string{"POSIX", "MMAP", "URING"} {
		merged := run(t, dir, 0, "", buffered+"-z -a "+api)
		if merged.raises(t, result.MergedWrites, "--direct"); merged.phases[0].Withheld() {
			t.Errorf("%s: the flushed write has no rate", api)
		}
	}
	for _, args := range []string{"-z -Y", "-z --posix.odirect", "--np 2 -b 4k -s 64"} {
		run(t, dir, 0, "", buffered+args).spares(t, result.MergedWrites)
	}
	run(t, testfs.Loop(t, dir, "defaults"), 0, "", buffered+"-z --posix.odirect").raises(t, result.MergedWrites, "losetup")
}

func TestRandomReadsReachTheStorageOneByOne(t *testing.T) {
	t.Parallel()
	var requests atomic.Int64
	dir, _ := testfs.MountCached(t, func(call *testfs.Call) syscall.Errno {
		if call.Op == testfs.Read {
			requests.Add(1)
		}
		return 0
	})
	run(t, dir, 0, "", "-w -k -b 2m -G 1")
	for args, hasRate := range map[string]bool{"-t 4k": true, "-t 4k -a MMAP": true, "-t 16k -a URING": true, "-t 512 -a MMAP": false} {
		requests.Store(0)
		read := run(t, dir, 0, "", "-r -k -z -b 2m -G 1 "+args).phases[0]
		if read.Withheld() == hasRate || (hasRate && requests.Load() < read.Transfers*9/10) {
			t.Errorf("%s: %d requests served %d reads, with the warnings %v", args, requests.Load(), read.Transfers, read.Warnings)
		}
	}
}

func TestRandomReadsOfACachedImageHaveNoRate(t *testing.T) {
	t.Parallel()
	dir := testfs.Loop(t, testfs.Disk(t), "defaults") // Its blocks are of 512 bytes, but its image is cached.
	run(t, dir, 0, "", "-z -t 512 -b 256k").raises(t, result.CachedRead)
}

func TestOutage(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		fault, args string
		outage      bool
	}{
		"a write hangs":     {"op=write skip=8 count=1 delay=1500ms", "-w -b 4m", true},
		"a queue hangs":     {"op=write skip=8 count=1 delay=1500ms", "-w -b 4m -a URING --iodepth 2", true},
		"each flush":        {"op=sync skip=8 count=1 delay=1500ms", "-w -b 4m -Y", true},
		"the final flush":   {"op=sync delay=1500ms", "-w -b 4m", false},
		"a slow disk":       {"op=write delay=1200ms", "-w -b 768k", false},
		"others go on":      {"op=write rank=1 skip=8 count=1 delay=1500ms; op=write rank=0 delay=150ms", "-w -b 4m --np 2", false},
		"a straggler":       {"op=write rank=1 delay=1200ms", "-w -b 768k --np 2", false},
		"a step of compute": {"", "train --generate --samples 2 --sample-size 4K --epochs 1 --readers 0 --compute-time 1500ms", false},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			if got := run(t, t.TempDir(), 0, c.fault, c.args); c.outage {
				got.raises(t, result.Outage, "nothing completed for ")
			} else {
				got.spares(t, result.Outage)
			}
		})
	}
}

func TestQueuedTimeIsTheStorages(t *testing.T) {
	t.Parallel()
	dir, _ := testfs.Mount(t, func(call *testfs.Call) syscall.Errno {
		if call.Op == testfs.Write {
			time.Sleep(50 * time.Millisecond)
		}
		return 0
	})
	for _, api := range []string{"URING", "AIO"} {
		write := run(t, dir, 0, "", "-w --direct -t 64k -b 1m -a "+api).phases[0]
		if split := write.TimeSplit; split.DataSeconds > write.Seconds/5 || split.TransferSeconds > write.Seconds || split.TransferSeconds < 0.05 {
			t.Errorf("%s: %v s were split as %+v", api, write.Seconds, split)
		}
	}
}

func TestProgressNamesAStraggler(t *testing.T) {
	t.Parallel()
	words := testenv.InProcess.Mlior(t, 2, "-F", "-w", "-t", "64k", "-b", "256k", "--progress", "lines")
	stderr := testenv.Command{Words: words, Dir: t.TempDir(), Env: []string{"MLIOR_FAULT=op=write rank=1 delay=1s"}}.Run(t, 0).Stderr
	if !strings.Contains(stderr, ", waiting for rank 1 on ") {
		t.Error(stderr)
	}
}

func TestRandomReadsOfLessThanAPageTurnDirect(t *testing.T) {
	t.Parallel()
	dir := testfs.Disk(t)
	small := run(t, dir, 0, "", "-k -z -t 512 -b 256k")
	possible := posix.Local().DirectAlignment(filepath.Join(dir, "testFile")) <= 512
	if read := small.phases[1]; read.Withheld() == possible || strings.Contains(strings.ToLower(small.Stderr), "direct i/o") != possible {
		t.Errorf("direct reads of 512 bytes are possible: %v; the read has the warnings %v\n%s", possible, read.Warnings, small.Stderr)
	}
}
