package cli

import (
	"context"
	"os"
	"path/filepath"
	"runtime"
	"sync"

	"github.com/spf13/cobra"

	"github.com/mlior/mlior/internal/base/exit"
	"github.com/mlior/mlior/internal/engine"
	"github.com/mlior/mlior/internal/engine/record"
	"github.com/mlior/mlior/internal/render/document"
	"github.com/mlior/mlior/jobs"
	"github.com/mlior/mlior/result"
)

// evaluateCommand is one invocation of mlior evaluate.
type evaluateCommand struct {
	*app
	flags      *runFlags
	evaluation *jobs.Evaluation
	out, label string
}

func newEvaluateCommand(a *app) *cobra.Command {
	c := &evaluateCommand{app: a, evaluation: jobs.NewEvaluation()}
	command := &cobra.Command{
		Use:   "evaluate --dir FOLDER --out FOLDER",
		Short: "Go from a mount point to a verdict and a report, within a time budget",
		Long: "Measure what one thread and one client get, how throughput and 4 KiB IOPS scale, what a shared\n" +
			"file loses, whether writes reach half of reads, and how fast small files are. It sizes itself to the\n" +
			"budget, the free space and the ranks.\n" +
			"With no launcher and no --np it starts two ranks for each core, from 8 to 64.",
		Example: `  mlior evaluate --dir /mnt/vendor-a --out a --label "Vendor A"
  mpirun -np 256 mlior evaluate --dir /scratch --out b --budget 30m --cost 450000
  mlior evaluate --dir /scratch --out c --require "write >= 2 GB/s" --require nvidia-good
  mlior compare a b`,
		Args: cobra.NoArgs,
		RunE: func(*cobra.Command, []string) error { return c.execute() },
	}
	flags := command.Flags()
	c.flags = addRunFlags(flags)
	flags.Lookup("result").Hidden = true
	flags.Lookup("dry-run").Usage = "print the points, space and time that the run needs, and do no I/O"
	flags.StringVar(&c.out, "out", "", "write result.json and report.html in this `folder`")
	flags.StringVar(&c.label, "label", "", "`name` of the system in reports (default: the name of --out)")
	flags.AddFlagSet(c.evaluation.Flags())
	flags.BoolVar(&c.flags.force, "force", false, "replace an earlier evaluation in --out")
	return command
}

func (c *evaluateCommand) execute() error {
	switch {
	case c.out == "" && !c.flags.dryRun:
		return exit.Usagef("--out is missing: name a folder for result.json and report.html")
	case c.flags.result != "":
		return exit.Usagef("--result %s: an evaluation writes result.json in --out; leave --result out", c.flags.result)
	}
	// Ranks mostly wait for the storage, so it takes more of them than cores to fill it.
	c.flags.defaultRanks = min(max(2*runtime.NumCPU(), 8), 64)
	if c.flags.dryRun {
		return c.planJob(c.flags, 1, func(hosts []result.Host) (*result.File, error) {
			return nil, c.evaluation.DryRun(c.stdout, hosts)
		})
	}
	c.flags.result = filepath.Join(c.out, "result.json")
	report := filepath.Join(c.out, "report.html")
	if c.first() {
		if err := c.check(report); err != nil {
			return err
		}
		removeIfEmpty, err := makeOut(c.out)
		defer removeIfEmpty()
		if err == nil {
			err = document.CheckTarget(report, c.flags.force)
		}
		if err != nil {
			return err
		}
	}
	if out, err := filepath.Abs(c.out); c.label == "" && err == nil {
		c.label = filepath.Base(out)
	}
	return c.runJob(c.flags, c.label, report, func(ctx context.Context, group engine.Group, update jobs.Update) error {
		clearOut := sync.OnceFunc(func() { c.removeDerived(report) })
		return c.evaluation.RunOn(ctx, group, func(change func(*result.File)) error {
			return update(func(file *result.File) {
				change(file)
				if record.Measured(file) { // Only now is the earlier result replaced.
					clearOut()
				}
			})
		})
	})
}

// check refuses an evaluation that cannot start, or that would replace an earlier one.
func (c *evaluateCommand) check(report string) error {
	if err := c.evaluation.Check(); err != nil {
		return err
	}
	earlier, err := result.ReadFile(c.flags.result)
	_, reportErr := os.Lstat(report)
	if !c.flags.force && (reportErr == nil || (err == nil && record.Measured(earlier))) {
		return exit.Usagef("--out %s already holds a result.json or report.html: name another folder, or add --force to replace an evaluation", c.out)
	}
	return nil
}

// removeDerived removes what was made from an earlier result in --out, so that it does not outlive it.
func (c *evaluateCommand) removeDerived(report string) {
	if document.CheckTarget(report, c.flags.force) == nil {
		_ = os.Remove(report) // saving the new one reports any fault
	}
	c.removeStale(c.out, func(name string) bool { return isChart(name) || name == "report.md" || name == "report.csv" })
}
