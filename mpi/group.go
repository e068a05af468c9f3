package mpi

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"sync"
)

// group is where goroutine ranks meet. Each rank numbers its collectives from 1, and
// those with the same number form a round, so a rank's share of one costs the same
// however many ranks there are.
type group struct {
	size int

	mutex     sync.Mutex
	rounds    map[int]*round // that some rank has yet to enter
	lastRound int            // later ones can never finish
	broken    error          // why not
}

// roundKind is what all ranks of a round must agree on.
type roundKind struct {
	name   string
	op     Op
	values int
}

// round is one collective. It changes only under the group's mutex, and not at all
// once done is closed.
type round struct {
	kind    roundKind
	arrived int
	done    chan struct{}
	broken  error

	totals    []int64
	parts     [][]byte
	placement []splitRequest
}

func newGroup(size int) *group {
	return &group{size: size, rounds: map[int]*round{}, lastRound: math.MaxInt}
}

func (g *group) enter(number int, kind roundKind, contribute func(*round)) *round {
	g.mutex.Lock()
	defer g.mutex.Unlock()
	r := g.rounds[number]
	if r == nil {
		r = &round{kind: kind, done: make(chan struct{})}
		g.rounds[number] = r
	}
	switch {
	case number > g.lastRound:
		g.end(number, g.broken)
	case kind != r.kind:
		g.breakAfter(number-1, fmt.Errorf("ranks disagree on a collective call: %v and %v", r.kind, kind))
	default:
		contribute(r)
		if r.arrived++; r.arrived == g.size {
			g.end(number, nil)
		}
	}
	return r
}

func (g *group) end(number int, broken error) {
	g.rounds[number].broken = broken
	close(g.rounds[number].done)
	delete(g.rounds, number)
}

// leave notes that a rank will join no round after those it has.
func (g *group) leave(rank, joined int) {
	g.mutex.Lock()
	defer g.mutex.Unlock()
	if joined < g.lastRound {
		g.breakAfter(joined, fmt.Errorf("rank %d ended while other ranks waited for it", rank))
	}
}

func (g *group) breakAfter(last int, why error) {
	g.lastRound, g.broken = last, why
	for number := range g.rounds {
		if number > last {
			g.end(number, why)
		}
	}
}

// splitRequest is what a rank asks of Split, and then what it gets.
type splitRequest struct {
	color, key int
	group      *group
	rank       int
}

func assignGroups(placement []splitRequest) {
	byColor := map[int][]*splitRequest{}
	for i := range placement {
		byColor[placement[i].color] = append(byColor[placement[i].color], &placement[i])
	}
	for _, alike := range byColor {
		slices.SortStableFunc(alike, func(a, b *splitRequest) int { return cmp.Compare(a.key, b.key) })
		g := newGroup(len(alike))
		for rank, s := range alike {
			s.group, s.rank = g, rank
		}
	}
}
