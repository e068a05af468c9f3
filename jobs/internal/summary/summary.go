// Package summary prints a job's plan and its outcome for a terminal.
package summary

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/mlior/mlior/internal/base/lists"
	"github.com/mlior/mlior/internal/base/plain"
	"github.com/mlior/mlior/internal/base/units"
	"github.com/mlior/mlior/internal/figures"
	"github.com/mlior/mlior/result"
)

const width = 100

// page collects text for a terminal. It removes control characters, since any of it may come from users.
type page struct{ strings.Builder }

// paragraph wraps text to the width, and indents every line.
func (p *page) paragraph(indent, text string) {
	fmt.Fprintln(p, indent+strings.Join(plain.Wrap(text, width-len(indent), ""), "\n"+indent))
}

func (p *page) table(rows [][]string) { fmt.Fprintln(p, strings.Join(plain.Table(rows), "\n")) }

// Outcome is a job's tables and verdicts, or an evaluation's verdicts alone.
func Outcome(file *result.File) string {
	var p page
	file = figures.Afresh(file)
	job, points := file.Job, figures.Points(file.Runs)
	if job.BudgetSeconds != nil {
		p.paragraph("", evaluated(file))
		p.WriteByte('\n')
	} else {
		for _, step := range figures.Steps(points) {
			p.step(step)
		}
	}
	for _, answer := range job.Answers {
		if job.BudgetSeconds != nil { // Its many answers fit one screen only if each begins on its question's line.
			fmt.Fprintln(&p, strings.Join(plain.Wrap(answer.Question+" "+answer.Text, width, "  "), "\n"))
			continue
		}
		p.paragraph("", answer.Question)
		p.paragraph("  ", answer.Text)
	}
	if checks := slices.Concat(job.Rules, job.Requirements); len(checks) > 0 {
		p.checks(checks)
	}
	p.withheld(file.Runs)
	for _, note := range job.Notes {
		p.paragraph("", "Note: "+note)
	}
	return strings.TrimRight(p.String(), "\n") + "\n"
}

// withheld gives the first case of each warning that cost a phase its rate, since that says what to do.
func (p *page) withheld(runs []result.Run) {
	said := map[result.WarningCode]bool{}
	for _, run := range runs {
		for i := range run.Phases {
			for _, warning := range run.Phases[i].WhyWithheld() {
				if !said[warning.Code] && run.Point != nil {
					said[warning.Code] = true
					p.paragraph("", fmt.Sprintf("Note: at %s, %s (%s).", figures.Label(run.Point.Step, run.Point.Sweep), warning.Message, warning.Code))
				}
			}
		}
	}
}

func evaluated(file *result.File) string {
	text := cmp.Or(file.Label, "Evaluation") + ":"
	if len(file.Runs) > 0 && file.Runs[0].FileSystem != nil {
		text += fmt.Sprintf(" %s at %s,", file.Runs[0].FileSystem.Type, file.Runs[0].FileSystem.MountPoint)
	}
	return fmt.Sprintf("%s %s on %s, %s in a budget of %s", text, units.Plural(file.Context.Ranks, "rank"),
		units.Plural(len(file.Context.Hosts), "host"), units.Plural(len(file.Runs), "run"), units.Seconds(*file.Job.BudgetSeconds))
}

func (p *page) step(points []*figures.Point) {
	columns := lists.Where(figures.Columns(points), func(column figures.Figure) bool {
		return slices.ContainsFunc(lists.Map(points, column.At), func(r figures.Reading) bool { return r.Measured || r.Withheld > 0 })
	})
	first := points[0]
	// Counts that are not swept may still follow from those that are.
	showRanks := !slices.ContainsFunc(first.Coordinates, func(c result.Coordinate) bool { return c.Name == "ranks" })
	var heading []string
	for _, point := range points { // Only the points of a search have a trial's coordinate.
		for _, coordinate := range point.Coordinates[min(len(heading), len(point.Coordinates)):] {
			heading = append(heading, coordinate.Name)
		}
	}
	coordinates := len(heading)
	if showRanks {
		heading = append(heading, "ranks")
	}
	for _, column := range columns {
		heading = append(heading, column.Heading)
	}
	rows := [][]string{append(heading, "n", "warnings")}
	for _, point := range points {
		row := slices.Repeat([]string{"-"}, coordinates)
		for i, coordinate := range point.Coordinates {
			row[i] = coordinate.Value
		}
		if showRanks {
			row = append(row, strconv.Itoa(point.Run().Ranks))
		}
		rows = append(rows, append(row, cellsOf(point, columns)...))
	}
	p.paragraph("", fmt.Sprintf("%s (%s)", first.Step, first.Run().Workload))
	p.table(rows)
	p.WriteByte('\n')
}

// cellsOf gives a point's cells: each column with its deviation, then n and the warnings.
func cellsOf(point *figures.Point, columns []figures.Figure) []string {
	var cells []string
	var codes []result.WarningCode
	n := 0
	for _, column := range columns {
		reading, cell := column.At(point), "-"
		if reading.Measured {
			cell = column.Metric.Format(reading.Value)
		} else if reading.Withheld > 0 {
			cell = "no rate"
		}
		if reading.Stat.N > 1 && reading.Value > 0 && column.Metric.IsRate() {
			cell += fmt.Sprintf(" ±%.0f%%", 100*reading.Stat.RelativeDeviation())
		}
		cells, codes, n = append(cells, cell), slices.Concat(codes, reading.Warnings, reading.Causes), max(n, reading.Stat.N)
	}
	slices.Sort(codes)
	remarks := figures.Codes(codes, ", ")
	if point.Failure != nil {
		remarks = strings.TrimSuffix("FAILED, "+remarks, ", ")
	}
	return append(cells, strconv.Itoa(n), remarks)
}

func (p *page) checks(checks []result.Check) {
	rows := [][]string{{"outcome", "check", "measured", "limit", ""}}
	for _, check := range checks {
		name := check.Name
		if check.Set != "" {
			name = check.Set + ": " + name
		}
		outcome := strings.ReplaceAll(string(check.Outcome), "-", " ")
		rows = append(rows, []string{outcome, name, cmp.Or(check.MeasuredText, "-"), check.LimitText, check.Detail})
	}
	if p.Len() > 0 && !strings.HasSuffix(p.String(), "\n\n") {
		p.WriteByte('\n')
	}
	p.table(rows)
}
