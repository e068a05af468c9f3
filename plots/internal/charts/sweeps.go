package charts

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/mlior/mlior/internal/render/chart"
	"github.com/mlior/mlior/plots/internal/points"
	"github.com/mlior/mlior/plots/internal/tables"
	"github.com/mlior/mlior/result"
)

// maxIdeals is how many ideal lines a panel can hold and still be read.
const maxIdeals = 3

// sweeps draws a chart for each setting that was varied, and returns the lines that
// it drew against concurrency. A heat map stands in for the stripe lines of mapped points.
func (b *builder) sweeps(mapped map[*points.Point]bool) (scaling []points.Line) {
	lines := points.Where(b.lines, func(l points.Line) bool {
		return !mapped[l.Points[0]] || (l.X != points.StripeCount && l.X != points.StripeSize)
	})
	slices.SortStableFunc(lines, func(a, c points.Line) int { return cmp.Compare(interest(c.X), interest(a.X)) })
	var charts [][]points.Line
	for _, group := range points.GroupBy(lines, b.chartKey) {
		charts = append(charts, slice(b.withLonePoints(group))...)
	}
	byStep := func(lines []points.Line) string {
		return fmt.Sprint(lines[0].Points[0].Workload(), lines[0].Points[0].Step, lines[0].X)
	}
	room := maxSweeps
	for _, ofStep := range points.GroupBy(charts, byStep) {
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

func interest(x string) int {
	if points.Concurrency(x) {
		return 1
	}
	return 0
}

// chartKey is equal for lines that belong on one chart: a step's own lines, or in a
// comparison the like lines of every system.
func (b *builder) chartKey(line points.Line) string {
	first := line.Points[0]
	if !b.comparing() {
		key := fmt.Sprint(first.Family(), line.X, points.MetricOf(line.Points))
		if points.Concurrency(line.X) {
			key += line.Pattern().Get(points.FilePerProc).Value
		}
		return key
	}
	held := line.Pattern()
	if first.InJob() {
		held = held.With(line.Held())
	}
	return likeKey(line.X, held)
}

func likeKey(x string, held points.Settings) string {
	if x == points.Ranks {
		held = held.Without(points.Hosts)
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
		lone := points.Where(b.all, func(p *points.Point) bool {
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
	if own := points.Distinct(points.Map(lines, points.Line.Held))[0]; len(own) > 0 {
		inner = own[len(own)-1].Name
	}
	var charts [][]points.Line
	for _, group := range points.GroupBy(lines, func(l points.Line) string { return l.Held().Without(inner).Key() }) {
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
	peaks := points.Map(all, func(one T) float64 {
		list := members(one)
		return points.Best(list).Score(points.Bandwidth, points.Kinds(list))
	})
	order := make([]int, len(all))
	for i := range order {
		order[i] = i
	}
	slices.SortStableFunc(order, func(i, j int) int { return cmp.Compare(peaks[j], peaks[i]) })
	kept = points.Map(order[:maxSlices], func(i int) T { return all[i] })
	return kept, fmt.Sprintf("The results have %d such slices, of which only the fastest are drawn.", len(all))
}

func (b *builder) sweep(lines []points.Line, note string) {
	list, traces, x := pointsOf(lines), b.traces(lines), lines[0].X
	metric := points.MetricOf(list)
	name, against := "sweep", strings.ToLower(xAxis(lines[0]).Label)
	switch {
	case points.Concurrency(x):
		name = "concurrency"
	case x == points.TransferSize:
		name = x
	}
	ideal := points.Concurrency(x) && len(traces) <= maxIdeals
	b.add(name, sectionOf(list[0]), &chart.Chart{
		Title:    subject(list, metric) + " against " + against + qualifier(list),
		Subtitle: b.conditions(list),
		Notes:    append(notes(list), note),
		Body:     lineChart(traces, metric, ideal),
	}, lineTable(traces, kindColumns(points.Kinds(list), metric)))
	b.show(list)
}

// subject is what a chart's title says that it measures.
func subject(list []*points.Point, metric points.Metric) string {
	what := strings.ToLower(metric.Axis().Label)
	switch list[0].Workload() {
	case result.WorkloadTrain:
		return tables.Capital(what)
	case result.WorkloadDataset:
		return "Making the data set: " + what
	}
	if metric == points.IOPS {
		what = "IOPS"
	}
	return tables.Capital(kindList(list) + " " + what)
}

// kindList is "write and read", or the like.
func kindList(list []*points.Point) string {
	return tables.List(points.Map(points.Kinds(list), func(k points.Kind) string { return string(k) }))
}

// qualifier tells apart the titles of an evaluation's charts.
func qualifier(list []*points.Point) string {
	pattern := points.CommonPattern(list)
	if pattern.Get("order").Value == "random" && pattern.Has(points.TransferSize) {
		return ": random " + pattern.Get(points.TransferSize).Text()
	}
	if pattern.Has(points.FilePerProc) {
		return ": " + pattern.Get(points.FilePerProc).Value
	}
	return ""
}
