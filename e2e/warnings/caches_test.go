package warnings_test

import (
	"sync/atomic"
	"syscall"
	"testing"

	"github.com/mlior/mlior/internal/target/pagecache"
	"github.com/mlior/mlior/internal/testkit/testfs"
	"github.com/mlior/mlior/result"
)

// writeAndRead holds a command of each workload that writes 8 MiB and reads it back.
var writeAndRead = []string{"--np 2 -t 1m -b 4m", "checkpoint --shards 2 --size 8M"}

func TestImageOfALoopDeviceIsEvictedToo(t *testing.T) {
	t.Parallel()
	disk := testfs.Disk(t)
	dir := testfs.Loop(t, disk, "defaults")
	run(t, dir, 0, "", "-w -k -t 1m -b 32m -G 1")
	read := run(t, dir, 0, "", "-r -k -t 1m -b 1m").phases[0]
	var prober pagecache.Prober
	defer prober.Close()
	var cachedMiB int
	for offset := int64(0); offset < 64<<20; offset += 1 << 20 {
		if prober.Probe(disk+"/image", offset) == pagecache.Cached {
			cachedMiB++
		}
	}
	if read.Withheld() || !*read.Evicted || cachedMiB > 24 { // the kernel reads ahead
		t.Errorf("%d MiB of the image stayed cached; the read has the warnings %v", cachedMiB, read.Warnings)
	}
}

func TestLoopDeviceInMemoryIsLabelled(t *testing.T) {
	t.Parallel()
	dir := testfs.Loop(t, testfs.Small(t, 80<<20), "defaults")
	for _, args := range writeAndRead {
		for _, phase := range run(t, dir, 0, "", args).phases {
			if !phase.Has(result.MemoryFS) {
				t.Errorf("%s: the %s has the warnings %v", args, phase.Name, phase.Warnings)
			}
		}
	}
}

func TestDirectReadThatIsBufferedAllTheSame(t *testing.T) {
	t.Parallel()
	dir := testfs.Loop(t, testfs.Disk(t), "data=journal")
	for _, args := range writeAndRead {
		if read := run(t, dir, 0, "", args+" --direct").phases[1]; read.Withheld() || !*read.Evicted {
			t.Errorf("%s: the read has the warnings %v", args, read.Warnings)
		}
	}
	run(t, dir, 0, "", writeAndRead[0]+" --direct --evict=false").raises(t, result.CachedRead)
}

func TestCachesThatEvictionCannotEmpty(t *testing.T) {
	t.Parallel()
	for _, args := range writeAndRead {
		var directOpens atomic.Int64
		countDirect := func(call *testfs.Call) syscall.Errno {
			if call.Op == testfs.Open && call.Flags&syscall.O_DIRECT != 0 {
				directOpens.Add(1)
			}
			return 0
		}
		gpfs, _ := testfs.MountAs(t, "gpfs", countDirect)
		if read := run(t, gpfs, 0, "", args).phases[1]; read.Withheld() || *read.Evicted || directOpens.Load() < 2 {
			t.Errorf("%s on GPFS: %d direct opens, evicted %v, warnings %v", args, directOpens.Load(), *read.Evicted, read.Warnings)
		}
		zfs, _ := testfs.MountAs(t, "zfs", countDirect)
		onZFS := run(t, zfs, 0, "", args)
		onZFS.raises(t, result.UncheckedCache, "ARC")
		if write, read := onZFS.phases[0], onZFS.phases[1]; write.Withheld() || !read.Withheld() || *read.Evicted {
			t.Errorf("%s on ZFS: the rates are %v and %v", args, write.BytesPerSecond, read.BytesPerSecond)
		}
	}
}
