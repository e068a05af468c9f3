package trace

import "github.com/mlior/mlior/internal/target"

type file struct {
	backend  *backend
	inner    target.File
	template Call
}

func (f *file) call(op Op) Call {
	call := f.template
	call.Op = op
	return call
}

func (f *file) Descriptor() int {
	fd, _ := target.Descriptor(f.inner)
	return fd
}

func (f *file) AdviseRandom() bool { return target.AdviseRandom(f.inner) }

func (f *file) begin(op Op, buffer []byte, offset int64) (transfer, error) {
	t := transfer{call: f.call(op), buffer: buffer}
	t.call.Offset, t.call.Bytes = offset, len(buffer)
	t.fault = f.backend.pick(&t.call)
	err := t.shape()
	return t, err
}

func (f *file) finish(t *transfer, moved int, err error) (int, error) {
	t.call.Moved, err = t.settle(moved, err)
	return t.call.Moved, f.backend.record(t.call, err)
}

func (f *file) move(op Op, inner func([]byte, int64) (int, error), buffer []byte, offset int64) (int, error) {
	t, err := f.begin(op, buffer, offset)
	if err != nil {
		return 0, err
	}
	t.fault.hold()
	moved := len(t.buffer)
	if !t.fault.skipsCall() {
		moved, err = inner(t.buffer, offset)
	}
	return f.finish(&t, moved, err)
}

func (f *file) ReadAt(buffer []byte, offset int64) (int, error) {
	return f.move(Read, f.inner.ReadAt, buffer, offset)
}

func (f *file) WriteAt(buffer []byte, offset int64) (int, error) {
	return f.move(Write, f.inner.WriteAt, buffer, offset)
}

func (f *file) Sync() error {
	call := f.call(Sync)
	fault, err := f.backend.attempt(&call, f.inner.Sync)
	return f.backend.record(call, fault.outcome(err))
}

// Close always closes, as close(2) does whatever it returns.
func (f *file) Close() error {
	call := f.call(Close)
	fault := f.backend.pick(&call)
	fault.hold()
	return f.backend.record(call, fault.outcome(f.inner.Close()))
}

// queue applies faults to queued transfers. They show as the transfers complete.
type queue struct {
	*file
	inner    target.Queue
	slots    []transfer
	skipped  []target.Completion // of transfers that the back end never saw
	inFlight int
}

func (q *queue) Enqueue(slot int, direction target.Direction, buffer []byte, offset int64) error {
	t, err := q.begin(Op(direction.String()), buffer, offset)
	switch {
	case err != nil:
	case t.fault.skipsCall():
		q.skipped = append(q.skipped, target.Completion{Slot: slot, Bytes: len(t.buffer)})
	default:
		err = q.inner.Enqueue(slot, direction, t.buffer, offset)
	}
	if err != nil {
		return err
	}
	q.inFlight++
	t.call.InFlight = q.inFlight
	q.slots[slot] = t
	return nil
}

func (q *queue) Reap(done []target.Completion) (_ []target.Completion, err error) {
	first := len(done)
	if len(q.skipped) > 0 {
		done, q.skipped = append(done, q.skipped...), q.skipped[:0]
	} else {
		done, err = q.inner.Reap(done)
	}
	for i := first; i < len(done); i++ {
		t := &q.slots[done[i].Slot]
		t.fault.hold()
		done[i].Bytes, done[i].Err = q.finish(t, done[i].Bytes, done[i].Err)
		q.inFlight--
	}
	return done, err
}
