package charts

import (
	"fmt"
	"slices"

	"github.com/mlior/mlior/internal/base/lists"
	"github.com/mlior/mlior/internal/figures"

	"github.com/mlior/mlior/internal/render/chart"
	"github.com/mlior/mlior/internal/render/document"
	"github.com/mlior/mlior/plots/internal/points"
	"github.com/mlior/mlior/plots/internal/tables"
)

// likeGroups returns the groups of like points that have a wanted one.
func (b *builder) likeGroups(wanted func(*points.Point) bool) [][]*points.Point {
	return lists.Where(b.like, func(group []*points.Point) bool { return slices.ContainsFunc(group, wanted) })
}

func inSystem(group []*points.Point, system *points.System) *points.Point {
	return lists.Find(group, func(p *points.Point) bool { return p.System == system })
}

// groupNames names groups of like points by what sets them apart. One group needs no name.
func groupNames(groups [][]*points.Point) []string {
	if len(groups) == 1 {
		return []string{""}
	}
	if len(lists.GroupBy(groups, func(group []*points.Point) string { return group[0].Family() })) == 1 {
		return lists.Map(groups, func(group []*points.Point) string { return group[0].ShortName })
	}
	return lists.Map(groups, func(group []*points.Point) string { return group[0].Name })
}

// barChart has a bar for each kind of phase under each point or, in a comparison, for each
// system under each point and kind.
func (b *builder) barChart(groups [][]*points.Point, names []string, kinds []figures.Kind, metric figures.Metric) chart.Bars {
	body := chart.Bars{Axis: points.MetricAxis(metric)}
	if !b.comparing() && len(groups) > 1 {
		body.Categories = names
		for _, kind := range kinds {
			body.Series = append(body.Series, chart.BarSeries{
				Name:   tables.Capital(kind),
				Values: lists.Map(groups, func(group []*points.Point) chart.Value { return value(group[0].Measure(kind), metric) }),
			})
		}
		return body
	}
	body.Series = b.systemSeries()
	for i, group := range groups {
		for _, kind := range lists.Where(figures.Kinds(group), func(kind figures.Kind) bool { return slices.Contains(kinds, kind) }) {
			body.Categories = append(body.Categories, points.Join(", ", names[i], string(kind)))
			for s, system := range b.systems {
				bar := chart.Value{Missing: true}
				if point := inSystem(group, system); point != nil {
					bar = value(point.Measure(kind), metric)
				}
				body.Series[s].Values = append(body.Series[s].Values, bar)
			}
		}
	}
	return body
}

// systemSeries returns an empty series for each system. A lone system needs no legend.
func (b *builder) systemSeries() []chart.BarSeries {
	if !b.comparing() {
		return []chart.BarSeries{{}}
	}
	return lists.Map(b.systems, func(s *points.System) chart.BarSeries { return chart.BarSeries{Name: s.Label} })
}

// barTable has a row for each point.
func (b *builder) barTable(list []*points.Point, columns []column) document.Table {
	table := document.Table{Columns: tables.Columns([]string{"Point"}, lists.Map(columns, func(c column) string { return c.name })...)}
	for _, point := range list {
		cells := lists.Map(columns, func(c column) document.Cell { return c.cell(point) })
		table.Rows = append(table.Rows, append(document.Row(b.tagged(point, point.Name)), cells...))
	}
	return table
}

// pages divides groups into as many as one chart holds, and keeps the fastest.
func (b *builder) pages(groups [][]*points.Point) (kept [][][]*points.Point, note string) {
	size := maxCategories
	if b.comparing() {
		size = max(maxCategories/len(b.systems), 1)
	}
	return fastest(slices.Collect(slices.Chunk(groups, size)), func(page [][]*points.Point) []*points.Point { return slices.Concat(page...) })
}

// singles draws, as bars, the points that lie on no line.
func (b *builder) singles() {
	onLine := setOf(pointsOf(b.lines))
	groups := b.likeGroups(func(p *points.Point) bool { return !b.Shown[p] && !onLine[p] })
	for _, alike := range lists.GroupBy(groups, func(group []*points.Point) string { return fmt.Sprint(group[0].Workload().Name, group[0].Metric()) }) {
		pages, note := b.pages(alike)
		for _, groups := range pages {
			list := slices.Concat(groups...)
			metric := list[0].Metric()
			for _, kinds := range kindGroups(list) {
				b.add("throughput", sectionOf(list[0]), &chart.Chart{
					Title:    subject(list, kinds, metric),
					Subtitle: b.conditions(list),
					Notes:    append(notes(list, kinds...), note),
					Body:     b.barChart(groups, groupNames(groups), kinds, metric),
				}, b.barTable(list, kindColumns(kinds, metric)))
			}
			b.show(list)
		}
	}
}
