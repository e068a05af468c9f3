// Package points names a system's points for a report, and finds those that share a line or can be compared.
package points

import (
	"cmp"
	"slices"
	"strings"

	"github.com/mlior/mlior/internal/base/lists"
	"github.com/mlior/mlior/internal/figures"
	"github.com/mlior/mlior/result"
)

// System is the storage that one or more results measured.
type System struct {
	Label  string
	Files  []*result.File
	Points []*Point // step by step
}

// Point is a pooled point with its place and its names in a report.
type Point struct {
	*figures.Point
	System *System
	// Name tells the point from the others of its system, and ShortName from those of its family.
	Name, ShortName string
}

// NewSystem pools the files' runs, and names the points.
func NewSystem(label string, files []*result.File) *System {
	system := &System{Label: label, Files: files}
	system.Points = lists.Map(figures.Pool(files...), func(p *figures.Point) *Point { return &Point{Point: p, System: system} })
	families := lists.GroupBy(system.Points, (*Point).Family)
	for _, family := range families {
		if family[0].InJob() { // An evaluation measures the ends of a sweep first.
			sortBySweep(family)
		}
		nameAll(family, lists.Where(system.Points, func(p *Point) bool { return p.Family() != family[0].Family() }))
	}
	system.Points = slices.Concat(families...)
	return system
}

// sortBySweep orders numbers by size, and other values as they first appeared.
func sortBySweep(family []*Point) {
	values := lists.Unique(slices.Concat(lists.Map(family, sweepOf)...))
	slices.SortStableFunc(family, func(a, b *Point) int {
		return slices.CompareFunc(a.Sweep, b.Sweep, func(x, y figures.Setting) int {
			if x.Number > 0 || y.Number > 0 {
				return cmp.Compare(x.Number, y.Number)
			}
			return cmp.Compare(slices.Index(values, x), slices.Index(values, y))
		})
	})
}

// nameAll names the points of one family. others are the system's remaining points.
func nameAll(family, others []*Point) {
	step := family[0].Step
	if family[0].Workload().Prepares && slices.ContainsFunc(others, func(p *Point) bool { return p.Step == step }) {
		step = Join(", ", step, "data set")
	}
	for i, own := range figures.Distinct(lists.Map(family, sweepOf)) {
		p := family[i]
		switch {
		case len(own) > 0:
		case p.InJob():
			own = p.Sweep
		default:
			own = Notable(p.Pattern).Without(figures.Hosts, figures.WorkloadName)
		}
		p.ShortName = cmp.Or(Describe(own), step)
		p.Name = Join(", ", step, Describe(own))
		if len(others) == 0 {
			p.Name = p.ShortName
		}
	}
}

// Measured returns the points that have figures.
func (s *System) Measured() []*Point {
	return lists.Where(s.Points, func(p *Point) bool { return len(p.Measures) > 0 })
}

// Score ranks the points of a family by their first kind of phase: writes before
// reads, and cold epochs before warm.
func (p *Point) Score(metric figures.Metric, kinds []figures.Kind) float64 {
	return p.Measure(kinds[0]).Stat(metric).Value
}

// Best returns the point with the highest Score. Like a job's own answer, it passes over
// those that cannot win, as long as another can.
func Best(points []*Point) *Point {
	metric, kinds := figures.CommonMetric(points), figures.Kinds(points)
	canWin := func(p *Point) bool { return p.Measure(kinds[0]) != nil && figures.CanWin(p.Measure(kinds[0]).Codes()) }
	if sound := lists.Where(points, canWin); len(sound) > 0 {
		points = sound
	}
	return slices.MaxFunc(points, func(a, b *Point) int { return cmp.Compare(a.Score(metric, kinds), b.Score(metric, kinds)) })
}

// Join joins the parts that are not empty.
func Join(separator string, parts ...string) string {
	return strings.Join(lists.Where(parts, func(part string) bool { return part != "" }), separator)
}
