package runner

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"path/filepath"
	"slices"

	"github.com/mlior/mlior/internal/base/exit"
	"github.com/mlior/mlior/internal/engine/record"
	"github.com/mlior/mlior/internal/target/stripes"
	"github.com/mlior/mlior/internal/workload"
	"github.com/mlior/mlior/jobs/internal/spec"
	"github.com/mlior/mlior/jobs/internal/sweep"
	"github.com/mlior/mlior/result"
)

// Plan is a job on one allocation, with every point validated.
type Plan struct {
	Job    *spec.Job
	Points []*sweep.Point
	// These hold each point's planned run, length and layout, by the point's index.
	Runs      []result.Run
	estimates []workload.Estimate
	striping  []stripes.Request
}

// Turn is one repetition of one point.
type Turn struct {
	*sweep.Point
	Repetition int
}

// NewPlan expands and validates a job. It touches nothing.
func NewPlan(job *spec.Job, allocation sweep.Allocation) (*Plan, error) {
	points, err := sweep.Expand(job, allocation)
	if err != nil {
		return nil, err
	}
	return PlanPoints(job, points)
}

// PlanPoints validates points that are numbered from 0.
func PlanPoints(job *spec.Job, points []*sweep.Point) (*Plan, error) {
	plan := &Plan{Job: job, Points: points}
	for _, point := range points {
		if err := plan.add(point); err != nil {
			return nil, plan.refuse(point, err)
		}
	}
	return plan, nil
}

func (p *Plan) refuse(point *sweep.Point, err error) error {
	return exit.Usagef("%s: step %s: %w", p.Job.File, point.Label(), err)
}

// shownDir is the folder that a point's command names, so that it can be repeated once the job's
// own folder is gone. It is dir itself, but a data set needs a folder of its own inside that.
func shownDir(dir string, point *sweep.Point) string {
	switch {
	case point.Dataset != nil:
		return shownDir(dir, point.Dataset)
	case point.Kind.MakesData || (point.Kind.ReadsData != nil && !point.Borrowed):
		return filepath.Join(dir, fmt.Sprint("mlior-data-", point.Index+1))
	default:
		return filepath.Clean(dir)
	}
}

// add plans the next point. It does not keep the config, since a job may have thousands of points.
func (p *Plan) add(point *sweep.Point) error {
	dir := shownDir(point.Dir, point)
	config, err := point.Configure(dir, dir, false)
	if err != nil {
		return err
	}
	runs, err := config.Plan(point.Placement.Ranks)
	// A data set that an earlier step has yet to make may be the only thing that can tell its size.
	if err != nil && (point.Dataset == nil || !errors.Is(err, fs.ErrNotExist)) {
		return err
	}
	run := result.Run{Workload: point.Workload}
	for _, next := range runs { // The last run stands for the point, with the space of the largest.
		next.Plan.SpaceBytes = max(next.Plan.SpaceBytes, run.Plan.SpaceBytes)
		run = next
	}
	record.SetRanks(&run, point.Placement.Ranks)
	run.Hosts = point.Hosts
	p.Runs, p.estimates, p.striping = append(p.Runs, run), append(p.estimates, config.Estimate(&run)), append(p.striping, config.Striping())
	return nil
}

// CheckStorage refuses a job whose folders are missing or cannot stripe as it asks.
func (p *Plan) CheckStorage() error {
	checked := map[[2]string]bool{}
	for i, point := range p.Points {
		request := &p.striping[i]
		key := [2]string{point.Dir, fmt.Sprint(request.Asked(), request.String())}
		if checked[key] {
			continue
		}
		checked[key] = true
		if err := checkDir(point.Dir); err != nil {
			return err
		}
		if err := request.Check(point.Dir); err != nil {
			return p.refuse(point, err)
		}
	}
	return nil
}

// Turns lists the work in order. Each repetition is a pass over all points, so that a slow
// spell on the storage shows as noise and not as a property of one point. A data set is made once.
func (p *Plan) Turns() []Turn {
	var turns []Turn
	for repetition := range p.Job.Repetitions {
		for _, point := range p.Points {
			if repetition == 0 || !point.Kind.MakesData {
				turns = append(turns, Turn{point, repetition})
			}
		}
	}
	return turns
}

// Planned is the run that a turn sets out to make.
func (p *Plan) Planned(turn Turn) result.Run {
	run := p.Runs[turn.Index]
	run.Point = turn.place()
	return run
}

func (t Turn) place() *result.Point {
	return &result.Point{Step: t.Step, Sweep: slices.Clone(t.Sweep), Repetition: t.Repetition}
}

// Fingerprint changes with any setting that changes what is measured, and with nothing else.
func (p *Plan) Fingerprint() string {
	return digest(func(w io.Writer) {
		fmt.Fprintln(w, p.Job.Repetitions)
		for _, point := range p.Points {
			dir, _ := filepath.Abs(point.Dir) // It fails only where the job cannot run either.
			fmt.Fprintf(w, "%q %s\n", dir, point.Identity)
		}
	})
}
