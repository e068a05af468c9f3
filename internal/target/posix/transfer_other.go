//go:build !amd64

package posix

import (
	"syscall"
	"unsafe"
)

// transfer makes a pread or pwrite, and returns the bytes moved or the negated errno.
func transfer(call uintptr, fd int, buffer []byte, offset int64) int {
	n, _, errno := syscall.Syscall6(call, uintptr(fd), uintptr(unsafe.Pointer(unsafe.SliceData(buffer))), uintptr(len(buffer)), uintptr(offset), 0, 0)
	if errno != 0 {
		return -int(errno)
	}
	return int(n)
}
