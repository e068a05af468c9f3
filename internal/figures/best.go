package figures

import (
	"fmt"
	"slices"

	"github.com/mlior/mlior/internal/base/units"
	"github.com/mlior/mlior/result"
)

// Column is one figure that a workload's points are shown and ranked by.
type Column struct {
	Name  string
	Unit  result.Unit
	Meter Meter
}

// Columns gives the figures that a table of these points of one step shows.
func Columns(points []*Point) []Column {
	columns := mainColumns(points[0].First.Workload)
	switch points[0].First.Workload {
	case result.WorkloadCheckpoint:
		return append(columns, Column{"slowest save", result.UnitSeconds, longest(result.Save)},
			Column{"slowest load", result.UnitSeconds, longest(result.Load)})
	case result.WorkloadTrain:
		return append(columns, Column{"read", result.UnitBytesPerSecond, Rate(result.Epoch)},
			Column{"utilisation", result.UnitPercent, Utilisation})
	}
	// Among large transfers, the most operations would be the fewest bytes.
	if !slices.ContainsFunc(points, func(p *Point) bool { return !p.First.Access.Random || p.First.Access.TransferBytes > 16*units.KiB }) {
		return []Column{{"write", result.UnitOperationsPerSecond, IOPS(result.Write)}, {"read", result.UnitOperationsPerSecond, IOPS(result.Read)}}
	}
	return columns
}

func mainColumns(workload result.Workload) []Column {
	rate := func(name result.PhaseName) Column { return Column{string(name), result.UnitBytesPerSecond, Rate(name)} }
	switch workload {
	case result.WorkloadCheckpoint:
		return []Column{rate(result.Save), rate(result.Load)}
	case result.WorkloadTrain:
		return []Column{{"training", result.UnitSamplesPerSecond, sampleRate}}
	default:
		return []Column{rate(result.Write), rate(result.Read)}
	}
}

// Steps lists the steps' names in order.
func Steps(points []*Point) []string {
	var steps []string
	for _, point := range points {
		if !slices.Contains(steps, point.Step) {
			steps = append(steps, point.Step)
		}
	}
	return steps
}

// Best names the fastest point of each step that has several.
func Best(points []*Point) []result.Answer {
	answers := []result.Answer{}
	for _, step := range Steps(points) {
		own := OfStep(points, step)
		if own[0].First.Workload == result.WorkloadDataset {
			continue
		}
		answer := newAnswer(result.TopicBest, fmt.Sprintf("Which point of %s is fastest?", step))
		for _, column := range Columns(own)[:len(mainColumns(own[0].First.Workload))] {
			// A trial that starved its accelerators may still move the most samples.
			if rivals := where(own, func(p *Point) bool { return !p.isTrial() }); len(rivals) > 1 {
				answer.nameBest(column, rivals)
			}
		}
		answer.nameMostAccelerators(where(own, (*Point).isTrial))
		answer.withheld("epochs", sampleRate, where(own, (*Point).isTrial))
		if len(answer.sentences)+len(answer.gaps) > 0 {
			answers = append(answers, answer.done())
		}
	}
	return answers
}

// nameMostAccelerators gives the outcome of each search. Its repetitions may end at different trials.
func (a *answer) nameMostAccelerators(trials []*Point) {
	var labels []string
	searches := map[string][]*result.AcceleratorSearch{}
	for _, point := range trials {
		label := Label(point.Step, point.Sweep[:len(point.Sweep)-1])
		for _, run := range point.Runs {
			if run.Training == nil || run.Training.Search == nil {
				continue
			}
			if searches[label] == nil {
				labels = append(labels, label)
			}
			searches[label] = append(searches[label], run.Training.Search)
			for _, phase := range point.phases(result.Epoch) {
				a.Warnings = union(a.Warnings, codesOf(phase.Warnings)...)
			}
		}
	}
	for _, label := range labels {
		found := searches[label]
		slices.SortStableFunc(found, func(x, y *result.AcceleratorSearch) int { return x.Accelerators - y.Accelerators })
		least, most := found[0].Accelerators, found[len(found)-1].Accelerators
		count := "at most " + units.Plural(most, "accelerator")
		switch {
		case slices.ContainsFunc(found, func(s *result.AcceleratorSearch) bool { return s.LimitedBy != result.LimitedByStorage }):
			count = "at least " + units.Plural(least, "accelerator")
		case least < most:
			count = fmt.Sprintf("%d to %d accelerators", least, most)
		}
		a.figure("accelerators, "+label, Reading{Value: float64(least)}, result.UnitCount)
		a.say("In %s, the storage kept %s busy.", label, count)
	}
}

// nameBest passes over points whose figure is disqualified, and layouts that were not
// granted, as long as there are sound ones.
func (a *answer) nameBest(column Column, points []*Point) {
	readings := column.Meter.read(points)
	if gaps := a.withheld(column.Name+" phases", column.Meter, points); len(readings) == 0 || len(readings)+gaps < 2 {
		return
	}
	sound := slices.DeleteFunc(slices.Clone(readings), func(r Reading) bool {
		return len(r.disqualifiers()) > 0 || slices.Contains(r.Warnings, result.LayoutDiffers)
	})
	passedOver := 0
	if len(sound) > 0 {
		passedOver, readings = len(readings)-len(sound), sound
	}
	slices.SortStableFunc(readings, func(x, y Reading) int { return byValue(y, x) })
	best := readings[0]
	text := fmt.Sprintf("Best %s: %s, at %s", column.Name, Coordinates(best.Point.Sweep), a.figure("best "+column.Name, best, column.Unit))
	if len(readings) > 1 {
		next := readings[1]
		text += fmt.Sprintf("; next is %s, at %s%s", Coordinates(next.Point.Sweep), Format(next.Value, column.Unit), a.noise(best.stat(), next.stat()))
	}
	if passedOver > 0 {
		text += fmt.Sprintf("; %s passed over for a warning", units.Plural(passedOver, "point"))
	}
	a.say("%s.", text)
}
