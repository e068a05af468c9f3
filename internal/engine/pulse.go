package engine

import (
	"errors"
	"time"

	"github.com/mlior/mlior/internal/base/clock"
	"github.com/mlior/mlior/mpi"
)

const (
	pollEvery     = 25 * time.Millisecond
	pollsPerRound = 4
	// pollPerRank slows the pulse of many goroutine ranks, which share one host's cores.
	pollPerRank = 100 * time.Microsecond
)

// What ranks add up in each round.
const (
	sumWorking = iota // ranks, under one of these three headings each
	sumMeeting
	sumFinished
	sumFailed
	sumDone
	sumWorkingRanks // their numbers, which name the rank if only one is at work
	sumCarried      // for MeetAdding
	sums
)

// pulse is a chain of nonblocking sums that runs through a phase. It carries failures
// and progress, and serves as the phase's barriers. All ranks see the same rounds, so
// they always agree on whether a meeting took place. It belongs to the rank's goroutine.
type pulse struct {
	task    *task
	comm    *mpi.Comm
	every   time.Duration
	over    chan struct{} // closed once the rank takes no more meetings
	round   *mpi.Pending
	began   time.Duration // of the last round
	told    bool          // this rank has put its failure into a round
	alarmed bool          // a finished round held a failure
	carried int64         // what this rank brings to a meeting; after it, the sum over all ranks
}

func newPulse(t *task) pulse {
	p := pulse{task: t, comm: t.session.pulseComm, every: pollEvery, over: make(chan struct{})}
	if p.comm.InProcess() {
		p.every = max(p.every, time.Duration(p.comm.Size())*pollPerRank)
	}
	return p
}

// step joins a round if none is under way, counting this rank under the given heading,
// and waits up to the timeout. It returns the totals, or nil.
func (p *pulse) step(heading int, timeout time.Duration) []int64 {
	if p.round == nil {
		var own [sums]int64
		own[heading] = 1
		switch heading {
		case sumMeeting:
			own[sumCarried] = p.carried
		case sumWorking:
			own[sumWorkingRanks] = int64(p.comm.Rank())
		}
		if p.task.stopping.Load() {
			own[sumFailed], p.told = 1, true
		}
		for _, worker := range p.task.workers {
			own[sumDone] += worker.status.done.Load()
		}
		p.round, p.began = p.comm.StartSum(own[:]), clock.Now()
	}
	p.task.callNeighbours()
	totals, done := p.round.Wait(timeout)
	if !done {
		return nil
	}
	p.round = nil
	alone := ""
	if p.task.meter != nil && totals[sumWorking] == 1 && p.comm.Size() > 1 {
		alone = p.task.session.nameRank(int(totals[sumWorkingRanks]))
	}
	p.task.meter.Set(totals[sumDone], alone)
	if totals[sumFailed] > 0 {
		p.alarmed = true
		p.task.fail(ErrStopped)
	}
	return totals
}

// poll moves the pulse on without waiting.
func (p *pulse) poll(now time.Duration) {
	if p.round != nil || now-p.began >= pollsPerRound*p.every {
		p.step(sumWorking, 0)
	}
}

func (p *pulse) meet(then func(*mpi.Comm)) error {
	size := int64(p.comm.Size())
	for !p.alarmed {
		totals := p.step(sumMeeting, watchEvery)
		switch {
		case totals == nil || p.alarmed:
		case totals[sumMeeting] == size:
			p.carried = totals[sumCarried]
			if then != nil {
				then(p.task.session.Comm)
			}
			return nil
		case totals[sumMeeting]+totals[sumFinished] == size:
			p.task.fail(errors.New("internal error: some ranks ended the phase while others waited for them"))
		}
	}
	return ErrStopped
}

// tell lets the others know of a failure before this rank blocks in a collective call
// of the back end. Ranks that are inside that call already do not answer, so it gives up.
func (p *pulse) tell() {
	for began := clock.Now(); !p.told && clock.Now()-began < time.Second; {
		p.step(sumWorking, p.every)
	}
}

// finish waits until every rank has called it.
func (p *pulse) finish() {
	close(p.over)
	for {
		if totals := p.step(sumFinished, watchEvery); totals != nil && totals[sumFinished] == int64(p.comm.Size()) {
			p.task.leaveNeighbours()
			return
		}
	}
}
