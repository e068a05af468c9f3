package posix

import (
	"cmp"
	"errors"
	"io"
	"io/fs"
	"iter"
	"os"
	"path/filepath"
	"time"

	"golang.org/x/sys/unix"

	"github.com/mlior/mlior/internal/base/host"
	"github.com/mlior/mlior/internal/base/lock"
	"github.com/mlior/mlior/internal/base/mark"
	"github.com/mlior/mlior/internal/native/dl"
	"github.com/mlior/mlior/internal/target"
	"github.com/mlior/mlior/internal/target/pagecache"
	"github.com/mlior/mlior/result"
)

// local is the file systems that this host has mounted.
type local struct {
	Backend
	images pagecache.Images
}

// Local returns the target for paths, with buffered system calls as its back end.
func Local() target.Target { return &local{} }

// visibleCalls makes the calls that commit files. They are timed with the data's, so a
// preloaded library must see them too.
func visibleCalls() calls {
	if dl.Preloaded() {
		if functions, err := loadLibc(); err == nil { // or no back end could have started
			return &libc{functions: functions}
		}
	}
	return kernel{}
}

func withOpen(path string, flags int, use func(*File) error) error {
	file := File{calls: visibleCalls()}
	err := file.open(path, flags)
	if err == nil {
		err = cmp.Or(use(&file), file.Close())
	}
	return pathError("flush", path, err)
}

func (*local) FlushFolder(path string) error {
	err := withOpen(path, unix.O_RDONLY|unix.O_DIRECTORY, (*File).Sync)
	// A folder may be writable and not readable, and some servers commit names at once.
	if errors.Is(err, unix.EACCES) || errors.Is(err, unix.EINVAL) || errors.Is(err, errors.ErrUnsupported) {
		return nil
	}
	return err
}

func (*local) FlushAll(path string) error {
	return withOpen(path, unix.O_RDONLY|unix.O_DIRECTORY, func(folder *File) error { return unix.Syncfs(folder.fd) })
}

func (*local) Put(path string, data []byte) error {
	return withOpen(path, unix.O_WRONLY|unix.O_CREAT|unix.O_NOFOLLOW, func(file *File) error {
		if err := MoveAll(file.WriteAt, data, io.ErrShortWrite); err != nil {
			return err
		}
		return file.Sync()
	})
}

// MoveAll writes or reads the start of a small file. It goes on after a short transfer,
// since only the next call says why it was short.
func MoveAll(move func([]byte, int64) (int, error), buffer []byte, noProgress error) error {
	for done := 0; done < len(buffer); {
		n, err := move(buffer[done:], int64(done))
		if done += n; n == 0 && !errors.Is(err, unix.EINTR) {
			return cmp.Or(err, noProgress)
		}
	}
	return nil
}

func (*local) Rename(from, to string) error {
	if err := retry(func() error { return visibleCalls().rename(from, to) }); err != nil {
		return &os.LinkError{Op: "rename", Old: from, New: to, Err: err}
	}
	return nil
}

func pathError(op, path string, err error) error {
	if err == nil {
		return nil
	}
	return &fs.PathError{Op: op, Path: path, Err: err}
}

// call makes a system call on a path, again if it is interrupted.
func call(op, path string, system func() error) error { return pathError(op, path, retry(system)) }

func (*local) Has(target.Ability) bool                         { return true }
func (*local) Stat(path string) (target.Info, error)           { return stat(path, 0) }
func (*local) Lstat(path string) (target.Info, error)          { return stat(path, unix.AT_SYMLINK_NOFOLLOW) }
func (*local) ReadLink(path string) (string, error)            { return os.Readlink(path) }
func (*local) Resolve(path string) (string, error)             { return filepath.EvalSymlinks(path) }
func (*local) RemoveTree(path string) error                    { return os.RemoveAll(path) }
func (*local) Flush(path string) error                         { return withOpen(path, unix.O_RDONLY, (*File).Sync) }
func (*local) Mark(path string)                                { mark.TestFile(path) }
func (*local) Marked(path string) bool                         { return mark.IsTestFile(path) }
func (*local) Stripe(string) error                             { return nil }
func (*local) Mount(folder string) (*result.FileSystem, error) { return host.FileSystem(folder) }
func (*local) NewProber() target.Prober                        { return &pagecache.Prober{} }
func (*local) Bypassed(path string, offset int64) bool         { return pagecache.Bypassed(path, offset) }
func (l *local) LoopImages(path string) []string               { return l.images.Behind(path) }

func (l *local) InMemory(path string) bool { return l.images.InMemory(path) }

// DirectAlignment is the page size where the file system does not say, as Lustre before 2.16 needs.
func (*local) DirectAlignment(path string) int64 {
	var s unix.Statx_t
	if unix.Statx(unix.AT_FDCWD, path, 0, unix.STATX_DIOALIGN, &s) == nil && s.Mask&unix.STATX_DIOALIGN != 0 && s.Dio_offset_align > 0 {
		return int64(s.Dio_offset_align)
	}
	return int64(os.Getpagesize())
}

func (*local) Evict(path string, offset, length int64) error {
	return pagecache.EvictRange(path, offset, length)
}

var fileTypes = map[uint32]fs.FileMode{
	unix.S_IFDIR: fs.ModeDir, unix.S_IFLNK: fs.ModeSymlink, unix.S_IFIFO: fs.ModeNamedPipe, unix.S_IFSOCK: fs.ModeSocket,
	unix.S_IFBLK: fs.ModeDevice, unix.S_IFCHR: fs.ModeDevice | fs.ModeCharDevice,
}

func stat(path string, flags int) (target.Info, error) {
	var s unix.Stat_t
	if err := call("stat", path, func() error { return unix.Fstatat(unix.AT_FDCWD, path, &s, flags) }); err != nil {
		return target.Info{}, err
	}
	mode := fileTypes[s.Mode&unix.S_IFMT] | fs.FileMode(s.Mode).Perm()
	return target.Info{Size: s.Size, Mode: mode, Modified: time.Unix(s.Mtim.Unix()), Device: s.Dev, Inode: s.Ino}, nil
}

func (*local) List(path string) iter.Seq2[fs.DirEntry, error] {
	const batch = 256
	return func(yield func(fs.DirEntry, error) bool) {
		folder, err := os.OpenFile(path, os.O_RDONLY|unix.O_DIRECTORY, 0)
		if err == nil {
			defer folder.Close()
		}
		for err == nil {
			var entries []fs.DirEntry
			entries, err = folder.ReadDir(batch)
			for _, entry := range entries {
				if !yield(entry, nil) {
					return
				}
			}
		}
		if !errors.Is(err, io.EOF) {
			yield(nil, err)
		}
	}
}

func (*local) Create(path string, mode fs.FileMode) error {
	return call("create", path, func() error {
		fd, err := unix.Open(path, unix.O_WRONLY|unix.O_CREAT|unix.O_CLOEXEC, uint32(mode.Perm()))
		if err != nil {
			return err
		}
		return unix.Close(fd)
	})
}

func (*local) Patch(path string, data []byte, offset int64) error {
	file, err := os.OpenFile(path, os.O_WRONLY, 0)
	if err != nil {
		return err
	}
	_, err = file.WriteAt(data, offset)
	return cmp.Or(err, file.Close())
}

func (*local) Peek(path string) (target.Reader, error) {
	file, err := os.OpenFile(path, os.O_RDONLY|unix.O_NONBLOCK, 0)
	if err != nil {
		return nil, err
	}
	return file, nil
}

func (*local) RemoveBelow(folder, name string) error {
	root, err := os.OpenRoot(folder)
	if err != nil {
		return err
	}
	defer root.Close()
	return root.Remove(name)
}

// flock is a lock on an open file or folder.
type flock struct{ *os.File }

func (*local) OpenLock(path string, exclusive bool) (target.Lock, error) {
	file, err := os.OpenFile(path, os.O_RDONLY|unix.O_DIRECTORY, 0)
	if errors.Is(err, unix.ENOTDIR) && exclusive {
		file, err = os.OpenFile(path, os.O_RDWR|unix.O_NONBLOCK, 0) // NFS demands it for such a lock.
	} else if errors.Is(err, unix.ENOTDIR) {
		file, err = os.OpenFile(path, os.O_RDONLY|unix.O_NONBLOCK, 0)
	}
	if err != nil {
		return nil, err
	}
	return flock{file}, nil
}

func (l flock) Owner() lock.Owner { return lock.Self(l.File) }

func (l flock) Try(exclusive bool) error {
	how := unix.LOCK_SH
	if exclusive {
		how = unix.LOCK_EX
	}
	err := unix.Flock(int(l.Fd()), how|unix.LOCK_NB)
	if errors.Is(err, unix.EWOULDBLOCK) {
		return target.ErrBusy
	}
	return err
}
