// Package jobs runs many benchmarks in one launch: the sweeps of a job file, or the built-in
// evaluation. It judges their results against rule sets and requirements.
package jobs

import (
	"cmp"
	"context"
	"io"
	"os"
	"slices"
	"time"

	"github.com/mlior/mlior/internal/exit"
	"github.com/mlior/mlior/internal/record"
	"github.com/mlior/mlior/internal/suggest"
	"github.com/mlior/mlior/internal/textfile"
	"github.com/mlior/mlior/jobs/internal/runner"
	"github.com/mlior/mlior/jobs/internal/spec"
	"github.com/mlior/mlior/jobs/internal/summary"
	"github.com/mlior/mlior/jobs/internal/sweep"
	"github.com/mlior/mlior/jobs/internal/verdict"
	"github.com/mlior/mlior/mpi"
	"github.com/mlior/mlior/result"
)

// Options change a job as it is loaded.
type Options struct {
	Dir     string   // in place of the job's own
	Set     []string // key=value
	Rules   []string // rule sets, besides the job's own
	Require []string // requirements, besides the job's own
	Keep    bool     // leave the files on disk
}

// Job is a job file, read and checked. Ranks may share one while they run.
type Job struct {
	spec    *spec.Job
	source  string
	options Options
}

// Load reads a job file, or else the Builtin of that name.
func Load(name string, options Options) (*Job, error) {
	text, err := readSource(name)
	if err != nil {
		return nil, err
	}
	job, err := spec.Read(name, text, options.Set)
	if err != nil {
		return nil, err
	}
	job.Dir = cmp.Or(options.Dir, job.Dir)
	if err := addVerdicts(job, options.Rules, options.Require); err != nil {
		return nil, err
	}
	return &Job{spec: job, source: string(text), options: options}, nil
}

// readSource lets a file win over a built-in job, but not a folder, which may be an earlier output.
func readSource(name string) ([]byte, error) {
	info, err := os.Stat(name)
	if err == nil && !info.IsDir() {
		return textfile.Read(name)
	}
	var names []string
	for _, builtin := range Builtins() {
		if names = append(names, builtin.Name); builtin.Name == name {
			return []byte(builtin.Text), nil
		}
	}
	if os.IsNotExist(err) {
		return nil, exit.Usagef("%s is neither a file nor a built-in job (see mlior run --list)%s", name, suggest.Hint(name, names))
	}
	return textfile.Read(name)
}

func addVerdicts(job *spec.Job, rules, requirements []string) error {
	for _, names := range rules {
		if err := job.AddRules(names); err != nil {
			return exit.Usagef("--rules %q: %w", names, err)
		}
	}
	for _, text := range requirements {
		if err := job.AddRequirement("", text); err != nil {
			return exit.Usagef("--require %q: %w", text, err)
		}
	}
	return job.CheckVerdicts()
}

// Ranks returns how many ranks to start for the job: the most that it names outright, and
// at least otherwise if a step takes whatever it is given.
func (j *Job) Ranks(otherwise int) int { return j.spec.RanksWanted(otherwise) }

// maxPlannedRanks bounds the memory of a plan.
const maxPlannedRanks = 1 << 22

func imagine(hosts []result.Host) (sweep.Allocation, error) {
	ranks := 0
	for _, host := range hosts {
		ranks += host.Ranks
	}
	if ranks < 1 || ranks > maxPlannedRanks || slices.ContainsFunc(hosts, func(h result.Host) bool { return h.Ranks < 1 }) {
		return nil, exit.Usagef("cannot plan for %d ranks on %d hosts: give each host a rank, and at most %d in all", ranks, len(hosts), maxPlannedRanks)
	}
	return sweep.Imagine(hosts), nil
}

// Plan validates every point on hosts with these ranks and this RAM, and returns the runs
// that the job would make. It prints points, space and estimated time to w, supposing that
// each host moves hostRate bytes per second. It touches nothing.
func (j *Job) Plan(w io.Writer, hosts []result.Host, hostRate float64) (*result.File, error) {
	allocation, err := imagine(hosts)
	if err != nil {
		return nil, err
	}
	plan, err := runner.NewPlan(j.spec, allocation)
	if err != nil {
		return nil, err
	}
	file := newFile(j.describe(plan), hosts)
	file.DryRun, file.Status = true, result.OK
	for _, turn := range plan.Turns() {
		run := plan.Planned(turn)
		run.Status = result.OK
		file.Runs = append(file.Runs, run)
	}
	_, err = io.WriteString(w, summary.Plan(plan, hostRate, j.options.Keep))
	return file, err
}

func (j *Job) describe(plan *runner.Plan) *result.Job {
	job := newJob(j.spec)
	job.Source, job.Overrides = j.source, append(job.Overrides, j.options.Set...)
	job.Fingerprint, job.PlannedRuns = plan.Fingerprint(), len(plan.Turns())
	return job
}

func newJob(job *spec.Job) *result.Job {
	return &result.Job{
		Name: job.Name, Description: job.Description, Overrides: []string{}, Folders: []string{},
		Answers: []result.Answer{}, Rules: []result.Check{}, Requirements: []result.Check{}, Notes: []string{},
	}
}

func newFile(job *result.Job, hosts []result.Host) *result.File {
	file := &result.File{
		Format: result.Format, Version: result.Version, Status: result.Running, Began: time.Now(),
		Context: result.Context{Tool: "mlior", Hosts: slices.Clone(hosts)}, Job: job, Runs: []result.Run{},
	}
	for _, host := range hosts {
		file.Context.Ranks += host.Ranks
	}
	return file
}

// Store is how a run keeps its result. Only rank 0's counts, and the zero value keeps nothing.
type Store struct {
	// Save is given the result so far after each point. It must not keep the pointer.
	Save func(*result.File) error
	// Resume is a result of the same job, whose finished points are not run again.
	Resume *result.File
}

// Run runs every point. It is collective, and returns the same error on every rank. Rank 0
// gets the result, with or without an error, unless the job was refused before it began.
func (j *Job) Run(ctx context.Context, comm *mpi.Comm, store Store) (*result.File, error) {
	var file *result.File
	err := runner.Lead(ctx, comm, "give the step more data, or a longer time-limit", func(crew *runner.Crew) error {
		plan, err := runner.NewPlan(j.spec, crew.Allocation)
		if err != nil {
			return err
		}
		if err := plan.CheckStorage(); err != nil {
			return err
		}
		run := &runner.Runner{Crew: crew, Plan: plan, File: newFile(j.describe(plan), crew.Hosts), Save: store.Save}
		var earlierFolders []string
		if store.Resume != nil {
			if err := run.Resume(store.Resume); err != nil {
				return err
			}
			earlierFolders = store.Resume.Job.Folders
		}
		run.Folders, file = runner.NewFolders(crew, j.options.Keep, earlierFolders), run.File
		err = run.Finish(run.Run(plan.Turns(), nil))
		file.Job.Answers = verdict.Best(verdict.Points(file.Runs))
		return err
	})
	return conclude(file, err), err
}

func conclude(file *result.File, cause error) *result.File {
	if file != nil {
		file.Status, file.Error = record.Outcome(cause)
		file.Finished = new(time.Now())
	}
	return file
}

// Summary is a job's tables and verdicts, or an evaluation's verdict, as text for a
// terminal. It is empty for a result that is from neither.
func Summary(file *result.File) string {
	if file.Job == nil {
		return ""
	}
	return summary.Outcome(file)
}
