// Package evaluate is the built-in procurement suite: it sizes a job to a time budget, the
// free space and the allocation, and runs it.
package evaluate

import (
	"cmp"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/mlior/mlior/internal/base/host"
	"github.com/mlior/mlior/internal/base/plain"
	"github.com/mlior/mlior/internal/base/units"
	"github.com/mlior/mlior/internal/figures"
	"github.com/mlior/mlior/jobs/internal/runner"
	"github.com/mlior/mlior/jobs/internal/spec"
	"github.com/mlior/mlior/jobs/internal/sweep"
	"github.com/mlior/mlior/result"
)

// Request is what the user chooses of an evaluation.
type Request struct {
	Dir    string
	Budget time.Duration
	Stripe string
}

// Check refuses a request that cannot run. It leaves nothing on disk.
func (r Request) Check(job *spec.Job) error {
	sizing := newSizing(r, sweep.FromHosts([]result.Host{{Ranks: 1}}), 0)
	plan, err := runner.PlanPoints(job, []*sweep.Point{sizing.ior(slot{step: figures.StepPerProcess, ranks: 1}, units.MiB, units.MiB)})
	if err != nil {
		return err
	}
	return plan.CheckStorage()
}

func (r Request) sizing(allocation sweep.Allocation) (*sizing, error) {
	fileSystem, err := host.FileSystem(r.Dir)
	if err != nil {
		return nil, err
	}
	free := fileSystem.FreeBytes
	switch {
	case host.InMemory(fileSystem) && host.AvailableBytes() > 0:
		free = min(free, host.AvailableBytes())
	case fileSystem.TotalBytes == 0:
		free = units.TiB // The file system does not say, so time alone sets the sizes.
	}
	return newSizing(r, allocation, free), nil
}

// Describe prints what an evaluation would run.
func (r Request) Describe(w io.Writer, allocation sweep.Allocation) error {
	sizing, err := r.sizing(allocation)
	if err != nil {
		return err
	}
	var text strings.Builder
	for _, slot := range slots(allocation) {
		fmt.Fprintf(&text, "%-12s %s\n", slot.step, units.Plural(slot.ranks, "rank"))
	}
	fmt.Fprintf(&text, "\nEach point runs %d times, for about %s, within a budget of %s. Short pilot runs set the sizes.\n",
		Repetitions, units.Seconds(sizing.share.Seconds()), units.Seconds(r.Budget.Seconds()))
	fmt.Fprintf(&text, "Space: at most %s at once, half of what is free in %s.\n", units.Bytes(sizing.spaceBytes), plain.Line(r.Dir))
	_, err = io.WriteString(w, text.String())
	return err
}

// Run sizes the evaluation, gives the runner its plan, and runs it.
func (r Request) Run(run *runner.Runner) error {
	clock := &clock{budget: r.Budget, began: time.Now(), now: time.Now, took: map[*sweep.Point]time.Duration{}}
	sizing, err := r.sizing(run.Ranks.Allocation)
	if err != nil {
		return err
	}
	pilots := runner.Runner{Ranks: run.Ranks, Folders: run.Folders, File: run.File}
	err = sizing.calibrate(func(point *sweep.Point) (float64, float64, error) {
		began := time.Now()
		runs, err := pilots.Measure(runner.Turn{Point: point}, "sizing")
		seconds := 0.0
		for _, run := range runs {
			for _, phase := range run.Phases {
				seconds += phase.Seconds
			}
		}
		return seconds, time.Since(began).Seconds(), err
	})
	if err != nil {
		return err
	}
	job := run.File.Job
	points, essential, notes := sizing.points()
	job.Notes = append(job.Notes, notes...)
	plan, err := runner.PlanPoints(run.Plan.Job, points)
	if err != nil {
		return err
	}
	turns := plan.Turns()
	run.Plan, job.PlannedRuns, clock.share = plan, len(turns), sizing.share
	err = run.Run(turns, func(turn runner.Turn) bool { return clock.admit(turn, turn.Index < essential) })
	// Tables follow the order of the runs, and should not show that of their urgency.
	slices.SortStableFunc(run.File.Runs, func(a, b result.Run) int {
		return cmp.Or(a.Point.Repetition-b.Point.Repetition, stepOrder(a.Point.Step)-stepOrder(b.Point.Step), a.Ranks-b.Ranks)
	})
	if clock.refused > 0 {
		job.Notes = append(job.Notes, fmt.Sprintf("%d of %s did not fit the budget: raise --budget for whole curves and %d repetitions.",
			clock.refused, units.Plural(len(turns), "run"), Repetitions))
	}
	if most := maxBytes(run.File.Runs); most > 0 {
		job.Notes = append(job.Notes, fmt.Sprintf("No phase moved more than %s. A client cannot see whether a server's cache held that.", units.Bytes(most)))
	}
	return err
}

func maxBytes(runs []result.Run) (most int64) {
	for _, run := range runs {
		for _, phase := range run.Phases {
			most = max(most, phase.Bytes)
		}
	}
	return most
}

// points sizes every slot. The first so many are essential.
func (s *sizing) points() (points []*sweep.Point, essential int, notes []string) {
	anySpaceBound := false
	for i, slot := range slots(s.allocation) {
		point, spaceBound := s.point(slot)
		point.Index, anySpaceBound = i, anySpaceBound || spaceBound
		points = append(points, point)
		if slot.essential {
			essential++
		}
	}
	if anySpaceBound {
		notes = append(notes, fmt.Sprintf("Free space, not time, held some points to %s.", units.Bytes(s.spaceBytes)))
	}
	if s.transfer < sequentialTransfer {
		notes = append(notes, fmt.Sprintf("Sequential transfers were %s, since 1 MiB for each rank did not fit the budget or the space.", units.Bytes(s.transfer)))
	}
	if !s.direct {
		notes = append(notes, "The storage refused direct I/O, so each 4 KiB write was flushed instead. "+
			"4 KiB reads have no rate, since the client's cache would serve some by reading ahead.")
	}
	return points, essential, notes
}

// clock keeps an evaluation to its budget, by starting only turns that should end in time.
type clock struct {
	budget, share time.Duration
	began         time.Time
	now           func() time.Time
	took          map[*sweep.Point]time.Duration // each point's last turn, with its clean-up
	refused       int

	running *sweep.Point
	since   time.Time
	slowest time.Duration
}

// keptBudget is the least budget that is promised to be kept to within half.
const keptBudget = 30 * time.Second

func (c *clock) admit(turn runner.Turn, essential bool) bool {
	now := c.now()
	if c.running != nil {
		c.took[c.running] = now.Sub(c.since)
		c.slowest, c.running = max(c.slowest, now.Sub(c.since)), nil
	}
	expected, tried := c.took[turn.Point]
	deadline := c.budget
	if !tried {
		expected = max(c.share, c.slowest)
	}
	if turn.Repetition == 0 && essential {
		deadline = max(c.budget, keptBudget) / 4 * 5 // An answer is worth running late for.
	}
	if now.Sub(c.began)+expected > deadline || (turn.Repetition > 0 && !tried) {
		c.refused++
		return false
	}
	c.running, c.since = turn.Point, now
	return true
}
