package host

import (
	"strings"
	"testing"

	"github.com/moby/sys/mountinfo"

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
