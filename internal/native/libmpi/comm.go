package libmpi

import "unsafe"

// Comm is a communicator. Collectives with a root use rank 0.
type Comm struct {
	Library    *Library
	Handle     Handle
	Rank, Size int
}

func (l *Library) newComm(handle Handle) *Comm {
	var rank, size int32
	l.calls.commRank.Call(handle, uintptr(unsafe.Pointer(&rank)))
	l.calls.commSize.Call(handle, uintptr(unsafe.Pointer(&size)))
	return &Comm{l, handle, int(rank), int(size)}
}

// Alone returns the communicator that holds only this process.
func (l *Library) Alone() *Comm { return &Comm{l, l.Self, 0, 1} }

// Dup returns the same ranks, with collectives that never match this communicator's.
func (c *Comm) Dup() (*Comm, error) {
	var handle Handle
	if err := c.Library.Check("MPI_Comm_dup", c.Library.calls.commDup.Call(c.Handle, uintptr(unsafe.Pointer(&handle)))); err != nil {
		return nil, err
	}
	return c.Library.newComm(handle), nil
}

// Split groups ranks by color and orders them by key. A negative color gives nil.
func (c *Comm) Split(color, key int) (*Comm, error) {
	if color < 0 {
		color = undefined
	}
	var handle Handle
	returned := c.Library.calls.commSplit.Call(c.Handle, uintptr(color), uintptr(key), uintptr(unsafe.Pointer(&handle)))
	if err := c.Library.Check("MPI_Comm_split", returned); err != nil || color < 0 {
		return nil, err
	}
	return c.Library.newComm(handle), nil
}

// Free releases a communicator that Dup or Split made.
func (c *Comm) Free() error {
	return c.Library.Check("MPI_Comm_free", c.Library.calls.commFree.Call(uintptr(unsafe.Pointer(&c.Handle))))
}

// Barrier is MPI's blocking barrier, which spins.
func (c *Comm) Barrier() error {
	return c.Library.Check("MPI_Barrier", c.Library.calls.barrier.Call(c.Handle))
}
