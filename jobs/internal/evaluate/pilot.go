package evaluate

import (
	"fmt"
	"math"
	"time"

	"github.com/mlior/mlior/internal/base/exit"
	"github.com/mlior/mlior/internal/base/lists"
	"github.com/mlior/mlior/internal/base/units"
	"github.com/mlior/mlior/internal/figures"
	"github.com/mlior/mlior/jobs/internal/runner"
	"github.com/mlior/mlior/jobs/internal/sweep"
	"github.com/mlior/mlior/result"
)

// A trial writes and reads a point once. Its times only size the work to the budget and are
// never shown.
type trial func(*sweep.Point) (timing, error)

// timing is what a trial took.
type timing struct {
	bytes    float64 // of one phase
	shortest float64 // seconds of the fastest phase
	phases   float64 // seconds of them all
	all      float64 // seconds with eviction and clean-up
	// unrated lists the phases of small files whose rate was withheld. They will not run again, so their times are left out.
	unrated []result.PhaseName
}

func timingOf(runs []result.Run, all time.Duration) timing {
	took := timing{bytes: float64(maxBytes(runs)), all: all.Seconds(), shortest: math.Inf(1)}
	for _, phase := range lists.FlatMap(runs, func(run result.Run) []result.Phase { return run.Phases }) {
		switch {
		case figures.IsTree(phase.Name): // They do not grow with the size.
		case phase.Withheld() && phase.Operations > 0:
			took.unrated = append(took.unrated, phase.Name)
		default:
			took.phases, took.shortest = took.phases+phase.Seconds, min(took.shortest, phase.Seconds)
		}
	}
	return took
}

// pace counts untimed work against the budget too, but does not let it leave nothing to time.
func (t timing) pace() pace {
	const instant = 1e-6
	bytes, phases := max(t.bytes, 1), max(t.phases, instant)
	return pace{turn: bytes / min(max(t.all, phases), 3*phases), faster: bytes / max(t.shortest, instant)}
}

// calibrate learns how fast the storage is, from short runs that are not kept.
func (s *sizing) calibrate(try trial) error {
	all := s.allocation.Ranks()
	if least := 2 * randomTransfer * int64(max(all, checkpointShards)); s.spaceBytes < least {
		return fmt.Errorf("%w: %s has %s free, and an evaluation with %s needs at least %s", exit.ErrNoRoom,
			s.Dir, units.Bytes(2*s.spaceBytes), units.Plural(all, "rank"), units.Bytes(2*least))
	}
	var err error
	if s.sequential, err = s.measureSpeed(try, figures.StepPerProcess); err != nil {
		return err
	}
	if s.random, err = s.measureSpeed(try, figures.StepRandom); err != nil && !runner.Fatal(err) {
		s.direct = false // The same storage has just taken buffered I/O.
		s.random, err = s.measureSpeed(try, figures.StepRandom)
	}
	return err
}

func (s *sizing) measureSpeed(try trial, step string) (speed, error) {
	found := speed{ranks: s.allocation.Ranks()}
	var err error
	found.one, err = s.pilot(try, slot{step: step, ranks: 1})
	found.all = found.one
	if err == nil && found.ranks > 1 {
		found.all, err = s.pilot(try, slot{step: step, ranks: found.ranks})
	}
	return found, err
}

// pilot starts with 4 KiB a rank and grows by steps that it knows it can afford, since a
// flush cannot be stopped once the cache has taken more than the storage can drain.
// If it cannot afford one full transfer for each rank, it lowers the transfer size.
func (s *sizing) pilot(try trial, slot slot) (pace, error) {
	const maxGrowth = 16
	enough := min(s.share.Seconds()/3, 1)
	affordable := max(s.Budget/16, 2*time.Second).Seconds()
	maxBlock := s.space(slot) / int64(slot.ranks)
	for block := randomTransfer; ; {
		transfer, full := min(block, s.transfer), s.transfer
		if slot.step != figures.StepPerProcess {
			transfer, full = randomTransfer, randomTransfer
		}
		point := s.ofBlocks(slot, block, transfer)
		took, err := try(point)
		if err != nil {
			return pace{}, err
		}
		s.unrated[point.Hosts > 1] = append(s.unrated[point.Hosts > 1], took.unrated...)
		seconds := max(took.phases, 1e-6)
		most := min(maxGrowth, maxBlock/block)
		growth := int64(2 * enough / seconds)
		if transfer < full {
			growth = max(growth, min(full/transfer, int64(affordable/seconds)))
		}
		if growth = powerOfTwoUpTo(min(growth, most)); growth == 1 {
			if transfer < full {
				s.transfer = transfer
			}
			return took.pace(), nil
		}
		block *= growth
	}
}
