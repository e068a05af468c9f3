// Package uring is the engine for io_uring.
package uring

import (
	"errors"
	"fmt"
	"sync/atomic"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/mlior/mlior/internal/target"
	"github.com/mlior/mlior/internal/target/queued"
)

// From the kernel's io_uring.h.
const (
	opRead             = 22
	opWrite            = 23
	setupCoopTaskRun   = 1 << 8 // completions do not interrupt the thread (Linux 5.19)
	featureReadWrite   = 1 << 3 // came with opRead and opWrite (Linux 5.6)
	enterGetEvents     = 1
	submissionsMapping = 0x10000000
)

// parameters is struct io_uring_params. The two groups are offsets into the rings' mapping.
type parameters struct {
	submissions, completions uint32
	flags                    uint32
	_                        [2]uint32
	features                 uint32
	_                        [4]uint32
	sq                       struct {
		head, tail uint32
		_          [4]uint32
		array      uint32
		_          [3]uint32
	}
	cq struct {
		head, tail uint32
		_          [3]uint32
		entries    uint32
		_          [4]uint32
	}
}

// submission is struct io_uring_sqe.
type submission struct {
	op      uint8
	_       [3]uint8
	fd      int32
	offset  int64
	address uint64
	length  uint32
	_       uint32
	data    uint64
	_       [3]uint64
}

// completion is struct io_uring_cqe.
type completion struct {
	data   uint64
	result int32
	_      uint32
}

type engine struct {
	fd             int
	rings, entries []byte
	submissions    []submission // lengths are powers of two
	completions    []completion
	sqHead, sqTail *atomic.Uint32
	cqHead, cqTail *atomic.Uint32
	prepared       uint32 // the tail, counting what the kernel has not been told of
}

// NewEngine makes a ring for this many requests.
func NewEngine(depth int) (queued.Engine, error) {
	p := parameters{flags: setupCoopTaskRun}
	fd, _, errno := unix.Syscall(unix.SYS_IO_URING_SETUP, uintptr(depth), uintptr(unsafe.Pointer(&p)), 0)
	if errno == unix.EINVAL {
		p = parameters{}
		fd, _, errno = unix.Syscall(unix.SYS_IO_URING_SETUP, uintptr(depth), uintptr(unsafe.Pointer(&p)), 0)
	}
	if errno != 0 {
		return nil, refusal(errno)
	}
	e := &engine{fd: int(fd)}
	if p.features&featureReadWrite == 0 {
		return nil, errors.Join(refusal(unix.EOPNOTSUPP), e.Close())
	}
	if err := e.mapRings(&p); err != nil {
		return nil, errors.Join(fmt.Errorf("mapping an io_uring: %w", err), e.Close())
	}
	return e, nil
}

func refusal(errno unix.Errno) error {
	switch errno {
	case unix.EPERM, unix.EACCES:
		return fmt.Errorf("io_uring is forbidden here (%w), by the sysctl kernel.io_uring_disabled or by a container's seccomp profile: allow it, or use the AIO back end", errno)
	case unix.ENOSYS, unix.EOPNOTSUPP:
		return fmt.Errorf("io_uring is not available (%w): it needs Linux 5.6 or later, and a container that does not hide it; use the AIO back end", errno)
	case unix.ENOMEM:
		return fmt.Errorf("no locked memory for an io_uring (%w): raise ulimit -l, or lower --iodepth", errno)
	default:
		return fmt.Errorf("setting up an io_uring: %w", errno)
	}
}

func view[T any](memory []byte, offset, count uint32) []T {
	return unsafe.Slice((*T)(unsafe.Pointer(&memory[offset])), count)
}

func (e *engine) mapRings(p *parameters) (err error) {
	const access, sharing = unix.PROT_READ | unix.PROT_WRITE, unix.MAP_SHARED | unix.MAP_POPULATE
	size := max(p.sq.array+4*p.submissions, p.cq.entries+p.completions*uint32(unsafe.Sizeof(completion{})))
	if e.rings, err = unix.Mmap(e.fd, 0, int(size), access, sharing); err != nil {
		return err
	}
	if e.entries, err = unix.Mmap(e.fd, submissionsMapping, int(p.submissions)*int(unsafe.Sizeof(submission{})), access, sharing); err != nil {
		return err
	}
	counter := func(offset uint32) *atomic.Uint32 { return &view[atomic.Uint32](e.rings, offset, 1)[0] }
	e.sqHead, e.sqTail, e.cqHead, e.cqTail = counter(p.sq.head), counter(p.sq.tail), counter(p.cq.head), counter(p.cq.tail)
	e.submissions = view[submission](e.entries, 0, p.submissions)
	e.completions = view[completion](e.rings, p.cq.entries, p.completions)
	order := view[uint32](e.rings, p.sq.array, p.submissions)
	for i := range order {
		order[i] = uint32(i)
	}
	return nil
}

func (e *engine) Prepare(slot, fd int, direction target.Direction, buffer []byte, offset int64) {
	s := submission{op: opRead, fd: int32(fd), offset: offset, data: uint64(slot),
		address: uint64(uintptr(unsafe.Pointer(unsafe.SliceData(buffer)))), length: uint32(len(buffer))}
	if direction == target.Write {
		s.op = opWrite
	}
	e.submissions[e.prepared&uint32(len(e.submissions)-1)] = s
	e.prepared++
}

// enter submits what the kernel has not taken yet. What it leaves stays for the next call.
func (e *engine) enter(waitFor, flags uintptr) error {
	e.sqTail.Store(e.prepared)
	_, _, errno := unix.Syscall6(unix.SYS_IO_URING_ENTER, uintptr(e.fd), uintptr(e.prepared-e.sqHead.Load()), waitFor, flags, 0, 0)
	if errno != 0 && errno != unix.EINTR && errno != unix.EAGAIN && errno != unix.EBUSY {
		return fmt.Errorf("io_uring_enter: %w", errno)
	}
	return nil
}

func (e *engine) Submit() { _ = e.enter(0, 0) } // Reap tries again, and reports a failure that lasts

func (e *engine) Reap(done []target.Completion) ([]target.Completion, error) {
	head := e.cqHead.Load()
	for unsent := e.prepared != e.sqHead.Load(); unsent || head == e.cqTail.Load(); unsent = false {
		if err := e.enter(1, enterGetEvents); err != nil {
			return done, err
		}
	}
	for tail := e.cqTail.Load(); head != tail; head++ {
		c := e.completions[head&uint32(len(e.completions)-1)]
		done = append(done, queued.Completed(int(c.data), int64(c.result)))
	}
	e.cqHead.Store(head)
	return done, nil
}

func (e *engine) Close() (err error) {
	for _, memory := range [][]byte{e.rings, e.entries} {
		if memory != nil {
			err = errors.Join(err, unix.Munmap(memory))
		}
	}
	return errors.Join(err, unix.Close(e.fd))
}
