// Package runner runs mdtest's tests over the shared timed loop.
package runner

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"

	"github.com/mlior/mlior/internal/base/exit"
	"github.com/mlior/mlior/internal/cluster"
	"github.com/mlior/mlior/internal/engine"
	"github.com/mlior/mlior/internal/workload/sidefile"
	"github.com/mlior/mlior/metadata/internal/option"
	"github.com/mlior/mlior/metadata/internal/report"
	"github.com/mlior/mlior/metadata/internal/tree"
)

// command is one rank's state across the tests on each number of tasks.
type command struct {
	ctx      context.Context
	group    engine.Group
	settings *option.Test
	args     []string
	out      report.Printer // prints nothing but on rank 0
	hosts    *cluster.Hosts // of all ranks, whether or not they take part
	items    int64          // for each task: the plan's, or the status file's
	warnings []string       // mdtest's, for the head of the report

	begun, touched bool // the head is printed; something on the storage may have changed
	rankFileMade   bool
	// These let the run go on to its summary, and then decide its exit code.
	corrupt, unmet error
}

// Run runs the test on each number of tasks. It is collective.
func Run(ctx context.Context, group engine.Group, settings *option.Test, args []string) error {
	world := group.Comm
	counts, err := settings.TaskCounts(world.Size())
	if err != nil {
		return err
	}
	c := &command{ctx: ctx, group: group, settings: settings, args: args, hosts: cluster.Locate(world), out: report.Printer{Out: io.Discard, Test: settings}}
	if world.Rank() == 0 {
		c.out.Out = group.Out
	}
	if err := cluster.Agree(world, c.checkSideFiles()); err != nil {
		return err
	}
	c.items = cluster.Broadcast(world, c.items)
	for _, tasks := range counts {
		if err := cluster.Agree(world, group.OnFirst(tasks, c.runTest)); err != nil {
			return err
		}
	}
	c.out.Finish()
	return cluster.Agree(world, cmp.Or(c.corrupt, c.unmet))
}

func (c *command) status() sidefile.Status {
	return sidefile.Status{Option: "-x", Path: c.settings.StatusFile, Counts: "items"}
}

func (c *command) rankFile() sidefile.Report {
	return sidefile.Report{Option: "--saveRankPerformanceDetails", Path: c.settings.RankFile, Heading: report.RankHeading, Force: c.settings.Force}
}

// callFile is this rank's log of one phase. Only the phases on files have one.
func (c *command) callFile(phase option.Phase) sidefile.Report {
	file := sidefile.Report{Option: "--savePerOpDataCSV", Heading: sidefile.CallHeading, Force: c.settings.Force}
	if c.settings.PerOpFile != "" && phase.Kind == tree.File {
		file.Path = fmt.Sprintf("%s-%s-%05d.csv", c.settings.PerOpFile, phase.Label, c.group.Comm.Rank())
	}
	return file
}

// checkSideFiles refuses report and status files that the run must not write, and finds the count
// of items. It is not collective.
func (c *command) checkSideFiles() error {
	t := c.settings
	for _, phase := range t.InOrder() {
		if err := c.callFile(phase).Check(); err != nil {
			return err
		}
	}
	if c.items = t.Shape.Items(); c.group.Comm.Rank() != 0 {
		return nil
	}
	if err := sidefile.CheckApart(c.group.ResultPath, t.RankFile, t.StatusFile); err != nil {
		return err
	}
	if err := cmp.Or(c.rankFile().Check(), c.status().Check(t.Create, t.Force)); err != nil || t.Create || t.StatusFile == "" {
		return err
	}
	count, err := c.status().Read()
	switch {
	case errors.Is(err, fs.ErrNotExist):
		c.warnings = append(c.warnings, "Could not read the stonewall status file "+t.StatusFile+", so the count is that of -n")
		return nil
	case err == nil && (count == 0 || count > c.items):
		return exit.Usagef("-x %s holds %d, and these options give a task from 1 to %d items: give the options of the run that wrote it", t.StatusFile, count, c.items)
	}
	c.items = count
	return err
}

// saveRanks adds a test's rows to the per-rank file. It is for rank 0.
func (t *test) saveRanks() error {
	rankFile := t.rankFile()
	if rankFile.Path == "" {
		return nil
	}
	open := rankFile.Create
	if t.rankFileMade {
		open = func() (*os.File, error) { return rankFile.Open(0) }
	}
	file, err := open()
	if err != nil {
		return err
	}
	t.rankFileMade = true
	err = report.RankRows(file, t.session.Run, t.Iterations, cmp.Or(t.firstCount, t.items))
	err = cmp.Or(err, file.Close())
	sidefile.Mark(rankFile.Path)
	return rankFile.Blame(err)
}
