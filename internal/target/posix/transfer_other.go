//go:build !amd64

package posix

import (
	"syscall"
	"unsafe"

	"golang.org/x/sys/unix"
)

// transfer makes a pread, pwrite or close, and returns the bytes moved or the negated errno.
func transfer(call uintptr, fd int, buffer []byte, offset int64) int {
	n, _, errno := syscall.Syscall6(call, uintptr(fd), uintptr(unsafe.Pointer(unsafe.SliceData(buffer))), uintptr(len(buffer)), uintptr(offset), 0, 0)
	if errno != 0 {
		return -int(errno)
	}
	return int(n)
}

// onName does the same for a call such as openat, on a name in the working folder. A and b are its
// next arguments. Out is for the kernel to fill: it follows them, or for fstatat stands in place of a.
func onName(call uintptr, name *byte, a, b uintptr, out unsafe.Pointer) int {
	var n uintptr
	var errno syscall.Errno
	if call == unix.SYS_NEWFSTATAT {
		n, _, errno = syscall.Syscall6(call, workingFolder, uintptr(unsafe.Pointer(name)), uintptr(out), b, 0, 0)
	} else {
		n, _, errno = syscall.Syscall6(call, workingFolder, uintptr(unsafe.Pointer(name)), a, b, uintptr(out), 0)
	}
	if errno != 0 {
		return -int(errno)
	}
	return int(n)
}
