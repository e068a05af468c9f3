package evaluate

import (
	"time"

	"github.com/mlior/mlior/internal/base/lists"
	"github.com/mlior/mlior/internal/figures"
)

const (
	// steadySeconds is what the faster phase of a point is sized to take. Under 3 s it would be
	// a short-phase, and the rest allows for a pilot that was slower than the real run.
	steadySeconds = 4.5
	// rehearsedShare of its size is what a point runs at in its own pilot.
	rehearsedShare = 1.0 / 8
	// spareShare of the budget that the pilots leave is kept for error.
	spareShare = 0.1
)

// sized is a slot with the bytes that it moves, and the seconds that a turn of it should take.
type sized struct {
	slot
	bytes, seconds float64
}

// steady sizes a slot so that even its faster phase is long enough, as far as there is space.
func (s *sizing) steady(slot slot, pace pace) sized {
	bytes := pace.faster * steadySeconds
	return sized{slot, bytes, min(bytes, float64(s.space(slot))) / pace.turn}
}

// choose sizes the slots that the budget can run with steady phases, and leaves out the rest. An
// essential slot needs room for one pass of all that is chosen, and any other for every repetition.
// left gives the time that remains. Where no steady point fits, every slot gets an equal share.
func (s *sizing) choose(try trial, left func() time.Duration) ([]sized, error) {
	var chosen []sized
	pass := func() float64 { return lists.Sum(chosen, func(c sized) float64 { return c.seconds }) }
	room := func() float64 { return (1 - spareShare) * left().Seconds() }
	fits := func(next sized, pilot float64) bool {
		passes := float64(Repetitions)
		if next.essential {
			passes = 1
		}
		late := 0.0
		if chosen == nil { // One steady point is worth running late for.
			late = s.Budget.Seconds() / 4
		}
		return s.Budget >= keptBudget && passes*(pass()+next.seconds)+pilot*next.seconds <= room()+late
	}
	for _, slot := range slots(s.allocation) {
		if slot.step == figures.StepSmallFiles {
			if !fits(sized{slot: slot, seconds: 3 * steadySeconds}, rehearsedShare) { // It has three phases at the least.
				continue
			}
			if err := s.calibrateSmallFiles(try); err != nil {
				return nil, err
			}
		}
		guess := s.steady(slot, s.speedOf(slot).at(slot.ranks))
		if !fits(guess, rehearsedShare) {
			continue
		}
		// A shared file or a checkpoint may run at quite another speed than the first pilots did.
		guess.bytes = min(guess.bytes, float64(s.space(slot))) * rehearsedShare
		took, err := try(s.point(guess))
		if err != nil {
			return nil, err
		}
		if next := s.steady(slot, took.pace()); fits(next, 0) {
			chosen = append(chosen, next)
		}
	}
	if chosen == nil {
		if err := s.calibrateSmallFiles(try); err != nil {
			return nil, err
		}
		return lists.Map(slots(s.allocation), func(slot slot) sized {
			return sized{slot, s.speedOf(slot).at(slot.ranks).turn * s.share.Seconds(), s.share.Seconds()}
		}), nil
	}
	// Time that is too little for another point or pass lengthens the phases.
	passes := max(1, min(Repetitions, int(left().Seconds()/pass())))
	stretch := max(1, (1-spareShare)*room()/(float64(passes)*pass()))
	return lists.Map(chosen, func(c sized) sized { return sized{c.slot, c.bytes * stretch, c.seconds * stretch} }), nil
}
