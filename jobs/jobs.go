// Package jobs runs many benchmarks in one launch: the sweeps of a job file, or the built-in
// evaluation. It judges their results against rule sets and requirements.
//
// The command line is the interface: ParseJob takes the arguments of "mlior run", and
// ParseEvaluation those of "mlior evaluate". Flags that start ranks or name outputs, such as
// --np, --result and --out, belong to the command and are errors here.
package jobs

import (
	"context"
	"embed"
	"io"
	"io/fs"

	"github.com/mlior/mlior/internal/flagline"
	"github.com/mlior/mlior/internal/job"
	"github.com/mlior/mlior/mpi"
	"github.com/mlior/mlior/result"
)

//go:embed examples/*.yaml
var embedded embed.FS

// Builtins returns the built-in jobs, each as a file NAME.yaml.
func Builtins() fs.FS {
	files, _ := fs.Sub(embedded, "examples") // it fails only for a malformed name
	return files
}

// Job is a job with its overrides, made by ParseJob. Ranks may share one while they run.
type Job struct{ job *job.Job }

// ParseJob reads the job that its one argument names, a file or a built-in job, and flags
// such as --dir, --set and --require.
func ParseJob(args []string) (*Job, error) {
	config := job.NewConfig(Builtins())
	names, err := flagline.ParseWithOperands(config.Flags(), args)
	if err != nil {
		return nil, err
	}
	loaded, err := config.Load(names)
	if err != nil {
		return nil, err
	}
	return &Job{loaded}, nil
}

// Plan checks every point and returns the runs that so many ranks on this host would make,
// with no phases. It changes nothing on disk and needs no MPI.
func (j *Job) Plan(ranks int) ([]result.Run, error) {
	planned, err := j.job.DryRun(io.Discard, job.HostsLikeThis(1, ranks), job.UsualHostRate)
	if err != nil {
		return nil, err
	}
	return planned.Runs, nil
}

// Describe prints the points, space and estimated time of a run on so many ranks of this host.
func (j *Job) Describe(w io.Writer, ranks int) error {
	_, err := j.job.DryRun(w, job.HostsLikeThis(1, ranks), job.UsualHostRate)
	return err
}

// Run runs every point on the ranks of comm, each of which must call it. All get the same
// error, which may be only that a rule or requirement did not pass. Rank 0 gets the result,
// with the verdicts in its Job, unless the job was refused before it began.
func (j *Job) Run(ctx context.Context, comm *mpi.Comm) (*result.File, error) {
	return j.job.Run(ctx, comm, nil, nil)
}

// Evaluation is the built-in procurement suite, made by ParseEvaluation. Ranks may share one
// while they run. It sizes itself by pilot runs, so it has no Plan.
type Evaluation struct{ evaluation *job.Evaluation }

// ParseEvaluation reads flags such as --dir, which it needs, --budget and --require.
func ParseEvaluation(args []string) (*Evaluation, error) {
	evaluation := job.NewEvaluation()
	if err := flagline.Parse(evaluation.Flags(), args); err != nil {
		return nil, err
	}
	return &Evaluation{evaluation}, nil
}

// Describe prints the points, time and space of an evaluation on so many ranks of this host.
func (e *Evaluation) Describe(w io.Writer, ranks int) error {
	return e.evaluation.Describe(w, job.HostsLikeThis(1, ranks))
}

// Run is as Job.Run.
func (e *Evaluation) Run(ctx context.Context, comm *mpi.Comm) (*result.File, error) {
	return e.evaluation.Run(ctx, comm, nil)
}
