// Package sweep expands a job's steps into points on a given allocation. It never touches the storage under test.
package sweep

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"

	"github.com/mlior/mlior/internal/base/exit"
	"github.com/mlior/mlior/internal/base/lists"
	"github.com/mlior/mlior/internal/base/units"
	"github.com/mlior/mlior/internal/figures"
	"github.com/mlior/mlior/internal/workload"
	"github.com/mlior/mlior/jobs/internal/spec"
	"github.com/mlior/mlior/result"
)

// Point is one workload with one value for each option, on one set of ranks.
type Point struct {
	Work
	Kind  *workload.Kind
	Index int // in the job
	Step  string
	Sweep []result.Coordinate
	Hosts int
	Dir   string
	// Borrowed means that Dir is the user's data set, which is read where it is.
	Borrowed bool
	Dataset  *Point // whose data this point reads
	// Identity is the point as the job file gives it. Unlike its size, it does not vary with
	// the few pages by which the RAM of like hosts differs.
	Identity string

	size *choice
}

// Label names the point.
func (p *Point) Label() string { return figures.Label(p.Step, p.Sweep) }

// choice is one value of one setting.
type choice struct {
	spec.Setting
	value spec.Value
}

// Expand lists a job's points in the order that they run.
func Expand(job *spec.Job, allocation Allocation) ([]*Point, error) {
	var points []*Point
	var textBytes int64
	for i := range job.Steps {
		expansion := expansion{job: job, step: &job.Steps[i], allocation: allocation, points: points, textBytes: textBytes, seen: map[string]bool{}}
		if err := expansion.run(); err != nil {
			return nil, err
		}
		points, textBytes = expansion.points, expansion.textBytes
	}
	return withoutIdle(job, points)
}

// expansion adds one step's points to those before it.
type expansion struct {
	job        *spec.Job
	step       *spec.Step
	allocation Allocation
	points     []*Point
	seen       map[string]bool // labels: 15% and 50% of two hosts are one point
	tried      int
	textBytes  int64 // of the settings of all runs so far
}

func (e *expansion) run() error {
	settings := slices.Clone(e.step.Settings)
	slices.SortFunc(settings, func(a, b spec.Setting) int {
		return cmp.Or(cmp.Compare(depth(a), depth(b)), cmp.Compare(a.Name, b.Name))
	})
	start := Point{Step: e.step.Name, Kind: e.step.Kind, Dir: e.job.Dir}
	start.Workload, start.Placement.Hosts = e.step.Kind.Name, len(e.allocation)
	if e.step.Dataset == "" {
		return e.vary(start, settings)
	}
	for _, data := range e.points { // The range is fixed before this step adds to it.
		if data.Step != e.step.Dataset {
			continue
		}
		point := start
		point.Dataset, point.Dir, point.Options = data, data.Dir, data.Options.only(point.Kind.ReadsData.Inherits)
		for _, coordinate := range data.Sweep {
			if _, own := e.step.Setting(coordinate.Name); own {
				coordinate.Name = data.Step + "." + coordinate.Name
			}
			point.Sweep = append(point.Sweep, coordinate)
		}
		if err := e.vary(point, settings); err != nil {
			return err
		}
	}
	return nil
}

// depth orders the loops of a sweep. Counts come last, since each depends on the one
// before, and so that one curve is finished before the next begins.
func depth(setting spec.Setting) int {
	return slices.Index([]string{spec.Hosts, spec.RanksPerHost, spec.Ranks}, setting.Name)
}

func (e *expansion) vary(point Point, settings []spec.Setting) error {
	if len(settings) == 0 {
		return e.finish(point)
	}
	setting := settings[0]
	for _, value := range setting.Values {
		values, err := e.resolve(point.Placement, setting, value)
		if err != nil {
			return err
		}
		for _, value := range values {
			if err := e.vary(point.with(choice{setting, value}), settings[1:]); err != nil {
				return err
			}
		}
	}
	return nil
}

// resolve turns a count into numbers, given the hosts and ranks chosen so far.
func (e *expansion) resolve(placement Placement, setting spec.Setting, value spec.Value) ([]spec.Value, error) {
	least := 1
	var available int
	switch setting.Name {
	case spec.Hosts:
		available = len(e.allocation)
	case spec.RanksPerHost:
		available = e.allocation.eligible(placement).minRanks()
	case spec.Ranks:
		available = e.allocation.eligible(placement).Ranks()
		if _, fixed := e.step.Setting(spec.Hosts); fixed {
			least = placement.Hosts
			placement, _ := e.step.Setting(spec.Placement)
			if slices.ContainsFunc(placement.Values, func(v spec.Value) bool { return v.Text == spec.Packed }) {
				return nil, placement.Errorf(spec.Packed, "with both hosts and ranks, the ranks are spread over those hosts: leave one of the three out")
			}
		}
	default:
		return []spec.Value{value}, nil
	}
	counts, err := value.Count.Resolve(least, available)
	if err != nil {
		return nil, setting.Errorf(value.Text, "%w", err)
	}
	return lists.Map(counts, func(n int) spec.Value { return spec.Value{Text: strconv.Itoa(n), Number: new(float64(n))} }), nil
}

// with returns the point with one more setting made. It shares nothing that it changes.
func (p Point) with(c choice) Point {
	p.Identity += fmt.Sprintf(" %s=%q", c.Name, c.value.Text)
	if c.Swept {
		p.Sweep = append(slices.Clip(p.Sweep), result.Coordinate{Name: c.Name, Value: c.value.Text, Number: c.value.Number})
	}
	switch {
	case c.IsOption():
		p.Options = p.Options.With(c.Name, c.value.Text)
	case c.IsSize():
		p.size = &c
	case c.Name == spec.Dir:
		p.Dir = c.value.Text
	case c.Name == spec.Placement:
		p.Placement.Spread = c.value.Text == spec.Spread
	case c.Name == spec.Hosts:
		// Packed ranks could leave some of the hosts that were asked for idle.
		p.Placement.Hosts, p.Placement.Spread = int(*c.value.Number), true
	case c.Name == spec.RanksPerHost:
		p.Placement.PerHost = int(*c.value.Number)
	case c.Name == spec.Ranks:
		p.Placement.Ranks = int(*c.value.Number)
	}
	return p
}

func (e *expansion) finish(point Point) error {
	if e.tried++; e.tried > spec.MaxRuns || (len(e.points)+1)*e.job.Repetitions > spec.MaxRuns {
		return exit.Usagef("%s: steps.%s.sweep: points times repetitions pass the limit of %d: sweep fewer values, or split the job",
			e.job.File, e.step.Name, spec.MaxRuns)
	}
	label, copies := point.Label(), e.job.Repetitions
	if e.seen[label] {
		copies = 1 // It makes no run, but has cost time.
	}
	text := len(label) + len(point.Dir) + lists.Sum(point.Options, func(option result.Option) int { return len(option.Value) })
	if e.textBytes += int64(text * copies); e.textBytes > workload.MaxSettingsBytes {
		return exit.Usagef("%s: the names and settings of all runs together pass the limit of %s: shorten the long values, or split the job",
			e.job.File, units.Bytes(workload.MaxSettingsBytes))
	}
	if e.seen[label] {
		return nil
	}
	e.seen[label] = true
	if point.Placement.Ranks == 0 {
		point.Placement.Ranks = e.allocation.eligible(point.Placement).Ranks()
	}
	placed := e.allocation.Place(point.Placement)
	point.Index, point.Hosts = len(e.points), len(placed)
	point.Borrowed = point.Kind.ReadsData != nil && point.Dataset == nil && point.Options.Get(point.Kind.ReadsData.Generate) != "true"
	point.Identity = fmt.Sprintf("%s %q on %d/%d%s", point.Workload, point.Label(), point.Placement.Ranks, point.Hosts, point.Identity)
	if point.size != nil {
		point.BytesPerRank = max(1, bytesPerRank(point.size.Name, point.size.value.Amount, placed))
		if point.BytesPerRank*float64(point.Placement.Ranks) >= 1<<60 {
			return point.size.Errorf(point.size.value.Text, "all ranks together would pass the limit of 1 EiB")
		}
	}
	e.points = append(e.points, &point)
	return nil
}

// bytesPerRank is the same for all ranks, so with uneven hosts it is the most that any needs.
func bytesPerRank(key string, amount spec.Amount, placed Allocation) float64 {
	var most, allRAM float64
	for _, host := range placed {
		need := amount.Of(float64(host.MemoryBytes))
		if key == spec.SizePerHost {
			need /= float64(len(host.Ranks))
		}
		most = max(most, need)
		allRAM += float64(host.MemoryBytes)
	}
	if key == spec.SizeTotal {
		return amount.Of(allRAM) / float64(placed.Ranks())
	}
	return most
}
