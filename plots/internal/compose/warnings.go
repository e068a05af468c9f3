package compose

import (
	"fmt"
	"slices"
	"strings"

	"github.com/mlior/mlior/internal/base/units"
	"github.com/mlior/mlior/internal/render/document"
	"github.com/mlior/mlior/plots/internal/points"
	"github.com/mlior/mlior/plots/internal/tables"
	"github.com/mlior/mlior/result"
)

// sighting is one warning on one figure.
type sighting struct {
	result.Warning
	point *points.Point
	kind  points.Kind
}

// sightings groups the warnings of each system by code, the disqualifying ones first.
func sightings(systems []*points.System) [][]sighting {
	var serious, mild []sighting
	for _, point := range allPoints(systems) {
		for _, measure := range point.Measures() {
			for _, warning := range measure.Warnings {
				if points.Disqualifies(warning.Code) {
					serious = append(serious, sighting{warning, point, measure.Kind})
				} else {
					mild = append(mild, sighting{warning, point, measure.Kind})
				}
			}
		}
	}
	return points.GroupBy(slices.Concat(serious, mild), func(s sighting) string { return fmt.Sprint(s.Code, " ", s.point.System.Label) })
}

func warnings(systems []*points.System) document.Section {
	table := document.Table{Columns: tables.Columns([]string{"Warning", "First case"}, "Figures")}
	var serious []string
	for _, group := range sightings(systems) {
		first := group[0]
		if points.Disqualifies(first.Code) {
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
		meaning = "A figure marked " + strings.Join(points.Unique(serious), " or ") + " may be higher than the storage can give. " + meaning
	}
	return tableSection("Warnings", table, document.Paragraph(meaning))
}

// warningList is warnings for a terminal.
func warningList(systems []*points.System) document.Section {
	var facts document.Facts
	for _, ofCode := range points.GroupBy(sightings(systems), func(group []sighting) result.WarningCode { return group[0].Code }) {
		where := tables.List(points.Map(ofCode, func(group []sighting) string {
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

// omission is the phases of one kind that lost their rate for the same causes, in words.
type omission struct{ phases, why string }

func withheld(system *points.System) []omission {
	type placed struct {
		*points.Gap
		point *points.Point
	}
	var all []placed
	for _, point := range system.Points {
		all = append(all, points.Map(point.Gaps, func(gap *points.Gap) placed { return placed{gap, point} })...)
	}
	return points.Map(points.GroupBy(all, func(p placed) string { return fmt.Sprint(p.Kind, p.Codes()) }), func(alike []placed) omission {
		first, count := alike[0], 0
		for _, gap := range alike {
			count += gap.Phases
		}
		sentences := points.Map(first.Causes, func(w result.Warning) string { return sentence(w.Message + " (" + string(w.Code) + ")") })
		if len(system.Points) > 1 {
			sentences = append(sentences, "Where: "+listed(points.Map(alike, func(p placed) string { return p.point.Name }))+".")
		}
		return omission{units.Plural(count, string(first.Kind)), strings.Join(sentences, " ")}
	})
}

func failures(systems []*points.System) document.Section {
	table := document.Table{Columns: tables.Columns([]string{"Point", "What happened"}, "Runs")}
	for _, point := range allPoints(systems) {
		unfinished := points.Where(point.Runs, func(run *result.Run) bool { return run.Status != result.OK })
		if len(unfinished) > 0 && !point.File.DryRun {
			table.Rows = append(table.Rows, document.Row(named(systems, point), points.Ending(unfinished[0].Status, unfinished[0].Error),
				fmt.Sprintf("%d of %d", len(unfinished), len(point.Runs))))
		}
	}
	return tableSection("Runs that did not finish", table)
}
