package compose

import (
	"fmt"
	"slices"
	"strconv"

	"github.com/mlior/mlior/internal/base/lists"
	"github.com/mlior/mlior/internal/base/units"
	"github.com/mlior/mlior/internal/figures"
	"github.com/mlior/mlior/internal/render/chart"
	"github.com/mlior/mlior/internal/render/document"
	"github.com/mlior/mlior/plots/internal/points"
	"github.com/mlior/mlior/plots/internal/tables"
	"github.com/mlior/mlior/result"
)

// scoreHeading names the CSV column that only a report with a run of IO500 has.
const scoreHeading = "io500_score"

// io500Run is one run of IO500. Its figures are not points, since a summary does not say how they were measured.
type io500Run struct {
	system  *points.System
	file    *result.File
	name    string // tells the run from the others of its system
	figures []figures.IO500Figure
}

func io500Runs(systems ...*points.System) (runs []io500Run) {
	for _, system := range systems {
		files := lists.Where(system.Files, func(file *result.File) bool { return file.IO500 != nil })
		for i, file := range files {
			run := io500Run{system: system, file: file, figures: figures.IO500(file.IO500)}
			if len(files) > 1 {
				run.name = fmt.Sprint("run ", i+1)
			}
			runs = append(runs, run)
		}
	}
	return runs
}

func (r io500Run) label() string { return points.Join(", ", r.system.Label, r.name) }

// io500Baseline returns the baseline's figure that another system's is set against. It is empty if there is none, or if either is invalid.
func io500Baseline(systems []*points.System, runs []io500Run, run io500Run, figure figures.IO500Figure) figures.IO500Figure {
	if run.system == systems[0] || runs[0].system != systems[0] || figure.Invalid() {
		return figures.IO500Figure{}
	}
	return lists.Find(runs[0].figures, func(f figures.IO500Figure) bool { return f.Name == figure.Name && !f.Invalid() })
}

func io500Text(figure figures.IO500Figure) string {
	switch {
	case figure.Value == 0 && figure.Unit != result.UnitCount:
		return tables.NoRate
	case figure.Unit == result.UnitBytesPerSecond:
		return points.FormatMetric(figures.Bandwidth, figure.Value)
	case figure.Unit == result.UnitOperationsPerSecond:
		return points.FormatMetric(figures.Operations, figure.Value)
	default:
		return strconv.FormatFloat(figure.Value, 'f', 2, 64)
	}
}

// io500Cell names a figure's warnings. Beside other runs there is room only to say that it has some.
func io500Cell(figure figures.IO500Figure, brief bool) document.Cell {
	cell := document.Cell{Text: io500Text(figure), Flags: tables.Flags(figure.Codes())}
	if brief && figure.Invalid() {
		cell.Flags = cell.Flags[:1]
	} else if brief && len(cell.Flags) > 0 {
		cell.Flags = []document.Flag{{Name: "unproven", Tone: document.Bad}}
	}
	return cell
}

// io500 lays the runs of IO500 side by side, with the first case of each warning beneath.
func io500(systems []*points.System) document.Section {
	runs := io500Runs(systems...)
	if len(runs) == 0 {
		return document.Section{}
	}
	table := &sideBySide{document.Table{Columns: tables.Columns([]string{"Figure"}, lists.Map(runs, io500Run.label)...)}, map[string]int{}}
	if len(runs) == 1 {
		table.Columns = append(tables.Columns([]string{"Figure"}, "Result", "Time"), document.Column{Name: "Warnings"})
	}
	var reasons document.Facts
	for i, run := range runs {
		for _, figure := range run.figures {
			cell := io500Cell(figure, len(runs) > 1)
			if baseline := io500Baseline(systems, runs, run, figure); baseline.Value > 0 {
				cell.Detail = chart.Times.Format(figure.Value / baseline.Value)
			}
			if len(runs) == 1 {
				table.set(figure.Name, 2, document.Cell{Flags: cell.Flags})
				cell.Flags = nil
			}
			if table.set(figure.Name, i, cell); len(runs) == 1 && figure.Seconds > 0 {
				table.set(figure.Name, 1, document.Cell{Text: units.Seconds(figure.Seconds)})
			}
		}
		all := lists.FlatMap(run.figures, func(f figures.IO500Figure) []result.Warning { return f.Warnings })
		for _, alike := range lists.GroupBy(all, func(w result.Warning) result.WarningCode { return w.Code }) {
			reasons = append(reasons, document.Fact{Name: fmt.Sprintf("%s (%s)", alike[0].Code, run.label()), Value: alike[0].Message})
		}
	}
	return tableSection("IO500", tables.Tidy(table.Table), reasons)
}

// io500Notices gives each run's score, and says whether it holds. prefix starts each notice.
func io500Notices(system *points.System, prefix string) []document.Block {
	return lists.Map(io500Runs(system), func(run io500Run) document.Block {
		notice := document.Notice{Tone: document.Bad, Title: points.Join(": ", prefix, points.Join(", ", "IO500", run.name)+" has no score.")}
		if len(run.file.IO500.Scores) == 0 {
			return notice
		}
		score := run.figures[0]
		notice.Title = points.Join(": ", prefix, points.Join(", ", "IO500", run.name)+" "+score.Name+" "+io500Text(score))
		if score.Invalid() {
			notice.Title, notice.Text = notice.Title+" is invalid.", sentence(score.Warnings[0].Message)
		} else {
			notice.Tone, notice.Title = document.Caution, notice.Title+"."
			notice.Text = "IO500 marked none of it invalid, but it proves no requirement (" + figures.Codes(score.Codes(), ", ") + ")."
		}
		return notice
	})
}

// io500Records gives a CSV record for each figure of IO500, under those of the headings that it has a value for.
func io500Records(systems []*points.System, headings []string) (records [][]string) {
	runs := io500Runs(systems...)
	for _, run := range runs {
		for _, figure := range run.figures {
			record := make([]string, len(headings))
			set := func(heading, text string) { record[slices.Index(headings, heading)] = csvText(text) }
			number := func(heading string, value float64) {
				if value > 0 {
					set(heading, csvNumber(value))
				}
			}
			set("system", run.system.Label)
			set("workload", "io500")
			set("point", run.name)
			set("status", string(run.file.Status))
			set("phase", figure.Name)
			set("warnings", figures.Codes(figure.Codes(), " "))
			number("ranks", float64(run.file.Context.Ranks))
			number("mean_seconds", figure.Seconds)
			switch figure.Unit {
			case result.UnitBytesPerSecond:
				number("bytes_per_second", figure.Value)
				number("mib_per_second", figure.Value/(1<<20))
				number("mb_per_second", figure.Value/1e6)
			case result.UnitOperationsPerSecond:
				number("operations_per_second", figure.Value)
			default:
				number(scoreHeading, figure.Value)
			}
			if baseline := io500Baseline(systems, runs, run, figure); baseline.Value > 0 {
				set("baseline", systems[0].Label)
				number("ratio", figure.Value/baseline.Value)
				set("unproven", strconv.FormatBool(len(figure.Warnings)+len(baseline.Warnings) > 0))
			}
			records = append(records, record)
		}
	}
	return records
}
