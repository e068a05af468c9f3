// Package aio is the engine for Linux native asynchronous I/O.
package aio

import (
	"fmt"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/mlior/mlior/internal/target"
	"github.com/mlior/mlior/internal/target/queued"
)

const (
	commandRead  = 0
	commandWrite = 1
)

// request is the kernel's struct iocb, on a little-endian machine.
type request struct {
	data    uint64
	_       [2]uint32
	command uint16
	_       int16
	fd      uint32
	address uint64
	length  uint64
	offset  int64
	_       [2]uint64
}

// event is the kernel's struct io_event.
type event struct {
	data, _   uint64
	result, _ int64
}

type engine struct {
	context  uintptr
	requests []request
	prepared []*request
	inKernel int
	refused  []target.Completion // requests that failed as they were submitted
	events   []event
}

// NewEngine makes a queue for this many requests.
func NewEngine(depth int) (queued.Engine, error) {
	e := &engine{requests: make([]request, depth), prepared: make([]*request, 0, depth), events: make([]event, depth)}
	switch _, _, errno := unix.Syscall(unix.SYS_IO_SETUP, uintptr(depth), uintptr(unsafe.Pointer(&e.context)), 0); errno {
	case 0:
		return e, nil
	case unix.EAGAIN:
		return nil, fmt.Errorf("AIO: no room for %d more requests on this host (%w): lower --aio.max-pending, or raise the sysctl fs.aio-max-nr", depth, errno)
	default:
		return nil, fmt.Errorf("AIO: this kernel or container does not allow it (io_setup: %w): use the POSIX back end", errno)
	}
}

func (e *engine) Prepare(slot, fd int, direction target.Direction, buffer []byte, offset int64) {
	r := &e.requests[slot]
	*r = request{data: uint64(slot), command: commandRead, fd: uint32(fd), offset: offset,
		address: uint64(uintptr(unsafe.Pointer(unsafe.SliceData(buffer)))), length: uint64(len(buffer))}
	if direction == target.Write {
		r.command = commandWrite
	}
	e.prepared = append(e.prepared, r)
}

func (e *engine) Submit() {
	for len(e.prepared) > 0 {
		taken, _, errno := unix.Syscall(unix.SYS_IO_SUBMIT, e.context, uintptr(len(e.prepared)), uintptr(unsafe.Pointer(&e.prepared[0])))
		switch {
		case errno == 0:
			e.inKernel += int(taken)
		case errno == unix.EINTR:
			continue
		case errno == unix.EAGAIN && e.inKernel > 0:
			return // a completion will make room
		default: // the error is the first request's
			e.refused = append(e.refused, target.Completion{Slot: int(e.prepared[0].data), Err: errno})
			taken = 1
		}
		e.prepared = append(e.prepared[:0], e.prepared[taken:]...)
	}
}

func (e *engine) Reap(done []target.Completion) ([]target.Completion, error) {
	e.Submit()
	if len(e.refused) > 0 {
		done, e.refused = append(done, e.refused...), e.refused[:0]
		return done, nil
	}
	for {
		n, _, errno := unix.Syscall6(unix.SYS_IO_GETEVENTS, e.context, 1, uintptr(len(e.events)), uintptr(unsafe.Pointer(&e.events[0])), 0, 0)
		if errno == unix.EINTR || (errno == 0 && n == 0) {
			continue
		}
		if errno != 0 {
			return done, fmt.Errorf("io_getevents: %w", errno)
		}
		for _, event := range e.events[:n] {
			done = append(done, queued.Completed(int(event.data), event.result))
		}
		e.inKernel -= int(n)
		return done, nil
	}
}

func (e *engine) Close() error {
	if _, _, errno := unix.Syscall(unix.SYS_IO_DESTROY, e.context, 0, 0); errno != 0 {
		return fmt.Errorf("io_destroy: %w", errno)
	}
	return nil
}
