package posix

import "golang.org/x/sys/unix"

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

func (kernel) open(path string, flags int, mode uint32) (int, error) {
	return unix.Open(path, flags, mode)
}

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

func (kernel) rename(from, to string) error { return unix.Rename(from, to) }
