package posix

import "unsafe"

// transfer makes a pread, pwrite or close, and returns the bytes moved or the negated errno.
// It is syscall.Syscall6 in one stack frame: on the way back from a kernel that guards against
// speculation, each frame costs a mispredicted return.
//
//go:noescape
func transfer(call uintptr, fd int, buffer []byte, offset int64) int

// onName does the same for a call such as openat, on a name in the working folder. A and b are its
// next arguments. Out is for the kernel to fill: it follows them, or for fstatat stands in place of a.
//
//go:noescape
func onName(call uintptr, name *byte, a, b uintptr, out unsafe.Pointer) int
