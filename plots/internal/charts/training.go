package charts

import (
	"fmt"
	"slices"
	"strings"

	"github.com/mlior/mlior/internal/base/lists"
	"github.com/mlior/mlior/internal/figures"

	"github.com/mlior/mlior/internal/render/chart"
	"github.com/mlior/mlior/internal/render/document"
	"github.com/mlior/mlior/plots/internal/points"
	"github.com/mlior/mlior/plots/internal/tables"
)

func trains(point *points.Point) bool {
	return point.Run().Training != nil
}

func hasUtilisation(point *points.Point) bool {
	return trains(point) && slices.ContainsFunc(point.Measures, func(m *figures.Measure) bool { return m.Stat(figures.Utilisation).N > 0 })
}

// thresholds draws the pass mark, if the points share one.
func thresholds(list []*points.Point) []chart.Guide {
	marks := lists.Unique(lists.Map(lists.Where(list, trains), func(p *points.Point) float64 { return p.Run().Training.ThresholdPercent }))
	if len(marks) != 1 || marks[0] <= 0 || marks[0] > 100 {
		return nil
	}
	return []chart.Guide{{Name: fmt.Sprintf("Threshold: %g%%", marks[0]), Value: marks[0]}}
}

// utilisation draws how busy the accelerators were: against their number where that was varied, else as bars.
func (b *builder) utilisation(scaling []points.Line) {
	lines := lists.Where(scaling, func(l points.Line) bool { return slices.ContainsFunc(l.Points, hasUtilisation) })
	for _, alike := range lists.GroupBy(lines, func(l points.Line) string { return l.X + l.Pattern().Get("model").Value }) {
		for _, lines := range slice(alike) {
			list, traces := pointsOf(lines), b.traces(lines)
			body := lineChart(traces, figures.Kinds(list), figures.Utilisation, false)
			body.Guides = thresholds(list)
			b.addUtilisation(list, " against the number of "+strings.ToLower(body.X.Label), "", body, lineTable(traces, kindColumns(figures.Kinds(list), figures.Utilisation)))
		}
	}
	onLine := setOf(pointsOf(lines))
	if groups := b.likeGroups(func(p *points.Point) bool { return hasUtilisation(p) && !onLine[p] }); len(groups) > 0 {
		pages, note := b.pages(groups)
		list := slices.Concat(pages[0]...)
		body := b.barChart(pages[0], groupNames(pages[0]), figures.Kinds(list), figures.Utilisation)
		body.Guides = thresholds(list)
		b.addUtilisation(list, "", note, body, b.barTable(list, kindColumns(figures.Kinds(list), figures.Utilisation)))
	}
}

func (b *builder) addUtilisation(list []*points.Point, against, note string, body chart.Body, table document.Table) {
	b.add("utilisation", sectionOf(list[0]), &chart.Chart{
		Title: "Accelerator utilisation" + against, Subtitle: b.conditions(list), Notes: append(notes(list), note), Body: body,
	}, table)
}

// formats draws data-set formats side by side, wherever nothing else differs.
func (b *builder) formats() {
	groups := lists.GroupBy(b.likeGroups(trains), func(group []*points.Point) string {
		point := group[0]
		if point.InJob() {
			return point.Family() + point.Sweep.Without(figures.DataFormat).Key()
		}
		return point.Pattern.Without(figures.DataFormat).Key()
	})
	formatOf := func(group []*points.Point) string { return group[0].Pattern.Get(figures.DataFormat).Value }
	groups = lists.Where(groups, func(alike [][]*points.Point) bool {
		return len(alike) > 1 && len(alike) <= maxCategories && len(lists.Unique(lists.Map(alike, formatOf))) == len(alike) &&
			points.SameSamples(slices.Concat(alike...)...)
	})
	kept, note := fastest(groups, func(alike [][]*points.Point) []*points.Point { return slices.Concat(alike...) })
	for _, alike := range kept {
		list := slices.Concat(alike...)
		b.add("formats", sectionOf(list[0]), &chart.Chart{
			Title: "Data-set formats compared", Subtitle: b.conditions(list), Notes: append(notes(list), note),
			Body: b.barChart(alike, lists.Map(alike, formatOf), figures.Kinds(list), figures.Samples),
		}, b.formatTable(list))
		b.show(list)
	}
}

func (b *builder) formatTable(list []*points.Point) document.Table {
	table := document.Table{Columns: tables.Columns([]string{"Format", "Epochs"}, "Samples/s", "Standard deviation", "n", "Throughput")}
	for _, point := range list {
		for _, kind := range figures.Kinds([]*points.Point{point}) {
			measure := point.Measure(kind)
			samples, deviation := measure.Stat(figures.Samples), tables.Missing
			if samples.N > 1 {
				deviation = chart.Count.Format(samples.StdDev)
			}
			row := document.Row(b.tagged(point, point.Pattern.Get(figures.DataFormat).Value), string(kind), chart.Count.Format(samples.Value),
				deviation, fmt.Sprint(samples.N), points.FormatMetric(figures.Bandwidth, measure.Stat(figures.Bandwidth).Value))
			row[2].Flags = tables.Flags(measure.Codes())
			table.Rows = append(table.Rows, row)
		}
	}
	return table
}
