// Package figures is the one road from runs to figures. It pools runs into points, says which
// figures are sound, and judges rules and requirements. It reads only results, so the terminal,
// the verdict and a report made later all agree. What it knows of each workload is in table.go.
package figures

import (
	"cmp"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/mlior/mlior/internal/base/lists"
	"github.com/mlior/mlior/result"
)

// Point is the repetitions of one workload under one set of conditions.
type Point struct {
	File *result.File // of the first run
	// Step and Coordinates place the point in a job. Outside a job they are empty.
	Step        string
	Coordinates []result.Coordinate
	// Runs begins with one that finished, if any did.
	Runs []*result.Run
	// Failure is the error of the last run that failed.
	Failure *result.Failure
	// Pattern is what the point asks of the storage, and Details are its other conditions.
	Pattern, Details Settings
	// Sweep is what a job varied. Outside a job anything may vary, so it is every setting.
	Sweep Settings
	// Measures and Gaps hold the phases with and without a rate, in order of first appearance.
	Measures []*Measure
	Gaps     []*Gap
	// Unrated counts the phases that were left out because they did nothing or took no time.
	Unrated int

	family  string
	periods map[int]period // when its runs ran, by the index of their result
}

func newPoint(file *result.File, fileIndex int, run *result.Run) *Point {
	p := &Point{File: file, Pattern: pattern(run), family: string(run.Workload), periods: map[int]period{}}
	p.Details = details(run, p.Pattern)
	if run.Point != nil {
		p.Step, p.Coordinates, p.Sweep = run.Point.Step, run.Point.Sweep, sweep(run.Point.Sweep)
		p.family = fmt.Sprintf("%s %d %q", run.Workload, fileIndex, p.Step)
		return p
	}
	p.Sweep = p.Pattern.With(p.Details).With(Settings{{Name: "label", Value: file.Label}, {Name: "on", Value: place(run.FileSystem)}}.Known())
	return p
}

// place tells file systems apart. IOR's output has no mount point, only the test file.
func place(target *result.FileSystem) string {
	if target == nil {
		return ""
	}
	return cmp.Or(target.MountPoint, path.Clean(target.Path))
}

// add counts a job's run only if it finished. A run on its own keeps the phases that it
// completed, with a warning.
func (p *Point) add(run *result.Run) {
	if run.Status == result.OK && len(p.Runs) > 0 && p.unfinished() {
		// A run that finished records more of its settings than one that failed.
		p.Pattern = pattern(run)
		p.Details = details(run, p.Pattern)
		p.Runs = slices.Insert(p.Runs, 0, run)
	} else {
		p.Runs = append(p.Runs, run)
	}
	if run.Status != result.OK {
		p.Failure = run.Error
		if run.Point != nil {
			return
		}
	}
	for i := range run.Phases {
		phase := &run.Phases[i]
		switch kind := kindOf(phase); {
		case phase.Withheld():
			if p.Gap(kind) == nil {
				p.Gaps = append(p.Gaps, &Gap{Kind: kind})
			}
			p.Gap(kind).add(phase)
		case phase.Rate() == nil || phase.Seconds < 1e-12 || phase.Seconds > 1e12 || phase.Bytes < 0:
			p.Unrated++
		default:
			if p.Measure(kind) == nil {
				p.Measures = append(p.Measures, &Measure{Kind: kind})
			}
			p.Measure(kind).add(phase, run)
		}
	}
}

// Run returns a run that stands for the point.
func (p *Point) Run() *result.Run { return p.Runs[0] }

// Workload returns the row of the point's workload.
func (p *Point) Workload() Workload { return WorkloadNamed(p.Run().Workload) }

// InJob reports whether a job made the point.
func (p *Point) InJob() bool { return p.Run().Point != nil }

// Family is equal for the points of one system that differ only in Sweep.
func (p *Point) Family() string { return p.family }

func (p *Point) unfinished() bool { return p.Run().Status != result.OK }

func (p *Point) finishedRuns() []*result.Run {
	return lists.Where(p.Runs, func(run *result.Run) bool { return run.Status == result.OK })
}

// Measure returns the phases of one kind that have a rate, or nil.
func (p *Point) Measure(kind Kind) *Measure {
	return lists.Find(p.Measures, func(m *Measure) bool { return m.Kind == kind })
}

// Gap returns the withheld phases of one kind, or nil.
func (p *Point) Gap(kind Kind) *Gap {
	return lists.Find(p.Gaps, func(g *Gap) bool { return g.Kind == kind })
}

// JudgedKind is the kind that speaks for a phase. Warm epochs do so only where none was cold.
func (p *Point) JudgedKind(name result.PhaseName) Kind {
	switch {
	case name != result.Epoch:
		return Kind(name)
	case p.Measure(ColdEpoch) == nil && p.Gap(ColdEpoch) == nil:
		return WarmEpoch
	default:
		return ColdEpoch
	}
}

// Label names a point of a job: "sequential ranks=4 api=POSIX".
func Label(step string, sweep []result.Coordinate) string {
	words := lists.Map(sweep, func(c result.Coordinate) string { return c.Name + "=" + c.Value })
	return strings.TrimSpace(step + " " + strings.Join(words, " "))
}

// Label names the point.
func (p *Point) Label() string { return Label(p.Step, p.Coordinates) }

// Trial is the last coordinate of each trial in a search for the most accelerators.
const Trial = "accelerators"

func (p *Point) isTrial() bool {
	return len(p.Coordinates) > 0 && p.Coordinates[len(p.Coordinates)-1].Name == Trial
}

// Steps groups a job's points by step, in order.
func Steps(points []*Point) [][]*Point {
	return lists.GroupBy(points, func(p *Point) string { return p.Step })
}

func ofStep(points []*Point, step string) []*Point {
	return lists.Where(points, func(p *Point) bool { return p.Step == step })
}
