package figures

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/dustin/go-humanize"

	"github.com/mlior/mlior/internal/base/lists"
	"github.com/mlior/mlior/result"
)

// Judge gives the requirement's checks: one, or several for a tier.
func (r Requirement) Judge(points []*Point) []result.Check {
	points = lists.Where(points, func(p *Point) bool {
		return p.Run().Workload == r.Workload() && (r.Step == "" || p.Step == r.Step)
	})
	var checks []result.Check
	if r.tiers != nil {
		checks = judgeTiers(r.tiers, points)
	} else {
		checks = append(checks, r.check(r.eligible(points)))
	}
	if r.Step != "" {
		for i := range checks {
			checks[i].Name = r.Step + ": " + checks[i].Name
		}
	}
	return checks
}

// eligible keeps IOPS to the random points, if there are any: transfers in order get merged
// and read ahead, and would pass a limit that random ones miss.
func (r Requirement) eligible(points []*Point) []*Point {
	random := lists.Where(points, func(p *Point) bool { return p.Run().Access.Random })
	if r.figure.Metric == IOPS && len(random) > 0 {
		return random
	}
	return points
}

func (r Requirement) check(points []*Point) result.Check {
	check := result.Check{Name: r.Text, Outcome: result.NotShown, Limit: &r.limit, Unit: r.figure.unit(),
		LimitText: string(r.relation) + " " + r.format(r.limit)}
	readings := r.readings(points)
	gap := r.gap(points)
	if len(readings) == 0 {
		check.Detail = cmp.Or(gap, "no point measured "+r.figure.Words)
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
	case gap != "" && (holds == r.every || (r.figure.Over != "" && !r.every)): // The missing point might have changed the outcome.
		check.Detail = gap
	case holds:
		check.Outcome, check.Detail = result.Pass, check.Detail+r.reservations(decider)
	default:
		check.Outcome = result.Fail
	}
	if !holds && check.MeasuredText == r.format(r.limit) {
		check.MeasuredText = exact(decider.Value, r.figure.unit())
	}
	return check
}

// gap says why the figure is missing at points that should have it, or is empty.
func (r Requirement) gap(points []*Point) string {
	if at := slices.IndexFunc(points, (*Point).unfinished); at >= 0 {
		return points[at].Label() + " did not finish"
	}
	for _, figure := range []Figure{r.figure, r.figure.divisor()} {
		if readings := figure.withheld(points); len(readings) > 0 {
			return noRate(readings)
		}
	}
	return ""
}

// reservations says what a reader should know of a figure that passed. Noise matters only if a repetition missed the limit.
func (r Requirement) reservations(reading Reading) string {
	var text string
	missed := lists.Where(reading.Stat.Samples, func(sample float64) bool { return !r.relation.holds(sample, r.limit) })
	if len(missed) > 0 {
		text = fmt.Sprintf("; %d of %d repetitions missed it", len(missed), len(reading.Stat.Samples))
	}
	if caveats := lists.Where(reading.Warnings, func(code result.WarningCode) bool { return code != result.Noisy }); len(caveats) > 0 {
		text += "; " + Codes(caveats, ", ")
	}
	return text
}

// readings gives the figure at each point. A ratio that need not hold at every point sets
// peak against peak on each file system, since a point where reads are slow would otherwise pass it.
func (r Requirement) readings(points []*Point) []Reading {
	if r.figure.Over == "" {
		return r.figure.read(points)
	}
	groups := slices.Collect(slices.Chunk(points, 1))
	if !r.every {
		groups = lists.GroupBy(points, mountPoint)
	}
	var readings []Reading
	for _, group := range groups {
		above, hasAbove := r.figure.peak(group)
		below, hasBelow := r.figure.divisor().peak(group)
		if hasAbove && hasBelow {
			readings = append(readings, ratio(above, below))
		}
	}
	return readings
}

func mountPoint(p *Point) string {
	if p.unfinished() || p.Run().FileSystem == nil {
		return ""
	}
	return p.Run().FileSystem.MountPoint
}

// decider picks the reading that settles the outcome. It prefers a sound one that settles it
// alone, then one whose doubt leaves it open, and otherwise takes the closest call.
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
	if doubt := reading.doubt(); doubt != "" {
		return doubt
	}
	if r.figure.unit() != result.UnitSeconds {
		return ""
	}
	switch run := reading.Point.Run(); {
	case scaled(run):
		return fmt.Sprintf("only %.2g of the full size ran", run.Plan.Scale)
	case run.Checkpoint != nil && run.Checkpoint.Subset:
		return "only a subset of the shards ran"
	}
	return ""
}

// format prints a rate in the limit's own family of units, so that the two can be compared by eye.
func (r Requirement) format(value float64) string {
	if r.decimal {
		number, prefix := humanize.ComputeSI(max(value, 1))
		return fmt.Sprintf("%.2f %sB/s", number, prefix)
	}
	if r.figure.Over != "" {
		return format(value, result.UnitRatio)
	}
	return r.figure.Metric.Format(value)
}
