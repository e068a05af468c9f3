package charts

import (
	"slices"
	"strings"

	"github.com/mlior/mlior/internal/base/lists"
	"github.com/mlior/mlior/internal/figures"
	"github.com/mlior/mlior/result"

	"github.com/mlior/mlior/internal/render/chart"
	"github.com/mlior/mlior/internal/render/document"
	"github.com/mlior/mlior/plots/internal/points"
	"github.com/mlior/mlior/plots/internal/tables"
)

// sharedFiles draws a shared file beside a file per process: as lines where both were scaled, else as bars.
func (b *builder) sharedFiles(scaling []points.Line) {
	pairs := slices.Concat(lists.Map(b.systems, (*points.System).SharedFilePairs)...)
	shared := map[*points.Point]*points.Point{}
	for _, pair := range pairs {
		shared[pair[0]] = pair[1]
	}
	var paired []points.Line
	for _, line := range scaling {
		line.Points = lists.Where(line.Points, func(p *points.Point) bool { return shared[p] != nil })
		if len(line.Points) >= 2 {
			paired = append(paired, line)
		}
	}
	alike := lists.GroupBy(paired, func(l points.Line) string {
		if b.comparing() {
			return b.chartKey(l)
		}
		return l.X + l.Points[0].Family() + l.Held().Key()
	})
	kept, note := fastest(alike, pointsOf)
	for _, lines := range kept {
		b.sharedFileLines(lines, shared, note)
	}
	drawn := setOf(pointsOf(paired))
	rest := lists.Where(pairs, func(pair [2]*points.Point) bool { return !drawn[pair[0]] })
	for _, alike := range lists.GroupBy(rest, func(pair [2]*points.Point) figures.Metric { return pair[0].Metric() }) {
		kept, note := fastest(slices.Collect(slices.Chunk(alike, maxCategories/2)), pairedPoints)
		if len(paired) == 0 || len(kept) == 1 {
			b.sharedFileBars(kept[0], note)
		}
	}
}

func pairedPoints(pairs [][2]*points.Point) []*points.Point {
	return slices.Concat(lists.Map(pairs, func(pair [2]*points.Point) []*points.Point { return pair[:] })...)
}

func (b *builder) sharedFileLines(perProcess []points.Line, shared map[*points.Point]*points.Point, note string) {
	var lines []points.Line
	var pairs [][2]*points.Point
	var names []string
	for _, line := range perProcess {
		lines = append(lines, line, points.Line{X: line.X, Points: lists.Map(line.Points, func(p *points.Point) *points.Point { return shared[p] })})
		for _, point := range line.Points {
			pairs, names = append(pairs, [2]*points.Point{point, shared[point]}), append(names, b.tagged(point, points.Phrase(line.At(point))))
		}
	}
	b.addSharedFile(pairs, names, note, lineChart(b.traces(lines), figures.Kinds(pointsOf(lines)), figures.CommonMetric(pairedPoints(pairs)), false))
}

func (b *builder) sharedFileBars(pairs [][2]*points.Point, note string) {
	metric := pairs[0][0].Metric()
	body := chart.Bars{Axis: points.MetricAxis(metric), Series: []chart.BarSeries{{Name: "File per process"}, {Name: "Shared file"}}}
	var names []string
	for i, own := range figures.Distinct(lists.Map(pairs, func(pair [2]*points.Point) figures.Settings {
		if b.comparing() && !pair[0].InJob() {
			return pair[0].Pattern
		}
		return pair[0].Pattern.With(pair[0].Sweep)
	})) {
		names = append(names, b.tagged(pairs[i][0], points.Describe(own)))
		for _, kind := range figures.Kinds(pairs[i][:]) {
			body.Categories = append(body.Categories, points.Join(", ", names[i], string(kind)))
			for side, point := range pairs[i] {
				body.Series[side].Values = append(body.Series[side].Values, value(point.Measure(kind), metric))
			}
		}
	}
	b.addSharedFile(pairs, names, note, body)
}

func (b *builder) addSharedFile(pairs [][2]*points.Point, names []string, note string, body chart.Body) {
	list := pairedPoints(pairs)
	metric := figures.CommonMetric(list)
	table := document.Table{Columns: tables.Columns([]string{"Point"}, "File per process", "Shared file", "Shared over per-process (95% interval)")}
	for i, pair := range pairs {
		for _, kind := range figures.Kinds(pair[:]) {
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
func writeAndRead(point *points.Point) (write, read *figures.Measure) {
	write, read = point.Measure(figures.Kind(result.Write)), point.Measure(figures.Kind(result.Read))
	if write == nil || read == nil || point.Metric() != figures.Bandwidth || read.Stat(figures.Bandwidth).Min <= 0 {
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
	w, r := write.Stat(figures.Bandwidth), read.Stat(figures.Bandwidth)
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
	scaling = lists.Where(scaling, func(l points.Line) bool { return slices.ContainsFunc(l.Points, hasRatio) })
	for _, alongX := range lists.GroupBy(scaling, func(l points.Line) string { return l.X }) {
		kept, note := fastest(slice(alongX), pointsOf)
		traces := b.traces(kept[0])
		series := lists.Map(traces, func(t trace) chart.Series { return t.series(writeShare) })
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
		body.Series[s].Values = lists.Map(pages[0], func(group []*points.Point) chart.Value { return writeShare(inSystem(group, system)) })
	}
	list := slices.Concat(pages[0]...)
	add(list, "Writes as a share of reads", note, body, b.barTable(list, []column{{"Write over read", writeShareCell}}))
}
