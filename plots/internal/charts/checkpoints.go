package charts

import (
	"fmt"
	"slices"

	"github.com/mlior/mlior/internal/base/lists"
	"github.com/mlior/mlior/internal/figures"

	"gonum.org/v1/gonum/stat"

	"github.com/mlior/mlior/internal/base/units"
	"github.com/mlior/mlior/internal/render/chart"
	"github.com/mlior/mlior/internal/render/document"
	"github.com/mlior/mlior/plots/internal/points"
	"github.com/mlior/mlior/plots/internal/tables"
	"github.com/mlior/mlior/result"
)

// checkpoints draws the time to save and to load. Times compare only at one size, so
// systems whose checkpoints differ in size are left to the charts of rates.
func (b *builder) checkpoints() {
	groups := b.likeGroups(func(p *points.Point) bool { return p.Run().Workload == result.WorkloadCheckpoint })
	groups = lists.Where(groups, func(group []*points.Point) bool {
		return !slices.Contains(points.Differences(group), figures.TotalSize)
	})
	if len(groups) == 0 {
		return
	}
	pages, note := b.pages(groups)
	for _, groups := range pages {
		list, names := slices.Concat(groups...), groupNames(groups)
		sizes := lists.Map(groups, func(group []*points.Point) string { return units.Bytes(group[0].Run().Plan.Bytes) })
		title := "Time to " + kindList(list) + " a checkpoint"
		if len(lists.Unique(sizes)) == 1 {
			title += " of " + sizes[0]
		} else {
			for i := range names {
				names[i] = points.Join(", ", names[i], sizes[i])
			}
		}
		body, remarks := b.barChart(groups, names, figures.Kinds(list), figures.Duration), notes(list)
		if passes, ok := passBars(list); ok && !b.comparing() {
			body, remarks = passes, []string{caveats(list, "Hollow bars")}
		}
		columns := append(kindColumns(figures.Kinds(list), figures.Duration), rateColumns(figures.Kinds(list))...)
		if slices.ContainsFunc(list, func(p *points.Point) bool { return p.Run().Checkpoint != nil && p.Run().Checkpoint.Async }) {
			columns = append(columns, column{"Training waits", stallCell})
			remarks = append(remarks, "An asynchronous save's time includes its copy to host memory, and its rate does not.")
		}
		b.add("checkpoint", sectionOf(list[0]), &chart.Chart{Title: title, Subtitle: b.conditions(list), Notes: append(remarks, note), Body: body}, b.barTable(list, columns))
		b.show(list)
	}
}

func rateColumns(kinds []figures.Kind) []column {
	columns := kindColumns(kinds, figures.Bandwidth)
	for i := range columns {
		columns[i].name += " rate"
	}
	return columns
}

// passBars shows each save and load of a lone point, where there are several but not too many.
func passBars(list []*points.Point) (chart.Bars, bool) {
	body := chart.Bars{Axis: points.MetricAxis(figures.Duration)}
	for _, measure := range list[0].Measures {
		series := chart.BarSeries{Name: tables.Capital(measure.Kind)}
		for pass, seconds := range measure.Seconds {
			series.Values = append(series.Values, chart.Value{Y: seconds, Doubtful: measure.Doubtful()})
			if pass == len(body.Categories) {
				body.Categories = append(body.Categories, fmt.Sprintf("Pass %d", pass+1))
			}
		}
		body.Series = append(body.Series, series)
	}
	if c := list[0].Run().Checkpoint; c != nil && c.Async {
		body.Series = append(body.Series, chart.BarSeries{Name: "Training waits", Values: chart.Values(stalls(list[0])...)})
	}
	return body, len(list) == 1 && len(body.Categories) > 1 && len(body.Categories) <= maxCategories
}

// stalls lists how long training waited for each save.
func stalls(point *points.Point) []float64 {
	var seconds []float64
	for _, run := range point.Runs {
		if run.Checkpoint == nil || (point.InJob() && run.Status != result.OK) {
			continue
		}
		for _, save := range run.Checkpoint.Saves {
			if save.StallSeconds != nil {
				seconds = append(seconds, *save.StallSeconds)
			}
		}
	}
	return seconds
}

func stallCell(point *points.Point) document.Cell {
	seconds := stalls(point)
	if len(seconds) == 0 {
		return document.Cell{Text: tables.Missing}
	}
	return document.Cell{Text: units.Seconds(stat.Mean(seconds, nil)), Detail: fmt.Sprintf("n=%d", len(seconds))}
}
