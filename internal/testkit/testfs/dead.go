package testfs

import (
	"context"
	"path/filepath"
	"syscall"
	"testing"
	"time"

	"github.com/hanwen/go-fuse/v2/fs"
	"github.com/hanwen/go-fuse/v2/fuse"
)

// longestHang frees a caller that nobody kills, which would otherwise pin the mount.
const longestHang = 20 * time.Second

// Dead returns a folder like one whose server is gone: a look at it or inside it hangs.
// It lies below a mount that does answer, since other programs on the host visit every mount.
// Give each process its own: the kernel makes a second look wait, unkillably, for the first.
func Dead(t testing.TB) string {
	t.Helper()
	return filepath.Join(mount(t, "testfs", &deadParent{}), deadName)
}

const deadName = "dead"

type deadParent struct{ fs.Inode }

func (*deadParent) Lookup(ctx context.Context, name string, _ *fuse.EntryOut) (*fs.Inode, syscall.Errno) {
	if name != deadName {
		return nil, syscall.ENOENT
	}
	select {
	case <-ctx.Done():
		return nil, syscall.EINTR
	case <-time.After(longestHang):
		return nil, syscall.EIO
	}
}
