package evaluate

import (
	"fmt"
	"time"

	"github.com/mlior/mlior/internal/base/exit"
	"github.com/mlior/mlior/internal/base/units"
	"github.com/mlior/mlior/internal/figures"
	"github.com/mlior/mlior/jobs/internal/runner"
	"github.com/mlior/mlior/jobs/internal/sweep"
)

// A trial writes and reads a point once, and returns the seconds that both phases took,
// and those that it took in all, with eviction and clean-up. They only size the work to the
// budget and are never shown, so a phase whose rate is withheld counts like any other.
type trial func(*sweep.Point) (seconds, allSeconds float64, err error)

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
func (s *sizing) pilot(try trial, slot slot) (bytesPerSecond float64, err error) {
	const maxGrowth = 16
	enough := s.share.Seconds() / 3
	affordable := max(s.Budget/16, 2*time.Second).Seconds()
	maxBlock := s.spaceBytes / int64(slot.ranks)
	for block := randomTransfer; ; {
		transfer, full := min(block, s.transfer), s.transfer
		if slot.step == figures.StepRandom {
			transfer, full = randomTransfer, randomTransfer
		}
		seconds, allSeconds, err := try(s.ior(slot, block, transfer))
		if err != nil {
			return 0, err
		}
		seconds = max(seconds, 1e-6)
		most := min(maxGrowth, maxBlock/block)
		growth := int64(2 * enough / seconds)
		if transfer < full {
			growth = max(growth, min(full/transfer, int64(affordable/seconds)))
		}
		if growth = powerOfTwoUpTo(min(growth, most)); growth == 1 {
			if transfer < full {
				s.transfer = transfer
			}
			// Untimed work counts against the budget too, but must not leave nothing to time.
			return float64(block) * float64(slot.ranks) / min(max(allSeconds, seconds), 3*seconds), nil
		}
		block *= growth
	}
}
