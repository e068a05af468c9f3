package libmpi

import (
	"runtime"
	"unsafe"

	"github.com/mlior/mlior/internal/dl"
)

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

// Request is a nonblocking call under way. Its buffers belong to MPI until Test says done.
type Request struct {
	library *Library
	call    string
	err     error
	pinned  runtime.Pinner

	handle Handle
	done   int32
	status Status
	args   [3]uintptr // of MPI_Test, kept so that polling allocates nothing
}

// unfinished keeps the buffers of abandoned requests alive, since MPI may yet write to them.
var unfinished = map[*Request]struct{}{}

func (c *Comm) newRequest(call string) *Request {
	r := &Request{library: c.Library, call: call}
	unfinished[r] = struct{}{}
	r.args = [3]uintptr{pin(r, &r.handle), uintptr(unsafe.Pointer(&r.done)), uintptr(unsafe.Pointer(&r.status))}
	return r
}

// pin lends memory to MPI for the life of the request.
func pin[T any](r *Request, first *T) uintptr {
	if first != nil {
		r.pinned.Pin(first)
	}
	return uintptr(unsafe.Pointer(first))
}

func (r *Request) start(function dl.Func, args ...uintptr) *Request {
	r.err = r.library.Check(r.call, function.Apply(append(args, r.args[0])))
	return r
}

// Test drives the call forward and reports whether it has ended.
func (r *Request) Test() (done bool, err error) {
	if r.err == nil && r.done == 0 {
		r.err = r.library.Check(r.call, r.library.calls.test.Apply(r.args[:]))
		if r.err == nil && r.done != 0 {
			r.pinned.Unpin()
			delete(unfinished, r)
		}
	}
	return r.done != 0, r.err
}

// StartBarrier starts a barrier.
func (c *Comm) StartBarrier() *Request {
	return c.newRequest("MPI_Ibarrier").start(c.Library.calls.ibarrier, c.Handle)
}

// StartBroadcast starts filling data from rank 0's, which is as long.
func (c *Comm) StartBroadcast(data []byte) *Request {
	r := c.newRequest("MPI_Ibcast")
	return r.start(c.Library.calls.ibcast, pin(r, unsafe.SliceData(data)), uintptr(len(data)), c.Library.Byte, 0, c.Handle)
}

// StartAllreduce starts combining every rank's values into totals.
func (c *Comm) StartAllreduce(op Handle, values, totals []int64) *Request {
	r := c.newRequest("MPI_Iallreduce")
	return r.start(c.Library.calls.iallreduce, pin(r, unsafe.SliceData(values)), pin(r, unsafe.SliceData(totals)),
		uintptr(len(values)), c.Library.Int64, op, c.Handle)
}

// StartGather starts collecting equally many numbers from each rank into rank 0's all.
func (c *Comm) StartGather(own, all []int64) *Request {
	r, each := c.newRequest("MPI_Igather"), uintptr(len(own))
	return r.start(c.Library.calls.igather, pin(r, &own[0]), each, c.Library.Int64, pin(r, unsafe.SliceData(all)), each, c.Library.Int64, 0, c.Handle)
}

// StartScatter is the reverse of StartGather.
func (c *Comm) StartScatter(all, own []int64) *Request {
	r, each := c.newRequest("MPI_Iscatter"), uintptr(len(own))
	return r.start(c.Library.calls.iscatter, pin(r, unsafe.SliceData(all)), each, c.Library.Int64, pin(r, &own[0]), each, c.Library.Int64, 0, c.Handle)
}

// StartGatherv starts collecting each rank's data into rank 0's all.
func (c *Comm) StartGatherv(data, all []byte, lengths, offsets []int32) *Request {
	r := c.newRequest("MPI_Igatherv")
	return r.start(c.Library.calls.igatherv, pin(r, unsafe.SliceData(data)), uintptr(len(data)), c.Library.Byte,
		pin(r, unsafe.SliceData(all)), pin(r, unsafe.SliceData(lengths)), pin(r, unsafe.SliceData(offsets)), c.Library.Byte, 0, c.Handle)
}

// StartGreeting starts sending a message straight from every rank to every other.
func (c *Comm) StartGreeting() *Request {
	const each = 512 // shorter ones are relayed
	r, buffers := c.newRequest("MPI_Ialltoall"), make([]byte, 2*each*c.Size)
	return r.start(c.Library.calls.ialltoall, pin(r, &buffers[0]), each, c.Library.Byte, pin(r, &buffers[each*c.Size]), each, c.Library.Byte, c.Handle)
}
