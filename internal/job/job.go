package job

import (
	"context"
	"io"
	"slices"
	"time"

	"github.com/mlior/mlior/internal/job/runner"
	"github.com/mlior/mlior/internal/job/spec"
	"github.com/mlior/mlior/internal/job/summary"
	"github.com/mlior/mlior/internal/job/verdict"
	"github.com/mlior/mlior/internal/record"
	"github.com/mlior/mlior/internal/units"
	"github.com/mlior/mlior/internal/version"
	"github.com/mlior/mlior/mpi"
	"github.com/mlior/mlior/result"
)

// UsualHostRate is the bytes per second that an estimate supposes of a host, unless told otherwise.
const UsualHostRate = float64(units.GiB)

// jobCure ends a job's warnings of a short phase.
const jobCure = "give the step more data, or a longer time-limit"

// Job is a job file, read and checked. Ranks may share one while they run.
type Job struct {
	spec      *spec.Job
	source    string
	overrides []string
	keep      bool
}

// Ranks returns how many ranks to start for the job: the most that it names outright, and
// at least otherwise if a step takes whatever it is given.
func (j *Job) Ranks(otherwise int) int { return j.spec.RanksWanted(otherwise) }

// DryRun validates every point on hosts with these ranks and this RAM, and returns the runs
// that the job would make. It prints points, space and estimated time to w, supposing that
// each host moves hostRate bytes per second. It touches nothing.
func (j *Job) DryRun(w io.Writer, hosts []result.Host, hostRate float64) (*result.File, error) {
	allocation, err := imagine(hosts)
	if err != nil {
		return nil, err
	}
	plan, err := runner.NewPlan(j.spec, allocation)
	if err != nil {
		return nil, err
	}
	file := j.newFile(plan, hosts)
	file.DryRun, file.Status = true, result.OK
	for _, turn := range plan.Turns() {
		run := plan.Planned(turn)
		run.Status = result.OK
		file.Runs = append(file.Runs, run)
	}
	_, err = io.WriteString(w, summary.Plan(plan, hostRate, j.keep))
	return file, err
}

// Run runs every point that earlier, a result of the same job, lacks. It is collective, and
// returns the same error on every rank. Rank 0 gets the result, with or without an error,
// unless the job was refused before it began. Only its earlier and save count; either may be nil.
func (j *Job) Run(ctx context.Context, comm *mpi.Comm, earlier *result.File, save runner.SaveFunc) (*result.File, error) {
	return lead(ctx, comm, jobCure, func(crew *runner.Crew) (*result.File, error) { return j.run(crew, earlier, save) })
}

func (j *Job) run(crew *runner.Crew, earlier *result.File, save runner.SaveFunc) (*result.File, error) {
	plan, err := runner.NewPlan(j.spec, crew.Allocation)
	if err != nil {
		return nil, err
	}
	crew.Reach(plan)
	if err := plan.CheckStorage(); err != nil {
		return nil, err
	}
	file := j.newFile(plan, crew.Hosts)
	run := &runner.Runner{Crew: crew, Plan: plan, Folders: runner.NewFolders(crew, j.keep), File: file, Save: save}
	if earlier != nil {
		if err := run.Resume(earlier); err != nil {
			return nil, err
		}
	}
	err = run.Finish(run.Run(plan.Turns(), nil))
	file.Job.Answers = verdict.Best(verdict.Points(file.Runs))
	return file, err
}

// lead runs work on rank 0, with the other ranks as its crew, and marks its result as ended.
func lead(ctx context.Context, comm *mpi.Comm, shortCure string, work func(*runner.Crew) (*result.File, error)) (*result.File, error) {
	var file *result.File
	err := runner.Lead(ctx, comm, shortCure, func(crew *runner.Crew) (err error) {
		file, err = work(crew)
		return err
	})
	if file != nil {
		file.Status, file.Error = record.Outcome(err)
		file.Finished = new(time.Now())
	}
	return file, err
}

func (j *Job) newFile(plan *runner.Plan, hosts []result.Host) *result.File {
	file := newFile(j.spec, hosts)
	file.Job.Source, file.Job.Overrides = j.source, append(file.Job.Overrides, j.overrides...)
	file.Job.Fingerprint, file.Job.PlannedRuns = plan.Fingerprint(), len(plan.Turns())
	return file
}

// newFile leaves no list nil, which the result file would hold as null.
func newFile(job *spec.Job, hosts []result.Host) *result.File {
	return &result.File{
		Format: result.Format, Version: result.Version, Status: result.Running, Began: time.Now(), Runs: []result.Run{},
		Context: result.Context{Tool: "mlior", Version: version.Number, Commit: version.Commit(), Ranks: countRanks(hosts), Hosts: slices.Clone(hosts)},
		Job: &result.Job{
			Name: job.Name, Description: job.Description, Overrides: []string{}, Folders: []string{},
			Answers: []result.Answer{}, Rules: []result.Check{}, Requirements: []result.Check{}, Notes: []string{},
		},
	}
}
