package cli

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/mlior/mlior/internal/base/exit"
	"github.com/mlior/mlior/internal/base/mark"
	"github.com/mlior/mlior/internal/base/plain"
	"github.com/mlior/mlior/internal/engine"
	"github.com/mlior/mlior/internal/engine/record"
	"github.com/mlior/mlior/internal/render/document"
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
	hosts := jobs.HostsLikeThis(hostCount, ranks)
	recorder, err := record.New(flags.resultTarget(), a.context(ranks, "", hosts))
	if err != nil {
		return err
	}
	defer recorder.Close()
	if err := store(recorder); err != nil {
		return err
	}
	return recorder.Finish(nil)
}

// runJob runs a job or an evaluation, then prints its verdict and writes its report.
func (a *app) runJob(flags *runFlags, label, report string, run func(context.Context, engine.Group, func(*result.File) error) (*result.File, error)) error {
	return a.onRanks(flags, func(ctx context.Context, group engine.Group, recorder *record.Recorder) error {
		save := func(latest *result.File) error {
			verdicts := *latest.Job // a signal may have the recorder save at any moment
			return recorder.Update(func(file *result.File) {
				file.Label, file.Job, file.Runs, file.Context.Hosts = label, &verdicts, slices.Clone(latest.Runs), latest.Context.Hosts
				if latest.Began.Before(file.Began) { // resumed
					file.Began = latest.Began
				}
			})
		}
		outcome, err := run(ctx, group, save)
		if outcome == nil {
			return err
		}
		if saveErr := save(outcome); saveErr != nil || len(outcome.Runs) == 0 {
			return cmp.Or(err, saveErr)
		}
		file := recorder.File()
		file.Status, file.Error, file.Finished = outcome.Status, outcome.Error, outcome.Finished
		fmt.Fprint(a.stdout, jobs.Outcome(file))
		for _, folder := range file.Job.Folders {
			if !engine.Stalled(err) { // whose folders are removed last of all, if the storage lets them be
				fmt.Fprintln(a.stdout, "Files are kept in", plain.Line(folder))
			}
		}
		if report == "" || exit.Interrupted(err) || !record.Measured(file) {
			return err
		}
		if reportErr := saveReport(plots.NewReport(file), report, flags.force); reportErr != nil {
			a.complain(err)
			return exit.With(exit.Failed, reportErr)
		}
		fmt.Fprintln(a.stdout, "Report:", plain.Line(report))
		return err
	})
}

// saveReport is Report.Save, which with force also replaces a report that has been edited.
func saveReport(report *plots.Report, path string, force bool) error {
	if force && document.CheckTarget(path, false) != nil && document.CheckTarget(path, true) == nil {
		mark.Output(path)
	}
	return report.Save(path)
}
