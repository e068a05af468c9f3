package compose

import (
	"fmt"
	"slices"
	"strings"

	"github.com/mlior/mlior/internal/base/lists"
	"github.com/mlior/mlior/internal/base/units"
	"github.com/mlior/mlior/internal/figures"
	"github.com/mlior/mlior/internal/figures/repeats"
	"github.com/mlior/mlior/internal/render/chart"
	"github.com/mlior/mlior/internal/render/document"
	"github.com/mlior/mlior/plots/internal/points"
	"github.com/mlior/mlior/plots/internal/tables"
	"github.com/mlior/mlior/result"
)

// contrast is one figure of a system beside the like figure of the baseline.
type contrast struct {
	repeats.Ratio
	kind            figures.Kind
	baseline, point *points.Point
}

func (c contrast) measures() (baseline, own *figures.Measure) {
	return c.baseline.Measure(c.kind), c.point.Measure(c.kind)
}

func (c contrast) doubtful() bool {
	baseline, own := c.measures()
	return baseline.Doubtful() || own.Doubtful()
}

func (c contrast) verdictCell() document.Cell {
	cell := document.Cell{Text: string(c.Verdict), Detail: c.Lack, Tone: map[repeats.Verdict]document.Tone{repeats.Faster: document.Good, repeats.Slower: document.Bad}[c.Verdict]}
	if c.doubtful() && c.Verdict != repeats.Unclear {
		cell.Tone, cell.Detail = document.Caution, "unproven"
	}
	if c.unlikeBuffering() {
		cell.Tone, cell.Detail = document.Caution, points.Join("; ", cell.Detail, "direct against buffered")
	}
	return cell
}

// unlikeBuffering reports that only one side went through the client's cache, which can
// matter more than the storage does.
func (c contrast) unlikeBuffering() bool {
	a, b := c.baseline.Run(), c.point.Run()
	return a.Access.Direct != b.Access.Direct && !figures.Scripted(a) && !figures.Scripted(b)
}

// comparison sets each system against the first.
type comparison struct {
	systems   []*points.System
	contrasts map[*points.System][]contrast
}

func compare(systems []*points.System) comparison {
	c := comparison{systems, map[*points.System][]contrast{}}
	for _, system := range systems[1:] {
		for _, pair := range points.Match([]*points.System{systems[0], system}) {
			baseline, point, metric := pair[0], pair[1], pair[0].Metric()
			for _, kind := range figures.Kinds(pair) {
				if ratio, ok := point.Measure(kind).Stat(metric).Over(baseline.Measure(kind).Stat(metric)); ok {
					c.contrasts[system] = append(c.contrasts[system], contrast{ratio, kind, baseline, point})
				}
			}
		}
		var ratios []*repeats.Ratio
		for i := range c.contrasts[system] {
			ratios = append(ratios, &c.contrasts[system][i].Ratio)
		}
		repeats.Together(ratios)
	}
	return c
}

func (c comparison) verdict(whole bool) document.Section {
	section := document.Section{Heading: "Verdict"}
	for _, system := range c.systems[1:] {
		if onlyIO500 := len(system.Points)+len(c.systems[0].Points) == 0 && len(io500Runs(system, c.systems[0])) > 0; !onlyIO500 {
			section.Blocks = append(section.Blocks, c.tally(system))
		}
	}
	for _, system := range c.systems {
		section.Blocks = append(section.Blocks, trustNotices(system, system.Label)...)
	}
	if whole {
		section.Blocks = append(section.Blocks, c.headlines()...)
	}
	section.Blocks = append(section.Blocks, c.checks()...)
	for _, system := range c.systems {
		for _, note := range notes(system) {
			section.Blocks = append(section.Blocks, document.Notice{Title: system.Label + ":", Text: note})
		}
	}
	return section
}

// tally counts the verdicts on one system.
func (c comparison) tally(system *points.System) document.Notice {
	contrasts := c.contrasts[system]
	notice := document.Notice{Title: system.Label + " against " + c.systems[0].Label + ":"}
	if len(contrasts) == 0 {
		notice.Tone, notice.Text = document.Caution, "no figures can be compared. Two points need the same workload, ranks, hosts, access pattern and sample size, and a rate."
		return notice
	}
	var parts []string
	for _, verdict := range []repeats.Verdict{repeats.Faster, repeats.Slower, repeats.Same, repeats.Unclear} {
		ratios := lists.Map(lists.Where(contrasts, func(one contrast) bool { return one.Verdict == verdict }), func(one contrast) float64 { return one.Value })
		if len(ratios) == 0 {
			continue
		}
		part := fmt.Sprintf("%s in %d", verdict, len(ratios))
		if verdict == repeats.Faster || verdict == repeats.Slower {
			part += " (" + strings.Join(lists.Unique([]string{chart.Times.Format(slices.Min(ratios)), chart.Times.Format(slices.Max(ratios))}), " to ") + ")"
		}
		parts = append(parts, part)
	}
	notice.Text = fmt.Sprintf("of %s, %s.", units.Plural(len(contrasts), "comparable figure"), tables.List(parts))
	if doubtful := len(lists.Where(contrasts, contrast.doubtful)); doubtful > 0 {
		notice.Tone, notice.Text = document.Caution, notice.Text+fmt.Sprintf(" Warnings leave %d of the %d unproven.", doubtful, len(contrasts))
	}
	if unlike := len(lists.Where(contrasts, contrast.unlikeBuffering)); unlike > 0 {
		notice.Tone, notice.Text = document.Caution, notice.Text+fmt.Sprintf(" In %d of the %d, only one side used direct I/O.", unlike, len(contrasts))
	}
	if alone := c.unmatched(system); len(alone) > 0 {
		notice.Text += fmt.Sprintf(" %s cannot be compared, because the other system has no figure with the same settings.", units.Plural(len(alone), "point"))
	}
	return notice
}

// unmatched lists the points of the system and of the baseline that have no match in the other.
func (c comparison) unmatched(system *points.System) []*points.Point {
	matched := map[*points.Point]bool{}
	for _, one := range c.contrasts[system] {
		matched[one.baseline], matched[one.point] = true, true
	}
	return lists.Where(slices.Concat(c.systems[0].Measured(), system.Measured()), func(p *points.Point) bool { return !matched[p] })
}

// sideBySide builds a table with a column for each system, from rows that any of them may lack.
type sideBySide struct {
	document.Table
	rows map[string]int
}

func (c comparison) sideBySide(heading string) *sideBySide {
	return &sideBySide{document.Table{Columns: tables.Columns(append([]string{heading}, labels(c.systems)...))}, map[string]int{}}
}

func (t *sideBySide) set(name string, system int, cell document.Cell) {
	if _, seen := t.rows[name]; !seen {
		t.rows[name] = len(t.Rows)
		t.Rows = append(t.Rows, document.Row(append([]string{name}, slices.Repeat([]string{tables.Missing}, len(t.Columns)-1)...)...))
	}
	t.Rows[t.rows[name]][system+1] = cell
}

// headlines lays the figures of the evaluations' answers side by side.
func (c comparison) headlines() []document.Block {
	table := c.sideBySide("Each system at its best")
	for s, system := range c.systems {
		table.Columns[s+1].Numeric = true
		for _, tile := range tiles(system) {
			table.set(tile.Name, s, document.Cell{Text: tile.Value, Flags: tile.Flags})
		}
		for _, answer := range lists.FlatMap(jobsOf(system), func(job *result.Job) []result.Answer { return job.Answers }) {
			if answer.Topic == result.TopicBest || answer.Topic == result.TopicScaling { // The tiles give the peaks.
				continue
			}
			for _, figure := range answer.Figures {
				name := figure.Name
				if answer.Topic == result.TopicOneThread || answer.Topic == result.TopicOneClient {
					name = strings.ReplaceAll(string(answer.Topic), "-", " ") + ", " + name
				}
				table.set(tables.Capital(name), s, document.Cell{Text: figure.Text, Flags: unproven(answer)})
			}
		}
	}
	return tableSection("", tables.Tidy(table.Table)).Blocks
}

// answers lays the systems' own answers side by side.
func (c comparison) answers() document.Section {
	table := c.sideBySide("Question")
	for s, system := range c.systems {
		for _, job := range jobsOf(system) {
			for _, answer := range job.Answers {
				table.set(answer.Question, s, document.Cell{Text: answer.Text, Flags: tables.Flags(answer.Warnings)})
			}
		}
	}
	return tableSection("Each system's own answers", tables.Tidy(table.Table))
}

func (c comparison) checks() []document.Block {
	table := c.sideBySide("Requirement or rule")
	for s, system := range c.systems {
		for _, job := range jobsOf(system) {
			for _, check := range slices.Concat(job.Requirements, job.Rules) {
				cell := outcomeCell(check.Outcome)
				cell.Detail = points.Join("; ", check.MeasuredText, labelled("limit", check.LimitText), check.Detail)
				table.set(points.Join(": ", check.Set, check.Name), s, cell)
			}
		}
	}
	return tableSection("", table.Table).Blocks
}

// likeForLike has a table of ratios for each system.
func (c comparison) likeForLike() document.Section {
	section := c.contrastTables(func(cell document.Cell) document.Cell { return cell })
	if len(section.Blocks) > 0 {
		section.Blocks = append(section.Blocks, document.Paragraph("Beneath each figure are its slowest and fastest repetition. "+
			"Faster and slower need a lead of 5% or more that chance would not give among so many figures, so an interval beside 1 may not be enough. "+
			"The same means under 5% apart, with an interval within 10%. A verdict is unproven where a warning says that either figure may overstate its storage."))
	}
	return section
}

// ratios gives the tables of likeForLike, narrowed to fit a terminal.
func (c comparison) ratios() document.Section {
	return c.contrastTables(func(cell document.Cell) document.Cell {
		return document.Cell{Text: cell.Text, Flags: cell.Flags}
	})
}

func (c comparison) contrastTables(figure func(document.Cell) document.Cell) document.Section {
	section := document.Section{Heading: "Like for like"}
	for _, system := range c.systems[1:] {
		table := document.Table{Columns: append(tables.Columns([]string{"Figure"}, c.systems[0].Label, system.Label, "Ratio (95% interval)"), document.Column{Name: "Verdict"})}
		matched := lists.Unique(lists.Map(c.contrasts[system], func(one contrast) *points.Point { return one.baseline }))
		section.Blocks = append(section.Blocks, shared(matched)...)
		for _, one := range c.contrasts[system] {
			baseline, own := one.measures()
			name, metric := one.baseline.Name, one.baseline.Metric()
			if len(matched) == 1 && len(c.systems[0].Points) == 1 {
				name = ""
			}
			table.Rows = append(table.Rows, []document.Cell{
				{Text: points.Join(", ", name, string(one.kind))}, figure(tables.Cell(baseline, metric)), figure(tables.Cell(own, metric)),
				tables.Ratio(own, baseline, metric), one.verdictCell(),
			})
		}
		section.Blocks = append(section.Blocks, tableSection("", tables.Tidy(table)).Blocks...)
	}
	return section
}
