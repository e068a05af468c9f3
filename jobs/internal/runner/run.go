package runner

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"

	"github.com/mlior/mlior/internal/base/exit"
	"github.com/mlior/mlior/internal/base/lists"
	"github.com/mlior/mlior/internal/base/plain"
	"github.com/mlior/mlior/internal/base/units"
	"github.com/mlior/mlior/internal/engine"
	"github.com/mlior/mlior/internal/engine/record"
	"github.com/mlior/mlior/internal/figures"
	"github.com/mlior/mlior/jobs/internal/sweep"
	"github.com/mlior/mlior/result"
)

// Runner works through the turns of a plan on rank 0, and keeps their results in File.
type Runner struct {
	Ranks   *RankGroup
	Plan    *Plan
	Folders *Folders
	File    *result.File
	// Update is the recorder's. It is nil for runs that only size the work.
	Update func(change func(*result.File)) error

	done     map[string]bool        // turns, by key
	datasets map[*sweep.Point]error // how making each has gone in this launch
	failures []error
	begun    bool
	saved    int // how many of File's runs the recorder has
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
		r.File.Job.Folders = r.Folders.Paths
		if err != nil {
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
	runs, err := r.measureWithData(turn, label)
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

// measureWithData runs a turn where its data lies, which may be the user's folder or an earlier step's.
func (r *Runner) measureWithData(turn Turn, label string) ([]result.Run, error) {
	if turn.Borrowed {
		return r.inFolder(turn, turn.Dir, label)
	}
	if data := turn.Dataset; data != nil {
		if _, tried := r.datasets[data]; !tried { // An earlier launch made it, and may have removed it.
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
	if turn.Kind.MakesData {
		r.datasets[turn.Point] = err
	}
	return runs, err
}

// path returns a turn's folder inside the job's own.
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
	if turn.Kind.MakesData {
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

// inFolder runs a turn in path, and returns the runs that it recorded.
func (r *Runner) inFolder(turn Turn, path, label string) ([]result.Run, error) {
	dir, shown := path, path
	if !turn.Borrowed {
		dir = filepath.Dir(filepath.Dir(path)) // The path is DIR/mlior-job-NAME/point-N-M.
		shown = shownDir(dir, turn.Point)
	}
	group, recorder := r.Ranks.session.Group, record.InMemory(result.Context{})
	recorded := func() []result.Run {
		runs := recorder.File().Runs
		for i, run := range runs {
			if run.FileSystem != nil && !turn.Borrowed { // The result must not name a folder that is about to go.
				runs[i].FileSystem = new(*run.FileSystem)
				runs[i].FileSystem.Path = shown
				if run.FileSystem.Path != path { // It was examined before the point's folder was made.
					runs[i].FileSystem.Path = dir
				}
			}
		}
		return runs
	}
	group.Record = func(run *result.Run) error {
		if err := recorder.Record(run); err != nil || run.Status != result.Running || len(run.Phases) == 0 {
			return err
		}
		return r.save(placed(turn, recorded())) // A kill then keeps the phases that finished.
	}
	err := r.Ranks.command(group, order{
		Action: runWorkload, Folder: []byte(path), ShownFolder: []byte(shown), Label: label,
		Work: turn.Work, Keep: r.Folders.kept() && !turn.Borrowed && turn.Dataset == nil,
	})
	return recorded(), err
}

// save copies what is new in File to the recorder, with the runs that are under way. The recorder
// needs a copy since a signal may make it write at any moment, and it decides how often to write.
func (r *Runner) save(underWay []result.Run) error {
	if r.Update == nil {
		return nil
	}
	return r.Update(func(file *result.File) {
		file.Job, file.Context.Hosts = new(*r.File.Job), r.File.Context.Hosts
		if r.File.Began.Before(file.Began) { // The job was resumed.
			file.Began = r.File.Began
		}
		file.Runs = append(append(file.Runs[:r.saved], r.File.Runs[r.saved:]...), underWay...)
		r.saved = len(r.File.Runs)
	})
}

// Finish removes the job's folders, judges the runs, adds the answers and saves the result. It
// returns the error that the job ends with.
func (r *Runner) Finish(cause error, answer func([]*figures.Point) []result.Answer) error {
	if !engine.Stalled(cause) {
		cause = cmp.Or(cause, r.Folders.Close())
	}
	job, points := r.File.Job, figures.Points(r.File.Runs)
	job.Folders = r.Folders.Paths
	figures.MarkNoise(points)
	if cause == nil { // Half a sweep proves nothing about the whole.
		cause = r.judge(points)
	}
	if len(r.File.Runs) > 0 {
		job.Answers = answer(figures.Points(r.File.Runs))
	}
	r.saved = 0 // The runs may have been marked or sorted.
	if err := r.save(nil); err != nil && !errors.Is(cause, record.ErrNotSaved) {
		return errors.Join(cause, err)
	}
	return cause
}

func (r *Runner) judge(points []*figures.Point) error {
	job := r.File.Job
	for _, set := range r.Plan.Job.Rules {
		job.Rules = append(job.Rules, set.Judge(points, r.File.Context.Hosts)...)
	}
	for _, requirement := range r.Plan.Job.Requirements {
		job.Requirements = append(job.Requirements, requirement.Judge(points)...)
	}
	return cmp.Or(r.failure(), unmet(slices.Concat(job.Rules, job.Requirements)))
}

// failure returns one error for all the points that failed. Bad data outranks the other causes.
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
	case has(exit.Usage) && record.Measured(r.File):
		code = exit.Failed // Exit code 2 would say that nothing ran.
	case has(exit.Unmet):
		code = exit.Unmet
	}
	return exit.With(code, fmt.Errorf("%d of %s failed; the first was %w",
		len(r.failures), units.Plural(r.File.Job.PlannedRuns, "run"), r.failures[0]))
}

func unmet(checks []result.Check) error {
	missed := lists.Where(checks, func(c result.Check) bool { return c.Outcome != result.Pass })
	if len(missed) == 0 {
		return nil
	}
	return exit.Unmetf("%d of %s did not pass; the first is: %s", len(missed), units.Plural(len(checks), "check"), missed[0].Name)
}
