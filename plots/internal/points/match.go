package points

import (
	"cmp"
	"slices"

	"github.com/mlior/mlior/internal/base/lists"
	"github.com/mlior/mlior/internal/figures"
)

// Match finds the like points of different systems. Each group has two or more points,
// in the order of the systems, and no point is in two groups.
//
// Points are alike if they have the same Pattern and pass SameSamples. Where one system has several
// with that pattern, as in a stripe sweep, they must also agree in whatever tells those apart.
func Match(systems []*System) [][]*Point {
	all := slices.Concat(lists.Map(systems, (*System).Measured)...)
	var groups [][]*Point
	for _, group := range lists.GroupBy(all, func(p *Point) string { return p.Pattern.Key() }) {
		for _, part := range separate(group) {
			groups = append(groups, lists.Where(part, func(p *Point) bool { return SameSamples(part[0], p) }))
		}
	}
	return lists.Where(groups, func(group []*Point) bool { return len(group) >= 2 })
}

// SameSamples reports whether the points' samples, if any, are near enough in mean size for
// samples per second to compare. --scale and --sample-size change it under a workload's name.
func SameSamples(list ...*Point) bool {
	const tolerance = 1.1
	sizes := lists.Map(list, func(p *Point) float64 { return figures.MeanSample(p.Run()) })
	return slices.Max(sizes) <= tolerance*slices.Min(sizes)
}

// conditions is every setting of the point.
func (p *Point) conditions() figures.Settings {
	return p.Pattern.With(p.Sweep).With(p.Details).With(figures.Settings{{Name: "step", Value: p.Step}}.Known())
}

// separate splits a group until no system has two points in one part.
func separate(group []*Point) [][]*Point {
	bySystem := lists.GroupBy(group, func(p *Point) *System { return p.System })
	crowded := slices.IndexFunc(bySystem, func(own []*Point) bool { return len(own) > 1 })
	if crowded < 0 {
		return [][]*Point{group}
	}
	if len(bySystem) == 1 {
		return nil
	}
	own := varied(bySystem[crowded], (*Point).conditions)
	if len(own) == 0 { // The system ran the same job twice, so the first speaks for it.
		return separate(lists.Where(group, func(p *Point) bool { return !slices.Contains(bySystem[crowded][1:], p) }))
	}
	var parts [][]*Point
	name := slices.MinFunc(own, func(a, b string) int { return cmp.Compare(splitOrder(a), splitOrder(b)) })
	for _, part := range lists.GroupBy(group, func(p *Point) string { return p.conditions().Get(name).Value }) {
		parts = append(parts, separate(part)...)
	}
	return parts
}

// splitOrder ranks the settings that can split a group. A step's name may mean nothing to
// the other system, and an evaluation fits its sizes to each.
func splitOrder(name string) int {
	return slices.Index([]string{"step", figures.Scale, figures.SampleSize, figures.SizePerRank, figures.TotalSize, figures.BlockSize, figures.Segments}, name)
}

// Differences names the settings in which like points differ.
func Differences(group []*Point) []string { return varied(group, (*Point).Compared) }

// Compared is the settings that a comparison lists.
func (p *Point) Compared() figures.Settings {
	return p.Pattern.With(p.Details).With(figures.Granted(p.Run())).Without(figures.RanksPerHost)
}

// SharedFilePairs finds the points of a system that differ only in that one uses a file per
// process and the other a shared file, in that order.
func (s *System) SharedFilePairs() [][2]*Point {
	key := func(p *Point) string {
		if !p.InJob() {
			return p.Sweep.Without(figures.FilePerProc, figures.BlockSize, figures.Segments).Key()
		}
		// A job fits sizes to the time that it has, and may give each of the two its own step.
		return p.Pattern.With(p.Sweep).With(p.Details.Without(figures.SizePerRank, figures.TotalSize, figures.BlockSize, figures.Segments, "time-limit", "stripe")).Without(figures.FilePerProc).Key()
	}
	var pairs [][2]*Point
	for _, group := range lists.GroupBy(lists.Where(s.Measured(), func(p *Point) bool { return p.Pattern.Has(figures.FilePerProc) }), key) {
		candidates := [][]*Point{group}
		if len(group) > 2 {
			candidates = lists.GroupBy(group, (*Point).Family)
		}
		for _, two := range candidates {
			if len(two) == 2 && two[0].Run().Access.SharedFile != two[1].Run().Access.SharedFile {
				if two[0].Run().Access.SharedFile {
					slices.Reverse(two)
				}
				pairs = append(pairs, [2]*Point(two))
			}
		}
	}
	return pairs
}
