package engine

import (
	"cmp"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"github.com/mlior/mlior/internal/base/clock"
	"github.com/mlior/mlior/internal/cluster"
)

const (
	// abandonAfter is how long a rank that has failed waits for the others to hear of
	// it. Past that they are stuck, or it is, inside a collective call.
	abandonAfter = 4 * time.Second
	// Of several such ranks, the first to give up is the one to speak. It should be the
	// lowest one that is not merely waiting for another.
	abandonStagger  = 250 * time.Millisecond
	maxStaggers     = 8
	waitingPatience = 3 * time.Second
	watchEvery      = 250 * time.Millisecond
)

// status is what a worker shows to other goroutines while it runs.
type status struct {
	verb atomic.Uint32
	path atomic.Pointer[string] // nil while name stands for it
	name struct {
		sync.Mutex
		text []byte // a copy, since the caller may make its next name in the same memory
	}
	calls  atomic.Int64 // counts changes of verb
	offset atomic.Int64 // -1 for a call that has none
	done   atomic.Int64 // bytes, or the operations of a phase that counts them
	// collective is set while calls wait for other ranks, so a hang may be theirs.
	collective atomic.Bool
}

func (s *status) enter(verb Verb, path *string, offset int64) {
	s.path.Store(path)
	s.offset.Store(offset)
	s.calls.Add(1)
	s.verb.Store(uint32(verb))
}

// enterNamed is enter for a name that is not on the heap, where a pointer to it would put it.
func (s *status) enterNamed(verb Verb, name string) {
	s.name.Lock()
	s.name.text = append(s.name.text[:0], name...)
	s.name.Unlock()
	s.enter(verb, nil, -1)
}

func (s *status) leave() { s.verb.Store(uint32(idle)) }

// snapshot is a status at one moment. Two that are equal show the same call.
type snapshot struct {
	verb                Verb
	path                string
	calls, offset, done int64
	collective          bool
}

func (s *status) snapshot() snapshot {
	s.name.Lock()
	defer s.name.Unlock()
	return snapshot{Verb(s.verb.Load()), *cmp.Or(s.path.Load(), new(string(s.name.text))), s.calls.Load(), s.offset.Load(), s.done.Load(), s.collective.Load()}
}

func describeCall(verb Verb, path string, offset int64) string {
	if offset < 0 {
		return fmt.Sprintf("%v %s", verb, path)
	}
	return fmt.Sprintf("%v %s at offset %d", verb, path, offset)
}

// stall is the error for a call that hung past the limit.
func stall(hang error) error { return fmt.Errorf("%s (%w)", hang.Error(), cluster.ErrStalled) }

// Stalled reports whether a phase ended because a call hung past the stall limit.
func Stalled(err error) bool { return errors.Is(err, cluster.ErrStalled) }

// stallWatch follows one worker from one snapshot to the next.
type stallWatch struct {
	last    snapshot
	since   time.Duration
	noticed bool
}

// watch looks out for hung calls and stuck ranks, until the returned function is called.
func (t *task) watch() (stop func()) {
	group := t.session.Group
	every := min(max(watchEvery, 4*t.pulse.every), group.StallNotice/4)
	if group.StallLimit > 0 {
		every = min(every, group.StallLimit/4)
	}
	done := make(chan struct{})
	go func() {
		ticker := time.NewTicker(max(every, 10*time.Millisecond))
		defer ticker.Stop()
		watches := make([]stallWatch, len(t.workers))
		for {
			select {
			case <-done:
				return
			case <-ticker.C:
			}
			for i, worker := range t.workers {
				t.checkStall(&watches[i], worker.status.snapshot())
			}
			t.checkStuck()
		}
	}()
	return func() { close(done) }
}

func (t *task) checkStall(v *stallWatch, now snapshot) {
	if now != v.last || now.verb == idle {
		*v = stallWatch{last: now, since: clock.Now()}
		return
	}
	group, length := t.session.Group, clock.Now()-v.since
	hung := func(length time.Duration) error {
		call := describeCall(now.verb, now.path, now.offset)
		if now.collective {
			call += ", a collective call that may be waiting for another rank,"
		}
		return fmt.Errorf("%s has hung for %v", call, length)
	}
	if group.StallLimit > 0 && length >= group.StallLimit {
		t.fail(cluster.Place(t.session.Comm, stall(hung(group.StallLimit))))
	} else if length >= group.StallNotice && !v.noticed {
		v.noticed = true
		fmt.Fprintln(group.Log, "mlior:", cluster.Place(t.session.Comm, hung(group.StallNotice)))
	}
}

func (t *task) checkStuck() {
	comm := t.session.Comm
	if comm.InProcess() && !t.inline {
		return // supervisors always answer
	}
	patience := abandonAfter + time.Duration(min(comm.Rank(), maxStaggers))*abandonStagger
	if t.workers[0].status.collective.Load() {
		patience += waitingPatience
	}
	if cause := t.failure(); cause != nil && t.stoppedFor() > patience {
		t.session.Abandon(cluster.Place(comm, cause))
	}
}
