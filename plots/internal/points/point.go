// Package points pools the runs of results into points, and decides which points are
// alike enough to share a line or to be compared.
package points

import (
	"cmp"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/mlior/mlior/internal/base/units"
	"github.com/mlior/mlior/result"
)

// System is the storage that one or more results measured.
type System struct {
	Label  string
	Files  []*result.File
	Points []*Point // step by step
}

// Point is the repetitions of one workload under one set of conditions.
type Point struct {
	System *System
	File   *result.File // of the first run
	Step   string       // of a job; else empty
	Runs   []*result.Run
	// Pattern is what the point asks of the storage, and Details are its other conditions.
	Pattern, Details Settings
	// Sweep is what a job varied. Outside a job anything may vary, so it is every setting.
	Sweep Settings
	// Name tells the point from the others of its system, and ShortName from those of its family.
	Name, ShortName string
	Unrated         int // phases that were left out, having moved nothing or taken no time
	Gaps            []*Gap

	family   string // equal for points that differ only in Sweep
	measures []*Measure
}

// NewSystem pools the files' runs.
func NewSystem(label string, files []*result.File) *System {
	system := &System{Label: label, Files: files}
	byKey := map[string]*Point{}
	for index, file := range files {
		for i := range file.Runs {
			run := &file.Runs[i]
			point := newPoint(system, index, run)
			key := point.family + point.Sweep.Key()
			if byKey[key] == nil {
				byKey[key] = point
				system.Points = append(system.Points, point)
			}
			byKey[key].add(run)
		}
	}
	families := GroupBy(system.Points, (*Point).Family)
	for _, family := range families {
		if family[0].InJob() { // an evaluation measures the ends of a sweep first
			sortBySweep(family)
		}
		nameAll(family, Where(system.Points, func(p *Point) bool { return p.family != family[0].family }))
	}
	system.Points = slices.Concat(families...)
	return system
}

// sortBySweep orders numbers by size, and other values as they first appeared.
func sortBySweep(family []*Point) {
	values := Unique(slices.Concat(Map(family, func(p *Point) Settings { return p.Sweep })...))
	slices.SortStableFunc(family, func(a, b *Point) int {
		return slices.CompareFunc(a.Sweep, b.Sweep, func(x, y Setting) int {
			if x.Number > 0 || y.Number > 0 {
				return cmp.Compare(x.Number, y.Number)
			}
			return cmp.Compare(slices.Index(values, x), slices.Index(values, y))
		})
	})
}

func newPoint(system *System, fileIndex int, run *result.Run) *Point {
	p := &Point{System: system, File: system.Files[fileIndex], Pattern: pattern(run), family: string(run.Workload)}
	p.Details = details(run, p.Pattern)
	if run.Point != nil {
		p.Step, p.Sweep = run.Point.Step, sweep(run.Point.Sweep)
		p.family = fmt.Sprintf("%s %d %q", run.Workload, fileIndex, p.Step)
		return p
	}
	p.Sweep = p.Pattern.With(p.Details).With(Settings{{Name: "label", Value: p.File.Label}, {Name: "on", Value: place(run.FileSystem)}}.where(known))
	return p
}

// place tells file systems apart. IOR's output has no mount point, only the test file.
func place(target *result.FileSystem) string {
	if target == nil {
		return ""
	}
	return cmp.Or(target.MountPoint, path.Clean(target.Path))
}

// nameAll names the points of one family. others are the system's remaining points.
func nameAll(family, others []*Point) {
	step := family[0].Step
	if family[0].Workload() == result.WorkloadDataset && slices.ContainsFunc(others, func(p *Point) bool { return p.Step == step }) {
		step = Join(", ", step, "data set")
	}
	for i, own := range Distinct(Map(family, func(p *Point) Settings { return p.Sweep })) {
		p := family[i]
		switch {
		case len(own) > 0:
		case p.InJob():
			own = p.Sweep
		default:
			own = Notable(p.Pattern).Without(Hosts, workload)
		}
		p.ShortName = cmp.Or(own.String(), step)
		if p.Name = Join(", ", step, own.String()); len(others) == 0 {
			p.Name = p.ShortName
		}
	}
}

// add counts, as a job's verdicts do, only those of its runs that finished. A run on its
// own keeps the phases that it completed, with a warning.
func (p *Point) add(run *result.Run) {
	if run.Status == result.OK && len(p.measures) == 0 { // it knows more of itself than a run that failed
		p.Pattern = pattern(run)
		p.Details = details(run, p.Pattern)
		p.Runs = slices.Insert(p.Runs, 0, run)
	} else {
		p.Runs = append(p.Runs, run)
	}
	if run.Point != nil && run.Status != result.OK {
		return
	}
	for i := range run.Phases {
		phase := &run.Phases[i]
		if phase.Withheld() {
			p.withhold(phase)
			continue
		}
		if phase.BytesPerSecond == nil || phase.Seconds < 1e-12 || phase.Seconds > 1e12 || phase.Bytes < 0 {
			p.Unrated++
			continue
		}
		measure := p.Measure(kindOf(phase))
		if measure == nil {
			measure = &Measure{Kind: kindOf(phase)}
			p.measures = append(p.measures, measure)
		}
		measure.add(phase, run)
	}
}

// Run returns a run that stands for the point.
func (p *Point) Run() *result.Run { return p.Runs[0] }

// Workload says what kind of runs the point has.
func (p *Point) Workload() result.Workload { return p.Run().Workload }

// InJob reports whether a job made the point.
func (p *Point) InJob() bool { return p.Run().Point != nil }

// Family is equal for the points of one system that differ only in Sweep.
func (p *Point) Family() string { return p.family }

// Measures returns what the point measured, in order of first appearance.
func (p *Point) Measures() []*Measure { return p.measures }

// Measure returns the phases of one kind, or nil. A nil Point has none.
func (p *Point) Measure(kind Kind) *Measure {
	if p == nil {
		return nil
	}
	for _, measure := range p.measures {
		if measure.Kind == kind {
			return measure
		}
	}
	return nil
}

// Measured returns the points that have figures.
func (s *System) Measured() []*Point {
	return Where(s.Points, func(p *Point) bool { return len(Kinds([]*Point{p})) > 0 })
}

// Metric is what buyers ask of this kind of point.
func (p *Point) Metric() Metric {
	access := p.Run().Access
	switch {
	case p.Workload() == result.WorkloadTrain:
		return Samples
	case p.Workload() == result.WorkloadIOR && access.Random && access.TransferBytes <= 16*units.KiB:
		return IOPS
	default:
		return Bandwidth
	}
}

// MetricOf is the metric that suits all the points.
func MetricOf(points []*Point) Metric {
	if slices.ContainsFunc(points, func(p *Point) bool { return p.Metric() != points[0].Metric() }) {
		return Bandwidth
	}
	return points[0].Metric()
}

// Score ranks the points of a family by their first kind of phase: writes before
// reads, and cold epochs before warm.
func (p *Point) Score(metric Metric, kinds []Kind) float64 {
	return p.Measure(kinds[0]).Stat(metric).Value
}

// Best returns the point with the highest Score.
func Best(points []*Point) *Point {
	metric, kinds := MetricOf(points), Kinds(points)
	return slices.MaxFunc(points, func(a, b *Point) int { return cmp.Compare(a.Score(metric, kinds), b.Score(metric, kinds)) })
}

// Join joins the parts that are not empty.
func Join(separator string, parts ...string) string {
	return strings.Join(Where(parts, func(part string) bool { return part != "" }), separator)
}
