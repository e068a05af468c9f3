package pagecache

import (
	"errors"
	"os"
	"unsafe"

	"golang.org/x/sys/unix"
)

// largestFolio is the most that the kernel caches as one piece. It drops only whole pieces.
const largestFolio = 2 << 20

// Evict flushes a file and asks the kernel to drop it. A file that this host cannot
// see is not cached here, so that is no error. Probe tells whether it worked.
func Evict(path string) error { return EvictRange(path, 0, 0) }

// EvictRange is Evict for a part of a file, and a little around it. A length of 0 reaches to the end.
func EvictRange(path string, offset, length int64) error {
	fd, err := unix.Open(path, openMode, 0)
	if errors.Is(err, unix.ENOENT) {
		return nil
	} else if err != nil {
		return err
	}
	defer unix.Close(fd)
	err = unix.Fdatasync(fd) // dirty pages cannot be dropped
	start := offset &^ (largestFolio - 1)
	if length > 0 {
		length = (offset+length+largestFolio-1)&^(largestFolio-1) - start
	}
	_ = unix.Fadvise(fd, start, length, unix.FADV_DONTNEED)
	// Read-only file systems and character devices have no dirty pages, and refuse the flush.
	if errors.Is(err, unix.EINVAL) || errors.Is(err, unix.EROFS) || errors.Is(err, errors.ErrUnsupported) {
		return nil
	}
	return err
}

// Bypassed reports whether a direct read at this offset stays out of the cache. Some file
// systems accept O_DIRECT and buffer all the same, such as ext4 with data=journal.
func Bypassed(path string, offset int64) bool {
	fd, err := unix.Open(path, openMode|unix.O_DIRECT, 0)
	if err != nil {
		return false
	}
	defer unix.Close(fd)
	pageBytes := os.Getpagesize()
	memory := make([]byte, 2*pageBytes)
	page := memory[-uintptr(unsafe.Pointer(&memory[0]))&uintptr(pageBytes-1):][:pageBytes]
	_ = EvictRange(path, offset, 1) // the probe shows a failure
	if _, err := unix.Pread(fd, page, offset&^int64(pageBytes-1)); err != nil {
		return false
	}
	var prober Prober
	defer prober.Close()
	return prober.Probe(path, offset) != Cached
}
