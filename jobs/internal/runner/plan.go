package runner

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"slices"

	"github.com/mlior/mlior/internal/base/exit"
	"github.com/mlior/mlior/internal/engine/record"
	"github.com/mlior/mlior/jobs/internal/spec"
	"github.com/mlior/mlior/jobs/internal/sweep"
	"github.com/mlior/mlior/jobs/internal/workloads"
	"github.com/mlior/mlior/result"
)

// Plan is a job on one allocation, with every point validated.
type Plan struct {
	Job    *spec.Job
	Points []*sweep.Point
	// Runs holds each point's planned run, by the point's index.
	Runs []result.Run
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
	plan := &Plan{Job: job, Points: points, Runs: make([]result.Run, len(points))}
	for i, point := range points {
		var err error
		if plan.Runs[i], err = planPoint(point); err != nil {
			return nil, plan.refuse(point, err)
		}
	}
	return plan, nil
}

func (p *Plan) refuse(point *sweep.Point, err error) error {
	return exit.Usagef("%s: step %s: %w", p.Job.File, point.Label(), err)
}

// repeatDir is where in its dir a point would run by itself. A data set needs a folder of its own.
func repeatDir(point *sweep.Point) string {
	switch {
	case point.Dataset != nil:
		return repeatDir(point.Dataset)
	case point.Workload == result.WorkloadDataset || (point.Workload == result.WorkloadTrain && !point.Borrowed):
		return fmt.Sprint("mlior-data-", point.Index+1)
	default:
		return "."
	}
}

func planPoint(point *sweep.Point) (result.Run, error) {
	run := result.Run{Workload: point.Workload, Ranks: point.Placement.Ranks}
	if err := workloads.Check(point.Workload, point.Options); err != nil {
		return run, err
	}
	workload, err := workloads.New(point.Workload, point.Options, filepath.Join(point.Dir, repeatDir(point)), false)
	if err != nil {
		return run, err
	}
	runs, err := workload.Plan(point.Placement.Ranks)
	if point.Dataset != nil && errors.Is(err, fs.ErrNotExist) {
		err = nil // only the finished data set can tell its size
	} else if len(runs) > 0 {
		run = runs[len(runs)-1]
		for _, earlier := range runs {
			run.Plan.SpaceBytes = max(run.Plan.SpaceBytes, earlier.Plan.SpaceBytes)
		}
	}
	record.SetRanks(&run, point.Placement.Ranks)
	run.Hosts, run.Phases, run.Summaries = point.Hosts, []result.Phase{}, []result.Summary{}
	return run, err
}

// CheckStorage refuses a job whose folders are missing or cannot stripe as it asks.
func (p *Plan) CheckStorage() error {
	checked := map[[2]string]bool{}
	for _, point := range p.Points {
		request, err := workloads.Striping(point.Options)
		if err != nil {
			return p.refuse(point, err)
		}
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
			if repetition == 0 || point.Workload != result.WorkloadDataset {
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

// Fingerprint changes with anything that changes what is measured, and with nothing else.
func (p *Plan) Fingerprint() string {
	hash := sha256.New()
	fmt.Fprintln(hash, p.Job.Repetitions)
	for _, point := range p.Points {
		dir, _ := filepath.Abs(point.Dir) // it fails only where the job cannot run either
		fmt.Fprintf(hash, "%q %s\n", dir, point.Identity)
	}
	return fmt.Sprintf("%x", hash.Sum(nil)[:16])
}
