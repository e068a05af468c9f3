package charts

import (
	"cmp"
	"slices"

	"github.com/mlior/mlior/internal/base/lists"
	"github.com/mlior/mlior/internal/figures"

	"github.com/mlior/mlior/internal/render/chart"
	"github.com/mlior/mlior/internal/render/document"
	"github.com/mlior/mlior/plots/internal/points"
	"github.com/mlior/mlior/plots/internal/tables"
	"github.com/mlior/mlior/result"
)

// stripeMaps draws a heat map wherever both the stripe count and the stripe size were varied. It
// returns the points of every such grid, drawn or not.
func (b *builder) stripeMaps() (mapped []*points.Point) {
	striped := lists.Where(b.all, func(p *points.Point) bool { return p.Sweep.Has(figures.StripeCount) && p.Sweep.Has(figures.StripeSize) })
	for _, family := range lists.GroupBy(striped, (*points.Point).Family) {
		grids := lists.GroupBy(family, func(p *points.Point) string { return p.Sweep.Without(figures.StripeCount, figures.StripeSize).Key() })
		grids = lists.Where(grids, func(grid []*points.Point) bool {
			return len(levels(grid, figures.StripeCount)) > 1 && len(levels(grid, figures.StripeSize)) > 1
		})
		kept, note := fastest(grids, func(grid []*points.Point) []*points.Point { return grid })
		for _, grid := range kept {
			for _, kind := range figures.Kinds(grid) {
				b.stripeMap(grid, kind, note)
			}
			b.show(grid)
		}
		mapped = append(mapped, slices.Concat(grids...)...)
	}
	return mapped
}

// levels lists a setting's values in order. Those that are no number, such as -1 for every target, come last.
func levels(list []*points.Point, name string) []figures.Setting {
	settings := lists.Unique(lists.Map(list, func(p *points.Point) figures.Setting { return p.Sweep.Get(name) }))
	slices.SortStableFunc(settings, func(a, b figures.Setting) int {
		if a.Number == 0 || b.Number == 0 {
			return cmp.Compare(b.Number, a.Number)
		}
		return cmp.Compare(a.Number, b.Number)
	})
	return settings
}

func (b *builder) stripeMap(grid []*points.Point, kind figures.Kind, note string) {
	metric := figures.CommonMetric(grid)
	counts, sizes := levels(grid, figures.StripeCount), levels(grid, figures.StripeSize)
	countName := func(s figures.Setting) string {
		if s.Value == "-1" {
			return "all"
		}
		return points.Text(s)
	}
	body := chart.Heat{
		ColumnLabel: "Stripe count", RowLabel: "Stripe size", Axis: points.MetricAxis(metric),
		Columns: lists.Map(counts, countName), Rows: lists.Map(sizes, points.Text),
	}
	for range sizes {
		body.Cells = append(body.Cells, slices.Repeat([]chart.Value{{Missing: true}}, len(counts)))
	}
	table := document.Table{Columns: tables.Columns([]string{"Stripe count", "Stripe size", "Layout read back"}, tables.Capital(kind))}
	remark := ""
	figure := figures.Figure{Phase: kind.Phase(), Metric: metric}
	best := figure.Recommended(lists.Map(grid, func(p *points.Point) *figures.Point { return p.Point }))
	for _, point := range grid {
		count, size := point.Sweep.Get(figures.StripeCount), point.Sweep.Get(figures.StripeSize)
		cell := value(point.Measure(kind), metric)
		if slices.ContainsFunc(point.Measures, func(m *figures.Measure) bool { return slices.Contains(m.Codes(), result.LayoutDiffers) }) {
			cell.Doubtful, remark = true, "A cell marked * may not have got its layout."
		}
		place := chart.Place{Row: slices.Index(sizes, size), Column: slices.Index(counts, count)}
		if body.Cells[place.Row][place.Column] = cell; point.Point == best && !cell.Doubtful {
			body.Framed = &place
		}
		got := cmp.Or(figures.Granted(point.Run()).Get(figures.StripeGot).Value, tables.Missing)
		table.Rows = append(table.Rows, append(document.Row(countName(count), points.Text(size), got), tables.Figure(point, kind, metric)))
	}
	b.add("stripes-"+fileWord(kind), sectionOf(grid[0]), &chart.Chart{
		Title:    b.tagged(grid[0], tables.Capital(kind)+" rate by stripe count and size"),
		Subtitle: b.conditions(grid),
		Notes:    []string{points.Join(" ", "The frame marks the cheapest layout within the noise of the highest figure with no *.", remark, caveats(grid, "Cells marked *")), note},
		Body:     body,
	}, table)
}
