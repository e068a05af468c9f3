package engine

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"github.com/mlior/mlior/internal/base/clock"
	"github.com/mlior/mlior/internal/cluster"
	"github.com/mlior/mlior/internal/engine/progress"
	"github.com/mlior/mlior/internal/target"
	"github.com/mlior/mlior/mpi"
)

// ErrStopped is what a worker's calls return once the phase has failed elsewhere. Return
// it from the body like any error: the real cause is the one that gets reported.
var ErrStopped = errors.New("stopped by a failure elsewhere")

// leaveAfter is how long a failed phase waits for calls under way to return.
const leaveAfter = 2 * time.Second

// task is one rank's part in a phase: its workers, and the rank's own goroutine, which
// looks after them and is the only one to talk to other ranks.
type task struct {
	session  *Session
	spec     Spec
	traits   target.Traits
	inline   bool // the first worker runs on the rank's goroutine
	workers  []*Worker
	attached [][]byte // buffers with a twin on the device
	planned  int64    // bytes or operations, of all ranks
	meter    *progress.Meter

	bypasses     bool // direct reads were seen to pass every cache of this host
	randomReads  bool // as far as the samples show
	turnedDirect bool // reads are direct, though the back end is not

	pulse pulse

	meetings chan meeting // from the first worker to the rank's goroutine

	stopping atomic.Bool
	stopped  chan struct{} // closed with stopping
	mutex    sync.Mutex
	cause    error         // this rank's first failure
	failedAt time.Duration // when stopping was set

	start, end time.Duration // of the body, on the host's clock
	leftBehind bool          // the body never returned, so the workers' state is not ours to touch
}

type meeting struct {
	then func(*mpi.Comm)
	over chan error
}

func newTask(session *Session, spec Spec) *task {
	t := &task{session: session, spec: spec, traits: spec.Backend.Traits(), meetings: make(chan meeting), stopped: make(chan struct{})}
	t.inline = spec.Inline || t.traits.UsesMPI
	t.pulse = newPulse(t)
	for range max(spec.Workers, 1) {
		t.workers = append(t.workers, newWorker(t))
	}
	return t
}

// fail stops the rank's workers. ErrStopped gives way to a real cause.
func (t *task) fail(err error) {
	if err == nil {
		return
	}
	t.mutex.Lock()
	defer t.mutex.Unlock()
	if t.cause == nil && !errors.Is(err, ErrStopped) {
		t.cause = err
	}
	if !t.stopping.Swap(true) {
		t.failedAt = clock.Now()
		close(t.stopped)
	}
}

func (t *task) failure() error {
	t.mutex.Lock()
	defer t.mutex.Unlock()
	return t.cause
}

// stoppedFor returns how long ago the workers were told to stop, or 0.
func (t *task) stoppedFor() time.Duration {
	t.mutex.Lock()
	defer t.mutex.Unlock()
	if !t.stopping.Load() {
		return 0
	}
	return clock.Now() - t.failedAt
}

// run returns once every rank has finished or failed.
func (t *task) run(body func(*Worker) error) {
	ctx := t.session.ctx
	defer context.AfterFunc(ctx, func() { t.fail(context.Cause(ctx)) })()
	defer t.watch()()

	first := t.workers[0]
	timed := func() {
		t.start = clock.Now()
		t.fail(first.call(body))
		t.end = clock.Now()
	}
	if t.inline {
		first.onOwnThread(t.session.Comm.TightBarrier, timed)
	} else {
		t.supervise(timed)
	}
	t.pulse.finish()
}

// supervise runs the body on another thread, and meanwhile keeps in touch with the other ranks.
func (t *task) supervise(timed func()) {
	ready, start, done := make(chan struct{}), make(chan struct{}), make(chan struct{})
	go func() {
		defer close(done)
		t.workers[0].onOwnThread(func() { close(ready); <-start }, timed)
	}()
	<-ready
	t.session.Comm.TightBarrier()
	close(start)
	t.await(done)
}

// await keeps in touch with the other ranks until done is closed. After a failure it gives up
// on workers that do not return. Only the rank's goroutine may call it.
func (t *task) await(done <-chan struct{}) {
	ticker := time.NewTicker(t.pulse.every)
	defer ticker.Stop()
	for !t.leftBehind {
		select {
		case <-done:
			return
		case request := <-t.meetings:
			request.over <- t.pulse.meet(request.then)
		case <-ticker.C:
			t.pulse.poll(clock.Now())
			t.leftBehind = t.stoppedFor() > leaveAfter
		}
	}
}

// call runs part of a body, and turns a panic into this rank's failure.
func (w *Worker) call(body func(*Worker) error) (err error) {
	defer func() {
		if problem := recover(); problem != nil {
			err = cluster.Place(w.task.session.Comm, fmt.Errorf("internal error: %v", problem))
		}
	}()
	return body(w)
}

// Parallel runs work on each of Spec.Workers workers at once, and returns when all are
// done. The caller, which must be the first worker, takes number 0. The first error stops the rest.
func (w *Worker) Parallel(work func(number int, w *Worker) error) error {
	t := w.task
	var group sync.WaitGroup
	for number, other := range t.workers[1:] {
		group.Go(func() {
			other.onOwnThread(func() {}, func() {
				t.fail(other.call(func(w *Worker) error { return work(number+1, w) }))
			})
		})
	}
	t.fail(w.call(func(w *Worker) error { return work(0, w) }))

	joined := make(chan struct{})
	go func() { group.Wait(); close(joined) }()
	defer w.endIdle()
	if t.inline {
		t.await(joined)
	} else {
		<-joined
	}
	return w.Stopped()
}

// Meet is a barrier inside a phase, for the first worker only. Once every rank is there
// it calls then, if that is not nil, which may use collectives on the communicator that
// it is given. If any rank has failed, all get ErrStopped instead.
func (w *Worker) Meet(then func(*mpi.Comm)) error {
	t := w.task
	arrived := clock.Now()
	defer func() { w.counts.waited += w.endIdle() - arrived }()
	if t.inline {
		return t.pulse.meet(then)
	}
	request := meeting{then, make(chan error, 1)}
	select {
	case t.meetings <- request:
		return <-request.over
	case <-t.pulse.over:
		return ErrStopped
	}
}

// MeetAdding is Meet that also adds up a number over all ranks, in the same collective call.
func (w *Worker) MeetAdding(own int64) (total int64, err error) {
	p := &w.task.pulse
	p.carried = own
	err = w.Meet(nil)
	total, p.carried = p.carried, 0
	return total, err
}
