package mpi

import (
	"cmp"
	"runtime"
	"slices"
	"sync"
	"time"

	"github.com/mlior/mlior/internal/native/libmpi"
)

// localRank is one goroutine rank, whatever groups it is in.
type localRank struct {
	host, library string
	memberships   map[*member]struct{}
	stranded      error // why it could not finish a collective
}

func runLocal(ranks int, library string, fn func(*Comm) error) error {
	world, host := newGroup(ranks), hostName()
	locals, errs := make([]localRank, ranks), make([]error, ranks)
	var running sync.WaitGroup
	for rank := range ranks {
		running.Go(func() {
			if rank == 0 { // Only this rank may go on to start MPI.
				runtime.LockOSThread()
				defer runtime.UnlockOSThread()
			}
			local := &locals[rank]
			*local = localRank{host: host, library: library, memberships: map[*member]struct{}{}}
			defer local.leave()
			errs[rank] = call(fn, local.join(world, rank))
		})
	}
	running.Wait()
	for _, local := range locals {
		errs = append(errs, local.stranded)
	}
	return cmp.Or(errs...)
}

func (l *localRank) join(g *group, rank int) *Comm {
	m := &member{local: l, group: g, rank: rank}
	l.memberships[m] = struct{}{}
	return &Comm{link: libmpi.NewLink(nil, l.library), peers: m, rank: rank, size: g.size, host: l.host}
}

func (l *localRank) leave() {
	for m := range l.memberships {
		m.free()
	}
}

// member is a goroutine rank's place in one group.
type member struct {
	local *localRank
	group *group
	rank  int
	calls int // collectives that it has joined
}

func (m *member) enter(kind roundKind, contribute func(*round)) *round {
	m.calls++
	return m.group.enter(m.calls, kind, contribute)
}

// await ends the goroutine if the round can never finish, since collectives have no
// error to return and the rank must not go on as if it had.
func (m *member) await(r *round, timeout time.Duration) bool {
	if !closedWithin(r.done, timeout) {
		return false
	}
	if r.broken != nil {
		m.local.stranded = cmp.Or(m.local.stranded, r.broken)
		runtime.Goexit()
	}
	return true
}

func closedWithin(done <-chan struct{}, timeout time.Duration) bool {
	select {
	case <-done:
		return true
	default:
	}
	if timeout <= 0 {
		return false
	}
	var expired <-chan time.Time
	if timeout != forever {
		timer := time.NewTimer(timeout)
		defer timer.Stop()
		expired = timer.C
	}
	select {
	case <-done:
		return true
	case <-expired:
		return false
	}
}

func (m *member) meet(name string, contribute func(*round)) *round {
	r := m.enter(roundKind{name: name}, contribute)
	m.await(r, forever)
	return r
}

func (m *member) barrier()      { m.meet("Barrier", func(*round) {}) }
func (m *member) tightBarrier() { m.meet("TightBarrier", func(*round) {}) }

func (m *member) broadcast(data []byte) []byte {
	return m.meet("Broadcast", func(r *round) {
		if m.rank == 0 {
			r.parts = [][]byte{slices.Clip(slices.Clone(data))}
		}
	}).parts[0]
}

func (m *member) gather(data []byte) [][]byte {
	data = slices.Clone(data)
	r := m.meet("Gather", func(r *round) {
		if r.parts == nil {
			r.parts = make([][]byte, m.group.size)
		}
		r.parts[m.rank] = data
	})
	if m.rank != 0 {
		return nil
	}
	return r.parts
}

func (m *member) reduce(op Op, values []int64) {
	totals, _ := m.startReduce(op, values)(forever)
	copy(values, totals)
}

func (m *member) startReduce(op Op, values []int64) waiter {
	r := m.enter(roundKind{"Allreduce", op, len(values)}, func(r *round) {
		if r.arrived == 0 {
			r.totals = slices.Clone(values)
			return
		}
		op.combine(r.totals, values)
	})
	return func(timeout time.Duration) ([]int64, bool) {
		if !m.await(r, timeout) {
			return nil, false
		}
		return slices.Clone(r.totals), true
	}
}

func (m *member) split(color, key int) *Comm {
	r := m.meet("Split", func(r *round) {
		if r.placement == nil {
			r.placement = make([]splitRequest, m.group.size)
		}
		r.placement[m.rank] = splitRequest{color: color, key: key}
		if r.arrived == m.group.size-1 {
			assignGroups(r.placement)
		}
	})
	if color < 0 {
		return nil
	}
	return m.local.join(r.placement[m.rank].group, r.placement[m.rank].rank)
}

func (m *member) free() {
	delete(m.local.memberships, m)
	m.group.leave(m.rank, m.calls)
}

func (m *member) abort(int) {} // ending this process ends them all
