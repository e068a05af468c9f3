package engine

import (
	"cmp"
	"time"

	"github.com/mlior/mlior/internal/base/clock"
	"github.com/mlior/mlior/internal/target"
)

// flight is a transfer in a queue slot.
type flight struct {
	buffer    []byte // nil for a free slot
	offset    int64
	moved     int
	fruitless int
	submitted time.Duration
}

// queuedLoop keeps a queue full. A transfer's latency runs from its first submission
// to the completion of its last byte.
type queuedLoop struct {
	*loop
	queue     target.Queue
	flights   []flight
	free      []int
	started   int64
	drained   bool // the plan has ended
	failure   error
	makesData bool          // or checks it
	reaping   time.Duration // spent waiting for completions, if makesData
}

func (l *loop) runQueued(queue target.Queue) error {
	depth := l.worker.task.traits.QueueDepth
	q := queuedLoop{loop: l, queue: queue, flights: make([]flight, depth), free: make([]int, depth)}
	for slot := range q.free {
		q.free[slot] = depth - 1 - slot
	}
	q.makesData = l.fills || l.checks
	defer q.splitTime(l.now, l.worker.counts.data, l.worker.counts.latency.Seconds())
	done := make([]target.Completion, 0, depth)
	for {
		q.refill()
		if len(q.free) == depth {
			return cmp.Or(q.failure, l.worker.Stopped())
		}
		l.worker.status.offset.Store(q.flights[q.busySlot()].offset)
		q.skipSubmission()
		var err error
		if done, err = queue.Reap(done[:0]); err != nil {
			l.worker.memory = nil // the kernel may still hold it, so it stays mapped
			return cmp.Or(q.failure, l.worker.explain(l.verb, l.file.path, -1, err))
		}
		ended := clock.Now()
		q.reaping += ended - l.now
		l.now = ended
		for _, completion := range done {
			q.complete(completion, ended)
		}
	}
}

// skipSubmission keeps the time of a submission, which can block, from counting as making data.
func (q *queuedLoop) skipSubmission() {
	if q.makesData {
		q.now = clock.Now()
	}
}

// splitTime settles the loop's time, given the clock and the worker's totals as it began.
func (q *queuedLoop) splitTime(began, dataBefore time.Duration, latencyBefore float64) {
	c := &q.worker.counts
	whole, data := clock.Now()-began, c.data-dataBefore
	transfers := max(whole-data-time.Duration(q.made)*q.Pause, 0)
	c.overlap += max(time.Duration((c.latency.Seconds()-latencyBefore)*float64(time.Second))-transfers, 0)
	// A worker that often waits for a full queue has kept ahead of the storage.
	if len(q.flights) > 1 && q.reaping.Seconds() > toolLimit*whole.Seconds() {
		c.hidden += data
	}
}

// busySlot picks a transfer to name if the wait hangs.
func (q *queuedLoop) busySlot() int {
	slot := 0
	for q.flights[slot].buffer == nil {
		slot++
	}
	return slot
}

func (q *queuedLoop) refill() {
	w := q.worker
	for len(q.free) > 0 && !q.drained && q.failure == nil && q.started < q.Limit && q.now < q.deadline && !w.task.stopping.Load() {
		offset, size, ok := q.Plan.Next()
		if q.drained = !ok; q.drained {
			return
		}
		slot := q.free[len(q.free)-1]
		q.free = q.free[:len(q.free)-1]
		buffer := q.buffer(slot, offset, size)
		q.follow(offset, size)
		q.now = clock.Now() // The last submission may have blocked.
		q.before(buffer, offset)
		q.flights[slot] = flight{buffer: buffer, offset: offset, submitted: q.now}
		q.started++
		q.submit(slot)
	}
}

// submit queues what is left of a slot's transfer.
func (q *queuedLoop) submit(slot int) {
	f := &q.flights[slot]
	if err := q.queue.Enqueue(slot, q.file.direction, f.buffer[f.moved:], f.offset+int64(f.moved)); err != nil {
		q.land(slot, err)
	}
}

func (q *queuedLoop) complete(completion target.Completion, ended time.Duration) {
	slot, moved := completion.Slot, max(completion.Bytes, 0)
	f := &q.flights[slot]
	if f.moved += moved; moved == 0 {
		f.fruitless++
	}
	switch {
	case f.moved == len(f.buffer) && completion.Err == nil:
		q.after(f.buffer, f.offset, f.submitted, ended)
		q.land(slot, nil)
	case q.SingleAttempt:
		q.land(slot, q.file.short(f.offset, len(f.buffer), moved, completion.Err))
	default:
		if err := q.file.hopeless(f.offset+int64(f.moved), moved, completion.Err, f.fruitless); err != nil {
			q.land(slot, err)
		} else {
			q.submit(slot)
			q.skipSubmission()
		}
	}
}

// land frees a slot, and keeps the first error until the rest have landed too.
func (q *queuedLoop) land(slot int, err error) {
	if err != nil && q.failure == nil {
		q.failure = q.worker.explain(q.verb, q.file.path, q.flights[slot].offset, err)
		q.worker.task.fail(q.failure)
	}
	q.flights[slot].buffer = nil
	q.free = append(q.free, slot)
}
