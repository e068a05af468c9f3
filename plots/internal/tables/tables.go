// Package tables prints measured figures, each with its spread and its warnings.
package tables

import (
	"fmt"
	"slices"
	"strings"

	"github.com/mlior/mlior/internal/base/lists"
	"github.com/mlior/mlior/internal/figures"

	"github.com/mlior/mlior/internal/render/chart"
	"github.com/mlior/mlior/internal/render/document"
	"github.com/mlior/mlior/plots/internal/points"
	"github.com/mlior/mlior/result"
)

// Missing stands where nothing was measured.
const Missing = "-"

// Columns heads a table with some columns of text and then some of numbers.
func Columns(texts []string, numbers ...string) []document.Column {
	columns := lists.Map(texts, func(name string) document.Column { return document.Column{Name: name} })
	return append(columns, lists.Map(numbers, func(name string) document.Column { return document.Column{Name: name, Numeric: true} })...)
}

// Capital starts text with a capital letter.
func Capital[T ~string](text T) string {
	if text == "" || text[0] < 'a' || text[0] > 'z' {
		return string(text)
	}
	return strings.ToUpper(string(text[:1])) + string(text[1:])
}

// List joins names as a sentence does.
func List(names []string) string {
	if len(names) < 2 {
		return strings.Join(names, "")
	}
	return strings.Join(names[:len(names)-1], ", ") + " and " + names[len(names)-1]
}

// Flags names warnings for a cell. The list is never nil, which marks the cell as a figure.
func Flags(codes []result.WarningCode) []document.Flag {
	return lists.Map(lists.Unique(codes), func(code result.WarningCode) document.Flag {
		if figures.Disqualifies(code) {
			return document.Flag{Name: string(code), Tone: document.Bad}
		}
		return document.Flag{Name: string(code), Tone: document.Caution}
	})
}

// Cell shows a measure's figure, how far its repetitions lay from it, and its warnings.
func Cell(measure *figures.Measure, metric figures.Metric) document.Cell {
	stat := measure.Stat(metric)
	if stat.N == 0 {
		return document.Cell{Text: Missing}
	}
	cell := document.Cell{Text: points.FormatMetric(metric, stat.Value), Detail: fmt.Sprintf("n=%d", stat.N), Flags: Flags(measure.Codes())}
	switch {
	case stat.N == 1 || stat.Value <= 0:
	case stat.Max-stat.Min < 0.005*stat.Value:
		cell.Detail = "within 1%, " + cell.Detail
	case metric == figures.Utilisation:
		cell.Detail = fmt.Sprintf("%.1f%% to %.1f%%, %s", stat.Min, stat.Max, cell.Detail)
	default:
		cell.Detail = fmt.Sprintf("-%.0f%% to +%.0f%%, %s", 100*max(1-stat.Min/stat.Value, 0), 100*max(stat.Max/stat.Value-1, 0), cell.Detail)
	}
	return cell
}

// NoRate stands where a phase ran, and its rate was withheld.
const NoRate = "no rate"

// Figure is the Cell of one kind of phase at a point, or else says why that has no rate.
func Figure(point *points.Point, kind figures.Kind, metric figures.Metric) document.Cell {
	if gap := point.Gap(kind); gap != nil && point.Measure(kind) == nil {
		return document.Cell{Text: NoRate, Detail: figures.Codes(gap.Codes(), ", ")}
	}
	return Cell(point.Measure(kind), metric)
}

// Ratio shows one measure over another, with the confidence interval beneath.
func Ratio(top, bottom *figures.Measure, metric figures.Metric) document.Cell {
	ratio, ok := top.Stat(metric).Over(bottom.Stat(metric))
	if !ok {
		return document.Cell{Text: Missing}
	}
	cell := document.Cell{Text: chart.Times.Format(ratio.Value)}
	if ratio.High > 10*ratio.Low { // The ends of such an interval say nothing that a reader can use.
		cell.Detail = "very uncertain"
	} else if ratio.High > 0 {
		cell.Detail = chart.Times.Format(ratio.Low) + " to " + chart.Times.Format(ratio.High)
	}
	return cell
}

// Points has a row for each point and a column for each kind of phase.
func Points(list []*points.Point) document.Table {
	kinds := figures.Kinds(list)
	table := document.Table{Columns: Columns([]string{"Point"}, lists.Map(kinds, Capital)...)}
	for _, point := range list {
		row := document.Row(point.Name)
		for _, kind := range kinds {
			row = append(row, Figure(point, kind, point.Metric()))
		}
		table.Rows = append(table.Rows, row)
	}
	return table
}

// Tidy names a warning once where many figures carry it: a mild one beneath the table if
// all do, and any at the head of a column of figures if all in that column do.
func Tidy(table document.Table) document.Table {
	table.Columns, table.Rows = slices.Clone(table.Columns), lists.Map(table.Rows, slices.Clone)
	cells := make([][]*document.Cell, len(table.Columns))
	for _, row := range table.Rows {
		for i := range row {
			if row[i].Flags != nil {
				cells[i] = append(cells[i], &row[i])
			}
		}
	}
	table.Flags = hoist(slices.Concat(cells...), func(flag document.Flag) bool { return flag.Tone != document.Bad })
	for i := range table.Columns {
		if table.Columns[i].Numeric {
			table.Columns[i].Flags = hoist(cells[i], func(document.Flag) bool { return true })
		}
	}
	return table
}

// hoist takes from two or more cells the eligible flags that they all have, and returns them.
func hoist(cells []*document.Cell, eligible func(document.Flag) bool) []document.Flag {
	if len(cells) < 2 {
		return nil
	}
	shared := lists.Where(cells[0].Flags, func(flag document.Flag) bool {
		return eligible(flag) && !slices.ContainsFunc(cells, func(c *document.Cell) bool { return !slices.Contains(c.Flags, flag) })
	})
	for _, cell := range cells {
		cell.Flags = lists.Where(cell.Flags, func(flag document.Flag) bool { return !slices.Contains(shared, flag) })
	}
	return shared
}
