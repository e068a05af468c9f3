package engine

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/mlior/mlior/internal/base/clock"
	"github.com/mlior/mlior/internal/cluster"
	"github.com/mlior/mlior/mpi"
)

// This file applies the stall limit to a rank that freezes, and so cannot watch itself. The pulse
// then stops for all, but does not say whose fault that is.

const (
	// answerGrace lets a rank's own watch speak first, which knows more.
	answerGrace = 2 * time.Second
	// inlineGrace covers the time that a rank takes to give up on a hung call of its own.
	inlineGrace = abandonAfter + maxStaggers*abandonStagger + waitingPatience
)

// neighbour is a rank with the next number up or down. During a phase the two keep a chain of sums
// going between them alone, so that each can tell if the other has frozen, even with its whole host.
type neighbour struct {
	rank  int
	pair  *mpi.Comm
	round *mpi.Pending
	began time.Duration
}

func (s *Session) nameRank(rank int) string {
	return fmt.Sprintf("rank %d on %s", rank, s.Hosts.Name(s.Hosts.Of(rank)))
}

// watchRanks starts both watches. The function that it returns ends them, and is collective too.
func (s *Session) watchRanks() (stop func()) {
	comm := s.Comm
	if s.StallLimit == 0 || comm.InProcess() {
		return func() {}
	}
	rank := comm.Rank()
	for shift := range 2 {
		if pair := comm.Split((rank+shift)/2, rank); pair.Size() == 2 {
			s.neighbours = append(s.neighbours, &neighbour{rank: rank + 1 - 2*pair.Rank(), pair: pair})
		} else {
			pair.Free()
		}
	}
	done := make(chan struct{})
	processes := cluster.Broadcast(comm, cluster.Gather(comm, os.Getpid()))
	if local := s.Hosts.Ranks(s.Hosts.Of(rank)); len(local) > 1 {
		next := local[(slices.Index(local, rank)+1)%len(local)]
		go s.watchProcess(processes[next], s.nameRank(next), done)
	}
	return func() {
		close(done)
		for _, n := range s.neighbours {
			n.pair.Free()
		}
	}
}

// watchProcess ends the run if another rank of this host stays stopped, by a signal or a debugger.
// It needs no MPI, so it also works between phases and during a collective call.
func (g Group) watchProcess(process int, name string, done <-chan struct{}) {
	ticker := time.NewTicker(watchEvery)
	defer ticker.Stop()
	for stopped := time.Duration(0); stopped <= g.StallLimit; {
		select {
		case <-done:
			return
		case <-ticker.C:
		}
		status, _ := os.ReadFile(fmt.Sprintf("/proc/%d/status", process)) // A launcher deals with a process that is gone.
		if stopped += watchEvery; !strings.Contains(strings.ToLower(string(status)), "\nstate:\tt") {
			stopped = 0
		}
	}
	g.Abandon(stall(fmt.Errorf("%s is frozen: its process has been stopped for %v", name, g.StallLimit)))
}

// callNeighbours moves each chain on, without waiting.
func (t *task) callNeighbours() {
	for _, n := range t.session.neighbours {
		if n.round != nil || clock.Now()-n.began >= watchEvery {
			t.call(n, 0, 0)
		}
	}
}

// leaveNeighbours ends each chain, at a round in which both ranks say that they are leaving.
func (t *task) leaveNeighbours() {
	for _, n := range t.session.neighbours {
		for leaving := int64(0); leaving < 2; {
			leaving = t.call(n, 1, watchEvery)
		}
	}
}

// call joins a round with a neighbour if none is under way, and returns its total, or 0 after the timeout.
func (t *task) call(n *neighbour, own int64, timeout time.Duration) int64 {
	if n.round == nil {
		n.round, n.began = n.pair.StartSum([]int64{own}), clock.Now()
	}
	if totals, done := n.round.Wait(timeout); done {
		n.round = nil
		return totals[0]
	}
	s := t.session
	patience := s.StallLimit + answerGrace
	if t.inline { // Such a rank answers only between its calls, and an answer can take two turns.
		patience += s.StallLimit + inlineGrace
	}
	if n.rank < s.Comm.Rank() { // Only one of its two neighbours should speak.
		patience += answerGrace
	}
	if clock.Now()-n.began > patience {
		s.Abandon(stall(fmt.Errorf("%s is frozen or cut off: it has not answered for %v", s.nameRank(n.rank), s.StallLimit)))
	}
	return 0
}
