package compose

import (
	"fmt"
	"strings"

	"github.com/mlior/mlior/internal/base/lists"
	"github.com/mlior/mlior/internal/figures"

	"github.com/mlior/mlior/internal/base/units"
	"github.com/mlior/mlior/internal/render/document"
	"github.com/mlior/mlior/plots/internal/points"
	"github.com/mlior/mlior/plots/internal/tables"
	"github.com/mlior/mlior/result"
)

// warningCase is one warning on one figure.
type warningCase struct {
	result.Warning
	point *points.Point
	kind  figures.Kind
}

// warningCases groups the warnings of each system by code, the disqualifying ones first.
func warningCases(systems []*points.System) [][]warningCase {
	var all []warningCase
	for _, point := range allPoints(systems) {
		for _, measure := range point.Measures {
			all = append(all, lists.Map(measure.Warnings, func(w result.Warning) warningCase { return warningCase{w, point, measure.Kind} })...)
		}
	}
	all = lists.First(all, func(c warningCase) bool { return figures.Disqualifies(c.Code) })
	return lists.GroupBy(all, func(s warningCase) string { return fmt.Sprint(s.Code, " ", s.point.System.Label) })
}

func warnings(systems []*points.System) document.Section {
	table := document.Table{Columns: tables.Columns([]string{"Warning", "First case"}, "Figures")}
	var serious []string
	for _, group := range warningCases(systems) {
		first := group[0]
		if figures.Disqualifies(first.Code) {
			serious = append(serious, string(first.Code))
		}
		table.Rows = append(table.Rows, []document.Cell{
			{Flags: tables.Flags([]result.WarningCode{first.Code})},
			{Text: first.Message, Detail: named(systems, first.point) + ", " + string(first.kind)},
			{Text: fmt.Sprint(len(group))},
		})
	}
	meaning := "No client can see a server's cache, so no warning covers that."
	if len(serious) > 0 {
		meaning = "A figure marked " + strings.Join(lists.Unique(serious), " or ") + " may be higher than the storage can give. " + meaning
	}
	return tableSection("Warnings", table, document.Paragraph(meaning))
}

// warningList gives the same warnings as a list that fits a terminal.
func warningList(systems []*points.System) document.Section {
	var facts document.Facts
	for _, ofCode := range lists.GroupBy(warningCases(systems), func(group []warningCase) result.WarningCode { return group[0].Code }) {
		where := tables.List(lists.Map(ofCode, func(group []warningCase) string {
			if len(systems) > 1 {
				return units.Plural(len(group), "figure") + " of " + group[0].point.System.Label
			}
			return units.Plural(len(group), "figure")
		}))
		if len(ofCode) > 1 || len(ofCode[0]) > 1 {
			where += "; the first"
		}
		facts = append(facts, document.Fact{Name: fmt.Sprintf("%s (%s)", ofCode[0][0].Code, where), Value: ofCode[0][0].Message})
	}
	if len(facts) == 0 {
		return document.Section{}
	}
	return document.Section{Heading: "Warnings", Blocks: []document.Block{facts}}
}

// withheldNote puts into words the phases of one kind that lost their rate for the same causes.
type withheldNote struct{ phases, why string }

func withheld(system *points.System) []withheldNote {
	type placed struct {
		*figures.Gap
		point *points.Point
	}
	var all []placed
	for _, point := range system.Points {
		all = append(all, lists.Map(point.Gaps, func(gap *figures.Gap) placed { return placed{gap, point} })...)
	}
	return lists.Map(lists.GroupBy(all, func(p placed) string { return fmt.Sprint(p.Kind, p.Codes()) }), func(alike []placed) withheldNote {
		first, count := alike[0], 0
		for _, gap := range alike {
			count += gap.Phases
		}
		sentences := lists.Map(first.Causes, func(w result.Warning) string { return sentence(w.Message + " (" + string(w.Code) + ")") })
		if len(system.Points) > 1 {
			sentences = append(sentences, "Where: "+listed(lists.Map(alike, func(p placed) string { return p.point.Name }))+".")
		}
		return withheldNote{units.Plural(count, string(first.Kind)), strings.Join(sentences, " ")}
	})
}

func failures(systems []*points.System) document.Section {
	table := document.Table{Columns: tables.Columns([]string{"Point", "What happened"}, "Runs")}
	for _, point := range allPoints(systems) {
		unfinished := lists.Where(point.Runs, func(run *result.Run) bool { return run.Status != result.OK })
		if len(unfinished) > 0 && !point.File.DryRun {
			table.Rows = append(table.Rows, document.Row(named(systems, point), figures.Ending(unfinished[0].Status, unfinished[0].Error),
				fmt.Sprintf("%d of %d", len(unfinished), len(point.Runs))))
		}
	}
	return tableSection("Runs that did not finish", table)
}
