package posix

import (
	"fmt"
	"runtime"
	"strings"
	"sync"
	"syscall"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/mlior/mlior/internal/native/dl"
)

// libcFunctions are looked up as a C program's would be, so preloaded libraries come first.
type libcFunctions struct{ open, pread, pwrite, fcntl, fsync, close, rename dl.Func }

var loadLibc = sync.OnceValues(func() (*libcFunctions, error) {
	var f libcFunctions
	err := dl.Process.Bind(map[string]*dl.Func{
		"open": &f.open, "pread": &f.pread, "pwrite": &f.pwrite,
		"fcntl": &f.fcntl, "fsync": &f.fsync, "close": &f.close, "rename": &f.rename,
	})
	if err != nil {
		return nil, fmt.Errorf("cannot call through the C library: %w", err)
	}
	dl.ThreadErrno() // its own lookup could change errno, so get that over with
	return &f, nil
})

// libc calls through the C library, for one file.
type libc struct {
	functions *libcFunctions
	args      [4]uintptr
	pointer   unsafe.Pointer // keeps the memory of the call under way on the heap
}

func (l *libc) call(function dl.Func, a, b, c, d uintptr) (result uintptr, err error) {
	l.args = [4]uintptr{a, b, c, d}
	runtime.LockOSThread() // errno belongs to the thread
	result = function.Apply(l.args[:])
	// An int's upper half is undefined, and no transfer moves 2^32-1 bytes.
	if int32(result) == -1 {
		result, err = 0, syscall.Errno(*dl.ThreadErrno())
	}
	runtime.UnlockOSThread()
	l.pointer = nil
	return result, err
}

func (l *libc) hold(pointer unsafe.Pointer) uintptr {
	l.pointer = pointer
	return uintptr(pointer)
}

func (l *libc) open(path string, flags int, mode uint32) (int, error) {
	if strings.ContainsRune(path, 0) {
		return -1, unix.EINVAL // C would open a shorter name
	}
	fd, err := l.call(l.functions.open, l.hold(dl.CString(path)), uintptr(flags), uintptr(mode), 0)
	return int(int32(fd)), err
}

func (l *libc) transfer(function dl.Func, fd int, buffer []byte, offset int64) (int, error) {
	n, err := l.call(function, uintptr(fd), l.hold(unsafe.Pointer(unsafe.SliceData(buffer))), uintptr(len(buffer)), uintptr(offset))
	return int(n), err
}

func (l *libc) pread(fd int, buffer []byte, offset int64) (int, error) {
	return l.transfer(l.functions.pread, fd, buffer, offset)
}

func (l *libc) pwrite(fd int, buffer []byte, offset int64) (int, error) {
	return l.transfer(l.functions.pwrite, fd, buffer, offset)
}

func (l *libc) lock(fd int, lock *unix.Flock_t) error {
	_, err := l.call(l.functions.fcntl, uintptr(fd), unix.F_OFD_SETLKW, l.hold(unsafe.Pointer(lock)), 0)
	return err
}

func (l *libc) fsync(fd int) error {
	_, err := l.call(l.functions.fsync, uintptr(fd), 0, 0, 0)
	return err
}

func (l *libc) close(fd int) error {
	_, err := l.call(l.functions.close, uintptr(fd), 0, 0, 0)
	return err
}

func (l *libc) rename(from, to string) error {
	if strings.ContainsRune(from+to, 0) {
		return unix.EINVAL
	}
	both := l.hold(dl.CString(from + "\x00" + to))
	_, err := l.call(l.functions.rename, both, both+uintptr(len(from))+1, 0, 0)
	return err
}

// calls is a way of reaching the kernel. Errors are bare syscall.Errno values.
type calls interface {
	open(path string, flags int, mode uint32) (int, error)
	pread(fd int, buffer []byte, offset int64) (int, error)
	pwrite(fd int, buffer []byte, offset int64) (int, error)
	lock(fd int, lock *unix.Flock_t) error
	fsync(fd int) error
	close(fd int) error
	rename(from, to string) error
}

// kernel makes system calls directly.
type kernel struct{}

func (kernel) pread(fd int, buffer []byte, offset int64) (int, error) {
	return unix.Pread(fd, buffer, offset)
}

func (kernel) pwrite(fd int, buffer []byte, offset int64) (int, error) {
	return unix.Pwrite(fd, buffer, offset)
}

func (kernel) lock(fd int, lock *unix.Flock_t) error {
	return unix.FcntlFlock(uintptr(fd), unix.F_OFD_SETLKW, lock)
}

func (kernel) fsync(fd int) error { return unix.Fsync(fd) }
func (kernel) close(fd int) error { return unix.Close(fd) }
