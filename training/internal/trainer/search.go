package trainer

import (
	"context"
	"slices"

	"github.com/mlior/mlior/internal/base/host"
	"github.com/mlior/mlior/internal/cluster"
	"github.com/mlior/mlior/internal/engine"
	"github.com/mlior/mlior/mpi"
	"github.com/mlior/mlior/result"
)

// maxGrown is how far a search that starts its own goroutine ranks will go.
const maxGrown = 1024

// bracket narrows down the most accelerators that pass: it doubles until one count fails, then halves the gap.
type bracket struct {
	passed, failed int // failed is 0 until a count has
	ceiling        int
}

// next returns the count to try, or 0 when the search is over.
func (b *bracket) next() int {
	switch {
	case b.failed == 0 && b.passed < b.ceiling:
		return min(max(1, 2*b.passed), b.ceiling)
	case b.failed > b.passed+1:
		return (b.passed + b.failed) / 2
	default:
		return 0
	}
}

func (b *bracket) note(count int, passed bool) {
	if passed {
		b.passed = count
	} else {
		b.failed = count
	}
}

// search is FindMax under way. Only rank 0's bracket is kept up.
type search struct {
	bracket
	trainer *Trainer
	limit   result.SearchLimit
}

// FindMax looks for the most accelerators that pass, among the ranks of comm. A lone
// goroutine rank starts as many others as it needs. It is collective, and report hears
// of each trial on rank 0. A trial without a verdict ends the search without an answer.
func (t *Trainer) FindMax(ctx context.Context, group engine.Group, report func(*result.Run)) error {
	comm := group.Comm
	s := search{trainer: t, limit: result.LimitedByRanks, bracket: bracket{ceiling: comm.Size()}}
	grows := comm.InProcess() && comm.Size() == 1
	if grows {
		s.ceiling = int(max(1, min(maxGrown, maxThreads/int64(t.readers()+1), host.AvailableBytes()/2/t.rankBytes())))
	}
	if most := t.Set.Samples / t.Batch / t.minSteps(); most < int64(s.ceiling) {
		s.ceiling, s.limit = int(max(1, most)), result.LimitedByDataset
	}
	place := spreadOverHosts(cluster.Locate(comm), comm.Rank())
	for count := 1; count > 0; count = cluster.Broadcast(comm, s.next()) {
		var err error
		if grows {
			err = mpi.Run(mpi.Options{Ranks: count}, func(trial *mpi.Comm) error { return s.try(ctx, group.On(trial), report) })
		} else if trial := comm.Split(colorOf(place < count), place); trial != nil {
			err = s.try(ctx, group.On(trial), report)
			trial.Free()
		}
		if err = cluster.Agree(comm, err); err != nil {
			return err
		}
	}
	return nil
}

func colorOf(takesPart bool) int {
	if takesPart {
		return 0
	}
	return -1
}

// spreadOverHosts returns a rank's place in an order that takes a rank from each host in turn.
func spreadOverHosts(hosts *cluster.Hosts, rank int) (place int) {
	own := hosts.Of(rank)
	turn := slices.Index(hosts.Ranks(own), rank)
	for number := range hosts.Count() {
		ranks := len(hosts.Ranks(number))
		if place += min(ranks, turn); number < own && ranks > turn {
			place++
		}
	}
	return place
}

// try runs one trial, and on its rank 0 narrows the bracket and reports the run.
func (s *search) try(ctx context.Context, trial engine.Group, report func(*result.Run)) error {
	run, err := s.trainer.run(ctx, trial, func(run *result.Run) {
		verdict := Verdict(run.Training)
		if verdict == nil {
			s.bracket = bracket{}
			return
		}
		passed := *verdict
		if s.note(run.Ranks, passed); !passed {
			s.limit = result.LimitedByStorage
			if slices.ContainsFunc(run.Phases, func(p result.Phase) bool { return p.Has(result.ToolBound) }) {
				s.limit = result.LimitedByClient
			}
		}
		if s.next() == 0 {
			run.Training.Search = &result.AcceleratorSearch{Accelerators: s.passed, LimitedBy: s.limit}
		}
	})
	if err == nil && trial.Comm.Rank() == 0 {
		report(&run)
	}
	return err
}
