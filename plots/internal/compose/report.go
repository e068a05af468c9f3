// Package compose puts results into words and tables, and orders them into a page.
package compose

import (
	"fmt"
	"slices"

	"github.com/mlior/mlior/internal/base/lists"
	"github.com/mlior/mlior/internal/base/plain"
	"github.com/mlior/mlior/internal/base/units"
	"github.com/mlior/mlior/internal/render/document"
	"github.com/mlior/mlior/plots/internal/charts"
	"github.com/mlior/mlior/plots/internal/points"
	"github.com/mlior/mlior/plots/internal/tables"
)

// summaryRows is the most rows of one table in a summary.
const summaryRows = 30

// Links gives the file that each figure was saved as, or "".
type Links func(charts.Figure) string

// Page is the whole report on one system, or the comparison of several.
func Page(systems []*points.System, set charts.Set, links Links) *document.Page {
	p := heading(systems)
	if len(systems) == 1 {
		p.Sections = append([]document.Section{verdict(systems[0]), io500(systems)}, figureSections(set, links)...)
	} else {
		c := compare(systems)
		p.Sections = append([]document.Section{c.verdict(true), io500(systems), c.likeForLike(), c.differences()}, figureSections(set, links)...)
		p.Sections = append(p.Sections, c.answers())
	}
	p.Sections = append(p.Sections, rest(systems, set), warnings(systems), failures(systems), striping(systems))
	for _, system := range systems {
		p.Sections = append(p.Sections, context(system, len(systems) > 1))
	}
	return p
}

// Summary is the part of Page that suits a terminal.
func Summary(systems []*points.System) *document.Page {
	p := heading(systems)
	if len(systems) == 1 {
		p.Sections = []document.Section{verdict(systems[0]), io500(systems), failures(systems), striping(systems)}
	} else {
		c := compare(systems)
		p.Sections = []document.Section{c.verdict(false), io500(systems), c.ratios(), narrowed(c.differences())}
	}
	p.Sections = append(p.Sections, warningList(systems))
	for i := range p.Sections {
		p.Sections[i].Blocks = slices.Concat(lists.Map(p.Sections[i].Blocks, shortened)...)
	}
	return p
}

// narrowed cuts long values, such as mount options, down to a terminal's width.
func narrowed(section document.Section) document.Section {
	if table, isTable := section.Blocks[0].(document.Table); isTable {
		for _, row := range table.Rows {
			for i := range row {
				row[i].Text = plain.Shorten(row[i].Text, 40)
			}
		}
	}
	return section
}

func shortened(block document.Block) []document.Block {
	table, isTable := block.(document.Table)
	if !isTable || len(table.Rows) <= summaryRows {
		return []document.Block{block}
	}
	more := fmt.Sprintf("The full report has %s more.", units.Plural(len(table.Rows)-summaryRows, "row"))
	table.Rows = table.Rows[:summaryRows]
	return []document.Block{table, document.Paragraph(more)}
}

func heading(systems []*points.System) *document.Page {
	if len(systems) > 1 {
		return &document.Page{
			Title:    "Storage comparison: " + tables.List(labels(systems)),
			Subtitle: "The baseline is " + systems[0].Label + ". A ratio above 1 means faster than the baseline.",
		}
	}
	system := systems[0]
	return &document.Page{Title: points.Join(": ", "Storage report", system.Label), Subtitle: provenance(system)}
}

func labels(systems []*points.System) []string {
	return lists.Map(systems, func(s *points.System) string { return s.Label })
}

func figureSections(set charts.Set, links Links) []document.Section {
	return lists.Map(charts.Sections(), func(name charts.Section) document.Section {
		section := document.Section{Heading: string(name)}
		for _, figure := range set.Figures {
			if figure.Section == name {
				section.Blocks = append(section.Blocks, document.Figure{Chart: figure.Chart, Link: links(figure)}, figure.Table)
			}
		}
		return section
	})
}

// rest tabulates the points that no chart had room for.
func rest(systems []*points.System, set charts.Set) document.Section {
	section := document.Section{Heading: "Points not charted"}
	for _, system := range systems {
		if left := lists.Where(system.Measured(), func(p *points.Point) bool { return !set.Shown[p] }); len(left) > 0 {
			if len(systems) > 1 {
				section.Blocks = append(section.Blocks, document.Subheading(system.Label))
			}
			section.Blocks = append(section.Blocks, tables.Tidy(tables.Points(left)))
		}
	}
	return section
}

// named is a point's name, with its system's where there are several.
func named(systems []*points.System, point *points.Point) string {
	if len(systems) > 1 {
		return point.System.Label + ": " + point.Name
	}
	return point.Name
}

func allPoints(systems []*points.System) []*points.Point {
	return slices.Concat(lists.Map(systems, func(s *points.System) []*points.Point { return s.Points })...)
}

// tableSection is left out of a page if the table has no rows.
func tableSection(heading string, table document.Table, after ...document.Block) document.Section {
	if len(table.Rows) == 0 {
		return document.Section{}
	}
	return document.Section{Heading: heading, Blocks: append([]document.Block{table}, after...)}
}
