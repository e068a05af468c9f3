//go:build !mpi

package libmpi

import "unsafe"

// Linked reports whether the library was linked at build time.
const Linked = false

func (l *Library) initialise() error {
	var provided int32
	returned := l.calls.initThread.Call(0, 0, threadSerialized, uintptr(unsafe.Pointer(&provided)))
	if int32(returned) != 0 { // MPI cannot describe an error before it has started.
		return &Error{Call: "MPI_Init_thread", Text: "failed in " + l.String()}
	}
	return nil
}

func (l *Library) finalise() { l.calls.finalize.Call() }
