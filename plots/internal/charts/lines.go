package charts

import (
	"cmp"
	"slices"
	"strings"

	"github.com/mlior/mlior/internal/base/lists"
	"github.com/mlior/mlior/internal/figures"

	"github.com/mlior/mlior/internal/render/chart"
	"github.com/mlior/mlior/internal/render/document"
	"github.com/mlior/mlior/plots/internal/points"
	"github.com/mlior/mlior/plots/internal/tables"
)

// widestTable is the most columns of figures that fit across a printed page.
const widestTable = 6

// trace is a line as a chart shows it.
type trace struct {
	points.Line
	name         string
	colour, dash int
}

func pointsOf(lines []points.Line) []*points.Point {
	return slices.Concat(lists.Map(lines, func(l points.Line) []*points.Point { return l.Points })...)
}

func systemOf(line points.Line) *points.System { return line.Points[0].System }

// traces names each line by what sets it apart. In a comparison a system keeps one colour.
func (b *builder) traces(lines []points.Line) []trace {
	patterns := figures.Distinct(lists.Map(lines, points.Line.Pattern))
	traces := make([]trace, len(lines))
	for i, line := range lines {
		siblings := lists.Where(lines, func(other points.Line) bool { return systemOf(other) == systemOf(line) })
		place := len(lists.Where(lines[:i], func(other points.Line) bool { return systemOf(other) == systemOf(line) }))
		own := points.Notable(patterns[i]).With(figures.Distinct(lists.Map(siblings, points.Line.Held))[place])
		traces[i] = trace{Line: line, name: b.tagged(line.Points[0], points.Describe(own)), colour: i}
		if b.comparing() {
			traces[i].colour, traces[i].dash = slices.Index(b.systems, systemOf(line)), place
		}
	}
	names := lists.Map(traces, func(t trace) string { return t.name })
	if len(traces) > 1 && (len(lists.Unique(names)) < len(names) || slices.Contains(names, "")) {
		for i := range traces {
			traces[i].name = points.Join(", ", traces[i].name, traces[i].Points[0].Step)
		}
	}
	return traces
}

func (t trace) series(figure func(*points.Point) chart.Value) chart.Series {
	return chart.Series{Name: t.name, Colour: t.colour, Dash: t.dash, Points: lists.Map(t.Points, func(p *points.Point) chart.Point {
		return chart.Point{X: t.At(p).Number, Value: figure(p)}
	})}
}

func xAxis(line points.Line) chart.Axis {
	axis := points.Axis(line.X)
	if line.X == figures.Ranks {
		axis.Label = cmp.Or(line.Points[0].Workload().RankLabel, axis.Label)
	}
	return axis
}

// lineChart draws one trace's kinds of phase together, or gives each kind a panel. Metadata
// always gets panels, each on its own scale, since a lookup may be a hundred times faster than a change.
func lineChart(traces []trace, kinds []figures.Kind, metric figures.Metric, ideal bool) chart.Lines {
	body := chart.Lines{X: xAxis(traces[0].Line), Y: points.MetricAxis(metric), OwnY: metric == figures.Operations}
	apart := len(traces) > 1 || body.OwnY
	for k, kind := range kinds {
		if apart {
			body.Panels = append(body.Panels, chart.Panel{Title: tables.Capital(kind)})
		} else if k == 0 {
			body.Panels = []chart.Panel{{}}
		}
		panel := &body.Panels[len(body.Panels)-1]
		for _, t := range traces {
			series := t.series(func(p *points.Point) chart.Value { return value(p.Measure(kind), metric) })
			if !apart {
				series.Name, series.Colour = points.Join(": ", t.name, tables.Capital(kind)), k
			}
			panel.Series = append(panel.Series, series)
			if ideal && len(series.Points) > 1 {
				panel.Series = append(panel.Series, idealSeries(series))
			}
		}
	}
	return body
}

// kindGroups divides the points' kinds of phase among charts. Metadata has too many for one, so
// files, folders and trees each get their own.
func kindGroups(list []*points.Point) [][]figures.Kind {
	return lists.GroupBy(figures.Kinds(list), itemsOf)
}

// itemsOf says what a phase of metadata works on. It is empty for other phases.
func itemsOf(kind figures.Kind) string {
	prefix, _, _ := strings.Cut(string(kind), "-")
	return map[string]string{"file": "files", "dir": "folders", "tree": "trees"}[prefix]
}

// idealSeries grows in proportion from the first point, which is a curve on a logarithmic axis.
func idealSeries(measured chart.Series) chart.Series {
	const step = 1.08
	ideal := chart.Series{Name: "Ideal: in proportion to the first point", Colour: measured.Colour, Stroke: chart.Ideal}
	known := lists.Where(measured.Points, func(p chart.Point) bool { return !p.Missing })
	if len(known) < 2 {
		return chart.Series{Stroke: chart.Ideal}
	}
	first, last := known[0], known[len(known)-1].X
	for x := first.X; len(ideal.Points) < 1000; x *= step {
		x = min(x, last)
		ideal.Points = append(ideal.Points, chart.Point{X: x, Value: chart.Value{Y: first.Y * x / first.X}})
		if x == last {
			break
		}
	}
	return ideal
}

// column is one figure of a point.
type column struct {
	name string
	cell func(*points.Point) document.Cell
}

func kindColumns(kinds []figures.Kind, metric figures.Metric) []column {
	return lists.Map(kinds, func(kind figures.Kind) column {
		return column{tables.Capital(kind), func(p *points.Point) document.Cell { return tables.Figure(p, kind, metric) }}
	})
}

// lineTable has a row for each place on the axis where that fits, and else a row for each point.
func lineTable(traces []trace, columns []column) document.Table {
	label := xAxis(traces[0].Line).Label
	if len(traces)*len(columns) > widestTable {
		table := document.Table{Columns: tables.Columns([]string{"Line", label}, lists.Map(columns, func(c column) string { return c.name })...)}
		for _, t := range traces {
			for _, point := range t.Points {
				cells := lists.Map(columns, func(c column) document.Cell { return c.cell(point) })
				table.Rows = append(table.Rows, append(document.Row(t.name, points.Text(t.At(point))), cells...))
			}
		}
		return table
	}
	table := document.Table{Columns: tables.Columns([]string{label})}
	places := lists.FlatMap(traces, func(t trace) []float64 {
		return lists.Map(t.Points, func(p *points.Point) float64 { return t.At(p).Number })
	})
	slices.Sort(places)
	places = slices.Compact(places)
	table.Rows = lists.Map(places, func(x float64) []document.Cell { return document.Row(points.Axis(traces[0].X).Unit.Format(x)) })
	for _, c := range columns {
		for _, t := range traces {
			table.Columns = append(table.Columns, document.Column{Name: points.Join(", ", c.name, t.name), Numeric: true})
			for row := range table.Rows {
				table.Rows[row] = append(table.Rows[row], document.Cell{Text: tables.Missing})
			}
			for _, point := range t.Points {
				row, _ := slices.BinarySearch(places, t.At(point).Number)
				table.Rows[row][len(table.Columns)-1] = c.cell(point)
			}
		}
	}
	return table
}
