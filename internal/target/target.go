// Package target is the storage under test. Every call on it goes through a Target.
//
// A target makes the calls and returns what they returned. Timing, retries of short
// transfers, and naming the rank in errors belong to the caller. Each target and each
// back end is a package below this one, and package backends lists them.
package target

import (
	"errors"
	"io"
	"io/fs"
	"iter"
	"time"

	"github.com/mlior/mlior/internal/base/lock"
	"github.com/mlior/mlior/internal/target/pagecache"
	"github.com/mlior/mlior/result"
)

// Target is one rank's access to the storage under test. Names are whole paths, as the user
// gave them. Several workers may call its methods at once. A missing name is fs.ErrNotExist.
// A name's memory may be used again once the call has returned, or the file is closed.
type Target interface {
	Backend
	// Stat describes what a name leads to.
	Stat(name string) (Info, error)
	// List yields a folder's entries in any order.
	List(folder string) iter.Seq2[fs.DirEntry, error]
	// Remove removes a file, and never a folder.
	Remove(name string) error
	// Create makes an empty file. One that exists stays as it is.
	Create(name string, mode fs.FileMode) error
	// Put writes a small file of mlior's own and flushes it. It follows no link, and need not
	// shorten a file that exists.
	Put(name string, data []byte) error
	// Peek opens a file for a check or for mlior's own records, apart from the back end.
	// A network file system asks its server, and a pipe does not block it.
	Peek(name string) (Reader, error)
	Abilities
}

// Abilities are what only some storage has. A target embeds Basic and overrides those that it has.
type Abilities interface {
	// Has reports an ability that callers must know of beforehand.
	Has(Ability) bool

	// MakeFolder makes one folder, and RemoveFolder removes an empty one.
	MakeFolder(name string, mode fs.FileMode) error
	RemoveFolder(name string) error
	// MakeNode makes an empty file without opening it. One that exists is an error.
	MakeNode(name string, mode fs.FileMode) error
	// RemoveTree removes a name with all that lies below it.
	RemoveTree(name string) error
	// RemoveBelow removes a file or an empty folder, unless a link leads its name out of root.
	RemoveBelow(root, name string) error
	// FlushFolder makes the names in a folder durable.
	FlushFolder(name string) error
	// Flush makes a file durable, whoever wrote it.
	Flush(name string) error
	// FlushAll flushes the whole file system that holds a folder. FUSE does not pass that on to its daemon.
	FlushAll(folder string) error
	// Patch overwrites a part of a file, with no flush.
	Patch(name string, data []byte, offset int64) error
	// Rename replaces to with from in one step.
	Rename(from, to string) error

	// Lookup is a Stat that is made to be timed, and allocates nothing. Fresh asks a network file
	// system to go to its server.
	Lookup(name string, fresh bool) error
	// Lstat is Stat that describes a symbolic link itself, and ReadLink returns the link's text.
	Lstat(name string) (Info, error)
	ReadLink(name string) (string, error)
	// Resolve returns a name that exists with all its links followed.
	Resolve(name string) (string, error)

	// OpenLock opens the lock of a file or a folder, without taking it. Use it through a Claim.
	OpenLock(name string, exclusive bool) (Lock, error)
	// Mark leaves proof on a closed test file that mlior wrote it. Any later change undoes it.
	Mark(name string)
	Marked(name string) bool
	// Stripe makes a new empty file with the layout that the run asked for, if it asked for one.
	Stripe(name string) error
	// Mount describes the file system of a folder, with its free space. It may return nil.
	Mount(folder string) (*result.FileSystem, error)

	// Evict flushes a file and drops a part of it from this host's cache. A length of 0 reaches to the end.
	Evict(name string, offset, length int64) error
	// NewProber returns a look into this host's cache.
	NewProber() Prober
	// Bypassed reports whether a direct read at this offset stays out of that cache.
	Bypassed(name string, offset int64) bool
	// LoopImages lists the images of the loop devices under a file, which this host caches too.
	LoopImages(name string) []string
	// InMemory reports whether a file or a folder really lies in RAM, by whatever way its name leads there.
	InMemory(name string) bool
	// DirectAlignment returns what the offsets and lengths of a file's direct I/O must be multiples of.
	DirectAlignment(name string) int64
}

// Ability is something that a caller does differently, or refuses, where a target lacks it.
type Ability uint8

// The abilities that Has reports.
const (
	// Renames means that Rename works. Without it, Put must replace a file whole.
	Renames Ability = iota
	// LocalPaths means that the kernel knows the names, so that libraries and tools can open them.
	LocalPaths
	// RealStorage declares that data is really kept, and that Evict and NewProber deal with every
	// cache of it on this host. Without it no figure proves anything.
	RealStorage
)

// Info describes a file or a folder. It is a plain value, so that Stat need not allocate.
type Info struct {
	Size          int64
	Mode          fs.FileMode
	Modified      time.Time
	Device, Inode uint64 // 0 if the storage has none
}

// SameFile reports whether two names are known to lead to one file.
func (i Info) SameFile(other Info) bool {
	return i.Inode != 0 && i.Inode == other.Inode && i.Device == other.Device
}

// Reader is a file that Peek opened. Storage that shows its holes takes SEEK_DATA and SEEK_HOLE.
type Reader interface {
	io.ReadSeekCloser
	io.ReaderAt
	Stat() (fs.FileInfo, error)
}

// Prober tells whether pages are cached. It may keep the last file open until Close.
type Prober interface {
	Probe(name string, offset int64) pagecache.State
	Close()
}

// Lock is held until it is closed or its process ends.
type Lock interface {
	// Try takes the lock, or changes its kind, without waiting. It returns ErrBusy if another holds it.
	Try(exclusive bool) error
	// Owner names this process as the holder of the lock.
	Owner() lock.Owner
	io.Closer
}

// Basic gives each ability the behaviour of storage that lacks it: folders need no making,
// nothing is cached, and what cannot be done returns errors.ErrUnsupported.
// It leaves out Lstat, RemoveBelow and RemoveTree, which follow from the target's own Stat and Remove.
type Basic struct{}

// Has implements Abilities.
func (Basic) Has(Ability) bool { return false }

// MakeFolder implements Abilities.
func (Basic) MakeFolder(string, fs.FileMode) error { return nil }

// RemoveFolder implements Abilities.
func (Basic) RemoveFolder(string) error { return nil }

// FlushFolder implements Abilities.
func (Basic) FlushFolder(string) error { return nil }

// Flush implements Abilities.
func (Basic) Flush(string) error { return nil }

// FlushAll implements Abilities.
func (Basic) FlushAll(string) error { return nil }

// MakeNode implements Abilities.
func (Basic) MakeNode(string, fs.FileMode) error { return errors.ErrUnsupported }

// Lookup implements Abilities.
func (Basic) Lookup(string, bool) error { return errors.ErrUnsupported }

// Patch implements Abilities.
func (Basic) Patch(string, []byte, int64) error { return errors.ErrUnsupported }

// Rename implements Abilities.
func (Basic) Rename(_, _ string) error { return errors.ErrUnsupported }

// ReadLink implements Abilities.
func (Basic) ReadLink(string) (string, error) { return "", errors.ErrUnsupported }

// Resolve implements Abilities.
func (Basic) Resolve(name string) (string, error) { return name, nil }

// OpenLock implements Abilities.
func (Basic) OpenLock(string, bool) (Lock, error) { return nil, errors.ErrUnsupported }

// Mark implements Abilities.
func (Basic) Mark(string) {}

// Marked implements Abilities.
func (Basic) Marked(string) bool { return false }

// Stripe implements Abilities.
func (Basic) Stripe(string) error { return nil }

// Mount implements Abilities.
func (Basic) Mount(string) (*result.FileSystem, error) { return nil, nil }

// Evict implements Abilities.
func (Basic) Evict(string, int64, int64) error { return nil }

// NewProber implements Abilities.
func (Basic) NewProber() Prober { return noCache{} }

// Bypassed implements Abilities.
func (Basic) Bypassed(string, int64) bool { return true }

// LoopImages implements Abilities.
func (Basic) LoopImages(string) []string { return nil }

// InMemory implements Abilities.
func (Basic) InMemory(string) bool { return false }

// DirectAlignment implements Abilities.
func (Basic) DirectAlignment(string) int64 { return 1 }

type noCache struct{}

func (noCache) Probe(string, int64) pagecache.State { return pagecache.OnDisk }
func (noCache) Close()                              {}
