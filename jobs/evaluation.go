package jobs

import (
	"context"
	"io"
	"math"
	"time"

	"github.com/spf13/pflag"

	"github.com/mlior/mlior/checkpoint"
	"github.com/mlior/mlior/internal/base/exit"
	"github.com/mlior/mlior/internal/base/units"
	"github.com/mlior/mlior/internal/engine"
	"github.com/mlior/mlior/internal/figures"
	"github.com/mlior/mlior/internal/workload/flagline"
	"github.com/mlior/mlior/ior"
	"github.com/mlior/mlior/jobs/internal/evaluate"
	"github.com/mlior/mlior/jobs/internal/runner"
	"github.com/mlior/mlior/jobs/internal/spec"
	"github.com/mlior/mlior/metadata"
	"github.com/mlior/mlior/mpi"
	"github.com/mlior/mlior/result"
)

const (
	usualBudget = 10 * time.Minute
	minBudget   = time.Second
	maxBudget   = 7 * 24 * time.Hour
	minCost     = 1e-9 // a rate over anything less could overflow
)

// Evaluation is the built-in procurement suite, as its flags set it.
type Evaluation struct {
	flags    *pflag.FlagSet
	request  evaluate.Request
	cost     float64
	verdicts verdictFlags
}

// NewEvaluation returns an Evaluation with the defaults.
func NewEvaluation() *Evaluation {
	e := &Evaluation{flags: pflag.NewFlagSet("evaluate", pflag.ContinueOnError), request: evaluate.Request{Budget: usualBudget}}
	e.flags.StringVar(&e.request.Dir, "dir", "", "`folder` on the storage under test; the run makes its own inside it")
	e.flags.Var((*units.Duration)(&e.request.Budget), "budget", "time to spend; one of 30s or more is kept to within half as much again")
	e.flags.Float64Var(&e.cost, "cost", 0, "`price` of the system, in any unit, for throughput per unit of cost")
	e.flags.StringVar(&e.request.Stripe, "stripe", "", "layout of new files on Lustre or BeeGFS, as lfs setstripe `OPTIONS`: \"-c 8 -S 4M\"")
	e.verdicts.register(e.flags)
	return e
}

// Flags returns the flags that set the Evaluation.
func (e *Evaluation) Flags() *pflag.FlagSet { return e.flags }

func (e *Evaluation) job() (*spec.Job, error) {
	switch {
	case e.request.Dir == "":
		return nil, exit.Usagef("--dir is missing: name a folder on the storage to evaluate")
	case e.request.Budget < minBudget || e.request.Budget > maxBudget:
		return nil, exit.Usagef("--budget %v: give a time from 1s to 7d, such as 10m", e.request.Budget)
	case e.flags.Changed("cost") && (e.cost < minCost || math.IsNaN(e.cost) || math.IsInf(e.cost, 0)):
		return nil, exit.Usagef("--cost %v: give a number above zero, or leave it out", e.cost)
	}
	job := &spec.Job{
		File: "evaluate", Name: "evaluate", Description: "What a buyer needs to know of a file system", Dir: e.request.Dir,
		Repetitions: evaluate.Repetitions, Steps: []spec.Step{{Kind: ior.Kind}, {Kind: checkpoint.Kind}, {Kind: metadata.Kind}},
	}
	if err := e.verdicts.addTo(job); err != nil {
		return nil, err
	}
	return job, e.request.Check(job)
}

// Check refuses an evaluation that cannot start. It leaves nothing on disk.
func (e *Evaluation) Check() error {
	_, err := e.job()
	return err
}

// ParseEvaluation reads flags such as --dir, which it needs, --budget and --require.
func ParseEvaluation(args []string) (*Evaluation, error) {
	evaluation := NewEvaluation()
	if err := flagline.Parse(evaluation.Flags(), args); err != nil {
		return nil, err
	}
	return evaluation, nil
}

// Describe prints the points, time and space of an evaluation on so many ranks of this host.
func (e *Evaluation) Describe(w io.Writer, ranks int) error {
	return e.DryRun(w, HostsLikeThis(1, ranks))
}

// DryRun prints the points, time and space of the evaluation on these hosts.
func (e *Evaluation) DryRun(w io.Writer, hosts []result.Host) error {
	if err := e.Check(); err != nil {
		return err
	}
	allocation, err := allocationOf(hosts)
	if err != nil {
		return err
	}
	return e.request.Describe(w, allocation)
}

// Run runs the evaluation, and returns what Job.Run does.
func (e *Evaluation) Run(ctx context.Context, comm *mpi.Comm) (*result.File, error) {
	return collect(comm, func(group engine.Group, update Update) error { return e.RunOn(ctx, group, update) })
}

// RunOn is Run for the command.
func (e *Evaluation) RunOn(ctx context.Context, group engine.Group, update Update) error {
	return runner.Lead(ctx, group, "raise --budget", func(ranks *runner.RankGroup) error {
		job, err := e.job()
		if err != nil {
			return err
		}
		file := newFile(job, ranks.Hosts)
		file.Job.BudgetSeconds = new(e.request.Budget.Seconds())
		if e.cost > 0 {
			file.Job.Cost = new(e.cost)
		}
		run := &runner.Runner{Ranks: ranks, Plan: &runner.Plan{Job: job}, Folders: runner.NewFolders(ranks, false), File: file, Update: update}
		return run.Finish(e.request.Run(run), func(points []*figures.Point) []result.Answer { return figures.Evaluate(points, file.Job.Cost) })
	})
}
