package testfs

import (
	"context"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/hanwen/go-fuse/v2/fs"
	"github.com/hanwen/go-fuse/v2/fuse"
)

// Remote is MountCached for a file system like one behind a network, of the type "fuse." and the
// name. Its server takes the latency over each request about a name, one at a time, and the kernel
// may keep the answers for an hour. Opening a file that exists costs nothing, as with a delegation.
func Remote(t testing.TB, name string, latency time.Duration, hook Hook) string {
	t.Helper()
	root, err := fs.NewLoopbackRoot(Small(t, 1<<30))
	if err != nil {
		t.Fatal(err)
	}
	var server sync.Mutex
	loopback, _ := root.(*fs.LoopbackNode)
	return mount(t, name, &remoteNode{&node{loopback, hook, fuse.FOPEN_KEEP_CACHE}, func(answer *fuse.EntryOut) {
		server.Lock()
		defer server.Unlock()
		time.Sleep(latency)
		answer.SetEntryTimeout(time.Hour)
		answer.SetAttrTimeout(time.Hour)
	}})
}

type remoteNode struct {
	*node
	serve func(answer *fuse.EntryOut)
}

func (n *remoteNode) WrapChild(_ context.Context, child fs.InodeEmbedder) fs.InodeEmbedder {
	loopback, _ := child.(*fs.LoopbackNode)
	return &remoteNode{&node{loopback, n.hook, n.openFlags}, n.serve}
}

func (n *remoteNode) Lookup(ctx context.Context, name string, out *fuse.EntryOut) (*fs.Inode, syscall.Errno) {
	inode, errno := n.node.Lookup(ctx, name, out)
	if errno == 0 { // A missing name is followed by its creation, which takes the time.
		n.serve(out)
	}
	return inode, errno
}

func (n *remoteNode) Getattr(ctx context.Context, file fs.FileHandle, out *fuse.AttrOut) syscall.Errno {
	n.serve(new(fuse.EntryOut))
	out.SetTimeout(time.Hour)
	return n.node.Getattr(ctx, file, out)
}

func (n *remoteNode) Create(ctx context.Context, name string, flags, mode uint32, out *fuse.EntryOut) (*fs.Inode, fs.FileHandle, uint32, syscall.Errno) {
	n.serve(out)
	return n.node.Create(ctx, name, flags, mode, out)
}

func (n *remoteNode) Mkdir(ctx context.Context, name string, mode uint32, out *fuse.EntryOut) (*fs.Inode, syscall.Errno) {
	n.serve(out)
	return n.node.Mkdir(ctx, name, mode, out)
}

func (n *remoteNode) Rename(ctx context.Context, name string, parent fs.InodeEmbedder, newName string, flags uint32) syscall.Errno {
	n.serve(new(fuse.EntryOut))
	return n.node.Rename(ctx, name, parent, newName, flags)
}

func (n *remoteNode) Unlink(ctx context.Context, name string) syscall.Errno {
	n.serve(new(fuse.EntryOut))
	return n.node.Unlink(ctx, name)
}

func (n *remoteNode) Rmdir(ctx context.Context, name string) syscall.Errno {
	n.serve(new(fuse.EntryOut))
	return n.node.Rmdir(ctx, name)
}
