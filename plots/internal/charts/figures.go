// Package charts chooses the charts that a set of results supports, each with its table.
package charts

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/mlior/mlior/internal/base/lists"
	"github.com/mlior/mlior/internal/figures"

	"github.com/mlior/mlior/internal/render/chart"
	"github.com/mlior/mlior/internal/render/document"
	"github.com/mlior/mlior/plots/internal/points"
	"github.com/mlior/mlior/plots/internal/tables"
)

// Section is the part of a report that a figure belongs in.
type Section string

// These sections hold charts of any workload. Each workload also has a section of its own.
const (
	Balance Section = "Shared files, and writes against reads"
	Detail  Section = "Inside the runs"
)

// Sections lists them in order.
func Sections() []Section {
	own := lists.Unique(lists.Map(figures.Workloads, func(w figures.Workload) Section { return Section(w.Section) }))
	return append(slices.Insert(own, 1, Balance), Detail)
}

// Figure is a chart and the numbers behind it.
type Figure struct {
	Name    string // unique, and fit for a file name
	Section Section
	Chart   *chart.Chart
	Table   document.Table
}

// Set is the figures of a report.
type Set struct {
	Figures []Figure
	// Shown holds the points whose main figures are in some chart.
	Shown map[*points.Point]bool
}

// A large sweep has hundreds of slices. Reports draw the fastest, and tabulate all.
const (
	maxSlices     = 3  // charts of one kind for one step
	maxSweeps     = 40 // line charts in all
	maxCategories = 20 // groups of bars in one chart
)

type builder struct {
	Set
	systems []*points.System
	all     []*points.Point   // the points that have figures
	like    [][]*points.Point // every point once, with its matches in the other systems
	lines   []points.Line
	names   map[string]int
}

// Build draws one system, or several on the same charts.
func Build(systems []*points.System) Set {
	b := &builder{Set: Set{Shown: map[*points.Point]bool{}}, systems: systems, names: map[string]int{}}
	b.all = slices.Concat(lists.Map(systems, (*points.System).Measured)...)
	b.lines = slices.Concat(lists.Map(systems, (*points.System).Lines)...)
	b.like = points.Match(systems)
	matched := setOf(slices.Concat(b.like...))
	for _, point := range b.all {
		if !matched[point] {
			b.like = append(b.like, []*points.Point{point})
		}
	}
	scaling := b.sweeps(setOf(b.stripeMaps()))
	b.formats()
	b.checkpoints()
	b.singles()
	b.utilisation(scaling)
	b.sharedFiles(scaling)
	b.ratios(scaling)
	b.details()
	return b.Set
}

func setOf(list []*points.Point) map[*points.Point]bool {
	set := map[*points.Point]bool{}
	for _, point := range list {
		set[point] = true
	}
	return set
}

func (b *builder) comparing() bool { return len(b.systems) > 1 }

func (b *builder) show(list []*points.Point) { maps.Copy(b.Shown, setOf(list)) }

func (b *builder) add(name string, section Section, picture *chart.Chart, table document.Table) {
	b.names[name]++
	if b.names[name] > 1 {
		name = fmt.Sprintf("%s-%d", name, b.names[name])
	}
	if at := slices.IndexFunc(figures.Workloads, func(w figures.Workload) bool { return Section(w.Section) == section && w.Note != "" }); at >= 0 {
		picture.Notes = append(picture.Notes, figures.Workloads[at].Note)
	}
	b.Figures = append(b.Figures, Figure{name, section, picture, tables.Tidy(table)})
}

func sectionOf(point *points.Point) Section { return Section(point.Workload().Section) }

// conditions says what the points have in common, so that the chart can stand alone.
func (b *builder) conditions(list []*points.Point) string {
	held := points.Notable(points.CommonPattern(list))
	if list[0].InJob() {
		held = held.With(figures.Common(lists.Map(list, func(p *points.Point) figures.Settings { return p.Sweep })...))
	}
	for _, setting := range figures.Common(lists.Map(list, func(p *points.Point) figures.Settings { return p.Details })...) {
		if slices.Contains([]string{"buffering", "stripe", figures.StripeCount, figures.StripeSize, figures.Scale}, setting.Name) {
			held = held.With(figures.Settings{setting})
		}
	}
	if b.comparing() {
		return tables.Capital(points.Describe(held))
	}
	return points.Join(": ", b.systems[0].Label, points.Describe(held))
}

// tagged puts the system's label before a name where there are several systems.
func (b *builder) tagged(point *points.Point, name string) string {
	if b.comparing() {
		return points.Join(": ", point.System.Label, name)
	}
	return name
}

func measuresOf(list []*points.Point) []*figures.Measure {
	return slices.Concat(lists.Map(list, func(p *points.Point) []*figures.Measure { return p.Measures })...)
}

func value(measure *figures.Measure, metric figures.Metric) chart.Value {
	stat := measure.Stat(metric)
	return chart.Value{Y: stat.Value, Low: stat.Min, High: stat.Max, Missing: stat.N == 0, Doubtful: measure.Doubtful()}
}

// notes explains the error bars and the hollow marks. Kinds narrow it to the items that they work on.
func notes(list []*points.Point, kinds ...figures.Kind) []string {
	list = lists.Map(list, func(p *points.Point) *points.Point {
		drawn := func(kind figures.Kind) bool { return len(kinds) == 0 || itemsOf(kind) == itemsOf(kinds[0]) }
		return &points.Point{Point: &figures.Point{
			Measures: lists.Where(p.Measures, func(m *figures.Measure) bool { return drawn(m.Kind) }),
			Gaps:     lists.Where(p.Gaps, func(gap *figures.Gap) bool { return drawn(gap.Kind) }),
		}}
	})
	counts := lists.Map(measuresOf(list), func(m *figures.Measure) int { return len(m.Phases) })
	spread := "One repetition of each, so the spread is unknown."
	if fewest, most := slices.Min(counts), slices.Max(counts); fewest < most {
		spread = fmt.Sprintf("Spreads run from the lowest to the highest of %d to %d repetitions.", fewest, most)
	} else if most > 1 {
		spread = fmt.Sprintf("Spreads run from the lowest to the highest of %d repetitions.", most)
	}
	return []string{points.Join(" ", spread, caveats(list, "Hollow marks"))}
}

// caveats names the warnings that the points carry. doubtful says which figures the serious ones spoil.
func caveats(list []*points.Point, doubtful string) string {
	codes := slices.Concat(lists.Map(measuresOf(list), (*figures.Measure).Codes)...)
	var sentences []string
	if serious := lists.Where(codes, figures.Disqualifies); len(serious) > 0 {
		sentences = append(sentences, doubtful+" may overstate the storage ("+figures.Codes(serious, ", ")+").")
	}
	if mild := slices.DeleteFunc(codes, figures.Disqualifies); len(mild) > 0 {
		sentences = append(sentences, "Warnings on some or all figures: "+figures.Codes(mild, ", ")+".")
	}
	gaps := slices.Concat(lists.Map(list, func(p *points.Point) []*figures.Gap { return p.Gaps })...)
	for _, alike := range lists.GroupBy(gaps, func(gap *figures.Gap) figures.Kind { return gap.Kind }) {
		causes := figures.Codes(slices.Concat(lists.Map(alike, (*figures.Gap).Codes)...), ", ")
		sentences = append(sentences, fmt.Sprintf("%ss that have no rate are left out (%s).", tables.Capital(alike[0].Kind), causes))
	}
	return strings.Join(sentences, " ")
}
