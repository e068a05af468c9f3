// Package pagecache looks into, and empties, this host's cache of a file. It needs no root.
package pagecache

import (
	"errors"
	"os"
	"unsafe"

	"golang.org/x/sys/unix"
)

// State is what a read of one page would meet.
type State uint8

// The states.
const (
	Absent  State = iota // no such file or offset: the read will say so itself
	Unknown              // the kernel will not tell
	OnDisk               // data that is not cached
	Cached               // data that is
	Hole                 // no data
)

const openMode = unix.O_RDONLY | unix.O_CLOEXEC | unix.O_NONBLOCK // a FIFO must not hang the open

// Prober tells the State of pages. It keeps the last file open until Close.
type Prober struct {
	path    string
	fd      int
	open    bool
	size    int64
	mincore bool // the kernel answers truthfully only to those who own the file or may write it
}

// Probe returns the state of the page that holds this byte.
func (p *Prober) Probe(path string, offset int64) State {
	if path != p.path {
		p.switchTo(path)
	}
	if !p.open || offset >= p.size {
		return Absent
	}
	if data, err := unix.Seek(p.fd, offset, unix.SEEK_DATA); errors.Is(err, unix.ENXIO) || (err == nil && data > offset) {
		return Hole
	}
	if p.mincore {
		return p.resident(offset)
	}
	// A read that may not wait fails on a page that is not cached, and fetches just that page.
	var one [1]byte
	switch _, err := unix.Preadv2(p.fd, [][]byte{one[:]}, offset, unix.RWF_NOWAIT); {
	case err == nil:
		return Cached
	case errors.Is(err, unix.EAGAIN):
		return OnDisk
	default:
		return Unknown
	}
}

func (p *Prober) switchTo(path string) {
	p.Close()
	fd, err := unix.Open(path, openMode, 0)
	p.path, p.fd, p.open = path, fd, err == nil
	if !p.open {
		return
	}
	p.size, _ = unix.Seek(fd, 0, unix.SEEK_END) // stat gives no size for a block device
	var stat unix.Stat_t
	p.mincore = (unix.Fstat(fd, &stat) == nil && int(stat.Uid) == os.Geteuid()) || unix.Access(path, unix.W_OK) == nil
	if !p.mincore {
		_ = unix.Fadvise(fd, 0, 0, unix.FADV_RANDOM)
	}
}

func (p *Prober) resident(offset int64) State {
	pageBytes := os.Getpagesize()
	page, err := unix.Mmap(p.fd, offset&^int64(pageBytes-1), pageBytes, unix.PROT_READ, unix.MAP_PRIVATE)
	if err != nil {
		return Unknown
	}
	defer func() { _ = unix.Munmap(page) }()
	var flags byte
	_, _, errno := unix.Syscall(unix.SYS_MINCORE, uintptr(unsafe.Pointer(&page[0])), uintptr(pageBytes), uintptr(unsafe.Pointer(&flags)))
	switch {
	case errno != 0:
		return Unknown
	case flags&1 != 0:
		return Cached
	default:
		return OnDisk
	}
}

// Close releases the open file. The Prober can be used again.
func (p *Prober) Close() {
	if p.open {
		_ = unix.Close(p.fd)
	}
	*p = Prober{}
}
