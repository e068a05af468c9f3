package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"runtime"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/mlior/mlior/internal/base/exit"
	"github.com/mlior/mlior/internal/base/suggest"
	"github.com/mlior/mlior/internal/base/units"
	"github.com/mlior/mlior/internal/engine"
	"github.com/mlior/mlior/internal/render/document"
	"github.com/mlior/mlior/jobs"
	"github.com/mlior/mlior/result"
)

// jobCommand is one invocation of mlior run.
type jobCommand struct {
	*app
	flags         *runFlags
	job           *jobs.Job
	label, report string
	list          bool
	print         string
	hosts         int
	assumedRate   string
}

func newRunCommand(a *app) *cobra.Command {
	c := &jobCommand{app: a, job: jobs.NewJob()}
	command := &cobra.Command{
		Use:   "run JOB",
		Short: "Run a job file: steps of any workload, swept over any of their options",
		Long: "Run a job file, in YAML, TOML or JSON, or a built-in job by name. One launch runs every point.\n" +
			"With no launcher and no --np, it starts as many ranks as the job names, or else one for each core.",
		Example: `  mlior run --list
  mlior run scaling --dir /scratch --set size-per-rank=256M --html scaling.html
  mlior run --print stripe-sweep > job.yaml
  mpirun -np 256 mlior run job.yaml --dir /scratch --result job.json --resume`,
		Args: cobra.MaximumNArgs(1),
		RunE: func(_ *cobra.Command, args []string) error { return c.execute(args) },
	}
	flags := command.Flags()
	c.flags = addRunFlags(flags)
	flags.Lookup("dry-run").Usage = "print the points, space and time that the run needs, and do no I/O"
	flags.AddFlagSet(c.job.Flags())
	flags.StringVar(&c.label, "label", "", "`name` of the system in reports")
	flags.Var((*outputPath)(&c.report), "html", "write one self-contained page, charts included, to this `file`")
	flags.BoolVar(&c.flags.resume, "resume", false, "run only the points that --result lacks; start afresh if it does not exist")
	flags.BoolVar(&c.flags.force, "force", false, "replace a job in --result or an edited --html; with --resume, take over from a host that cannot be seen")
	flags.BoolVar(&c.list, "list", false, "list the built-in jobs")
	flags.StringVar(&c.print, "print", "", "print the built-in job of this `name`, to start a file from")
	flags.IntVar(&c.hosts, "hosts", 1, "with --dry-run and no launcher, plan for --np ranks on this many hosts like this one")
	flags.StringVar(&c.assumedRate, "assume-rate", "1GiB/s", "with --dry-run, estimate time from this `rate` for each host")
	return command
}

func (c *jobCommand) execute(args []string) error {
	if c.list || c.print != "" {
		c.alone = true
		return c.showBuiltins()
	}
	switch {
	case c.flags.resume && c.flags.result == "":
		return exit.Usagef("--resume needs the result to continue: add --result FILE")
	case c.hosts != 1 && (!c.flags.dryRun || c.launched):
		return exit.Usagef("--hosts %d only plans, with --dry-run and no launcher; to run on fewer hosts, use --set hosts=%[1]d", c.hosts)
	}
	err := c.job.Load(args)
	if err != nil {
		return err
	}
	c.flags.defaultRanks = c.job.Ranks(runtime.NumCPU() * min(max(c.hosts, 1), maxHosts))
	var earlier *result.File
	if c.first() {
		if earlier, err = c.checkOutputs(); err != nil {
			return err
		}
	}
	if c.flags.dryRun {
		return c.plan()
	}
	if earlier != nil {
		c.label = cmp.Or(c.label, earlier.Label)
	}
	return c.runJob(c.flags, c.label, c.report, func(ctx context.Context, group engine.Group, update jobs.Update) error {
		return c.job.RunOn(ctx, group, earlier, update)
	})
}

func (c *jobCommand) showBuiltins() error {
	var names []string
	for _, builtin := range jobs.Builtins() {
		names = append(names, builtin.Name)
		if c.list {
			fmt.Fprintf(c.stdout, "%-23s%s\n", builtin.Name, builtin.Description)
		} else if builtin.Name == c.print {
			fmt.Fprint(c.stdout, builtin.Text)
		}
	}
	if !c.list && !slices.Contains(names, c.print) {
		return exit.Usagef("--print %q: no such built-in job (there are %s)%s", c.print, strings.Join(names, ", "), suggest.Hint(c.print, names))
	}
	return nil
}

// checkOutputs protects what the job would replace, and returns the result to resume, if any.
func (c *jobCommand) checkOutputs() (*result.File, error) {
	if c.report != "" {
		if err := document.CheckTarget(c.report, c.flags.force); err != nil {
			return nil, err
		}
		if namesOneFile(c.report, c.flags.result) {
			return nil, exit.Usagef("--html and --result both name %s: give each its own file", c.report)
		}
	}
	if info, err := os.Stat(c.flags.result); !c.flags.resume || errors.Is(err, fs.ErrNotExist) || (err == nil && info.Size() == 0) {
		return nil, nil
	}
	earlier, err := result.ReadFile(c.flags.result)
	if err != nil {
		return nil, exit.Usagef("--resume: %w", err)
	}
	if earlier.DryRun || len(earlier.Runs) == 0 {
		return nil, nil
	}
	return earlier, nil
}

func (c *jobCommand) plan() error {
	rate, err := units.ParseSize(strings.TrimSuffix(c.assumedRate, "/s"))
	if err != nil || rate == 0 {
		return exit.Usagef("--assume-rate %q: write a rate such as 2GiB/s", c.assumedRate)
	}
	return c.planJob(c.flags, c.hosts, func(hosts []result.Host) (*result.File, error) {
		return c.job.DryRun(c.stdout, hosts, float64(rate))
	})
}
