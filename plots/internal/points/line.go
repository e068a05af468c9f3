package points

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/mlior/mlior/internal/base/lists"
	"github.com/mlior/mlior/internal/figures"
)

// Line is points of one family that differ in one setting, and only in what follows from it.
type Line struct {
	X      string
	Points []*Point // in order of X
}

// At is the value of the line's setting at a point.
func (l Line) At(p *Point) figures.Setting {
	if p.Sweep.Has(l.X) {
		return p.Sweep.Get(l.X)
	}
	return p.Pattern.Get(l.X)
}

// Held is the part of Sweep that the line does not vary.
func (l Line) Held() figures.Settings {
	return figures.Common(lists.Map(l.Points, sweepOf)...).Without(l.X)
}

// Pattern is the part of the points' pattern that the line does not vary.
func (l Line) Pattern() figures.Settings { return CommonPattern(l.Points).Without(l.X) }

// CommonPattern is the part of their pattern that the points share.
func CommonPattern(points []*Point) figures.Settings {
	return figures.Common(lists.Map(points, func(p *Point) figures.Settings { return p.Pattern })...)
}

// Concurrency reports whether a setting multiplies the workers in proportion.
func Concurrency(name string) bool {
	return name == figures.Ranks || name == figures.Hosts || name == figures.RanksPerHost || name == figures.Threads
}

// Lines finds every line of two or more measured points.
func (s *System) Lines() []Line {
	var lines []Line
	seen := map[string]bool{}
	for _, family := range lists.GroupBy(s.Measured(), (*Point).Family) {
		for _, x := range varied(family, sweepOf) {
			for _, free := range followers(family[0], x) {
				free = append(free, x)
				for _, group := range lists.GroupBy(family, func(p *Point) string { return p.Sweep.Without(free...).Key() }) {
					if line, ok := newLine(x, group); ok && !seen[line.identity()] {
						seen[line.identity()] = true
						lines = append(lines, line)
					}
				}
			}
		}
	}
	return lines
}

func (l Line) identity() string {
	return fmt.Sprint(lists.Map(l.Points, func(p *Point) string { return fmt.Sprintf("%p", p) }))
}

// varied names the settings that are not the same at all points. of gives a point's settings.
func varied(points []*Point, of func(*Point) figures.Settings) []string {
	own := slices.Concat(figures.Distinct(lists.Map(points, of))...)
	return lists.Unique(lists.Map(own, func(s figures.Setting) string { return s.Name }))
}

func sweepOf(p *Point) figures.Settings { return p.Sweep }

// followers lists the sets of settings that may change along with x. In a job all else
// follows from the sweep. Runs that were launched apart must keep the hosts or the ranks
// on each, and the size for each rank or in all.
func followers(p *Point, x string) [][]string {
	switch {
	case p.InJob():
		return [][]string{nil}
	case x == figures.Ranks && p.Workload().WithRanks != nil:
		return p.Workload().WithRanks
	case x == figures.Ranks:
		return [][]string{{figures.Hosts, figures.RanksPerHost}}
	case x == figures.TransferSize:
		return [][]string{nil, {figures.BlockSize, figures.Segments}}
	case x == figures.SizePerRank:
		return [][]string{{figures.TotalSize, figures.Segments}, {figures.TotalSize, figures.BlockSize}}
	default:
		return [][]string{nil}
	}
}

// newLine reports false unless each point has a place of its own on a logarithmic axis.
func newLine(x string, points []*Point) (Line, bool) {
	line := Line{X: x}
	line.Points = slices.SortedFunc(slices.Values(points), func(a, b *Point) int { return cmp.Compare(line.At(a).Number, line.At(b).Number) })
	places := lists.Map(line.Points, func(p *Point) float64 { return line.At(p).Number })
	return line, len(places) >= 2 && places[0] > 0 && len(slices.Compact(places)) == len(points)
}
