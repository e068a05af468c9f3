// Package figures judges finished runs: rule sets, requirements and the answers in words.
// It reads only a result, so every verdict can be made again from the saved file.
package figures

import (
	"fmt"
	"slices"
	"strings"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat"

	"github.com/mlior/mlior/internal/base/units"
	"github.com/mlior/mlior/internal/figures/repeats"
	"github.com/mlior/mlior/result"
)

// Point is the repetitions of one point of a sweep.
type Point struct {
	Step  string
	Sweep []result.Coordinate
	Runs  []*result.Run // those that finished
	// Failure is the error of the last repetition that failed.
	Failure *result.Failure
	First   *result.Run // whether or not it finished
}

// Points pools a job's runs, in order of first appearance.
func Points(runs []result.Run) []*Point {
	var points []*Point
	byLabel := map[string]*Point{}
	for i := range runs {
		run := &runs[i]
		if run.Point == nil {
			continue
		}
		label := Label(run.Point.Step, run.Point.Sweep)
		point := byLabel[label]
		if point == nil {
			point = &Point{Step: run.Point.Step, Sweep: run.Point.Sweep, First: run}
			byLabel[label] = point
			points = append(points, point)
		}
		if run.Status == result.OK {
			point.Runs = append(point.Runs, run)
		} else {
			point.Failure = run.Error
		}
	}
	return points
}

// Label names a point: "sequential ranks=4 api=POSIX".
func Label(step string, sweep []result.Coordinate) string {
	return strings.TrimSpace(step + " " + Coordinates(sweep))
}

// Coordinates is a Label without the step.
func Coordinates(sweep []result.Coordinate) string {
	words := make([]string, len(sweep))
	for i, coordinate := range sweep {
		words[i] = coordinate.Name + "=" + coordinate.Value
	}
	return strings.Join(words, " ")
}

// Label names the point.
func (p *Point) Label() string { return Label(p.Step, p.Sweep) }

// Trial is the last coordinate of each trial in a search for the most accelerators.
const Trial = "accelerators"

func (p *Point) isTrial() bool { return len(p.Sweep) > 0 && p.Sweep[len(p.Sweep)-1].Name == Trial }

// OfStep returns the points of one step.
func OfStep(points []*Point, step string) []*Point {
	return where(points, func(p *Point) bool { return p.Step == step })
}

func where(points []*Point, keep func(*Point) bool) []*Point {
	return slices.DeleteFunc(slices.Clone(points), func(p *Point) bool { return !keep(p) })
}

// phases returns the point's phases of one kind, over all repetitions and with those that are
// withheld. Warm epochs count only where there is no cold one.
func (p *Point) phases(name result.PhaseName) []*result.Phase {
	var phases []*result.Phase
	for _, run := range p.Runs {
		phases = append(phases, phasesOf(run, name)...)
	}
	warm := func(p *result.Phase) bool { return p.Epoch != nil && p.Epoch.Warm }
	if cold := slices.DeleteFunc(slices.Clone(phases), warm); len(cold) > 0 {
		return cold
	}
	return phases
}

func phasesOf(run *result.Run, name result.PhaseName) []*result.Phase {
	var phases []*result.Phase
	for i := range run.Phases {
		if phase := &run.Phases[i]; phase.Name == name && (phase.BytesPerSecond != nil || phase.Withheld()) {
			phases = append(phases, phase)
		}
	}
	return phases
}

// rated counts the phases that have a rate.
func rated(phases []*result.Phase) int {
	return len(slices.DeleteFunc(slices.Clone(phases), (*result.Phase).Withheld))
}

// Reading is one figure of one point.
type Reading struct {
	Point    *Point
	Value    float64
	Samples  []float64 // the figure in each phase
	Warnings []result.WarningCode
	// Withheld counts the phases that have no rate, and so no part in Value. Causes says why.
	Withheld int
	Causes   []result.WarningCode

	weights []float64 // of the samples
	divisor *Point    // of a ratio
}

func (r Reading) stat() repeats.Stat { return repeats.Of(r.Samples, r.weights) }

// Deviation is the samples' standard deviation as a share of their mean. It takes two samples.
func (r Reading) Deviation() float64 { return stat.StdDev(r.Samples, nil) / mean(r.Samples) }

// disqualifiers are the warnings that keep the figure from proving anything.
func (r Reading) disqualifiers() []result.WarningCode {
	return slices.DeleteFunc(slices.Clone(r.Warnings), func(c result.WarningCode) bool { return !c.Disqualifies() })
}

// A Meter takes one figure from a point, if the point has it. If not, the Reading
// still tells of the phases that were withheld.
type Meter func(*Point) (Reading, bool)

// over reduces a figure that each phase has by itself, with a weight. A weight of 0 means that it has none.
func over(name result.PhaseName, reduce func(values, weights []float64) float64, figure func(*result.Phase) (value, weight float64)) Meter {
	return func(p *Point) (Reading, bool) {
		reading := Reading{Point: p}
		for _, phase := range p.phases(name) {
			if phase.Withheld() {
				reading.Withheld, reading.Causes = reading.Withheld+1, union(reading.Causes, codesOf(phase.WhyWithheld())...)
			} else if value, weight := figure(phase); weight > 0 {
				reading.Samples, reading.weights = append(reading.Samples, value), append(reading.weights, weight)
				reading.Warnings = union(reading.Warnings, codesOf(phase.Warnings)...)
			}
		}
		if len(reading.Samples) == 0 {
			return reading, false
		}
		reading.Value = reduce(reading.Samples, reading.weights)
		return reading, true
	}
}

// perSecond is a count over time, both summed over the phases.
func perSecond(name result.PhaseName, count func(*result.Phase) int64) Meter {
	return func(p *Point) (Reading, bool) {
		var total float64
		reading, _ := over(name, func(_, seconds []float64) float64 { return total / floats.Sum(seconds) },
			func(phase *result.Phase) (float64, float64) {
				total += float64(count(phase))
				return float64(count(phase)) / phase.Seconds, phase.Seconds
			})(p)
		return reading, reading.Value > 0
	}
}

func highest(values, _ []float64) float64 { return slices.Max(values) }

func codesOf(warnings []result.Warning) []result.WarningCode {
	codes := make([]result.WarningCode, len(warnings))
	for i, warning := range warnings {
		codes[i] = warning.Code
	}
	return codes
}

func union(codes []result.WarningCode, more ...result.WarningCode) []result.WarningCode {
	all := slices.Concat([]result.WarningCode{}, codes, more)
	slices.Sort(all)
	return slices.Compact(all)
}

func mean(values []float64) float64 { return stat.Mean(values, nil) }

// Rate is bytes per second: total bytes over total time.
func Rate(name result.PhaseName) Meter {
	return perSecond(name, func(p *result.Phase) int64 { return p.Bytes })
}

// IOPS is transfers per second.
func IOPS(name result.PhaseName) Meter {
	return perSecond(name, func(p *result.Phase) int64 { return p.Transfers })
}

func longest(name result.PhaseName) Meter {
	return func(p *Point) (Reading, bool) {
		reading, has := over(name, highest, func(p *result.Phase) (float64, float64) { return p.Seconds, 1 })(p)
		for _, run := range p.Runs {
			// An asynchronous save begins with a copy that its phase leaves out.
			if name == result.Save && run.Checkpoint != nil && run.Checkpoint.Save != nil {
				reading.Value = max(reading.Value, run.Checkpoint.Save.MaxSeconds)
			}
		}
		return reading, has
	}
}

func p99(name result.PhaseName) Meter {
	return over(name, highest, func(p *result.Phase) (float64, float64) {
		if p.Latency == nil {
			return 0, 0
		}
		return p.Latency.P99Seconds, 1
	})
}

// sampleRate is all samples over all the time, since a point's epochs have equally many.
var sampleRate = over(result.Epoch, stat.Mean, func(p *result.Phase) (float64, float64) {
	if p.Epoch == nil || p.Epoch.SamplesPerSecond <= 0 {
		return 0, 0
	}
	return p.Epoch.SamplesPerSecond, 1 / p.Epoch.SamplesPerSecond
})

// Utilisation is the accelerators' mean utilisation over epochs, in percent, as MLPerf judges it.
var Utilisation = over(result.Epoch, stat.Mean, func(p *result.Phase) (float64, float64) {
	if p.AUPercent == nil {
		return 0, 0
	}
	return *p.AUPercent, 1
})

// withheld gives the readings of the points at which a phase behind the figure has no rate.
func (m Meter) withheld(points []*Point) []Reading {
	var readings []Reading
	for _, point := range points {
		if reading, _ := m(point); reading.Withheld > 0 {
			readings = append(readings, reading)
		}
	}
	return readings
}

// noRate says where phases were withheld, and why. It takes at least one reading.
func noRate(readings []Reading) string {
	var causes []result.WarningCode
	for _, reading := range readings {
		causes = union(causes, reading.Causes...)
	}
	text := "no rate at " + readings[0].Point.Label()
	if len(readings) > 1 {
		text += " and " + units.Plural(len(readings)-1, "other point")
	} else if own := readings[0]; len(own.Samples) > 0 {
		text += fmt.Sprintf(" in %d of %d repetitions", own.Withheld, own.Withheld+len(own.Samples))
	}
	if len(causes) > 0 {
		text += " (" + Codes(causes) + ")"
	}
	return text
}

// read applies the meter to the points that have its figure.
func (m Meter) read(points []*Point) []Reading {
	var readings []Reading
	for _, point := range points {
		if reading, has := m(point); has {
			readings = append(readings, reading)
		}
	}
	return readings
}

// peak is the highest reading.
func (m Meter) peak(points []*Point) (Reading, bool) {
	readings := m.read(points)
	if len(readings) == 0 {
		return Reading{}, false
	}
	return slices.MaxFunc(readings, byValue), true
}
