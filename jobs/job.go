package jobs

import (
	"context"
	"fmt"
	"io"
	"slices"
	"time"

	"github.com/mlior/mlior/internal/base/exit"
	"github.com/mlior/mlior/internal/base/host"
	"github.com/mlior/mlior/internal/base/lists"
	"github.com/mlior/mlior/internal/base/units"
	"github.com/mlior/mlior/internal/base/version"
	"github.com/mlior/mlior/internal/engine"
	"github.com/mlior/mlior/internal/engine/record"
	"github.com/mlior/mlior/internal/figures"
	"github.com/mlior/mlior/jobs/internal/runner"
	"github.com/mlior/mlior/jobs/internal/spec"
	"github.com/mlior/mlior/jobs/internal/summary"
	"github.com/mlior/mlior/jobs/internal/sweep"
	"github.com/mlior/mlior/mpi"
	"github.com/mlior/mlior/result"
)

// usualHostRate is the bytes per second that an estimate supposes of a host, unless told otherwise.
const usualHostRate = float64(units.GiB)

// jobHint ends a job's warnings of a short phase.
const jobHint = "give the step more data, or a longer time-limit"

// Ranks returns how many ranks to start for the job: the most that it names outright, and
// at least otherwise if a step takes whatever it is given.
func (j *Job) Ranks(otherwise int) int { return j.spec.RanksWanted(otherwise) }

// DryRun validates every point on hosts with these ranks and this RAM, and returns the runs
// that the job would make. It prints points, space and estimated time to w, supposing that
// each host moves hostRate bytes per second. It touches nothing.
func (j *Job) DryRun(w io.Writer, hosts []result.Host, hostRate float64) (*result.File, error) {
	allocation, err := allocationOf(hosts)
	if err != nil {
		return nil, err
	}
	plan, err := runner.NewPlan(j.spec, allocation)
	if err != nil {
		return nil, err
	}
	file := j.newFile(plan, hosts)
	for _, turn := range plan.Turns() {
		run := plan.Planned(turn)
		run.Status = result.OK
		file.Runs = append(file.Runs, run)
	}
	_, err = io.WriteString(w, summary.Plan(plan, hostRate, j.keep))
	return file, err
}

// Plan checks every point and returns the runs that so many ranks on this host would make,
// with no phases. It changes nothing on disk and needs no MPI.
func (j *Job) Plan(ranks int) ([]result.Run, error) {
	planned, err := j.DryRun(io.Discard, HostsLikeThis(1, ranks), usualHostRate)
	if err != nil {
		return nil, err
	}
	return planned.Runs, nil
}

// Describe prints the points, space and estimated time of a run on so many ranks of this host.
func (j *Job) Describe(w io.Writer, ranks int) error {
	_, err := j.DryRun(w, HostsLikeThis(1, ranks), usualHostRate)
	return err
}

// Run runs every point on the ranks of comm, each of which must call it. All get the same
// error, which may be only that a rule or requirement did not pass. Rank 0 gets the result,
// with the verdicts in its Job, unless the job was refused before it began.
func (j *Job) Run(ctx context.Context, comm *mpi.Comm) (*result.File, error) {
	return collect(comm, func(group engine.Group, update Update) error { return j.RunOn(ctx, group, nil, update) })
}

// Update applies a change to the result and may save it, as a recorder does. Only rank 0 calls it.
type Update func(change func(*result.File)) error

// collect runs a job or an evaluation that prints nothing, and returns what it recorded.
func collect(comm *mpi.Comm, run func(engine.Group, Update) error) (*result.File, error) {
	recorder := record.InMemory(result.Context{Tool: "mlior", Version: version.Number, Commit: version.Commit(), Ranks: comm.Size()})
	err := run(engine.NewGroup(comm), recorder.Update)
	if recorder.File().Job == nil {
		return nil, err
	}
	_ = recorder.Finish(err) // It has no file to write.
	return recorder.File(), err
}

// RunOn is Run for the command. It runs only the points that are missing from earlier, which is
// nil or rank 0's result of an earlier launch of the same job.
func (j *Job) RunOn(ctx context.Context, group engine.Group, earlier *result.File, update Update) error {
	return runner.Lead(ctx, group, jobHint, func(ranks *runner.RankGroup) error { return j.lead(ranks, earlier, update) })
}

// lead is rank 0's part: it plans the job, and has the ranks run each turn.
func (j *Job) lead(ranks *runner.RankGroup, earlier *result.File, update Update) error {
	plan, err := runner.NewPlan(j.spec, ranks.Allocation)
	if err != nil {
		return err
	}
	ranks.InspectDirs(plan)
	if err := plan.CheckStorage(); err != nil {
		return err
	}
	run := &runner.Runner{Ranks: ranks, Plan: plan, Folders: runner.NewFolders(ranks, j.keep), File: j.newFile(plan, ranks.Hosts), Update: update}
	if err := run.RecordCircumstances(); err != nil {
		return err
	}
	if earlier != nil {
		if err := run.Resume(earlier); err != nil {
			return err
		}
	}
	return run.Finish(run.Run(plan.Turns(), nil), figures.Best)
}

func (j *Job) newFile(plan *runner.Plan, hosts []result.Host) *result.File {
	file := newFile(j.spec, hosts)
	file.Job.Source, file.Job.Overrides = j.source, slices.Clone(j.overrides)
	file.Job.Fingerprint, file.Job.PlannedRuns = plan.Fingerprint(), len(plan.Turns())
	return file
}

// newFile starts the parts of a result that a job fills in.
func newFile(job *spec.Job, hosts []result.Host) *result.File {
	return &result.File{
		Began: time.Now(), Context: result.Context{Hosts: slices.Clone(hosts)},
		Job: &result.Job{Name: job.Name, Description: job.Description},
	}
}

// Outcome returns the table and the verdicts of a job's result, as the terminal shows them.
func Outcome(file *result.File) string { return summary.Outcome(file) }

// maxPlannedRanks bounds the memory of a plan.
const maxPlannedRanks = 1 << 22

// HostsLikeThis deals ranks evenly to so many hosts with this one's RAM, to plan for.
func HostsLikeThis(count, ranks int) []result.Host {
	hosts, memory := make([]result.Host, count), host.MemoryBytes()
	for i := range hosts {
		hosts[i] = result.Host{Name: fmt.Sprint("host", i), Ranks: (ranks + count - 1 - i) / count, MemoryBytes: memory}
	}
	return hosts
}

func allocationOf(hosts []result.Host) (sweep.Allocation, error) {
	ranks := lists.Sum(hosts, func(host result.Host) int { return host.Ranks })
	if ranks < 1 || ranks > maxPlannedRanks || slices.ContainsFunc(hosts, func(h result.Host) bool { return h.Ranks < 1 }) {
		return nil, exit.Usagef("cannot plan for %d ranks on %s: give each host a rank, and at most %d in all",
			ranks, units.Plural(len(hosts), "host"), maxPlannedRanks)
	}
	return sweep.FromHosts(hosts), nil
}
