package runner

import (
	"cmp"
	"context"
	"fmt"
	"path/filepath"
	"slices"
	"time"

	"github.com/mlior/mlior/internal/base/exit"
	"github.com/mlior/mlior/internal/base/plain"
	"github.com/mlior/mlior/internal/base/units"
	"github.com/mlior/mlior/internal/engine"
	"github.com/mlior/mlior/internal/engine/record"
	"github.com/mlior/mlior/internal/figures"
	"github.com/mlior/mlior/jobs/internal/sweep"
	"github.com/mlior/mlior/result"
)

// SaveFunc stores the result so far. It must not keep the pointer.
type SaveFunc func(*result.File) error

// Runner works through the turns of a plan on rank 0, and keeps their results in File.
type Runner struct {
	Ranks   *RankGroup
	Plan    *Plan
	Folders *Folders
	File    *result.File
	Save    SaveFunc // may be nil

	done     map[string]bool        // turns, by key
	datasets map[*sweep.Point]error // how making each has gone in this launch
	failures []error
	begun    bool
	nextSave time.Time
}

// Run takes the turns in order, skipping any that File holds from an earlier launch and
// any that admit, which may be nil, turns down. A failed point does not stop it.
func (r *Runner) Run(turns []Turn, admit func(Turn) bool) error {
	r.datasets = map[*sweep.Point]error{}
	r.keepFinished()
	for _, point := range r.Plan.Points {
		if point.Borrowed {
			continue
		}
		_, err := r.Folders.claim(point.Dir)
		if r.File.Job.Folders = r.Folders.Paths; err != nil {
			return err
		}
	}
	for i, turn := range turns {
		if err := context.Cause(r.Ranks.ctx); err != nil {
			return err
		}
		if r.done[key(turn.place())] || (admit != nil && !admit(turn)) {
			continue
		}
		if err := r.take(turn, fmt.Sprintf("%d/%d %s", i+1, len(turns), plain.Line(turn.Label()))); err != nil {
			return err
		}
	}
	return nil
}

// take runs and records one turn. Its error ends the job.
func (r *Runner) take(turn Turn, label string) error {
	// The first save records the job's folder, and puts resumed runs back, before a kill can lose them.
	if !r.begun {
		r.begun = true
		starting := r.Plan.Planned(turn)
		starting.Status = result.Running
		if err := r.save([]result.Run{starting}); err != nil {
			return err
		}
	}
	runs, err := r.measure(turn, label)
	if err != nil && !slices.ContainsFunc(runs, unfinished) && exit.Code(err) != exit.Unmet {
		failed := r.Plan.Planned(turn)
		failed.Status, failed.Error = record.Outcome(err)
		runs = append(runs, failed)
	}
	r.File.Runs = append(r.File.Runs, placed(turn, runs)...)
	if Fatal(err) {
		return err
	}
	if err != nil {
		r.failures = append(r.failures, fmt.Errorf("%s: %w", turn.Label(), err))
		fmt.Fprintf(r.Ranks.session.Log, "mlior: point %s failed: %v\n", label, err)
	}
	return r.save(nil)
}

// Fatal reports whether a point's error ends the whole job.
func Fatal(err error) bool { return exit.Interrupted(err) || engine.Stalled(err) }

func unfinished(run result.Run) bool { return run.Status != result.OK }

func (r *Runner) measure(turn Turn, label string) ([]result.Run, error) {
	if turn.Borrowed {
		return r.inFolder(turn, turn.Dir, label)
	}
	if data := turn.Dataset; data != nil {
		if _, tried := r.datasets[data]; !tried { // an earlier launch made it, and may have removed it
			_, r.datasets[data] = r.Measure(Turn{Point: data}, label+" (its data set)")
		}
		if err := r.datasets[data]; Fatal(err) {
			return nil, err
		} else if err != nil {
			return nil, fmt.Errorf("its data set, %s, could not be made", data.Label())
		}
		path, err := r.path(Turn{Point: data})
		if err != nil {
			return nil, err
		}
		return r.inFolder(turn, path, label)
	}
	runs, err := r.Measure(turn, label)
	if turn.Workload == result.WorkloadDataset {
		r.datasets[turn.Point] = err
	}
	return runs, err
}

func (r *Runner) path(turn Turn) (string, error) {
	folder, err := r.Folders.claim(turn.Dir)
	return filepath.Join(folder, fmt.Sprintf("point-%d-%d", turn.Index+1, turn.Repetition+1)), err
}

// Measure runs a turn in a fresh folder, and does not add it to the result. A data set
// stays for the points that read it, and one that a killed launch left is completed.
func (r *Runner) Measure(turn Turn, label string) ([]result.Run, error) {
	path, err := r.path(turn)
	if err != nil {
		return nil, err
	}
	if turn.Workload == result.WorkloadDataset {
		return r.inFolder(turn, path, label)
	}
	if err := r.Folders.empty(path); err != nil {
		return nil, err
	}
	runs, err := r.inFolder(turn, path, label)
	if engine.Stalled(err) {
		return runs, err
	}
	return runs, cmp.Or(err, r.Folders.release(path))
}

func (r *Runner) inFolder(turn Turn, path, label string) ([]result.Run, error) {
	repeatable := func(runs []result.Run) []result.Run {
		if !turn.Borrowed {
			makeRepeatable(runs, path, repeatDir(turn.Point))
		}
		return runs
	}
	group := r.Ranks.session.Group
	group.Record = func(run *result.Run) error { // so that a kill keeps the phases that finished
		if run.Status != result.Running || len(run.Phases) == 0 {
			return nil
		}
		return r.save(placed(turn, repeatable([]result.Run{*run})))
	}
	runs, err := r.Ranks.command(group, order{
		Action: runWorkload, Folder: []byte(path), Label: label,
		Workload: turn.Workload, Options: turn.Options, Placement: turn.Placement, Keep: r.Folders.kept() && !turn.Borrowed && turn.Dataset == nil,
	})
	return repeatable(runs), err
}

// save stores the result with the runs that are under way. Once a result is so large that
// storing it takes a while, points that are quicker than that are stored several at a time.
func (r *Runner) save(underWay []result.Run) error {
	const slowSave, restFactor = 100 * time.Millisecond, 5
	began := time.Now()
	if r.Save == nil || (len(r.File.Runs) > 100 && began.Before(r.nextSave)) {
		return nil
	}
	file := *r.File
	file.Runs = slices.Concat(file.Runs, underWay)
	err := r.Save(&file)
	if took := time.Since(began); took > slowSave {
		r.nextSave = time.Now().Add(restFactor * took)
	}
	return err
}

// Finish removes the job's folders, judges the runs, and gives the error that the job ends with.
func (r *Runner) Finish(cause error) error {
	if !engine.Stalled(cause) {
		cause = cmp.Or(cause, r.Folders.Close())
	}
	job, points := r.File.Job, figures.Points(r.File.Runs)
	job.Folders = r.Folders.Paths
	figures.MarkNoise(points)
	if cause != nil {
		return cause // half a sweep proves nothing about the whole
	}
	for _, set := range r.Plan.Job.Rules {
		job.Rules = append(job.Rules, set.Judge(points, r.File.Context.Hosts)...)
	}
	for _, requirement := range r.Plan.Job.Requirements {
		job.Requirements = append(job.Requirements, requirement.Judge(points)...)
	}
	return cmp.Or(r.failure(), unmet(slices.Concat(job.Rules, job.Requirements)))
}

// failure speaks for all failed points. Bad data outranks the rest.
func (r *Runner) failure() error {
	if len(r.failures) == 0 {
		return nil
	}
	has := func(code int) bool {
		return slices.ContainsFunc(r.failures, func(err error) bool { return exit.Code(err) == code })
	}
	code := exit.Usage
	switch {
	case has(exit.Corrupt):
		code = exit.Corrupt
	case has(exit.Failed):
		code = exit.Failed
	case has(exit.Usage) && slices.ContainsFunc(r.File.Runs, func(run result.Run) bool { return len(run.Phases) > 0 }):
		code = exit.Failed // exit 2 would say that nothing ran
	case has(exit.Unmet):
		code = exit.Unmet
	}
	return exit.With(code, fmt.Errorf("%d of %s failed; the first was %w",
		len(r.failures), units.Plural(r.File.Job.PlannedRuns, "run"), r.failures[0]))
}

func unmet(checks []result.Check) error {
	missed := slices.DeleteFunc(slices.Clone(checks), func(c result.Check) bool { return c.Outcome == result.Pass })
	if len(missed) == 0 {
		return nil
	}
	return exit.Unmetf("%d of %s did not pass; the first is: %s", len(missed), units.Plural(len(checks), "check"), missed[0].Name)
}
