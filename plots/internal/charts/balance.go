package charts

import (
	"slices"
	"strings"

	"github.com/mlior/mlior/internal/render/chart"
	"github.com/mlior/mlior/internal/render/document"
	"github.com/mlior/mlior/plots/internal/points"
	"github.com/mlior/mlior/plots/internal/tables"
)

// layouts draws a shared file beside a file per process: as lines where both were scaled, else as bars.
func (b *builder) layouts(scaling []points.Line) {
	pairs := slices.Concat(points.Map(b.systems, (*points.System).LayoutPairs)...)
	shared := map[*points.Point]*points.Point{}
	for _, pair := range pairs {
		shared[pair[0]] = pair[1]
	}
	var paired []points.Line
	for _, line := range scaling {
		line.Points = points.Where(line.Points, func(p *points.Point) bool { return shared[p] != nil })
		if len(line.Points) >= 2 {
			paired = append(paired, line)
		}
	}
	alike := points.GroupBy(paired, func(l points.Line) string {
		if b.comparing() {
			return b.chartKey(l)
		}
		return l.X + l.Points[0].Family() + l.Held().Key()
	})
	kept, note := fastest(alike, pointsOf)
	for _, lines := range kept {
		b.layoutLines(lines, shared, note)
	}
	drawn := setOf(pointsOf(paired))
	rest := points.Where(pairs, func(pair [2]*points.Point) bool { return !drawn[pair[0]] })
	for _, alike := range points.GroupBy(rest, func(pair [2]*points.Point) points.Metric { return pair[0].Metric() }) {
		kept, note := fastest(slices.Collect(slices.Chunk(alike, maxCategories/2)), pairedPoints)
		if len(paired) == 0 || len(kept) == 1 {
			b.layoutBars(kept[0], note)
		}
	}
}

func pairedPoints(pairs [][2]*points.Point) []*points.Point {
	return slices.Concat(points.Map(pairs, func(pair [2]*points.Point) []*points.Point { return pair[:] })...)
}

func (b *builder) layoutLines(perProcess []points.Line, shared map[*points.Point]*points.Point, note string) {
	var lines []points.Line
	var pairs [][2]*points.Point
	var names []string
	for _, line := range perProcess {
		lines = append(lines, line, points.Line{X: line.X, Points: points.Map(line.Points, func(p *points.Point) *points.Point { return shared[p] })})
		for _, point := range line.Points {
			pairs, names = append(pairs, [2]*points.Point{point, shared[point]}), append(names, b.tagged(point, line.At(point).Phrase()))
		}
	}
	b.addLayouts(pairs, names, note, lineChart(b.traces(lines), points.MetricOf(pairedPoints(pairs)), false))
}

func (b *builder) layoutBars(pairs [][2]*points.Point, note string) {
	metric := pairs[0][0].Metric()
	body := chart.Bars{Axis: metric.Axis(), Series: []chart.BarSeries{{Name: "File per process"}, {Name: "Shared file"}}}
	var names []string
	for i, own := range points.Distinct(points.Map(pairs, func(pair [2]*points.Point) points.Settings {
		if b.comparing() && !pair[0].InJob() {
			return pair[0].Pattern
		}
		return pair[0].Pattern.With(pair[0].Sweep)
	})) {
		names = append(names, b.tagged(pairs[i][0], own.String()))
		for _, kind := range points.Kinds(pairs[i][:]) {
			body.Categories = append(body.Categories, points.Join(", ", names[i], string(kind)))
			for side, point := range pairs[i] {
				body.Series[side].Values = append(body.Series[side].Values, value(point.Measure(kind), metric))
			}
		}
	}
	b.addLayouts(pairs, names, note, body)
}

func (b *builder) addLayouts(pairs [][2]*points.Point, names []string, note string, body chart.Body) {
	list := pairedPoints(pairs)
	metric := points.MetricOf(list)
	table := document.Table{Columns: tables.Columns([]string{"Point"}, "File per process", "Shared file", "Shared over per-process (95% interval)")}
	for i, pair := range pairs {
		for _, kind := range points.Kinds(pair[:]) {
			own, shared := pair[0].Measure(kind), pair[1].Measure(kind)
			table.Rows = append(table.Rows, append(document.Row(points.Join(", ", names[i], string(kind))),
				tables.Figure(pair[0], kind, metric), tables.Figure(pair[1], kind, metric), tables.Ratio(shared, own, metric)))
		}
	}
	b.add("shared-file", Balance, &chart.Chart{
		Title: "A shared file against a file per process", Subtitle: b.conditions(list), Notes: append(notes(list), note), Body: body,
	}, table)
}

// writeAndRead returns the two measures of a point that has a write/read ratio, or nils.
func writeAndRead(point *points.Point) (write, read *points.Measure) {
	write, read = point.Measure(points.Write), point.Measure(points.Read)
	if write == nil || read == nil || point.Metric() != points.Bandwidth || read.Stat(points.Bandwidth).Min <= 0 {
		return nil, nil
	}
	return write, read
}

func hasRatio(point *points.Point) bool {
	write, _ := writeAndRead(point)
	return write != nil
}

// writeShare is the write rate as a percentage of the read rate, with its widest spread.
func writeShare(point *points.Point) chart.Value {
	if point == nil || !hasRatio(point) {
		return chart.Value{Missing: true}
	}
	write, read := writeAndRead(point)
	w, r := write.Stat(points.Bandwidth), read.Stat(points.Bandwidth)
	return chart.Value{Y: 100 * w.Value / r.Value, Low: 100 * w.Min / r.Max, High: 100 * w.Max / r.Min, Doubtful: write.Doubtful() || read.Doubtful()}
}

func writeShareCell(point *points.Point) document.Cell {
	if !hasRatio(point) {
		return document.Cell{Text: tables.Missing}
	}
	write, read := writeAndRead(point)
	share := writeShare(point)
	cell := document.Cell{Text: chart.Percent.Format(share.Y), Flags: tables.Flags(append(write.Codes(), read.Codes()...))}
	if share.Low < share.High {
		cell.Detail = chart.Percent.Format(share.Low) + " to " + chart.Percent.Format(share.High)
	}
	return cell
}

// ratios draws writes against reads: along the scaling lines if there are any, else as bars.
func (b *builder) ratios(scaling []points.Line) {
	axis := chart.Axis{Label: "Write rate over read rate", Unit: chart.Percent}
	guides := []chart.Guide{{Name: "50%: the usual aim for checkpoints", Value: 50}}
	add := func(list []*points.Point, title, note string, body chart.Body, table document.Table) {
		spread := ""
		if slices.ContainsFunc(list, func(p *points.Point) bool { return writeShare(p).Low < writeShare(p).High }) {
			spread = "Error bars pair the slowest write with the fastest read, and the reverse."
		}
		doubt := strings.Replace(caveats(list, "Hollow marks"), "may overstate the storage", "prove nothing", 1)
		b.add("write-read-ratio", Balance, &chart.Chart{
			Title: title, Subtitle: b.conditions(list), Notes: []string{points.Join(" ", spread, doubt), note}, Body: body,
		}, table)
	}
	scaling = points.Where(scaling, func(l points.Line) bool { return slices.ContainsFunc(l.Points, hasRatio) })
	for _, alongX := range points.GroupBy(scaling, func(l points.Line) string { return l.X }) {
		kept, note := fastest(slice(alongX), pointsOf)
		traces := b.traces(kept[0])
		series := points.Map(traces, func(t trace) chart.Series { return t.series(writeShare) })
		body := chart.Lines{X: xAxis(kept[0][0]), Y: axis, Guides: guides, Panels: []chart.Panel{{Series: series}}}
		add(pointsOf(kept[0]), "Writes as a share of reads, against "+strings.ToLower(body.X.Label), note, body,
			lineTable(traces, []column{{"Write over read", writeShareCell}}))
	}
	if len(scaling) > 0 || !slices.ContainsFunc(b.all, hasRatio) {
		return
	}
	pages, note := b.pages(b.likeGroups(hasRatio))
	body := chart.Bars{Axis: axis, Guides: guides, Categories: groupNames(pages[0]), Series: b.systemSeries()}
	for s, system := range b.systems {
		body.Series[s].Values = points.Map(pages[0], func(group []*points.Point) chart.Value { return writeShare(inSystem(group, system)) })
	}
	list := slices.Concat(pages[0]...)
	add(list, "Writes as a share of reads", note, body, b.barTable(list, []column{{"Write over read", writeShareCell}}))
}
