package faults_test

import (
	"syscall"
	"testing"

	"github.com/mlior/mlior/internal/testkit/testenv"
	"github.com/mlior/mlior/internal/testkit/testfs"
	"github.com/mlior/mlior/result"
)

// smallFiles has more phases than the other workloads, and no offsets, so its faults are its own.
var smallFiles = workload{name: "mdtest", args: []string{"mdtest", "-F", "-n", "8", "-w", "256k", "-X"}}

func TestFaultsAmongSmallFiles(t *testing.T) {
	t.Parallel()
	all := []result.PhaseName{result.TreeCreate, result.FileCreate, result.FileStat, result.FileRead, result.FileRemove, result.TreeRemove}
	testenv.EachLauncher(t, func(t *testing.T, launcher testenv.Launcher) {
		smallFiles.in(t, testfs.Small(t, 3<<20), "--force").under(launcher).fails(t, ending{1, placed("no space left on device"), all[:1]})
	})
	for _, op := range []testfs.Op{testfs.Open, testfs.Write, testfs.Sync, testfs.Close} {
		dir, _ := testfs.Mount(t, func(call *testfs.Call) syscall.Errno {
			if call.Op == op && call.Name == "file.mdtest.1.5" {
				return syscall.EDQUOT
			}
			return 0
		})
		smallFiles.in(t, dir).fails(t, ending{1, `rank 1 on \S+: create /\S+/file.mdtest.1.5: disk quota exceeded`, all[:1]})
	}
	memory := testfs.Small(t, 1<<30)
	smallFiles.in(t, memory, "--stall-limit", "1s").with("op=stat path=.1.5 hang").fails(t, ending{1, `rank 1 on \S+: stat /\S+/file.mdtest.1.5 has hung for 1s`, all[:2]})
	smallFiles.in(t, memory).with("op=write path=.1.5 corrupt").fails(t, ending{3, placed("did not verify"), all})
	smallFiles.in(t, testfs.ReadOnly(t)).fails(t, ending{code: 1, message: placed("read-only file system")})

	smallFiles.in(t, memory, "--keep").with("op=read errno=EIO").command(t).Run(t, 1)
	if left := testenv.Tree(t, memory); len(left) != 18 {
		t.Errorf("kept %v", left)
	}
}
