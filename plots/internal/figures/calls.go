package figures

import (
	"cmp"
	"slices"

	"github.com/mlior/mlior/internal/chart"
	"github.com/mlior/mlior/internal/page"
	"github.com/mlior/mlior/internal/units"
	"github.com/mlior/mlior/plots/internal/points"
	"github.com/mlior/mlior/plots/internal/tables"
	"github.com/mlior/mlior/result"
)

// timeSplit draws where the workers' time went, as Darshan does for an application.
func (b *builder) timeSplit(passes []pass) {
	parts := []string{"Transfer", "Sync", "Open", "Close", "Metadata", "Data work"}
	body := chart.Bars{Axis: chart.Axis{Label: "Share of the workers' busy time", Unit: chart.Percent}, Stacked: true}
	body.Series = points.Map(parts, func(name string) chart.BarSeries { return chart.BarSeries{Name: name} })
	table := page.Table{Columns: tables.Columns([]string{"Phase (times summed over workers)"}, parts...)}
	for _, p := range passes {
		split := p.phase.TimeSplit
		seconds := []float64{split.TransferSeconds, split.SyncSeconds, split.OpenSeconds, split.CloseSeconds, split.MetadataSeconds, split.DataSeconds}
		var total float64
		for _, part := range seconds {
			total += part
		}
		if total <= 0 {
			continue
		}
		body.Categories = append(body.Categories, p.title())
		for i, part := range seconds {
			body.Series[i].Values = append(body.Series[i].Values, chart.Value{Y: 100 * part / total})
		}
		table.Rows = append(table.Rows, p.row(points.Map(seconds, units.Seconds)...))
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

// accessSizes draws the calls of each pass by size, in Darshan's bins.
func (b *builder) accessSizes(passes []pass) {
	var bins []result.SizeBin
	for _, p := range passes {
		bins = append(bins, points.Where(p.phase.AccessSizes, func(bin result.SizeBin) bool { return bin.Transfers > 0 })...)
	}
	slices.SortStableFunc(bins, func(a, b result.SizeBin) int { return cmp.Compare(a.AboveBytes, b.AboveBytes) })
	names := points.Unique(points.Map(bins, binName))
	if len(names) == 0 || len(names) > mostCategories {
		return
	}
	body := chart.Bars{Axis: chart.Axis{Label: "Share of calls", Unit: chart.Percent}, Stacked: true}
	body.Series = points.Map(names, func(name string) chart.BarSeries { return chart.BarSeries{Name: name} })
	table := page.Table{Columns: tables.Columns([]string{"Phase (calls of each size)"}, names...)}
	for _, p := range passes {
		counts := make([]float64, len(names))
		var total float64
		for _, bin := range p.phase.AccessSizes {
			if bin.Transfers > 0 {
				counts[slices.Index(names, binName(bin))] += float64(bin.Transfers)
				total += float64(bin.Transfers)
			}
		}
		body.Categories = append(body.Categories, p.title())
		for i, count := range counts {
			body.Series[i].Values = append(body.Series[i].Values, chart.Value{Y: 100 * count / total, Missing: count == 0})
		}
		table.Rows = append(table.Rows, p.row(points.Map(counts, chart.Count.Format)...))
	}
	b.addDetail("access-sizes", "Access sizes, in Darshan's bins", passes, body, table)
}
