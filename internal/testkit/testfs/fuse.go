// Package testfs mounts file systems of the tests' own, which are slow, small or
// broken in known ways.
package testfs

import (
	"context"
	"path/filepath"
	"syscall"
	"testing"

	"github.com/hanwen/go-fuse/v2/fs"
	"github.com/hanwen/go-fuse/v2/fuse"

	"github.com/mlior/mlior/internal/testkit/testenv"
)

// Op is a kind of request.
type Op string

// The requests that a Hook hears of.
const (
	Open  Op = "open" // create too
	Read  Op = "read"
	Write Op = "write"
	Sync  Op = "sync"
	Close Op = "close"
)

// Call is one request from the kernel.
type Call struct {
	Op     Op
	Name   string // the file's base name
	Offset int64
	Bytes  int
	Flags  uint32 // of an open
}

// Hook runs before each request, on several goroutines. It may sleep. It fails the
// request by returning an errno, and shortens a write by lowering Bytes.
type Hook func(*Call) syscall.Errno

// Mount returns a folder whose every read and write goes through the hook, uncached,
// and the folder that holds its files. A test must not start a process inside the
// first: the child would wait on the very process that is forking it.
func Mount(t testing.TB, hook Hook) (mounted, backing string) {
	t.Helper()
	return MountAs(t, "testfs", hook)
}

// MountAs is Mount for a file system whose type is "fuse." and the name.
func MountAs(t testing.TB, name string, hook Hook) (mounted, backing string) {
	t.Helper()
	return mountLoopback(t, name, node{hook: hook, openFlags: fuse.FOPEN_DIRECT_IO})
}

// MountCached is Mount with the page cache in play, as on a disk: the hook hears only of what
// the kernel does not hold, and the kernel reads ahead. Writes go straight through.
func MountCached(t testing.TB, hook Hook) (mounted, backing string) {
	t.Helper()
	return mountLoopback(t, "testfs", node{hook: hook, openFlags: fuse.FOPEN_KEEP_CACHE})
}

func mountLoopback(t testing.TB, name string, top node) (mounted, backing string) {
	t.Helper()
	backing = t.TempDir()
	root, err := fs.NewLoopbackRoot(backing)
	if err != nil {
		t.Fatal(err)
	}
	top.LoopbackNode, _ = root.(*fs.LoopbackNode)
	return mount(t, name, &top), backing
}

func mount(t testing.TB, name string, root fs.InodeEmbedder) string {
	t.Helper()
	mounted := t.TempDir()
	options := &fs.Options{MountOptions: fuse.MountOptions{DirectMount: true, DisableSplice: true, MaxWrite: 1 << 20, Name: name}}
	server, err := fs.Mount(mounted, root, options)
	if err != nil {
		testenv.Skip(t, "FUSE ("+err.Error()+")")
	}
	t.Cleanup(func() {
		if server.Unmount() != nil && syscall.Unmount(mounted, syscall.MNT_DETACH) != nil {
			t.Errorf("cannot unmount %s", mounted)
		}
	})
	return mounted
}

type node struct {
	*fs.LoopbackNode
	hook      Hook
	openFlags uint32
}

func (n *node) WrapChild(_ context.Context, child fs.InodeEmbedder) fs.InodeEmbedder {
	loopback, _ := child.(*fs.LoopbackNode)
	return &node{loopback, n.hook, n.openFlags}
}

func (n *node) Create(ctx context.Context, name string, flags, mode uint32, out *fuse.EntryOut) (*fs.Inode, fs.FileHandle, uint32, syscall.Errno) {
	if errno := n.hook(&Call{Op: Open, Name: name, Flags: flags}); errno != 0 {
		return nil, nil, 0, errno
	}
	inode, handle, _, errno := n.LoopbackNode.Create(ctx, name, flags&^syscall.O_DIRECT, mode, out)
	return inode, n.wrap(handle, name), n.openFlags, errno
}

func (n *node) Open(ctx context.Context, flags uint32) (fs.FileHandle, uint32, syscall.Errno) {
	name := filepath.Base(n.Path(nil))
	if errno := n.hook(&Call{Op: Open, Name: name, Flags: flags}); errno != 0 {
		return nil, 0, errno
	}
	handle, _, errno := n.LoopbackNode.Open(ctx, flags&^syscall.O_DIRECT)
	return n.wrap(handle, name), n.openFlags, errno
}

// backingFile leaves out passthrough, by which the kernel would go round the hook.
type backingFile interface {
	fs.FileReader
	fs.FileWriter
	fs.FileFlusher
	fs.FileFsyncer
	fs.FileReleaser
	fs.FileGetattrer
	fs.FileSetattrer
	fs.FileLseeker
}

type file struct {
	backingFile
	name string
	hook Hook
}

func (n *node) wrap(handle fs.FileHandle, name string) fs.FileHandle {
	if backing, ok := handle.(backingFile); ok {
		return &file{backing, name, n.hook}
	}
	return nil
}

func (f *file) Read(ctx context.Context, buffer []byte, offset int64) (fuse.ReadResult, syscall.Errno) {
	if errno := f.hook(&Call{Op: Read, Name: f.name, Offset: offset, Bytes: len(buffer)}); errno != 0 {
		return nil, errno
	}
	return f.backingFile.Read(ctx, buffer, offset)
}

func (f *file) Write(ctx context.Context, data []byte, offset int64) (uint32, syscall.Errno) {
	call := Call{Op: Write, Name: f.name, Offset: offset, Bytes: len(data)}
	if errno := f.hook(&call); errno != 0 {
		return 0, errno
	}
	return f.backingFile.Write(ctx, data[:call.Bytes], offset)
}

func (f *file) Fsync(context.Context, uint32) syscall.Errno {
	return f.hook(&Call{Op: Sync, Name: f.name})
}

func (f *file) Flush(context.Context) syscall.Errno {
	return f.hook(&Call{Op: Close, Name: f.name})
}
