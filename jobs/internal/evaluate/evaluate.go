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
	plan, err := runner.PlanPoints(job, []*sweep.Point{sizing.ofBlocks(slot{step: figures.StepPerProcess, ranks: 1}, units.MiB, units.MiB)})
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
	sizing := newSizing(r, allocation, free)
	if fileSystem.TotalInodes > 0 {
		sizing.spaceInodes = min(sizing.spaceInodes, (fileSystem.TotalInodes-fileSystem.UsedInodes)/2)
	}
	return sizing, nil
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
	fmt.Fprintf(&text, "\nEach point runs up to %d times, within a budget of %s. Short pilot runs set the sizes.\n", Repetitions, units.Seconds(r.Budget.Seconds()))
	if r.Budget >= keptBudget {
		text.WriteString("Points are left out, from the last, if their phases would otherwise be too short for a steady rate.\n")
	}
	fmt.Fprintf(&text, "Space: at most %s at once, half of what is free in %s.\n", units.Bytes(sizing.spaceBytes), plain.Line(r.Dir))
	_, err = io.WriteString(w, text.String())
	return err
}

// Run sizes the evaluation, gives the runner its plan, and runs it.
func (r Request) Run(run *runner.Runner) error {
	clock := newClock(r.Budget, time.Now)
	sizing, err := r.sizing(run.Ranks.Allocation)
	if err != nil {
		return err
	}
	pilots := runner.Runner{Ranks: run.Ranks, Folders: run.Folders, File: run.File}
	points, notes, err := sizing.points(clock, func(point *sweep.Point) (timing, error) {
		began := time.Now()
		runs, err := pilots.Measure(runner.Turn{Point: point}, "sizing")
		return timingOf(runs, time.Since(began)), err
	})
	if err != nil {
		return err
	}
	job := run.File.Job
	job.Notes = append(job.Notes, notes...)
	plan, err := runner.PlanPoints(run.Plan.Job, points)
	if err != nil {
		return err
	}
	turns := plan.Turns()
	run.Plan, job.PlannedRuns = plan, len(turns)
	err = run.Run(turns, clock.admit)
	// Tables follow the order of the runs, and should not show that of their urgency.
	slices.SortStableFunc(run.File.Runs, func(a, b result.Run) int {
		return cmp.Or(a.Point.Repetition-b.Point.Repetition, stepOrder(a.Point.Step)-stepOrder(b.Point.Step), a.Ranks-b.Ranks)
	})
	if clock.refused > 0 {
		job.Notes = append(job.Notes, fmt.Sprintf("%d of %s did not fit the budget: raise --budget for %d repetitions of each point.",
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

// points runs the pilots, chooses and sizes the points, and tells the clock of them.
func (s *sizing) points(clock *clock, try trial) (points []*sweep.Point, notes []string, err error) {
	if err := s.calibrate(try); err != nil {
		return nil, nil, err
	}
	if clock.sizes, err = s.choose(try, clock.left); err != nil {
		return nil, nil, err
	}
	for i, size := range clock.sizes {
		points = append(points, s.point(size))
		points[i].Index = i
	}
	if all := len(slots(s.allocation)); len(points) < all {
		notes = append(notes, fmt.Sprintf("The budget left out %d of %s, so that each phase of the rest is long enough for a steady rate: raise --budget for more.",
			all-len(points), units.Plural(all, "point")))
	}
	if slices.ContainsFunc(clock.sizes, func(size sized) bool { return size.bytes > float64(s.spaceBytes) }) {
		notes = append(notes, fmt.Sprintf("Free space, not time, held some points to %s.", units.Bytes(s.spaceBytes)))
	}
	if slices.ContainsFunc(clock.sizes, func(size sized) bool {
		return size.bytes > float64(s.space(size.slot)) && size.bytes <= float64(s.spaceBytes)
	}) {
		notes = append(notes, "Free inodes or space, not time, set the number of small files.")
	}
	if s.transfer < sequentialTransfer {
		notes = append(notes, fmt.Sprintf("Sequential transfers were %s, since 1 MiB for each rank did not fit the budget or the space.", units.Bytes(s.transfer)))
	}
	if !s.direct {
		notes = append(notes, "The storage refused direct I/O, so each 4 KiB write was flushed instead. "+
			"4 KiB reads have no rate, since the client's cache would serve some by reading ahead.")
	}
	return points, notes, nil
}

// clock keeps an evaluation to its budget, by starting only turns that should end in time.
type clock struct {
	budget  time.Duration
	began   time.Time
	now     func() time.Time
	sizes   []sized                        // by the index of their point
	took    map[*sweep.Point]time.Duration // each point's last turn, with its clean-up
	refused int

	running *sweep.Point
	since   time.Time
	overrun time.Duration // the most that a turn took beyond its plan
}

// keptBudget is the least budget that is promised to be kept to within half. A smaller one is
// only a try-out, which runs every point however briefly.
const keptBudget = 30 * time.Second

func newClock(budget time.Duration, now func() time.Time) *clock {
	return &clock{budget: budget, began: now(), now: now, took: map[*sweep.Point]time.Duration{}}
}

func (c *clock) left() time.Duration { return c.budget - c.now().Sub(c.began) }

func (c *clock) planned(point *sweep.Point) time.Duration {
	return time.Duration(c.sizes[point.Index].seconds * float64(time.Second))
}

func (c *clock) admit(turn runner.Turn) bool {
	now := c.now()
	if c.running != nil {
		c.took[c.running] = now.Sub(c.since)
		c.overrun, c.running = max(c.overrun, now.Sub(c.since)-c.planned(c.running)), nil
	}
	expected, tried := c.took[turn.Point]
	deadline := c.budget
	if !tried {
		expected = c.planned(turn.Point) + c.overrun
	}
	if turn.Repetition == 0 && c.sizes[turn.Index].essential {
		deadline = max(c.budget, keptBudget) / 4 * 5 // An answer is worth running late for.
	}
	if now.Sub(c.began)+expected > deadline || (turn.Repetition > 0 && !tried) {
		c.refused++
		return false
	}
	c.running, c.since = turn.Point, now
	return true
}
