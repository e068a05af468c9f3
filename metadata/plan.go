package metadata

import (
	"io"
	"strings"

	"github.com/dustin/go-humanize"

	"github.com/mlior/mlior/internal/base/lists"
	"github.com/mlior/mlior/internal/base/units"
	"github.com/mlior/mlior/internal/workload/sheet"
	"github.com/mlior/mlior/metadata/internal/option"
	"github.com/mlior/mlior/result"
)

// Plan returns a run for each number of tasks, with no phases. It touches nothing.
func (c *Config) Plan(ranks int) ([]result.Run, error) {
	counts, err := c.test.TaskCounts(ranks)
	return lists.Map(counts, c.test.Planned), err
}

// Describe prints the items, inodes and bytes of each run. It touches nothing.
func (c *Config) Describe(w io.Writer, ranks int) error {
	runs, err := c.Plan(ranks)
	if err != nil {
		return err
	}
	var text strings.Builder
	for i := range runs {
		if i > 0 {
			text.WriteString("\n")
		}
		describe(&text, c.test, &runs[i])
	}
	_, err = io.WriteString(w, text.String())
	return err
}

func describe(w io.Writer, t *option.Test, run *result.Run) {
	upTo, fate := "", "kept"
	if t.TimeLimit > 0 && t.Create || t.StatusFile != "" && !t.Create {
		upTo = "up to "
	}
	if t.Remove {
		fate = "removed"
	}
	var items []string
	if t.Folders {
		items = append(items, units.Plural(run.Plan.Items, "folder"))
	}
	if t.Files {
		items = append(items, units.Plural(run.Plan.Items, "file"))
	}
	phases := lists.Map(t.InOrder(), func(phase option.Phase) string { return string(phase.Name) })
	sheet.Line(w, "Test", "%s", run.Command)
	sheet.Line(w, "Ranks", "%d, with %s, %s", run.Ranks, run.Access.API, units.Plural(t.Iterations, "iteration"))
	sheet.Line(w, "Phases", "%s", strings.Join(phases, ", "))
	sheet.Line(w, "Trees", "%d of %s, in %s", t.Trees(run.Ranks)*t.Shape.Loops, units.Plural(t.Shape.Folders, "folder"), strings.Join(t.Roots, ", "))
	sheet.Line(w, "Items", "%s%s (%s for each rank), %s", upTo, strings.Join(items, " and "), humanize.Comma(t.Shape.Items()), fate)
	sheet.Line(w, "Inodes", "%s%s at once", upTo, humanize.Comma(run.Plan.Inodes))
	sheet.Line(w, "Space", "%s%s (%d bytes) at once, in files of %s", upTo, units.Bytes(run.Plan.SpaceBytes), run.Plan.SpaceBytes, units.Bytes(t.FileBytes()))
	sheet.Line(w, "Memory", "%s of buffers for each rank", units.Bytes(run.Plan.MemoryBytes))
}
