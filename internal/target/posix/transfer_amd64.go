package posix

// transfer makes a pread or pwrite, and returns the bytes moved or the negated errno. It is
// syscall.Syscall6 in one stack frame: on the way back from a kernel that guards against
// speculation, each frame costs a mispredicted return.
//
//go:noescape
func transfer(call uintptr, fd int, buffer []byte, offset int64) int
