package cli

import (
	"context"
	"fmt"
	"time"

	"github.com/mlior/mlior/internal/base/exit"
	"github.com/mlior/mlior/internal/base/plain"
	"github.com/mlior/mlior/internal/engine"
	"github.com/mlior/mlior/internal/engine/record"
	"github.com/mlior/mlior/jobs"
	"github.com/mlior/mlior/plots"
	"github.com/mlior/mlior/result"
)

// maxHosts bounds --hosts.
const maxHosts = 100_000

// planJob plans on the launcher's real hosts, or else on so many copies of this one.
func (a *app) planJob(flags *runFlags, hostCount int, plan func([]result.Host) (*result.File, error)) error {
	store := func(recorder *record.Recorder) error {
		planned, err := plan(recorder.File().Context.Hosts)
		if err != nil || planned == nil {
			return err
		}
		return recorder.Update(func(file *result.File) { file.DryRun, file.Job, file.Runs = true, planned.Job, planned.Runs })
	}
	if a.launched {
		return a.onRanks(flags, func(_ context.Context, group engine.Group, recorder *record.Recorder) error {
			if group.Comm.Rank() != 0 {
				return nil
			}
			return store(recorder)
		})
	}
	ranks := a.rankCount(flags)
	if hostCount < 1 || hostCount > min(ranks, maxHosts) {
		return exit.Usagef("--hosts %d: give from 1 to %d hosts, each with at least one of the --np ranks", hostCount, min(ranks, maxHosts))
	}
	return a.withoutRanks(flags, ranks, jobs.HostsLikeThis(hostCount, ranks), store)
}

// jobWork is the RunOn of a job or an evaluation.
type jobWork func(context.Context, engine.Group, jobs.Update) error

// runJob runs a job or an evaluation, then prints its verdict and writes its report.
func (a *app) runJob(flags *runFlags, label, report string, run jobWork) error {
	return a.onRanks(flags, func(ctx context.Context, group engine.Group, recorder *record.Recorder) error {
		err := run(ctx, group, func(change func(*result.File)) error {
			return recorder.Update(func(file *result.File) {
				file.Label = label
				change(file)
			})
		})
		if group.Comm.Rank() != 0 {
			return err
		}
		file := recorder.File()
		if len(file.Runs) == 0 {
			return err
		}
		file.Status, file.Error = record.Outcome(err)
		file.Finished = new(time.Now())
		fmt.Fprint(a.stdout, jobs.Outcome(file))
		for _, folder := range file.Job.Folders {
			if !engine.Stalled(err) { // After a stall they are removed last of all, if the storage allows.
				fmt.Fprintln(a.stdout, "Files are kept in", plain.Line(folder))
			}
		}
		if report == "" || exit.Interrupted(err) || !record.Measured(file) {
			return err
		}
		page := plots.NewReport(file)
		page.Force = flags.force
		if reportErr := page.Save(report); reportErr != nil {
			a.complain(err)
			return exit.With(exit.Failed, reportErr)
		}
		fmt.Fprintln(a.stdout, "Report:", plain.Line(report))
		return err
	})
}
