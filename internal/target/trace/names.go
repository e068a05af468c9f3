package trace

import (
	"io/fs"
	"os"
	"path/filepath"

	"github.com/mlior/mlior/internal/target"
)

// named makes a call on a name, unless a fault takes its place, and logs it.
func (b *backend) named(call Call, inner func() error) error {
	call.Rank, call.Host = b.rank, b.host
	fault, err := b.attempt(&call, inner)
	if fault.errno != 0 && call.Op == Rename {
		err = &os.LinkError{Op: string(Rename), Old: call.Path, New: call.To, Err: fault.errno}
	} else if fault.errno != 0 {
		err = &fs.PathError{Op: string(call.Op), Path: call.Path, Err: fault.errno}
	}
	return b.record(call, err)
}

func (b *backend) Stat(name string) (info target.Info, err error) {
	err = b.named(Call{Op: Stat, Path: name}, func() (err error) { info, err = b.Target.Stat(name); return err })
	return info, err
}

func (b *backend) Lstat(name string) (info target.Info, err error) {
	err = b.named(Call{Op: Stat, Path: name}, func() (err error) { info, err = b.Target.Lstat(name); return err })
	return info, err
}

func (b *backend) Create(name string, mode fs.FileMode) error {
	return b.named(Call{Op: Create, Path: name}, func() error { return b.Target.Create(name, mode) })
}

func (b *backend) Put(name string, data []byte) error {
	return b.named(Call{Op: Put, Path: name, Bytes: len(data)}, func() error { return b.Target.Put(name, data) })
}

func (b *backend) Rename(from, to string) error {
	return b.named(Call{Op: Rename, Path: from, To: to}, func() error { return b.Target.Rename(from, to) })
}

func (b *backend) Remove(name string) error {
	return b.named(Call{Op: Remove, Path: name}, func() error { return b.Target.Remove(name) })
}

func (b *backend) RemoveTree(name string) error {
	return b.named(Call{Op: Remove, Path: name}, func() error { return b.Target.RemoveTree(name) })
}

func (b *backend) RemoveBelow(root, name string) error {
	return b.named(Call{Op: Remove, Path: filepath.Join(root, name)}, func() error { return b.Target.RemoveBelow(root, name) })
}

func (b *backend) MakeFolder(name string, mode fs.FileMode) error {
	return b.named(Call{Op: MakeFolder, Path: name}, func() error { return b.Target.MakeFolder(name, mode) })
}

func (b *backend) RemoveFolder(name string) error {
	return b.named(Call{Op: RemoveFolder, Path: name}, func() error { return b.Target.RemoveFolder(name) })
}

func (b *backend) FlushFolder(name string) error {
	return b.named(Call{Op: Flush, Path: name}, func() error { return b.Target.FlushFolder(name) })
}

func (b *backend) Flush(name string) error {
	return b.named(Call{Op: Flush, Path: name}, func() error { return b.Target.Flush(name) })
}

func (b *backend) FlushAll(folder string) error {
	return b.named(Call{Op: Flush, Path: folder, Flags: "syncfs"}, func() error { return b.Target.FlushAll(folder) })
}

func (b *backend) MakeNode(name string, mode fs.FileMode) error {
	return b.named(Call{Op: Create, Path: name, Flags: "mknod"}, func() error { return b.Target.MakeNode(name, mode) })
}

func (b *backend) Lookup(name string, fresh bool) error {
	call := Call{Op: Stat, Path: name}
	if fresh {
		call.Flags = "AT_STATX_FORCE_SYNC"
	}
	return b.named(call, func() error { return b.Target.Lookup(name, fresh) })
}
