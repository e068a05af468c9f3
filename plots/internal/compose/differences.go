package compose

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/mlior/mlior/internal/base/lists"
	"github.com/mlior/mlior/internal/figures"

	"github.com/mlior/mlior/internal/render/document"
	"github.com/mlior/mlior/plots/internal/points"
	"github.com/mlior/mlior/plots/internal/tables"
)

func (c comparison) differences() document.Section {
	table := c.sideBySide("Setting")
	c.addSettings(table)
	c.addEnvironments(table)
	section := document.Section{Heading: "Settings that differ", Blocks: []document.Block{table.Table}}
	if len(table.Rows) == 0 {
		section.Blocks = []document.Block{document.Paragraph("None that the results record.")}
	}
	alone := lists.Unique(slices.Concat(lists.Map(c.systems[1:], c.unmatched)...))
	if len(alone) > 0 {
		names := lists.Map(alone, func(p *points.Point) string { return named(c.systems, p) })
		section.Blocks = append(section.Blocks, document.Notice{Title: "Points that cannot be compared:", Text: listed(names) + "."})
	}
	return section
}

// addSettings lists what differs between like points or, for a system that has none, between all points.
func (c comparison) addSettings(table *sideBySide) {
	var names []string
	differing := map[string][]*points.Point{}
	note := func(name string, list []*points.Point) {
		names, differing[name] = append(names, name), append(differing[name], list...)
	}
	notePair := func(pair []*points.Point) {
		for _, name := range points.Differences(pair) {
			note(name, pair)
		}
	}
	baseline := c.systems[0].Measured()
	for _, system := range c.systems[1:] {
		for _, one := range c.contrasts[system] {
			notePair([]*points.Point{one.baseline, one.point})
		}
		// The same point of a job may have been run with a pattern that no longer compares.
		for _, pair := range lists.GroupBy(lists.Where(c.unmatched(system), (*points.Point).InJob), (*points.Point).Label) {
			if len(pair) == 2 && pair[0].System != pair[1].System {
				notePair(pair)
			}
		}
		if own := system.Measured(); len(c.contrasts[system]) == 0 {
			for _, name := range points.Differences(slices.Concat(baseline, own)) {
				if settingValues(baseline, name) != settingValues(own, name) {
					note(name, slices.Concat(baseline, own))
				}
			}
		}
	}
	for _, name := range lists.Unique(names) {
		for s, system := range c.systems {
			own := lists.Where(differing[name], func(p *points.Point) bool { return p.System == system })
			if len(own) == 0 {
				own = system.Measured()
			}
			table.set(name, s, document.Cell{Text: settingValues(own, name)})
		}
	}
}

func (c comparison) addEnvironments(table *sideBySide) {
	all := c.sideBySide("")
	for s, system := range c.systems {
		for _, fact := range environment(system) {
			all.set(fact.Name, s, document.Cell{Text: fact.Value})
		}
	}
	for _, row := range all.Rows {
		values := lists.Map(row[1:], func(cell document.Cell) string { return cell.Text })
		stated := lists.Where(values, func(value string) bool { return value != tables.Missing })
		if row[0].Text != "Began" && len(lists.Unique(stated)) > 1 {
			table.Rows = append(table.Rows, row)
		}
	}
}

// maxListed is how many host names or the like one line gives.
const maxListed = 16

func listed(items []string) string {
	if len(items) > maxListed {
		return fmt.Sprintf("%s; and %d more", strings.Join(items[:maxListed], "; "), len(items)-maxListed)
	}
	return strings.Join(items, "; ")
}

// settingValues gives the values that a setting has at some points, or their range if there are many.
func settingValues(list []*points.Point, name string) string {
	settings := lists.Unique(lists.Map(list, func(p *points.Point) figures.Setting {
		if setting := p.Compared().Get(name); setting.Name != "" {
			return setting
		}
		if figures.Scripted(p.Run()) {
			return figures.Setting{Value: "not stated"}
		}
		return figures.Setting{Value: "default"}
	}))
	slices.SortStableFunc(settings, func(a, b figures.Setting) int { return cmp.Compare(a.Number, b.Number) })
	switch {
	case len(settings) == 0:
		return tables.Missing
	case len(settings) > 3 && settings[0].Number > 0:
		return points.Text(settings[0]) + " to " + points.Text(settings[len(settings)-1])
	default:
		return strings.Join(lists.Map(settings[:min(len(settings), maxListed)], points.Text), ", ")
	}
}
