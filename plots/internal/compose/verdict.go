package compose

import (
	"fmt"
	"slices"
	"strings"

	"github.com/mlior/mlior/internal/base/lists"
	"github.com/mlior/mlior/internal/figures"

	"github.com/mlior/mlior/internal/base/exit"
	"github.com/mlior/mlior/internal/base/units"
	"github.com/mlior/mlior/internal/render/chart"
	"github.com/mlior/mlior/internal/render/document"
	"github.com/mlior/mlior/plots/internal/points"
	"github.com/mlior/mlior/plots/internal/tables"
	"github.com/mlior/mlior/result"
)

// fewPoints is the most points that a verdict lists. Beyond that, it gives the best of each step.
const fewPoints = 12

func verdict(system *points.System) document.Section {
	blocks := slices.Concat(trustNotices(system, ""), answers(system), trainingVerdicts(system), checks(system))
	measured := system.Measured()
	// A job's own answers stand for many points, since it knows which of them to pass over.
	answered := slices.ContainsFunc(jobsOf(system), func(job *result.Job) bool {
		return job.BudgetSeconds != nil || (len(job.Answers) > 0 && len(measured) > fewPoints)
	})
	if !answered && len(measured) > 0 {
		if len(measured) > fewPoints {
			measured = lists.Map(lists.GroupBy(measured, (*points.Point).Family), points.Best)
			blocks = append(blocks, document.Paragraph(fmt.Sprintf("The fastest of %s, for each step:", units.Plural(len(system.Measured()), "point"))))
		}
		blocks = append(blocks, headline(measured)...)
		if len(measured) == 1 {
			blocks = append(blocks, checkpointFacts(measured[0])...)
		}
	}
	blocks = append(blocks, plans(system)...)
	for _, note := range notes(system) {
		blocks = append(blocks, document.Notice{Title: "Note:", Text: note})
	}
	return document.Section{Heading: "Verdict", Blocks: blocks}
}

// headline has a row for each figure, beneath what the points have in common.
func headline(list []*points.Point) []document.Block {
	table := document.Table{Columns: append(tables.Columns([]string{"Figure"}, "Overall", "Lowest", "Highest", "n"), document.Column{Name: "Warnings"})}
	for _, point := range list {
		name, metric := point.Name, point.Metric()
		if len(list) == 1 && !point.InJob() {
			name = ""
		}
		for _, measure := range point.Measures {
			stat := measure.Stat(metric)
			row := document.Row(points.Join(", ", name, string(measure.Kind)), points.FormatMetric(metric, stat.Value), tables.Missing, tables.Missing, fmt.Sprint(stat.N))
			if stat.N > 1 {
				row[2].Text, row[3].Text = points.FormatMetric(metric, stat.Min), points.FormatMetric(metric, stat.Max)
			}
			table.Rows = append(table.Rows, append(row, document.Cell{Flags: tables.Flags(measure.Codes())}))
		}
		for _, gap := range unmeasured(point) {
			row := document.Row(points.Join(", ", name, string(gap.Kind)), tables.NoRate, tables.Missing, tables.Missing, "0")
			table.Rows = append(table.Rows, append(row, document.Cell{Flags: tables.Flags(gap.Codes())}))
		}
	}
	table = tables.Tidy(table)
	// Beside warnings that hold for the whole table, an empty column would say that there are none.
	if last := len(table.Columns) - 1; !slices.ContainsFunc(table.Rows, func(row []document.Cell) bool { return len(row[last].Flags) > 0 }) {
		table.Columns, table.Rows = table.Columns[:last], lists.Map(table.Rows, func(row []document.Cell) []document.Cell { return row[:last] })
	}
	return append(shared(list), table)
}

// unmeasured returns the gaps of those kinds of phase of which no repetition has a rate.
func unmeasured(point *points.Point) []*figures.Gap {
	return lists.Where(point.Gaps, func(gap *figures.Gap) bool { return point.Measure(gap.Kind) == nil })
}

// shared says what the points have in common, if anything.
func shared(list []*points.Point) []document.Block {
	if common := points.Describe(points.Notable(points.CommonPattern(list))); common != "" {
		return []document.Block{document.Paragraph(tables.Capital(common) + ":")}
	}
	return nil
}

func jobsOf(system *points.System) []*result.Job {
	return lists.Where(lists.Map(system.Files, func(f *result.File) *result.Job { return f.Job }), func(job *result.Job) bool { return job != nil })
}

// trustNotices says what a reader must know before trusting any figure. prefix starts each notice.
func trustNotices(system *points.System, prefix string) []document.Block {
	var blocks []document.Block
	say := func(tone document.Tone, title, text string) {
		notice := document.Notice{Tone: tone, Title: tables.Capital(title), Text: text}
		if prefix != "" {
			notice.Title = prefix + ": " + title
		}
		if !slices.Contains(blocks, document.Block(notice)) {
			blocks = append(blocks, notice)
		}
	}
	for _, file := range system.Files {
		switch {
		case file.DryRun:
			say(document.Caution, "dry run.", "This result holds a plan. Nothing was measured.")
		case file.Status != result.OK && (file.Error == nil || file.Error.ExitCode != exit.Unmet):
			say(document.Bad, "incomplete.", sentence(figures.Ending(file.Status, file.Error))+" "+progress(file))
		}
	}
	var codes []result.WarningCode
	var doubtful, all, unrated int
	for _, point := range system.Points {
		unrated += point.Unrated
		for _, measure := range point.Measures {
			serious := lists.Where(measure.Codes(), figures.Disqualifies)
			codes = append(codes, serious...)
			doubtful, all = doubtful+min(len(serious), 1), all+1
		}
	}
	if doubtful > 0 {
		say(document.Bad, fmt.Sprintf("%d of %s may overstate the storage", doubtful, units.Plural(all, "figure")),
			"("+figures.Codes(codes, ", ")+"). Such a figure proves no requirement.")
	}
	for _, alike := range withheld(system) {
		say(document.Caution, "no rate for "+alike.phases+".", alike.why)
	}
	if unrated > 0 {
		say(document.Caution, "left out:", units.Plural(unrated, "phase")+" with no rate or no time.")
	}
	if blocks = append(blocks, io500Notices(system, prefix)...); all == 0 && len(blocks) == 0 {
		say(document.Caution, "nothing was measured.", "No phase in this result has a rate.")
	}
	return blocks
}

func sentence(text string) string { return tables.Capital(strings.TrimRight(text, ". \n")) + "." }

func progress(file *result.File) string {
	if file.Job == nil {
		return "Only phases that finished are shown."
	}
	done := len(lists.Where(file.Runs, func(run result.Run) bool { return run.Status == result.OK }))
	return fmt.Sprintf("%d of %s finished, and only those are shown.", done, units.Plural(max(file.Job.PlannedRuns, len(file.Runs)), "run"))
}

func answers(system *points.System) []document.Block {
	var facts document.Facts
	for _, job := range jobsOf(system) {
		for _, answer := range job.Answers {
			facts = append(facts, document.Fact{Name: answer.Question, Value: answer.Text, Flags: tables.Flags(answer.Warnings), Key: true})
		}
	}
	switch cards := tiles(system); {
	case len(facts) == 0:
		return nil
	case len(cards) == 0:
		return []document.Block{facts}
	default:
		return []document.Block{cards, facts}
	}
}

// tiles gives the headline figures of a system that has one job, an evaluation.
func tiles(system *points.System) document.Cards {
	if jobs := jobsOf(system); len(jobs) != 1 || jobs[0].BudgetSeconds == nil {
		return nil
	}
	own := lists.Map(lists.Where(system.Points, (*points.Point).InJob), func(p *points.Point) *figures.Point { return p.Point })
	return lists.Map(figures.Peaks(own), func(peak figures.Peak) document.Fact {
		return document.Fact{Name: tables.Capital(peak.Name), Value: peak.Text, Flags: tables.Flags(peak.Warnings)}
	})
}

// unproven flags an answer's figures without naming a warning, since a result does not say which figure has which.
func unproven(answer result.Answer) []document.Flag {
	if slices.ContainsFunc(answer.Warnings, figures.Disqualifies) {
		return []document.Flag{{Name: "unproven", Tone: document.Bad}}
	}
	return []document.Flag{}
}

func outcomeCell(outcome result.Outcome) document.Cell {
	switch outcome {
	case result.Pass:
		return document.Cell{Text: "pass", Tone: document.Good}
	case result.Fail:
		return document.Cell{Text: "fail", Tone: document.Bad}
	default:
		return document.Cell{Text: "not shown", Tone: document.Caution}
	}
}

func checks(system *points.System) []document.Block {
	var requirements, rules []result.Check
	for _, job := range jobsOf(system) {
		requirements, rules = append(requirements, job.Requirements...), append(rules, job.Rules...)
	}
	return slices.Concat(checkTable("Requirement", requirements), checkTable("Rule", rules))
}

func checkTable(noun string, list []result.Check) []document.Block {
	if len(list) == 0 {
		return nil
	}
	table := document.Table{Columns: tables.Columns([]string{noun, "Outcome", "Measured", "Limit", "Detail"})}
	for _, check := range list {
		row := document.Row(points.Join(": ", check.Set, check.Name), "", check.MeasuredText, check.LimitText, check.Detail)
		row[1] = outcomeCell(check.Outcome)
		table.Rows = append(table.Rows, row)
	}
	met := len(lists.Where(list, func(check result.Check) bool { return check.Outcome == result.Pass }))
	return []document.Block{document.Subheading(fmt.Sprintf("%ss: %d of %d met", noun, met, len(list))), table}
}

func notes(system *points.System) []string {
	all := lists.FlatMap(jobsOf(system), func(job *result.Job) []string { return job.Notes })
	for _, point := range system.Points {
		for _, run := range point.Runs {
			all = append(all, run.Notes...)
		}
	}
	if all = lists.Unique(all); len(all) > fewPoints {
		all = append(all[:fewPoints], fmt.Sprintf("The result file has %s more.", units.Plural(len(all)-fewPoints, "note")))
	}
	return all
}

func plans(system *points.System) []document.Block {
	table := document.Table{Columns: tables.Columns([]string{"Planned point"}, "Ranks", "Size", "Files", "Space needed")}
	for _, point := range system.Points {
		if run := point.Run(); point.File.DryRun {
			table.Rows = append(table.Rows, document.Row(point.Name, fmt.Sprint(run.Ranks), units.Bytes(run.Plan.Bytes),
				chart.Count.Format(float64(run.Plan.Files)), units.Bytes(run.Plan.SpaceBytes)))
		}
	}
	return tableSection("", table).Blocks
}
