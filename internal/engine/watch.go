package engine

import (
	"errors"
	"fmt"
	"sync/atomic"
	"syscall"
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

// Action is a kind of call, for the time split and for messages.
type Action uint32

// The actions.
const (
	idle Action = iota
	Opening
	Writing
	Reading
	Syncing
	Closing
	Metadata // rename, mkdir, stat and the like
	actions
)

func (a Action) String() string {
	return [...]string{"", "open", "write", "read", "sync", "close", "update"}[a]
}

// status is what a worker shows to other goroutines while it runs.
type status struct {
	action atomic.Uint32
	path   atomic.Pointer[string]
	calls  atomic.Int64 // counts changes of action
	offset atomic.Int64 // -1 for a call that has none
	bytes  atomic.Int64
	// collective is set while calls wait for other ranks, so a hang may be theirs.
	collective atomic.Bool
}

func (s *status) enter(action Action, path *string, offset int64) {
	s.path.Store(path)
	s.offset.Store(offset)
	s.calls.Add(1)
	s.action.Store(uint32(action))
}

func (s *status) leave() { s.action.Store(uint32(idle)) }

// snapshot is a status at one moment. Two that are equal show the same call.
type snapshot struct {
	action               Action
	path                 *string
	calls, offset, bytes int64
	collective           bool
}

func (s *status) snapshot() snapshot {
	return snapshot{Action(s.action.Load()), s.path.Load(), s.calls.Load(), s.offset.Load(), s.bytes.Load(), s.collective.Load()}
}

func describeCall(action Action, path string, offset int64) string {
	if offset < 0 {
		return fmt.Sprintf("%v %s", action, path)
	}
	return fmt.Sprintf("%v %s at offset %d", action, path, offset)
}

// stall is a call that hung past the limit. An errno marks it, since that reaches other ranks.
type stall struct{ hang error }

func (s stall) Error() string { return s.hang.Error() + " (--stall-limit)" }
func (stall) Unwrap() error   { return syscall.ETIME }

// Stalled reports whether a phase ended because a call hung past the stall limit.
func Stalled(err error) bool { return errors.Is(err, syscall.ETIME) }

// stallWatch follows one worker from glimpse to glimpse.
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
	if now != v.last || now.action == idle {
		*v = stallWatch{last: now, since: clock.Now()}
		return
	}
	group, length := t.session.Group, clock.Now()-v.since
	hung := func(length time.Duration) error {
		call := describeCall(now.action, *now.path, now.offset)
		if now.collective {
			call += ", a collective call that may be waiting for another rank,"
		}
		return fmt.Errorf("%s has hung for %v", call, length)
	}
	if group.StallLimit > 0 && length >= group.StallLimit {
		t.fail(cluster.Place(t.session.Comm, stall{hung(group.StallLimit)}))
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
