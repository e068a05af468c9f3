package engine

import (
	"errors"
	"fmt"

	"github.com/mlior/mlior/internal/base/units"
	"github.com/mlior/mlior/internal/engine/payload"
	"github.com/mlior/mlior/internal/native/aligned"
)

// slotBytes is Spec.BufferBytes in whole pages, so that every slot suits direct I/O.
func (t *task) slotBytes() int64 {
	return (t.spec.BufferBytes + pageBytes - 1) / pageBytes * pageBytes
}

func (t *task) slots() int { return max(t.traits.QueueDepth, 1) }

func (t *task) bufferBytes() int64 {
	return int64(min(float64(t.slotBytes())*float64(t.slots()*len(t.workers)), 1<<62))
}

// allocate maps the buffers outside Go's heap, so that C libraries and the kernel may
// hold them, and touches them, so that no page fault is timed.
func (t *task) allocate() error {
	size := t.slotBytes()
	if size == 0 {
		return nil
	}
	allocate := aligned.Allocate
	if t.usesBytes(t.spec.Prime) {
		allocate = aligned.AllocateResident
	}
	for _, w := range t.workers {
		memory, err := allocate(int(size) * t.slots())
		if err != nil {
			return fmt.Errorf("cannot allocate %s of buffers: %w", units.Bytes(t.bufferBytes()), errors.Unwrap(err))
		}
		w.memory = memory
		for slot := range int64(t.slots()) {
			w.buffers = append(w.buffers, memory[slot*size:][:t.spec.BufferBytes])
		}
	}
	t.workers[0].prime(t.spec.Prime)
	return t.attach()
}

// usesBytes is false where neither the back end nor the pattern would touch a buffer,
// so that thousands of ranks on DUMMY need no memory for theirs.
func (t *task) usesBytes(pattern payload.Pattern) bool {
	return !t.traits.NoFiles || (pattern != nil && !pattern.Constant())
}

// attach gives every buffer its twin in GPU memory, for a back end that has some.
func (t *task) attach() error {
	if t.traits.Device == nil {
		return nil
	}
	for _, w := range t.workers {
		for _, buffer := range w.buffers {
			if err := t.traits.Device.Attach(buffer); err != nil {
				return err
			}
			t.attached = append(t.attached, buffer)
		}
	}
	return nil
}

// prime readies the buffers for a pattern, and reports whether they needed it. Nil
// marks them as spoilt.
func (w *Worker) prime(pattern payload.Pattern) bool {
	needed := pattern != nil && pattern != w.primed && w.task.usesBytes(pattern)
	if needed {
		for _, buffer := range w.buffers {
			pattern.Prime(buffer)
		}
	}
	w.primed = pattern
	return needed
}

// Buffer lends the worker's own buffer of Spec.BufferBytes, until its next Transfer.
// With a back end that has a Device, Exchange needs other memory than this.
func (w *Worker) Buffer() []byte {
	w.primed = nil
	return w.buffers[0]
}

func (t *task) release() {
	if t.leftBehind {
		return // a call may yet write to them
	}
	for _, buffer := range t.attached {
		t.traits.Device.Detach(buffer)
	}
	for _, w := range t.workers {
		aligned.Free(w.memory)
		w.memory = nil
	}
}
