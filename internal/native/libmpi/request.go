package libmpi

import (
	"fmt"
	"syscall"
	"unsafe"

	"github.com/mlior/mlior/internal/native/dl"
)

// Request is a nonblocking call under way. Its results arrive when Test says done.
//
// MPI sees only copies in C memory. It keeps buffers registered with the network card until
// the C library releases them, and would not notice Go giving heap pages back to the kernel.
// The copies of an abandoned request are never freed, since MPI may yet write to them.
type Request struct {
	library *Library
	call    string
	err     error
	copies  []lentCopy

	handle Handle
	done   int32
	status Status
	args   [3]uintptr // of MPI_Test, kept so that polling allocates nothing
}

type lentCopy struct {
	address uintptr
	result  []byte // where it goes in the end; nil for what is only sent
}

func (c *Comm) newRequest(call string) *Request {
	r := &Request{library: c.Library, call: call}
	r.args = [3]uintptr{dl.Lend(&r.handle), dl.Lend(&r.done), dl.Lend(&r.status)}
	return r
}

func bytesOf[T byte | int32 | int64](values []T) []byte {
	return unsafe.Slice((*byte)(unsafe.Pointer(unsafe.SliceData(values))), len(values)*int(unsafe.Sizeof(T(0))))
}

// send returns the address of a copy of data, which lasts as long as the request.
func (r *Request) send(data []byte) uintptr { return r.lend(data, nil) }

// receive returns the address of a buffer that is copied to result when the request ends.
func (r *Request) receive(result []byte) uintptr { return r.lend(nil, result) }

func (r *Request) lend(data, result []byte) uintptr {
	size := max(len(data), len(result), 1) // MPI would treat two empty buffers at one address as overlapping.
	address := r.library.calls.malloc.Call(uintptr(size))
	if address == 0 {
		r.err = fmt.Errorf("%s: a buffer of %d bytes: %w", r.call, size, syscall.ENOMEM)
		return 0
	}
	copy(unsafe.Slice(dl.Pointer[byte](address), size), data)
	r.copies = append(r.copies, lentCopy{address, result})
	return address
}

func (r *Request) start(function dl.Func, args ...uintptr) *Request {
	if r.err == nil {
		r.err = r.library.Check(r.call, function.Apply(append(args, r.args[0])))
	}
	return r
}

// Test drives the call forward and reports whether it has ended.
func (r *Request) Test() (done bool, err error) {
	if r.err == nil && r.done == 0 {
		r.err = r.library.Check(r.call, r.library.calls.test.Apply(r.args[:]))
		if r.err == nil && r.done != 0 {
			for _, lent := range r.copies {
				copy(lent.result, unsafe.Slice(dl.Pointer[byte](lent.address), len(lent.result)))
				r.library.calls.free.Call(lent.address)
			}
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
	lend := r.receive
	if c.Rank == 0 {
		lend = r.send
	}
	return r.start(c.Library.calls.ibcast, lend(data), uintptr(len(data)), c.Library.Byte, 0, c.Handle)
}

// StartAllreduce starts combining every rank's values into totals.
func (c *Comm) StartAllreduce(op Handle, values, totals []int64) *Request {
	r := c.newRequest("MPI_Iallreduce")
	return r.start(c.Library.calls.iallreduce, r.send(bytesOf(values)), r.receive(bytesOf(totals)),
		uintptr(len(values)), c.Library.Int64, op, c.Handle)
}

// StartGather starts collecting equally many numbers from each rank into rank 0's all.
func (c *Comm) StartGather(own, all []int64) *Request {
	r, each := c.newRequest("MPI_Igather"), uintptr(len(own))
	return r.start(c.Library.calls.igather, r.send(bytesOf(own)), each, c.Library.Int64, r.receive(bytesOf(all)), each, c.Library.Int64, 0, c.Handle)
}

// StartScatter is the reverse of StartGather.
func (c *Comm) StartScatter(all, own []int64) *Request {
	r, each := c.newRequest("MPI_Iscatter"), uintptr(len(own))
	return r.start(c.Library.calls.iscatter, r.send(bytesOf(all)), each, c.Library.Int64, r.receive(bytesOf(own)), each, c.Library.Int64, 0, c.Handle)
}

// StartGatherv starts collecting each rank's data into rank 0's all, which the parts fill.
func (c *Comm) StartGatherv(data, all []byte, lengths, offsets []int32) *Request {
	r := c.newRequest("MPI_Igatherv")
	return r.start(c.Library.calls.igatherv, r.send(data), uintptr(len(data)), c.Library.Byte,
		r.receive(all), r.send(bytesOf(lengths)), r.send(bytesOf(offsets)), c.Library.Byte, 0, c.Handle)
}

// StartAllToAll starts sending a message straight from every rank to every other.
func (c *Comm) StartAllToAll() *Request {
	const each = 512 // MPI relays shorter messages through other ranks.
	r, messages := c.newRequest("MPI_Ialltoall"), make([]byte, each*c.Size)
	return r.start(c.Library.calls.ialltoall, r.send(messages), each, c.Library.Byte, r.receive(messages), each, c.Library.Byte, c.Handle)
}
