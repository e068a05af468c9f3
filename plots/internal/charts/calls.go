package charts

import (
	"cmp"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/mlior/mlior/internal/base/lists"

	"github.com/mlior/mlior/internal/base/units"
	"github.com/mlior/mlior/internal/render/chart"
	"github.com/mlior/mlior/internal/render/document"
	"github.com/mlior/mlior/plots/internal/points"
	"github.com/mlior/mlior/plots/internal/tables"
	"github.com/mlior/mlior/result"
)

// timeSplit draws where the workers' time went, as Darshan does for an application.
func (b *builder) timeSplit(passes []pass) {
	parts := []string{"Transfer", "Sync", "Open", "Close", "Metadata", "Data work"}
	body := chart.Bars{Axis: chart.Axis{Label: "Share of the workers' busy time", Unit: chart.Percent}, Stacked: true}
	body.Series = lists.Map(parts, func(name string) chart.BarSeries { return chart.BarSeries{Name: name} })
	table := document.Table{Columns: tables.Columns([]string{"Phase (times summed over workers)"}, parts...)}
	for _, p := range passes {
		split := p.phase.TimeSplit
		seconds := []float64{split.TransferSeconds, split.SyncSeconds, split.OpenSeconds, split.CloseSeconds, split.MetadataSeconds, split.DataSeconds}
		total := floats.Sum(seconds)
		if total <= 0 {
			continue
		}
		body.Categories = append(body.Categories, p.title())
		for i, part := range seconds {
			body.Series[i].Values = append(body.Series[i].Values, chart.Value{Y: 100 * part / total})
		}
		table.Rows = append(table.Rows, p.row(lists.Map(seconds, units.Seconds)...))
	}
	if len(table.Rows) > 0 {
		b.addDetail("time-split", "Where the time went", passes, body, table, "Data work is mlior making and checking data.")
	}
}

// binName uses the bounds themselves, since Darshan's bins mix decimal and binary sizes.
func binName(bin result.SizeBin) string {
	switch {
	case bin.UpToBytes == nil:
		return "over " + units.Bytes(bin.AboveBytes)
	case bin.AboveBytes <= 0:
		return "up to " + units.Bytes(*bin.UpToBytes)
	default:
		return "over " + units.Bytes(bin.AboveBytes) + ", to " + units.Bytes(*bin.UpToBytes)
	}
}

// accessSizes counts the calls of each size, as the report on a Darshan log does.
func (b *builder) accessSizes(passes []pass) {
	bins := slices.Concat(lists.Map(passes, func(p pass) []result.SizeBin { return p.phase.AccessSizes })...)
	bins = lists.Where(bins, func(bin result.SizeBin) bool { return bin.Transfers > 0 })
	slices.SortStableFunc(bins, func(a, b result.SizeBin) int { return cmp.Compare(a.AboveBytes, b.AboveBytes) })
	names := lists.Unique(lists.Map(bins, binName))
	if len(names) == 0 || len(names) > maxCategories {
		return
	}
	sides := lists.Unique(lists.Map(passes, pass.side))
	body := chart.Bars{Axis: chart.Axis{Label: "Calls", Unit: chart.Count}}
	body.Series = lists.Map(sides, func(side string) chart.BarSeries { return chart.BarSeries{Name: side} })
	for _, own := range lists.GroupBy(passes, func(p pass) *points.Point { return p.point }) {
		for _, name := range names {
			counts := make([]float64, len(sides))
			for _, p := range own {
				counts[slices.Index(sides, p.side())] += p.calls(name)
			}
			if slices.Max(counts) == 0 {
				continue
			}
			body.Categories = append(body.Categories, points.Join(": ", own[0].name, name))
			for i, count := range counts {
				body.Series[i].Values = append(body.Series[i].Values, chart.Value{Y: count, Missing: count == 0})
			}
		}
	}
	table := document.Table{Columns: tables.Columns([]string{"Phase (calls of each size)"}, names...)}
	for _, p := range passes {
		table.Rows = append(table.Rows, p.row(lists.Map(lists.Map(names, p.calls), chart.Count.Format)...))
	}
	b.addDetail("access-sizes", "Access sizes, in Darshan's bins", passes, body, table)
}

// calls counts those in the bin of that name.
func (p pass) calls(name string) (count float64) {
	for _, bin := range p.phase.AccessSizes {
		if bin.Transfers > 0 && binName(bin) == name {
			count += float64(bin.Transfers)
		}
	}
	return count
}
