//go:build mpi

package libmpi

import empi "github.com/emer/empi/mpi"

// Linked reports whether the library was linked at build time.
const Linked = true

// initialise starts MPI through empi, which links the library. The rest of the binding
// finds that library in the process, and adds what empi lacks: nonblocking
// collectives, MPI-IO and an Abort whose code is not 0.
func (l *Library) initialise() error {
	// Its error is about MPI_THREAD_MULTIPLE, and calls come from one thread at a time.
	_ = empi.InitThreadSafe()
	if !empi.IsOn() {
		return &Error{Call: "MPI_Init_thread", Text: "failed in " + l.String()}
	}
	return nil
}

func (l *Library) finalise() { empi.Finalize() }
