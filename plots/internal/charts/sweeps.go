package charts

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/mlior/mlior/internal/base/lists"
	"github.com/mlior/mlior/internal/figures"

	"github.com/mlior/mlior/internal/render/chart"
	"github.com/mlior/mlior/plots/internal/points"
	"github.com/mlior/mlior/plots/internal/tables"
)

// maxIdeals is how many ideal lines a panel can hold and still be read.
const maxIdeals = 3

// sweeps draws a chart for each setting that was varied, and returns the lines that
// it drew against concurrency. A heat map stands in for the stripe lines of mapped points.
func (b *builder) sweeps(mapped map[*points.Point]bool) (scaling []points.Line) {
	lines := lists.Where(b.lines, func(l points.Line) bool {
		return !mapped[l.Points[0]] || (l.X != figures.StripeCount && l.X != figures.StripeSize)
	})
	lines = lists.First(lines, func(l points.Line) bool { return points.Concurrency(l.X) })
	charts := lists.FlatMap(lists.GroupBy(lines, b.chartKey), func(group []points.Line) [][]points.Line { return slice(b.withLonePoints(group)) })
	byStep := func(lines []points.Line) string {
		return fmt.Sprint(lines[0].Points[0].Workload().Name, lines[0].Points[0].Step, lines[0].X)
	}
	room := maxSweeps
	for _, ofStep := range lists.GroupBy(charts, byStep) {
		kept, note := fastest(ofStep, pointsOf)
		for _, lines := range kept[:min(len(kept), room)] {
			room--
			b.sweep(lines, note)
			if points.Concurrency(lines[0].X) {
				scaling = append(scaling, lines...)
			}
		}
	}
	return scaling
}

// chartKey is equal for lines that belong on one chart: a step's own lines, or in a
// comparison the like lines of every system.
func (b *builder) chartKey(line points.Line) string {
	first := line.Points[0]
	if !b.comparing() {
		key := fmt.Sprint(first.Family(), line.X, figures.CommonMetric(line.Points))
		if points.Concurrency(line.X) {
			key += line.Pattern().Get(figures.FilePerProc).Value
		}
		return key
	}
	held := line.Pattern()
	if first.InJob() {
		held = held.With(line.Held())
	}
	return likeKey(line.X, held)
}

func likeKey(x string, held figures.Settings) string {
	if x == figures.Ranks {
		held = held.Without(figures.Hosts)
	}
	return x + held.Without(x).Key()
}

// withLonePoints adds the like point of each system that has no line, such as a vendor's one run.
func (b *builder) withLonePoints(lines []points.Line) []points.Line {
	x, key := lines[0].X, b.chartKey(lines[0])
	for _, system := range b.systems {
		if slices.ContainsFunc(lines, func(l points.Line) bool { return systemOf(l) == system }) {
			continue
		}
		lone := lists.Where(b.all, func(p *points.Point) bool {
			return p.System == system && p.Pattern.Get(x).Number > 0 && likeKey(x, p.Pattern) == key
		})
		if len(lone) == 1 {
			lines = append(lines, points.Line{X: x, Points: lone})
		}
	}
	return lines
}

// slice divides more lines than there are colours, so that each chart varies one more setting.
func slice(lines []points.Line) [][]points.Line {
	if len(lines) <= chart.Colours {
		return [][]points.Line{lines}
	}
	var inner string
	if own := figures.Distinct(lists.Map(lines, points.Line.Held))[0]; len(own) > 0 {
		inner = own[len(own)-1].Name
	}
	var charts [][]points.Line
	for _, group := range lists.GroupBy(lines, func(l points.Line) string { return l.Held().Without(inner).Key() }) {
		count := (len(group)-1)/chart.Colours + 1
		charts = slices.AppendSeq(charts, slices.Chunk(group, (len(group)-1)/count+1))
	}
	return charts
}

// fastest keeps the slices with the highest figures, and gives a note if it dropped any.
func fastest[T any](all []T, members func(T) []*points.Point) (kept []T, note string) {
	if len(all) <= maxSlices {
		return all, ""
	}
	type scored struct {
		slice T
		peak  float64
	}
	ranked := lists.Map(all, func(one T) scored {
		list, metric := members(one), figures.Bandwidth
		if figures.CommonMetric(list) == figures.Operations {
			metric = figures.Operations
		}
		return scored{one, points.Best(list).Score(metric, figures.Kinds(list))}
	})
	slices.SortStableFunc(ranked, func(a, b scored) int { return cmp.Compare(b.peak, a.peak) })
	kept = lists.Map(ranked[:maxSlices], func(s scored) T { return s.slice })
	return kept, fmt.Sprintf("The results have %d such slices, of which only the fastest are drawn.", len(all))
}

func (b *builder) sweep(lines []points.Line, note string) {
	list, traces, x := pointsOf(lines), b.traces(lines), lines[0].X
	metric := figures.CommonMetric(list)
	name, against := "sweep", strings.ToLower(xAxis(lines[0]).Label)
	switch {
	case points.Concurrency(x):
		name = "concurrency"
	case x == figures.TransferSize:
		name = x
	}
	ideal := points.Concurrency(x) && len(traces) <= maxIdeals
	for _, kinds := range kindGroups(list) {
		b.add(name, sectionOf(list[0]), &chart.Chart{
			Title:    subject(list, kinds, metric) + " against " + against + qualifier(list),
			Subtitle: b.conditions(list),
			Notes:    append(notes(list, kinds...), note),
			Body:     lineChart(traces, kinds, metric, ideal),
		}, lineTable(traces, kindColumns(kinds, metric)))
	}
	b.show(list)
}

// subject is what a chart's title says that it measures.
func subject(list []*points.Point, kinds []figures.Kind, metric figures.Metric) string {
	what := strings.ToLower(metric.Label())
	if title := list[0].Workload().Title; title != "" {
		return tables.Capital(fmt.Sprintf(title, points.Join(" on ", what, itemsOf(kinds[0]))))
	}
	if metric == figures.IOPS {
		what = "IOPS"
	}
	return tables.Capital(kindList(list) + " " + what)
}

// kindList is "write and read", or the like.
func kindList(list []*points.Point) string {
	return tables.List(lists.Map(figures.Kinds(list), func(k figures.Kind) string { return string(k) }))
}

// qualifier tells apart the titles of an evaluation's charts.
func qualifier(list []*points.Point) string {
	pattern := points.CommonPattern(list)
	if pattern.Get("order").Value == "random" && pattern.Has(figures.TransferSize) {
		return ": random " + points.Text(pattern.Get(figures.TransferSize))
	}
	if pattern.Has(figures.FilePerProc) {
		return ": " + pattern.Get(figures.FilePerProc).Value
	}
	return ""
}
