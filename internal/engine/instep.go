package engine

import (
	"cmp"

	"github.com/mlior/mlior/internal/base/clock"
	"github.com/mlior/mlior/mpi"
)

// agreeEvery is how many collective transfers pass between checks for a failed rank.
const agreeEvery = 32

// runInStep is the loop for collective calls, which all ranks must make equally often.
// A rank that has failed or run out takes part with nothing to move, until all agree to stop.
func (l *loop) runInStep() error {
	w := l.worker
	counted := l.Rounds > 0 && l.TimeLimit == 0
	w.status.collective.Store(l.file.collective)
	defer w.status.collective.Store(false)
	var failure error
	for round := int64(0); !counted || round < l.Rounds; round++ {
		wanted := failure == nil && l.made < l.Limit
		if !counted && round > 0 && l.agreeOnTime() {
			break
		}
		var offset, size int64
		if wanted {
			offset, size, wanted = l.Plan.Next()
		}
		if !counted || round%agreeEvery == 0 {
			if failed, more := l.anyPeer(w.task.stopping.Load(), wanted); failed {
				return cmp.Or(failure, ErrStopped)
			} else if !more {
				break
			}
		}
		failure = cmp.Or(failure, l.takePart(wanted, offset, size))
		w.task.fail(failure) // starts the watch for peers stuck in the call
	}
	return failure
}

// takePart makes this round's collective calls.
func (l *loop) takePart(wanted bool, offset, size int64) error {
	var err error
	if wanted {
		err = l.one(offset, size)
	} else if l.file.collective {
		l.resume()
		_, err = l.file.attempt(nil, 0)
		err = l.worker.explain(l.verb, l.file.path, -1, err)
	}
	if l.SyncEach {
		err = cmp.Or(err, l.sync())
	}
	return err
}

// agreeOnTime reports whether any rank is past the time limit. It comes before the plan
// is asked for more, so that no transfer is lost to a plan that will be continued.
func (l *loop) agreeOnTime() bool {
	if l.TimeLimit == 0 {
		return false
	}
	late, _ := l.anyPeer(clock.Now() >= l.deadline, false)
	return late
}

// anyPeer reports whether each of two conditions holds on some rank that shares the file.
// Unlike cluster.AnyEach it allocates nothing, since it runs between timed transfers.
func (l *loop) anyPeer(first, second bool) (bool, bool) {
	flags := l.worker.flags[:]
	clear(flags)
	if first {
		flags[0] = 1
	}
	if second {
		flags[1] = 1
	}
	l.worker.status.leave()
	l.file.peers.Allreduce(mpi.Max, flags)
	l.resume()
	return flags[0] != 0, flags[1] != 0
}
