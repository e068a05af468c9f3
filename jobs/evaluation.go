package jobs

import (
	"context"
	"io"
	"math"
	"time"

	"github.com/mlior/mlior/internal/exit"
	"github.com/mlior/mlior/jobs/internal/evaluate"
	"github.com/mlior/mlior/jobs/internal/runner"
	"github.com/mlior/mlior/jobs/internal/spec"
	"github.com/mlior/mlior/jobs/internal/verdict"
	"github.com/mlior/mlior/mpi"
	"github.com/mlior/mlior/result"
)

// Evaluation is the built-in procurement suite. It sizes itself to its budget, the free
// space and the ranks that it is given.
type Evaluation struct {
	Dir     string // on the storage under test
	Budget  time.Duration
	Cost    float64 // of the system, in any unit; 0 if unknown
	Stripe  string  // the files' layout, as lfs setstripe options; empty to inherit
	Rules   []string
	Require []string
}

// Limits on a budget.
const (
	leastBudget = time.Second
	mostBudget  = 7 * 24 * time.Hour
)

func (e Evaluation) request() evaluate.Request {
	return evaluate.Request{Dir: e.Dir, Budget: e.Budget, Stripe: e.Stripe}
}

func (e Evaluation) job() (*spec.Job, error) {
	const leastCost = 1e-9 // a rate over anything less could overflow
	switch {
	case e.Budget < leastBudget || e.Budget > mostBudget:
		return nil, exit.Usagef("--budget %v: give a time from 1s to 7d, such as 10m", e.Budget)
	case e.Cost != 0 && (e.Cost < leastCost || math.IsNaN(e.Cost) || math.IsInf(e.Cost, 0)):
		return nil, exit.Usagef("--cost %v: give a number above zero", e.Cost)
	}
	job := &spec.Job{
		File: "evaluate", Name: "evaluate", Description: "What a buyer needs to know of a file system", Dir: e.Dir,
		Repetitions: evaluate.Repetitions, Steps: []spec.Step{{Workload: result.WorkloadIOR}, {Workload: result.WorkloadCheckpoint}},
	}
	if err := addVerdicts(job, e.Rules, e.Require); err != nil {
		return nil, err
	}
	return job, e.request().Check(job)
}

// Check refuses an evaluation that cannot start. It leaves nothing on disk.
func (e Evaluation) Check() error {
	_, err := e.job()
	return err
}

// Describe prints the points, time and space of the evaluation on these hosts.
func (e Evaluation) Describe(w io.Writer, hosts []result.Host) error {
	allocation, err := imagine(hosts)
	if err == nil {
		err = e.Check()
	}
	if err != nil {
		return err
	}
	return e.request().Describe(w, allocation)
}

// Run is as Job.Run. Save, unless nil, is as in a Store.
func (e Evaluation) Run(ctx context.Context, comm *mpi.Comm, save func(*result.File) error) (*result.File, error) {
	var file *result.File
	err := runner.Lead(ctx, comm, "raise --budget", func(crew *runner.Crew) error {
		job, err := e.job()
		if err != nil {
			return err
		}
		file = newFile(newJob(job), crew.Hosts)
		if file.Job.BudgetSeconds = new(e.Budget.Seconds()); e.Cost > 0 {
			file.Job.Cost = &e.Cost
		}
		run := &runner.Runner{Crew: crew, Plan: &runner.Plan{Job: job}, Folders: runner.NewFolders(crew, false, nil), File: file, Save: save}
		err = run.Finish(e.request().Run(run))
		if len(file.Runs) > 0 {
			file.Job.Answers = verdict.Evaluate(verdict.Points(file.Runs), file.Job.Cost)
		}
		return err
	})
	return conclude(file, err), err
}
