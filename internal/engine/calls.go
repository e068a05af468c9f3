package engine

import (
	"errors"
	"syscall"

	"github.com/mlior/mlior/internal/base/clock"
	"github.com/mlior/mlior/internal/engine/histogram"
	"github.com/mlior/mlior/result"
)

// Verb is a kind of call, for counts, for the time split and for messages.
type Verb uint32

// The verbs. From Create on, their time counts as metadata.
const (
	idle Verb = iota
	Open
	Write
	Read
	Sync
	Close
	Create
	Stat
	Rename
	Remove
	MakeFolder
	RemoveFolder
	Update // any other call, or several as one
	verbs
)

func (v Verb) String() string {
	return [...]string{"", "open", "write", "read", "sync", "close", "create", "stat", "rename", "remove", "mkdir", "rmdir", "update"}[v]
}

// Calls describes, verb by verb, the calls of a phase that succeeded and moved no bytes.
type Calls struct {
	Count [verbs]int64
	// Latency is on rank 0, and only for a phase that counts operations, so
	// that other phases pay no memory and no collective call for it.
	Latency [verbs]*result.Latency
}

// Do times and watches one call that moves no bytes, such as a rename. It allocates nothing,
// but for a verb's histogram when a phase that counts operations first uses it. In such a
// phase it returns ErrStopped, with no call, once the phase has failed. It does not keep the name.
func (w *Worker) Do(verb Verb, name string, call func() error) error {
	return w.timed(verb, name, call, w.countsOperations)
}

func (w *Worker) timed(verb Verb, name string, call func() error, stoppable bool) error {
	if stoppable && w.Stopped() != nil {
		return ErrStopped
	}
	w.status.enterNamed(verb, name)
	began := clock.Now()
	err := call()
	for err != nil && verb != Close && errors.Is(err, syscall.EINTR) { // an interrupted close has still closed
		err = call()
	}
	made := span{began, clock.Now()}
	w.status.leave()
	w.counts.spent[min(verb, Create)] += made.Last - made.First
	switch verb {
	case Open:
		w.counts.opens++
		w.counts.open.cover(made)
		if w.counts.done > 0 && !w.countsOperations { // A first open may well be slow.
			w.pauses.wait(made)
		}
	case Sync:
		w.counts.transfer.cover(made)
	case Close:
		w.counts.close.cover(made)
	default:
	}
	if err != nil {
		return w.explain(verb, name, -1, err)
	}
	w.counts.calls[verb]++
	if made.Last-made.First >= w.task.pulse.every {
		w.keepInTouch(made.Last) // Several slow calls in a row must not pass for a frozen rank.
	}
	if w.countsOperations && !w.uncounted {
		w.countOperation(verb, made)
	}
	return nil
}

func (w *Worker) countOperation(verb Verb, made span) {
	w.counts.latencyOf(verb).Add(made.Last - made.First)
	w.pauses.complete(made, verb == w.task.spec.Operation)
	if verb == w.task.spec.Operation {
		w.advance(made.Last, 1)
	}
	if made.Last >= w.yieldDue {
		w.yield(made.Last)
	}
}

func (c *counts) latencyOf(verb Verb) *histogram.Histogram {
	if c.callLatency[verb] == nil {
		c.callLatency[verb] = new(histogram.Histogram)
	}
	return c.callLatency[verb]
}

// poolLatencies merges the histograms of the verbs that some rank used.
func (s *Session) poolLatencies(own *counts) {
	for verb := range verbs {
		if s.Calls.Count[verb] == 0 {
			continue
		}
		own.latencyOf(verb).Pool(s.Comm)
		if s.Comm.Rank() == 0 {
			s.Calls.Latency[verb] = own.latencyOf(verb).Latency()
		}
	}
}
