package host

import (
	"math"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/moby/sys/mountinfo"
	"golang.org/x/sys/unix"

	"github.com/mlior/mlior/result"
)

func TestFindMount(t *testing.T) {
	const table = `30 1 0:5 / /early rw - tmpfs tmpfs rw
1 0 8:1 / / rw,relatime shared:1 - ext4 /dev/sda1 rw
31 1 0:6 / /scratch/hidden rw - tmpfs tmpfs rw
32 1 0:7 / /scratch rw,noatime - lustre 10.0.0.1@tcp:/fs rw,flock
33 1 0:8 / /my\040data ro - ceph mon:/ ro,name=me,secret=AQBx
34 1 0:9 / /ftp rw - fuse ftp://me:a\040b@host/ rw
`
	mounts, err := mountinfo.GetMountsFromReader(strings.NewReader(table), nil)
	if err != nil {
		t.Fatal(err)
	}
	for path, want := range map[string]result.FileSystem{
		"/home":             {MountPoint: "/", Type: "ext4", Source: "/dev/sda1", MountOptions: "rw,relatime"},
		"/scratchy":         {MountPoint: "/", Type: "ext4", Source: "/dev/sda1", MountOptions: "rw,relatime"},
		"/early/x":          {MountPoint: "/early", Type: "tmpfs", Source: "tmpfs", MountOptions: "rw"},
		"/scratch/hidden/x": {MountPoint: "/scratch", Type: "lustre", Source: "10.0.0.1@tcp:/fs", MountOptions: "rw,noatime,flock"},
		"/ftp":              {MountPoint: "/ftp", Type: "fuse", Source: "ftp://hidden@host/", MountOptions: "rw"},
		"/my data":          {MountPoint: "/my data", Type: "ceph", Source: "mon:/", MountOptions: "ro,name=me,secret=hidden"},
	} {
		var got result.FileSystem
		if findMount(&got, mounts, path); got != want {
			t.Errorf("%s: %+v, want %+v", path, got, want)
		}
	}
}

func TestCPUList(t *testing.T) {
	if got := CPUList([]int{0, 1, 2, 3, 8, 10, 11}); got != "0-3,8,10-11" {
		t.Error(got)
	}
}

func TestNoLimitIsNoCount(t *testing.T) {
	const none = math.MaxUint64
	for name, c := range map[string]struct {
		stat unix.Statfs_t
		want result.FileSystem
	}{
		"a disk": {unix.Statfs_t{Bsize: 10, Blocks: 9, Bfree: 5, Bavail: 4, Files: 7, Ffree: 2},
			result.FileSystem{TotalBytes: 90, UsedBytes: 40, FreeBytes: 40, TotalInodes: 7, UsedInodes: 5}},
		"CephFS":   {unix.Statfs_t{Frsize: 10, Blocks: 9, Bfree: 9, Bavail: 9, Files: 77, Ffree: none}, result.FileSystem{TotalBytes: 90, FreeBytes: 90}},
		"DAOS":     {unix.Statfs_t{Files: none, Ffree: none}, result.FileSystem{}},
		"a bucket": {unix.Statfs_t{Bsize: 4096, Blocks: none / 1024, Bfree: none / 1024, Bavail: none / 1024}, result.FileSystem{}},
	} {
		c.want.Type = "0x0"
		if got := describe("", &c.stat); *got != c.want {
			t.Errorf("%s: %+v, want %+v", name, *got, c.want)
		}
	}
}

func TestAControlGroupHoldsWhatItCannotGiveUp(t *testing.T) {
	for version, files := range map[int]map[string]string{
		1: {"memory.limit_in_bytes": "1000", "memory.usage_in_bytes": "900", "memory.kmem.usage_in_bytes": "50",
			"memory.stat": "active_file 1\ntotal_active_file 200\ntotal_inactive_file 350"},
		2: {"memory.max": "1000", "memory.current": "900",
			"memory.stat": "anon 200\nfile 650\nshmem 100\nactive_file 200\ninactive_file 350\nslab_reclaimable 50"},
	} {
		group := controlGroup(t.TempDir())
		for name, text := range files {
			if err := os.WriteFile(filepath.Join(string(group), name), []byte(text+"\n"), 0o600); err != nil {
				t.Fatal(err)
			}
		}
		if limit, _ := group.memoryLimit(); limit != 1000 || group.memoryHeld() != 300 {
			t.Errorf("version %d holds %d of %d", version, group.memoryHeld(), limit)
		}
	}
}
