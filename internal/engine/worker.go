package engine

import (
	"errors"
	"fmt"
	"runtime"
	"strings"
	"syscall"
	"time"

	"github.com/mlior/mlior/internal/base/clock"
	"github.com/mlior/mlior/internal/base/oserror"
	"github.com/mlior/mlior/internal/base/units"
	"github.com/mlior/mlior/internal/engine/payload"
	"github.com/mlior/mlior/internal/target"
)

// longestNap keeps a sleeping worker quick to notice a failure.
const longestNap = 20 * time.Millisecond

// yieldEvery is under the 10 ms after which Go's runtime takes a goroutine to hog its
// processor. Its monitor would then wake some fifty times in a burst, on the worker's core.
const yieldEvery = 8 * time.Millisecond

// Worker makes timed calls, on one goroutine. Its errors name the call, file and offset.
type Worker struct {
	task             *task
	status           status
	counts           counts
	curve            curve
	pauses           pauses
	used             [2]pathSample // by direction
	memory           []byte
	buffers          [][]byte        // one for each queue slot
	primed           payload.Pattern // what the buffers hold
	yieldDue         time.Duration
	pollDue          time.Duration
	uncounted        bool
	countsOperations bool        // the phase does, in place of bytes
	closed           target.File // by WholeFile, for the next open to use again
	flags            [2]int64    // scratch for agreeing with peers
}

func newWorker(t *task) *Worker {
	return &Worker{task: t, countsOperations: t.spec.Operation != idle, curve: curve{points: make([]curvePoint, 0, curvePoints)}}
}

// Target returns the storage under test, for the calls that Do times.
func (w *Worker) Target() target.Target { return w.task.session.Target }

// Elapsed returns the time since this rank began the phase.
func (w *Worker) Elapsed() time.Duration { return clock.Now() - w.task.start }

// Stopped returns ErrStopped once the phase has failed, here or on another rank.
func (w *Worker) Stopped() error {
	if w.task.stopping.Load() {
		return ErrStopped
	}
	return nil
}

// Stopping is closed once Stopped would return an error. A worker that waits on a
// channel must wait on this too.
func (w *Worker) Stopping() <-chan struct{} { return w.task.stopped }

// Sleep pauses for at least length, and about 60 µs more. It ends early with ErrStopped.
func (w *Worker) Sleep(length time.Duration) error {
	w.status.leave()
	began := clock.Now()
	defer w.endIdle()
	for now := began; now < began+length && !w.task.stopping.Load(); now = clock.Now() {
		clock.Nap(min(began+length-now, longestNap))
		w.keepInTouch(now)
	}
	return w.Stopped()
}

// endIdle follows a stretch in which the worker moved nothing, and returns the time.
func (w *Worker) endIdle() time.Duration {
	now := clock.Now()
	if now >= w.curve.due {
		w.curve.mark(now, w.counts.done)
	}
	return now
}

// yield comes between transfers, outside their latency.
func (w *Worker) yield(now time.Duration) {
	w.keepInTouch(now)
	runtime.Gosched()
	w.yieldDue = now + yieldEvery
}

// keepInTouch polls the other ranks, for a worker that runs on the rank's own goroutine.
func (w *Worker) keepInTouch(now time.Duration) {
	if t := w.task; now >= w.pollDue && t.inline && w == t.workers[0] {
		t.pulse.poll(now)
		w.pollDue = now + t.pulse.every
	}
}

// Move counts a call that a library makes as one transfer of the bytes that it returns.
// Offset is for messages, and -1 if there is none. Bytes written count as unflushed
// until NoteFlushed.
func (w *Worker) Move(direction target.Direction, path *string, offset int64, call func() (int64, error)) error {
	if err := w.Stopped(); err != nil {
		return err
	}
	verb := verbOf(direction)
	w.used[direction].add(*path)
	w.status.enter(verb, path, offset)
	began := clock.Now()
	bytes, err := call()
	ended := clock.Now()
	w.status.leave()
	if err != nil {
		return w.explain(verb, *path, offset, err)
	}
	w.count(began, ended, bytes)
	w.counts.transfer.cover(span{began, ended})
	if direction == target.Write {
		w.counts.written += bytes
		w.counts.unsynced += bytes
	}
	return nil
}

// Uncounted runs work whose transfers take time but add nothing to the phase's bytes,
// latency or sizes.
func (w *Worker) Uncounted(work func() error) error {
	written, unsynced := w.counts.written, w.counts.unsynced
	w.uncounted = true
	defer func() { w.uncounted, w.counts.written, w.counts.unsynced = false, written, unsynced }()
	return work()
}

// Data times work that makes or checks data outside Transfer, for the tool-bound warning.
func (w *Worker) Data(work func()) {
	began := clock.Now()
	work()
	w.counts.data += clock.Now() - began
}

// NoteCompared records the outcome of a check made outside Transfer. Found is "" for
// good data, and otherwise says what stood at the offset.
func (w *Worker) NoteCompared(path string, offset int64, found string) {
	w.counts.compared++
	if found == "" {
		return
	}
	if w.counts.bad++; w.counts.mismatch == nil {
		w.counts.mismatch = &mismatch{strings.Clone(path), offset, found}
	}
}

// NoteFlushed records that all that this worker has written or changed is durable.
func (w *Worker) NoteFlushed() { w.counts.unsynced, w.counts.doneFlushed = 0, w.counts.done }

// count records one finished transfer.
func (w *Worker) count(began, ended time.Duration, bytes int64) {
	w.pauses.complete(span{began, ended}, !w.uncounted)
	if w.uncounted {
		w.status.calls.Add(1) // so that the watch sees progress
		return
	}
	c := &w.counts
	c.latency.Add(ended - began)
	c.addSize(bytes)
	c.bytes += bytes
	if !w.countsOperations {
		w.advance(ended, bytes)
	}
}

// advance adds to the work that progress, the series and the search for stragglers go by.
func (w *Worker) advance(now time.Duration, work int64) {
	w.counts.done += work
	w.status.done.Store(w.counts.done)
	if now >= w.curve.due {
		w.curve.mark(now, w.counts.done)
	}
}

func verbOf(direction target.Direction) Verb {
	if direction == target.Write {
		return Write
	}
	return Read
}

// explain names the call in an error, and adds a hint where the errno alone misleads.
func (w *Worker) explain(verb Verb, path string, offset int64, err error) error {
	if err == nil || errors.Is(err, ErrStopped) {
		return err
	}
	hint := ""
	switch {
	case errors.Is(err, syscall.EMFILE):
		hint = "; raise ulimit -n, or use fewer ranks or threads in one process"
	case errors.Is(err, syscall.EINVAL) && w.task.traits.Direct && verb == Open:
		hint = "; this file system may not support direct I/O (O_DIRECT)"
	case errors.Is(err, syscall.EINVAL) && w.task.traits.Direct && (offset >= 0 || w.countsOperations):
		hint = "; direct I/O (O_DIRECT) needs sizes and offsets aligned to the device's blocks, here multiples of " + units.Bytes(w.Target().DirectAlignment(path))
	}
	return fmt.Errorf("%s: %w%s", describeCall(verb, path, offset), oserror.Cause(err), hint)
}
