package ior

import (
	"fmt"
	"io"
	"strings"

	"github.com/mlior/mlior/internal/workload/sheet"

	"github.com/mlior/mlior/internal/base/exit"
	"github.com/mlior/mlior/internal/base/units"
	"github.com/mlior/mlior/ior/internal/option"
	"github.com/mlior/mlior/result"
)

// Plan returns a run for each test, with no phases. It touches nothing.
func (c *Config) Plan(ranks int) ([]result.Run, error) {
	if ranks < 1 {
		return nil, exit.Usagef("cannot plan for %d ranks: give at least 1", ranks)
	}
	if err := c.suite.CheckSize(ranks); err != nil {
		return nil, err
	}
	runs := make([]result.Run, len(c.suite.Tests))
	for i := range c.suite.Tests {
		runs[i] = c.suite.Tests[i].Planned(ranks)
	}
	return runs, nil
}

// Describe prints the files, bytes and memory of each test. It touches nothing.
func (c *Config) Describe(w io.Writer, ranks int) error {
	runs, err := c.Plan(ranks)
	if err != nil {
		return err
	}
	var text strings.Builder
	for i := range runs {
		run, test := &runs[i], &c.suite.Tests[i]
		if i > 0 {
			text.WriteString("\n")
		}
		sheet.Line(&text, fmt.Sprintf("Test %d", i), "%s", run.Command)
		sheet.Line(&text, "Phases", "%s, with %s on %s, %s", phaseNames(test), run.Access.API, units.Plural(run.Ranks, "rank"),
			units.Plural(test.Repetitions, "repetition"))
		sheet.Line(&text, "Files", "%s", fileNames(test, ranks))
		sheet.Line(&text, "Each phase", "%s%s (%d bytes) in transfers of %s", upTo(test), units.Bytes(run.Plan.Bytes), run.Plan.Bytes, units.Bytes(test.Transfer))
		sheet.Line(&text, "Space", "%s%s", upTo(test), units.Bytes(run.Plan.SpaceBytes))
		sheet.Line(&text, "Memory", "%s for each rank%s", units.Bytes(run.Plan.MemoryBytes), heldMemory(test))
		sheet.Line(&text, "With IOR", "%s", run.IORCommand)
		for _, note := range run.Notes {
			sheet.Line(&text, "Note", "%s", note)
		}
	}
	_, err = io.WriteString(w, text.String())
	return err
}

func upTo(test *option.Test) string {
	if test.MayStopEarly() {
		return "up to "
	}
	return ""
}

func phaseNames(test *option.Test) string {
	var names []string
	if test.Write {
		names = append(names, "write")
	}
	if test.CheckWrite {
		names = append(names, "check")
	}
	if test.CheckRead {
		names = append(names, "verified read")
	} else if test.Read {
		names = append(names, "read")
	}
	return strings.Join(names, ", ")
}

func fileNames(test *option.Test, ranks int) string {
	if !test.TouchesFiles() {
		return "none"
	}
	geometry, names := test.Geometry(ranks), test.Names("<NUMA node>")
	text := names.File(0, 0)
	if last := names.File(geometry.Tasks-1, test.Repetitions-1); last != text {
		text += " to " + last
	}
	fate := "removed afterwards"
	if test.Keep {
		fate = "kept"
	} else if !test.Write || test.UseExisting {
		fate += " if benchmark data"
	}
	return fmt.Sprintf("%s: %s of %s, %s", text, units.Plural(test.FileCount(ranks), "file"), units.Bytes(geometry.FileBytes()), fate)
}

func heldMemory(test *option.Test) string {
	switch memory := test.MemoryPerNode; {
	case test.MemoryPerTask > 0:
		return ""
	case memory.Percent > 0:
		return fmt.Sprintf(", and %g%% of each host's RAM", memory.Percent)
	case memory.Bytes > 0:
		return fmt.Sprintf(", and %s on each host", units.Bytes(memory.Bytes))
	}
	return ""
}
