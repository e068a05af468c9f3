package runner

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/mlior/mlior/internal/base/exit"
	"github.com/mlior/mlior/internal/base/lists"
	"github.com/mlior/mlior/internal/base/redact"
	"github.com/mlior/mlior/internal/base/units"
	"github.com/mlior/mlior/internal/figures"
	"github.com/mlior/mlior/result"
)

// datasetSuffix is on the step of a data set that a step generates for itself. That run must
// not be pooled with the reading of it as a repetition.
const datasetSuffix = " (data set)"

// placed marks a turn's runs with their step, sweep and repetition.
func placed(turn Turn, runs []result.Run) []result.Run {
	for i := range runs {
		run := &runs[i]
		run.Point = turn.place()
		if run.Workload != turn.Workload {
			run.Point.Step += datasetSuffix
		} else if turn.Options.Get(turn.Kind.Search) == "true" {
			run.Point.Sweep = append(run.Point.Sweep,
				result.Coordinate{Name: figures.Trial, Value: strconv.Itoa(run.Ranks), Number: new(float64(run.Ranks))})
		}
	}
	return runs
}

// key identifies the turn that a run came from.
func key(point *result.Point) string {
	sweep := lists.Where(point.Sweep, func(c result.Coordinate) bool { return c.Name != figures.Trial })
	return fmt.Sprint(point.Repetition, " ", figures.Label(strings.TrimSuffix(point.Step, datasetSuffix), sweep))
}

// Resume takes over the runs of an earlier launch of the same job.
func (r *Runner) Resume(earlier *result.File) error {
	if earlier.Job == nil || earlier.DryRun {
		return exit.Usagef("--resume: the result is not from a job that ran: name another --result")
	}
	earlier = redact.Result(earlier)
	if err := r.checkSame(earlier); err != nil {
		return err
	}
	if err := r.Folders.takeOver(earlier.Job.Folders); err != nil {
		return err
	}
	r.File.Runs, r.File.Began = earlier.Runs, earlier.Began
	// A scheduler may have given other hosts this time, and rules need the RAM of them all.
	for _, host := range earlier.Context.Hosts {
		if !slices.ContainsFunc(r.File.Context.Hosts, func(h result.Host) bool { return h.Name == host.Name }) {
			r.File.Context.Hosts = append(r.File.Context.Hosts, host)
		}
	}
	r.keepFinished()
	if kept := len(r.done); kept > 0 {
		r.File.Job.Notes = append(r.File.Job.Notes, fmt.Sprintf("Resumed, with %d of %s kept from an earlier launch.",
			kept, units.Plural(r.File.Job.PlannedRuns, "run")))
	}
	return nil
}

// keepFinished drops the turns that failed or were cut short, so that they run again.
// Data that did not verify is a finding, and must not vanish because a retry went well.
func (r *Runner) keepFinished() {
	r.done, r.failures = map[string]bool{}, nil
	again := map[string]bool{}
	for _, run := range r.File.Runs {
		switch {
		case run.Point == nil:
		case run.Error != nil && run.Error.ExitCode == exit.Corrupt:
			r.failures = append(r.failures, exit.Corruptf("%s: %s", figures.Label(run.Point.Step, run.Point.Sweep), run.Error.Message))
		case unfinished(run):
			again[key(run.Point)] = true
		}
	}
	r.File.Runs = slices.DeleteFunc(r.File.Runs, func(run result.Run) bool { return run.Point == nil || again[key(run.Point)] })
	for _, run := range r.File.Runs {
		r.done[key(run.Point)] = true
	}
}
