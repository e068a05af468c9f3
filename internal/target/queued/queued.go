// Package queued is what the back ends with a kernel queue have in common.
package queued

import (
	"errors"
	"sync"
	"syscall"

	"github.com/mlior/mlior/internal/target"
	"github.com/mlior/mlior/internal/target/posix"
)

const (
	maxTransfer = 0x7ffff000 // the most that Linux moves in one call
	// A transfer this large is submitted at once: the call costs little beside it,
	// and the device should not wait while the caller makes more data.
	promptBytes = 64 << 10
)

// Engine is one queue in the kernel. One file uses it at a time.
type Engine interface {
	// Prepare adds a request under a free slot number, without telling the kernel.
	Prepare(slot, fd int, direction target.Direction, buffer []byte, offset int64)
	// Submit hands the prepared requests to the kernel. What it cannot is left for Reap.
	Submit()
	// Reap is Submit, and then as in target.Queue. Some request must be outstanding.
	Reap(done []target.Completion) ([]target.Completion, error)
	Close() error
}

// Completed reads the kernel's result: a count of bytes, or a negated errno.
func Completed(slot int, result int64) target.Completion {
	if result < 0 {
		return target.Completion{Slot: slot, Err: syscall.Errno(-result)}
	}
	return target.Completion{Slot: slot, Bytes: int(result)}
}

// Config describes a queued back end.
type Config struct {
	Name, CallPath string
	Files          posix.Options
	Depth          int
	Batch          int // prepared requests that are submitted without waiting for Reap
	NewEngine      func(depth int) (Engine, error)
}

// Traits returns what the back end declares.
func (c Config) Traits() target.Traits {
	traits := c.Files.Traits()
	traits.Name, traits.CallPath, traits.QueueDepth = c.Name, c.CallPath, c.Depth
	return traits
}

// New makes the back end and its first queue, so that a kernel that refuses does so now.
func New(config Config) (target.Backend, error) {
	files, err := posix.New(config.Files)
	if err != nil {
		return nil, err
	}
	engine, err := config.NewEngine(config.Depth)
	if err != nil {
		return nil, err
	}
	return &backend{config: config, files: files, idle: []Engine{engine}}, nil
}

// backend lends engines to files, since ending one can take tens of milliseconds,
// which would count as the time to close a file.
type backend struct {
	config Config
	files  *posix.Backend
	mutex  sync.Mutex
	idle   []Engine
}

func (b *backend) Traits() target.Traits { return b.config.Traits() }

func (b *backend) Close() (err error) {
	for _, engine := range b.idle {
		err = errors.Join(err, engine.Close())
	}
	b.idle = nil
	return err
}

func (b *backend) borrow() (engine Engine, err error) {
	b.mutex.Lock()
	if last := len(b.idle) - 1; last >= 0 {
		engine, b.idle = b.idle[last], b.idle[:last]
	}
	b.mutex.Unlock()
	if engine == nil {
		return b.config.NewEngine(b.config.Depth)
	}
	return engine, nil
}

func (b *backend) giveBack(engine Engine) {
	b.mutex.Lock()
	defer b.mutex.Unlock()
	b.idle = append(b.idle, engine)
}

func (b *backend) Open(request target.OpenRequest) (target.File, error) {
	engine, err := b.borrow()
	if err != nil {
		return nil, err
	}
	opened, err := b.files.OpenFile(request)
	if err != nil {
		b.giveBack(engine)
		return nil, err
	}
	return &file{File: opened, backend: b, engine: engine, slots: make([]slot, b.config.Depth)}, nil
}

// slot is a transfer in flight. It keeps the buffer alive.
type slot struct {
	busy   bool
	buffer []byte
}

type file struct {
	*posix.File
	backend  *backend
	engine   Engine
	slots    []slot
	inFlight int
	prepared int
	single   [1]target.Completion
}

var (
	errBusySlot = errors.New("no such free slot in the queue")
	errEmpty    = errors.New("waiting on an empty queue")
)

func (f *file) Enqueue(number int, direction target.Direction, buffer []byte, offset int64) error {
	if number < 0 || number >= len(f.slots) || f.slots[number].busy {
		return errBusySlot
	}
	if offset < 0 {
		return syscall.EINVAL // io_uring would read -1 as "the current position"
	}
	buffer = buffer[:min(len(buffer), maxTransfer)]
	f.slots[number] = slot{true, buffer}
	f.engine.Prepare(number, f.Descriptor(), direction, buffer, offset)
	f.inFlight++
	if f.prepared++; f.prepared >= f.backend.config.Batch || len(buffer) >= promptBytes {
		f.prepared = 0
		f.engine.Submit()
	}
	return nil
}

func (f *file) Reap(done []target.Completion) ([]target.Completion, error) {
	if f.inFlight == 0 {
		return done, errEmpty
	}
	first := len(done)
	done, err := f.engine.Reap(done)
	f.prepared = 0
	for _, completion := range done[first:] {
		f.slots[completion.Slot] = slot{}
		f.inFlight--
	}
	return done, err
}

func (f *file) ReadAt(buffer []byte, offset int64) (int, error) {
	return f.wait(target.Read, buffer, offset)
}

func (f *file) WriteAt(buffer []byte, offset int64) (int, error) {
	return f.wait(target.Write, buffer, offset)
}

// wait makes one transfer through the queue, which must be empty.
func (f *file) wait(direction target.Direction, buffer []byte, offset int64) (int, error) {
	if f.inFlight > 0 {
		return 0, errBusySlot
	}
	if err := f.Enqueue(0, direction, buffer, offset); err != nil {
		return 0, err
	}
	done, err := f.Reap(f.single[:0])
	if err != nil {
		return 0, err
	}
	return done[0].Bytes, done[0].Err
}

// Close waits for transfers that a failed phase left behind, since the kernel still
// holds their buffers.
func (f *file) Close() (err error) {
	for f.inFlight > 0 && err == nil {
		_, err = f.Reap(nil)
	}
	switch {
	case f.engine == nil:
	case err != nil:
		err = errors.Join(err, f.engine.Close())
	default:
		f.backend.giveBack(f.engine)
	}
	f.engine, f.inFlight = nil, 0
	return errors.Join(err, f.File.Close())
}
