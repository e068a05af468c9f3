package striping

import (
	"errors"
	"io/fs"
	"unsafe"

	"golang.org/x/sys/unix"
)

// retry repeats a call that a signal interrupted, as network file systems allow.
func retry(call func() error) error {
	for {
		if err := call(); !errors.Is(err, unix.EINTR) {
			return err
		}
	}
}

func open(path string, flags int) (descriptor int, err error) {
	err = retry(func() error {
		descriptor, err = unix.Open(path, flags|unix.O_CLOEXEC, fileMode)
		return err
	})
	if err != nil {
		return -1, &fs.PathError{Op: "open", Path: path, Err: err}
	}
	return descriptor, nil
}

func ioctl[T any](descriptor int, request uintptr, argument *T) error {
	return retry(func() error {
		if _, _, errno := unix.Syscall(unix.SYS_IOCTL, uintptr(descriptor), request, uintptr(unsafe.Pointer(argument))); errno != 0 {
			return errno
		}
		return nil
	})
}
