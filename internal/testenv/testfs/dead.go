package testfs

import (
	"cmp"
	"context"
	"sync/atomic"
	"syscall"
	"testing"

	"github.com/hanwen/go-fuse/v2/fs"
	"github.com/hanwen/go-fuse/v2/fuse"
)

// Dead returns a folder like one whose server is gone: no look inside it ever returns.
func Dead(t testing.TB) string {
	t.Helper()
	root := &deadRoot{}
	mounted := mount(t, root)
	root.dead.Store(true)
	return mounted
}

type deadRoot struct {
	fs.Inode
	dead atomic.Bool // mounting needs answers
}

// hang lasts until the caller is interrupted or killed.
func (d *deadRoot) hang(ctx context.Context) syscall.Errno {
	if !d.dead.Load() {
		return 0
	}
	<-ctx.Done()
	return syscall.EINTR
}

func (d *deadRoot) Getattr(ctx context.Context, _ fs.FileHandle, _ *fuse.AttrOut) syscall.Errno {
	return d.hang(ctx)
}

func (d *deadRoot) Statfs(ctx context.Context, _ *fuse.StatfsOut) syscall.Errno { return d.hang(ctx) }

func (d *deadRoot) Lookup(ctx context.Context, _ string, _ *fuse.EntryOut) (*fs.Inode, syscall.Errno) {
	return nil, cmp.Or(d.hang(ctx), syscall.ENOENT)
}
