package figures

import (
	"fmt"
	"slices"

	"github.com/mlior/mlior/internal/base/lists"
	"github.com/mlior/mlior/internal/base/units"
	"github.com/mlior/mlior/internal/figures/repeats"
	"github.com/mlior/mlior/result"
)

// Reading is one figure of one point.
type Reading struct {
	Point *Point
	// Measured is false if the point lacks the figure. Withheld and Causes may then say why.
	Measured bool
	// Value is the figure over all repetitions. Where lower is better, it is the worst of them.
	Value    float64
	Stat     repeats.Stat
	Warnings []result.WarningCode
	// Withheld counts the phases that have no rate, and so no part in Value. Causes says why.
	Withheld int
	Causes   []result.WarningCode

	divisor *Point           // of a ratio
	reasons []result.Warning // hold the message of each warning
}

// At reads the figure at a point.
func (f Figure) At(p *Point) Reading {
	kind := p.JudgedKind(f.Phase)
	reading := Reading{Point: p, Stat: p.Measure(kind).Stat(f.Metric)}
	if gap := p.Gap(kind); gap != nil {
		reading.Withheld, reading.Causes = gap.Phases, union(gap.Codes())
	}
	if reading.Stat.N == 0 {
		return reading
	}
	reading.Value, reading.reasons = reading.Stat.Value, p.Measure(kind).Warnings
	if f.Metric.ofCalls() {
		reading.reasons = slices.Concat(reading.reasons, p.Measure(kind).callWarnings)
	}
	reading.Warnings = union(codesOf(reading.reasons))
	if metrics[f.Metric].lowerIsBetter {
		reading.Value = reading.Stat.Max
	}
	reading.Measured = reading.Value > 0 || !f.Metric.IsRate()
	return reading
}

func bandwidth(name result.PhaseName) Figure { return Figure{Phase: name, Metric: Bandwidth} }

func iops(name result.PhaseName) Figure { return Figure{Phase: name, Metric: IOPS} }

// divisor is the figure that a ratio divides by.
func (f Figure) divisor() Figure { return Figure{Phase: f.Over, Metric: f.Metric} }

func (f Figure) unit() result.Unit {
	if f.Over != "" {
		return result.UnitRatio
	}
	return f.Metric.Unit()
}

func (f Figure) all(points []*Point) []Reading { return lists.Map(points, f.At) }

// read gives the readings of the points that have the figure.
func (f Figure) read(points []*Point) []Reading {
	return lists.Where(f.all(points), func(r Reading) bool { return r.Measured })
}

// peak gives the highest reading.
func (f Figure) peak(points []*Point) (Reading, bool) {
	readings := f.read(points)
	if len(readings) == 0 {
		return Reading{}, false
	}
	return slices.MaxFunc(readings, byValue), true
}

// withheld gives the readings of the points at which a phase behind the figure has no rate.
func (f Figure) withheld(points []*Point) []Reading {
	return lists.Where(f.all(points), func(r Reading) bool { return r.Withheld > 0 })
}

// noRate says where phases were withheld, and why. It takes at least one reading.
func noRate(readings []Reading) string {
	causes := union(lists.FlatMap(readings, func(r Reading) []result.WarningCode { return r.Causes }))
	text := "no rate at " + readings[0].Point.Label()
	if len(readings) > 1 {
		text += " and " + units.Plural(len(readings)-1, "other point")
	} else if own := readings[0]; own.Stat.N > 0 {
		text += fmt.Sprintf(" in %d of %d repetitions", own.Withheld, own.Withheld+own.Stat.N)
	}
	if len(causes) > 0 {
		text += " (" + Codes(causes, ", ") + ")"
	}
	return text
}

func union(codes []result.WarningCode, more ...result.WarningCode) []result.WarningCode {
	all := slices.Concat([]result.WarningCode{}, codes, more)
	slices.Sort(all)
	return slices.Compact(all)
}
