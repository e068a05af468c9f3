package engine

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"syscall"

	"github.com/mlior/mlior/internal/base/clock"
	"github.com/mlior/mlior/internal/cluster"
	"github.com/mlior/mlior/internal/target"
	"github.com/mlior/mlior/mpi"
)

// maxFruitless bounds retries that move nothing.
const maxFruitless = 10_000

// File is a file that one worker has open.
type File struct {
	path      string
	direction target.Direction
	file      target.File
	// peers share Open, Sync and Close with this rank, and every transfer if collective.
	// It is nil unless the back end uses MPI.
	peers       *mpi.Comm
	collective  bool
	noDevice    bool
	direct      bool
	advised     bool // the kernel was asked not to read ahead
	noReadAhead bool // and it agreed
	unsynced    int64
}

// Open opens a file through the phase's back end. Where that is collective, it
// succeeds on all ranks or on none. Follow it with Finish, whatever happens between.
func (w *Worker) Open(request target.OpenRequest) (*File, error) {
	request.Direct = w.task.turnedDirect && request.Direction == target.Read
	return w.open(w.task.spec.Backend, w.task.traits, request)
}

// OpenThrough is Open with another back end, which must not use MPI: a buffered one, say,
// for a marker or for the tail that direct I/O cannot move.
func (w *Worker) OpenThrough(backend target.Backend, request target.OpenRequest) (*File, error) {
	return w.open(backend, backend.Traits(), request)
}

func (w *Worker) open(backend target.Backend, traits target.Traits, request target.OpenRequest) (*File, error) {
	f := &File{path: request.Path, direction: request.Direction, noDevice: traits.Device == nil, direct: traits.Direct || request.Direct}
	w.used[request.Direction].add(request.Path)
	if traits.UsesMPI && request.Shared != nil {
		f.peers, f.collective = request.Shared, request.Collective
	} else if err := w.Stopped(); err != nil {
		return nil, err
	}
	err := w.timedOn(f, Open, func() (err error) {
		f.file, err = backend.Open(request)
		return err
	})
	if f.peers != nil {
		w.task.fail(err) // starts the watch for peers stuck in the open
		if cluster.Any(f.peers, err != nil) {
			return nil, cmp.Or(err, ErrStopped) // those who did open it cannot close it alone
		}
	}
	if err != nil {
		return nil, err
	}
	return f, nil
}

func (w *Worker) timedOn(f *File, verb Verb, call func() error) error {
	defer w.status.collective.Store(w.status.collective.Swap(f.peers != nil))
	return w.timed(verb, f.path, call, false)
}

// Sync flushes the file. A rank may leave out a collective Sync only if all do.
// A file that cannot be flushed, such as a character device, stays counted as unflushed.
func (w *Worker) Sync(f *File) error {
	err := w.timedOn(f, Sync, f.file.Sync)
	if err == nil {
		f.unsynced = 0
	} else if errors.Is(err, syscall.EINVAL) || errors.Is(err, errors.ErrUnsupported) {
		w.counts.cannotSync = true
		return nil
	}
	return err
}

// Finish flushes the file if asked, closes it, and returns the first of cause and its
// own errors. Cause is what went wrong since Open, if anything. Collective calls are
// made even then, so that no peer is left waiting.
func (w *Worker) Finish(f *File, sync bool, cause error) error {
	cause = w.Flush(f, sync, cause)
	err := w.timedOn(f, Close, f.file.Close)
	w.counts.unsynced += f.unsynced
	return cmp.Or(cause, err)
}

// Flush is the first half of Finish, for a body that must Meet between the flush and the
// close. Pass what it returns, or Meet's error, on to Finish.
func (w *Worker) Flush(f *File, sync bool, cause error) error {
	w.task.fail(cause)
	if cause != nil && f.peers != nil {
		w.task.pulse.tell()
	}
	if sync && (cause == nil || f.peers != nil) {
		cause = cmp.Or(cause, w.Sync(f))
		w.task.fail(cause)
	}
	return cause
}

// Exchange makes one transfer, in the file's direction, of the caller's own bytes: a
// header, a marker, a sample. It moves them all or fails; at the end of the file the
// error wraps io.ErrUnexpectedEOF. It is not for collective files.
func (w *Worker) Exchange(f *File, buffer []byte, offset int64) error {
	_, err := w.exchange(f, buffer, offset, len(buffer))
	return err
}

// ReadAtLeast is Exchange for a read that may run past the end of the file, as a
// direct one of whole blocks does. It returns the bytes read, and counts only those.
func (w *Worker) ReadAtLeast(f *File, buffer []byte, offset int64, least int) (int, error) {
	return w.exchange(f, buffer, offset, least)
}

func (w *Worker) exchange(f *File, buffer []byte, offset int64, least int) (int, error) {
	if err := w.Stopped(); err != nil {
		return 0, err
	}
	verb := verbOf(f.direction)
	w.status.enter(verb, &f.path, offset)
	began := clock.Now()
	moved, err := f.attempt(buffer, offset)
	if moved < least || err != nil {
		moved, err = f.retry(buffer, offset, least, moved, err)
	}
	ended := clock.Now()
	w.status.leave()
	if err != nil {
		return moved, w.explain(verb, f.path, offset, err)
	}
	w.count(began, ended, int64(moved))
	w.noteMoved(f, span{began, ended}, int64(moved))
	if ended >= w.yieldDue {
		w.yield(ended)
	}
	return moved, nil
}

func (w *Worker) noteMoved(f *File, during span, bytes int64) {
	w.counts.transfer.cover(during)
	if f.direction == target.Write {
		w.counts.written += bytes
		f.unsynced += bytes
	}
}

func (f *File) attempt(buffer []byte, offset int64) (int, error) {
	if f.direction == target.Write {
		return f.file.WriteAt(buffer, offset)
	}
	return f.file.ReadAt(buffer, offset)
}

// retry carries on from a first attempt that fell short, until least bytes have moved.
func (f *File) retry(buffer []byte, offset int64, least, moved int, err error) (int, error) {
	total := 0
	for fruitless := 0; ; moved, err = f.attempt(buffer[total:], offset+int64(total)) {
		if moved <= 0 {
			fruitless++
		}
		total += max(moved, 0)
		if total >= least && err == nil {
			return total, nil
		}
		if hopeless := f.hopeless(offset+int64(total), moved, err, fruitless); hopeless != nil {
			return total, hopeless
		}
	}
}

// hopeless returns nil if an attempt that stopped at an offset is worth following with another.
func (f *File) hopeless(offset int64, moved int, err error, fruitless int) error {
	switch {
	case err != nil && !errors.Is(err, syscall.EINTR):
		return err
	case err == nil && moved == 0 && f.direction == target.Read:
		return fmt.Errorf("%w: the file is too short, with no data at offset %d", io.ErrUnexpectedEOF, offset)
	case fruitless > maxFruitless:
		return fmt.Errorf("no progress after %d attempts: %w", maxFruitless, cmp.Or(err, io.ErrShortWrite))
	default:
		return nil
	}
}

// short is the error for a first attempt that fell short and may not be retried.
func (f *File) short(offset int64, wanted, moved int, err error) error {
	return cmp.Or(err, f.hopeless(offset, moved, nil, 0), fmt.Errorf("short transfer: %d of %d bytes", moved, wanted))
}
