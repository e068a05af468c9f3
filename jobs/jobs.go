// Package jobs runs many benchmarks in one launch: the sweeps of a job file, or the built-in
// evaluation. It judges their results against rule sets and requirements.
//
// A Job takes the arguments of "mlior run", and an Evaluation those of "mlior evaluate".
// Ranks in one process may share either, and it must not change while they run.
package jobs

import (
	"context"
	"embed"
	"io"

	"github.com/spf13/pflag"

	"github.com/mlior/mlior/internal/job"
	"github.com/mlior/mlior/mpi"
	"github.com/mlior/mlior/result"
)

//go:embed examples/*.yaml
var builtins embed.FS

// Job is a job file, or a built-in job, with its overrides.
type Job job.Config // the command line converts it back, to resume jobs and list the built-in ones

// NewJob returns a Job that has yet to be named, through its Flags.
func NewJob() *Job { return (*Job)(job.NewConfig(builtins)) }

// Flags returns the flags that set the Job. Their one argument is a file, or the name of a built-in job.
func (j *Job) Flags() *pflag.FlagSet { return (*job.Config)(j).Flags() }

// Plan checks every point and returns the runs that so many ranks on this host would make,
// with no phases. It changes nothing on disk and needs no MPI.
func (j *Job) Plan(ranks int) ([]result.Run, error) {
	planned, err := j.dryRun(io.Discard, ranks)
	if err != nil {
		return nil, err
	}
	return planned.Runs, nil
}

// Describe prints the points, space and estimated time of a run on so many ranks of this host.
func (j *Job) Describe(w io.Writer, ranks int) error {
	_, err := j.dryRun(w, ranks)
	return err
}

func (j *Job) dryRun(w io.Writer, ranks int) (*result.File, error) {
	loaded, err := (*job.Config)(j).Load(j.Flags().Args())
	if err != nil {
		return nil, err
	}
	return loaded.DryRun(w, job.HostsLikeThis(1, ranks), job.UsualHostRate)
}

// Run runs every point on the ranks of comm, each of which must call it. All get the same
// error, which may be only that a rule or requirement did not pass. Rank 0 gets the result,
// with the verdicts in its Job, unless the job was refused before it began.
func (j *Job) Run(ctx context.Context, comm *mpi.Comm) (*result.File, error) {
	return (*job.Config)(j).Run(ctx, comm)
}

// Evaluation is the built-in procurement suite. It sizes itself by pilot runs to its budget,
// the free space and its ranks, so it has no Plan.
type Evaluation struct{ evaluation *job.Evaluation }

// NewEvaluation returns an Evaluation with the defaults. It needs "dir" before it can run.
func NewEvaluation() *Evaluation { return &Evaluation{job.NewEvaluation()} }

// Flags returns the flags that set the Evaluation.
func (e *Evaluation) Flags() *pflag.FlagSet { return e.evaluation.Flags() }

// Describe prints the points, time and space of an evaluation on so many ranks of this host.
func (e *Evaluation) Describe(w io.Writer, ranks int) error {
	return e.evaluation.Describe(w, job.HostsLikeThis(1, ranks))
}

// Run is as Job.Run.
func (e *Evaluation) Run(ctx context.Context, comm *mpi.Comm) (*result.File, error) {
	return e.evaluation.Run(ctx, comm, nil)
}
