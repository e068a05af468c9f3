package figures

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/dustin/go-humanize"

	"github.com/mlior/mlior/result"
)

// Judge gives the requirement's checks: one, or several for a tier.
func (r Requirement) Judge(points []*Point) []result.Check {
	points = where(points, func(p *Point) bool {
		return p.First.Workload == r.Workload() && (r.Step == "" || p.Step == r.Step)
	})
	var checks []result.Check
	if r.tiers != nil {
		checks = judgeTiers(r.tiers, points)
	} else {
		checks = append(checks, r.check(r.fitting(points)))
	}
	if r.Step != "" {
		for i := range checks {
			checks[i].Name = r.Step + ": " + checks[i].Name
		}
	}
	return checks
}

// fitting keeps IOPS to the random points, if there are any: transfers in order get merged
// and read ahead, and would pass a limit that random ones miss.
func (r Requirement) fitting(points []*Point) []*Point {
	random := where(points, func(p *Point) bool { return p.First.Access.Random })
	if r.figure.unit == result.UnitOperationsPerSecond && len(random) > 0 {
		return random
	}
	return points
}

func (r Requirement) check(points []*Point) result.Check {
	check := result.Check{Name: r.Text, Outcome: result.NotShown, Limit: &r.limit, Unit: r.figure.unit,
		LimitText: string(r.relation) + " " + r.format(r.limit)}
	readings := r.readings(points)
	gap := r.gap(points)
	if len(readings) == 0 {
		check.Detail = cmp.Or(gap, "no point measured "+r.figure.name)
		return check
	}
	decider := r.decider(readings)
	check.Measured, check.MeasuredText = &decider.Value, r.format(decider.Value)
	check.Detail = "at " + decider.Point.Label()
	if decider.divisor != nil && decider.divisor != decider.Point {
		check.Detail += " over " + decider.divisor.Label()
	}
	holds := r.relation.holds(decider.Value, r.limit)
	switch doubt := r.doubt(decider); {
	case doubt != "":
		check.Detail += ": " + doubt
	case gap != "" && (holds == r.every || (r.figure.divisor != nil && !r.every)): // it might have had either peak
		check.Detail = gap
	case holds:
		check.Outcome, check.Detail = result.Pass, check.Detail+r.reservations(decider)
	default:
		check.Outcome = result.Fail
	}
	if !holds && check.MeasuredText == r.format(r.limit) {
		check.MeasuredText = exact(decider.Value, r.figure.unit)
	}
	return check
}

// gap says why the figure is missing at points that should have it, or is empty.
func (r Requirement) gap(points []*Point) string {
	if at := slices.IndexFunc(points, func(p *Point) bool { return len(p.Runs) == 0 }); at >= 0 {
		return points[at].Label() + " did not finish"
	}
	for _, meter := range []Meter{r.figure.meter, r.figure.divisor} {
		if meter != nil && len(meter.withheld(points)) > 0 {
			return noRate(meter.withheld(points))
		}
	}
	return ""
}

// reservations says what a reader should know of a figure that passed.
func (r Requirement) reservations(reading Reading) string {
	var text string
	missed := slices.DeleteFunc(slices.Clone(reading.Samples), func(sample float64) bool { return r.relation.holds(sample, r.limit) })
	if len(missed) > 0 {
		text = fmt.Sprintf("; %d of %d repetitions missed it", len(missed), len(reading.Samples))
	}
	if slices.Contains(reading.Warnings, result.ShortPhase) {
		text += "; " + string(result.ShortPhase)
	}
	return text
}

// readings gives the figure at each point. A ratio that need not hold at every point sets
// peak against peak on each file system, since a point where reads are slow would otherwise pass it.
func (r Requirement) readings(points []*Point) []Reading {
	if r.figure.divisor == nil {
		return r.figure.meter.read(points)
	}
	groups := slices.Collect(slices.Chunk(points, 1))
	if !r.every {
		groups = byFileSystem(points)
	}
	var readings []Reading
	for _, group := range groups {
		above, hasAbove := r.figure.meter.peak(group)
		below, hasBelow := r.figure.divisor.peak(group)
		if hasAbove && hasBelow {
			readings = append(readings, ratio(above, below))
		}
	}
	return readings
}

func byFileSystem(points []*Point) (groups [][]*Point) {
	mount := func(p *Point) string {
		if len(p.Runs) == 0 || p.Runs[0].FileSystem == nil {
			return ""
		}
		return p.Runs[0].FileSystem.MountPoint
	}
	for _, point := range points {
		if at := slices.IndexFunc(groups, func(group []*Point) bool { return mount(group[0]) == mount(point) }); at >= 0 {
			groups[at] = append(groups[at], point)
		} else {
			groups = append(groups, []*Point{point})
		}
	}
	return groups
}

// decider picks the reading that settles the outcome: a sound one that does so alone,
// or else the one whose doubt leaves it open, or else the closest call.
func (r Requirement) decider(readings []Reading) Reading {
	slices.SortStableFunc(readings, r.relation.order)
	if r.every {
		slices.Reverse(readings)
	}
	for _, reading := range readings {
		if r.doubt(reading) == "" && r.relation.holds(reading.Value, r.limit) != r.every {
			return reading
		}
	}
	if doubtful := slices.IndexFunc(readings, func(x Reading) bool { return r.doubt(x) != "" }); r.every && doubtful >= 0 {
		return readings[doubtful]
	}
	return readings[0]
}

// doubt says why a reading proves nothing, or is empty.
func (r Requirement) doubt(reading Reading) string {
	if codes := reading.disqualifiers(); len(codes) > 0 {
		return "the figure carries " + Codes(codes)
	}
	if reading.Withheld > 0 {
		return "some repetitions have no rate (" + Codes(reading.Causes) + ")"
	}
	for _, point := range []*Point{reading.Point, reading.divisor} {
		if point != nil && strings.EqualFold(point.First.Access.API, "DUMMY") {
			return "the DUMMY back end touches no storage"
		}
	}
	if r.figure.unit != result.UnitSeconds {
		return ""
	}
	switch run := reading.Point.Runs[0]; {
	case run.Plan.Scale > 0 && run.Plan.Scale < 1:
		return fmt.Sprintf("only %.2g of the full size ran", run.Plan.Scale)
	case run.Checkpoint != nil && run.Checkpoint.Subset:
		return "only a subset of the shards ran"
	}
	return ""
}

// format prints a rate in the limit's own family of units, so that the two can be compared by eye.
func (r Requirement) format(value float64) string {
	if r.decimal {
		scaled, prefix := humanize.ComputeSI(max(value, 1))
		return fmt.Sprintf("%.2f %sB/s", scaled, prefix)
	}
	return Format(value, r.figure.unit)
}
