package charts

import (
	"slices"
	"strings"

	"github.com/mlior/mlior/internal/base/lists"
	"github.com/mlior/mlior/internal/figures"

	"github.com/mlior/mlior/internal/base/units"
	"github.com/mlior/mlior/internal/render/chart"
	"github.com/mlior/mlior/internal/render/document"
	"github.com/mlior/mlior/plots/internal/points"
	"github.com/mlior/mlior/plots/internal/tables"
	"github.com/mlior/mlior/result"
)

// maxFeatured is how many points are looked at closely.
const maxFeatured = 4

// pass is the typical repetition of one measure of a featured point.
type pass struct {
	point        *points.Point
	measure      *figures.Measure
	phase        *result.Phase
	name         string // of the point; empty if it is the only one
	group        int    // of like points
	colour, dash int
}

func (p pass) title() string { return points.Join(", ", p.name, string(p.measure.Kind)) }

// side lets the phases of different workloads share a panel or a colour.
func (p pass) side() string {
	switch p.measure.Kind {
	case figures.Kind(result.Write), figures.Kind(result.Save):
		return "Writing"
	case figures.WarmEpoch:
		return "Reading, warm"
	case figures.Kind(result.Read), figures.Kind(result.Load), figures.ColdEpoch:
		return "Reading"
	default:
		return tables.Capital(p.measure.Kind)
	}
}

// row starts a table's row with the pass and its warnings.
func (p pass) row(cells ...string) []document.Cell {
	row := document.Row(append([]string{p.title()}, cells...)...)
	row[0].Flags = tables.Flags(p.measure.Codes())
	return row
}

// preparation reports whether a point only made a data set for other points to read.
func preparation(point *points.Point) bool {
	return point.Workload().Prepares && slices.ContainsFunc(point.System.Points, trains)
}

// featured returns every group of like points if there are few, and else the best of each step.
func (b *builder) featured() [][]*points.Point {
	groups := lists.Where(b.like, func(group []*points.Point) bool { return (len(group) > 1 || !b.comparing()) && !preparation(group[0]) })
	if len(groups) == 0 {
		groups = b.like
	}
	if len(groups) > maxFeatured {
		steps := lists.GroupBy(groups, func(group []*points.Point) string { return group[0].Family() })
		groups = lists.Map(steps, func(step [][]*points.Point) []*points.Point {
			firsts := lists.Map(step, func(group []*points.Point) *points.Point { return group[0] })
			return step[slices.Index(firsts, points.Best(firsts))]
		})
	}
	if b.comparing() && len(groups) > 2 { // Each system multiplies the lines.
		byMetric := lists.GroupBy(groups, func(group []*points.Point) figures.Metric { return group[0].Metric() })
		groups = lists.Map(byMetric, func(alike [][]*points.Point) []*points.Point { return alike[0] })
	}
	return groups[:min(len(groups), maxFeatured)]
}

func (b *builder) details() {
	groups := b.featured()
	var all []pass
	for i, name := range groupNames(groups) {
		for _, point := range groups[i] {
			for _, kind := range kindGroups([]*points.Point{point})[0] { // Of metadata, only the files' phases leave a chart legible.
				measure := point.Measure(kind)
				p := pass{point, measure, measure.Typical(), b.tagged(point, name), i, i, i}
				if b.comparing() {
					p.colour = slices.Index(b.systems, point.System)
				}
				all = append(all, p)
			}
		}
	}
	b.latency(lists.Where(all, func(p pass) bool { return p.phase.Latency != nil && p.phase.Latency.Histogram != nil }))
	b.overTime(lists.Where(all, func(p pass) bool { return hasTimeline(p.phase) }))
	b.timeSplit(lists.Where(all, func(p pass) bool { return p.phase.TimeSplit != nil }))
	b.accessSizes(lists.Where(all, func(p pass) bool { return len(p.phase.AccessSizes) > 0 }))
	for _, point := range b.widest() {
		b.workers(point)
	}
}

func (b *builder) addDetail(name, title string, passes []pass, body chart.Body, table document.Table, remarks ...string) {
	list := lists.Unique(lists.Map(passes, func(p pass) *points.Point { return p.point }))
	which := ""
	if slices.ContainsFunc(passes, func(p pass) bool { return len(p.measure.Phases) > 1 }) {
		which = "Of several repetitions, the one with the middle rate."
	}
	b.add(name, Detail, &chart.Chart{
		Title: title, Subtitle: b.conditions(list), Body: body,
		Notes: []string{points.Join(" ", append(remarks, which, caveats(list, "Some of these"))...)},
	}, table)
}

// curves draws a lone point's phases together, or gives writing and reading a panel each.
func curves(passes []pass, x, y chart.Axis, shape func(*result.Phase) []chart.Point) chart.Lines {
	body := chart.Lines{X: x, Y: y}
	if passes[0].name == "" {
		body.Panels = []chart.Panel{{}}
		for i, p := range passes {
			body.Panels[0].Series = append(body.Panels[0].Series,
				chart.Series{Name: tables.Capital(p.measure.Kind), Colour: i, Dash: i, Stroke: chart.Curve, Points: shape(p.phase)})
		}
		return body
	}
	for _, ofSide := range lists.GroupBy(passes, pass.side) {
		body.Panels = append(body.Panels, chart.Panel{Title: ofSide[0].side(), Series: lists.Map(ofSide, func(p pass) chart.Series {
			return chart.Series{Name: p.name, Colour: p.colour, Dash: p.dash, Stroke: chart.Curve, Points: shape(p.phase)}
		})})
	}
	return body
}

func (b *builder) latency(passes []pass) {
	if len(passes) == 0 {
		return
	}
	table := document.Table{Columns: tables.Columns([]string{"Phase"}, "Mean", "Median", "99%", "99.9%", "Slowest")}
	for _, p := range passes {
		l := p.phase.Latency
		table.Rows = append(table.Rows, p.row(lists.Map([]float64{l.MeanSeconds, l.P50Seconds, l.P99Seconds, l.P999Seconds, l.MaxSeconds}, units.Seconds)...))
	}
	x, y := chart.Axis{Label: "Time for one call", Unit: chart.Seconds, Log: true}, chart.Axis{Label: "Calls done in that time", Unit: chart.Percent}
	b.addDetail("latency", "Latency distribution", passes, curves(passes, x, y, cumulative), table)
}

// cumulative is a staircase, since a histogram says nothing of what lies between its bounds.
func cumulative(phase *result.Phase) []chart.Point {
	histogram := phase.Latency.Histogram
	counts := histogram.Counts[:min(len(histogram.Counts), len(histogram.UpToSeconds))]
	var total, sum float64
	for _, count := range counts {
		total += float64(count)
	}
	var steps []chart.Point
	for i, count := range counts {
		steps = append(steps, chart.Point{X: histogram.UpToSeconds[i], Value: chart.Value{Y: 100 * sum / total}})
		sum += float64(count)
		steps = append(steps, chart.Point{X: histogram.UpToSeconds[i], Value: chart.Value{Y: 100 * (sum / total)}})
	}
	return steps
}

func fileWord(kind figures.Kind) string { return strings.ReplaceAll(string(kind), " ", "-") }
