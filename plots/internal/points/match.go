package points

import (
	"cmp"
	"slices"
)

// Match finds the like points of different systems. Each group has two or more points,
// in the order of the systems, and no point is in two groups.
//
// Like points have the same Pattern and SameSamples. Where one system has several with that pattern, as
// in a stripe sweep, they must also agree in whatever tells those apart.
func Match(systems []*System) [][]*Point {
	all := slices.Concat(Map(systems, (*System).Measured)...)
	var groups [][]*Point
	for _, group := range GroupBy(all, func(p *Point) string { return p.Pattern.Key() }) {
		for _, part := range separate(group) {
			groups = append(groups, Where(part, func(p *Point) bool { return SameSamples(part[0], p) }))
		}
	}
	return Where(groups, func(group []*Point) bool { return len(group) >= 2 })
}

// SameSamples reports whether the points' samples, if any, are near enough in mean size for
// samples per second to compare. --scale and --sample-size change it under a workload's name.
func SameSamples(list ...*Point) bool {
	const tolerance = 1.1
	sizes := Map(list, func(p *Point) float64 { return meanSample(p.Run()) })
	return slices.Max(sizes) <= tolerance*slices.Min(sizes)
}

// conditions is every setting of the point.
func (p *Point) conditions() Settings {
	return p.Pattern.With(p.Sweep).With(p.Details).With(Settings{{Name: "step", Value: p.Step}}.where(known))
}

// separate splits a group until no system has two points in one part.
func separate(group []*Point) [][]*Point {
	bySystem := GroupBy(group, func(p *Point) *System { return p.System })
	crowded := slices.IndexFunc(bySystem, func(own []*Point) bool { return len(own) > 1 })
	if crowded < 0 {
		return [][]*Point{group}
	}
	if len(bySystem) == 1 {
		return nil
	}
	own := slices.Concat(Distinct(Map(bySystem[crowded], (*Point).conditions))...)
	if len(own) == 0 { // the same job twice: the first speaks for the system
		return separate(Where(group, func(p *Point) bool { return !slices.Contains(bySystem[crowded][1:], p) }))
	}
	var parts [][]*Point
	name := slices.MinFunc(own, func(a, b Setting) int { return cmp.Compare(vagueness(a.Name), vagueness(b.Name)) }).Name
	for _, part := range GroupBy(group, func(p *Point) string { return p.conditions().Get(name).Value }) {
		parts = append(parts, separate(part)...)
	}
	return parts
}

// vagueness ranks the settings that can split a group. A step's name may mean nothing to
// the other system, and an evaluation fits its sizes to each.
func vagueness(name string) int {
	return slices.Index([]string{"step", Scale, sampleSize, sizePerRank, TotalSize, blockSize, segments}, name)
}

// Differences names the settings in which like points differ.
func Differences(group []*Point) []string {
	own := slices.Concat(Distinct(Map(group, (*Point).Compared))...)
	return Unique(Map(own, func(s Setting) string { return s.Name }))
}

// Compared is the settings that a comparison lists.
func (p *Point) Compared() Settings { return p.Pattern.With(p.Details).Without(RanksPerHost) }

// LayoutPairs finds the points of a system that differ only in that one uses a file per
// process and the other a shared file, in that order.
func (s *System) LayoutPairs() [][2]*Point {
	key := func(p *Point) string {
		if !p.InJob() {
			return p.Sweep.Without(FilePerProc, blockSize, segments).Key()
		}
		// A job fits sizes to the time that it has, and may give each layout its own step.
		return p.Pattern.With(p.Sweep).With(p.Details.Without(sizePerRank, TotalSize, blockSize, segments, "time-limit", "stripe")).Without(FilePerProc).Key()
	}
	var pairs [][2]*Point
	for _, group := range GroupBy(Where(s.Measured(), func(p *Point) bool { return p.Pattern.Has(FilePerProc) }), key) {
		candidates := [][]*Point{group}
		if len(group) > 2 {
			candidates = GroupBy(group, (*Point).Family)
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
