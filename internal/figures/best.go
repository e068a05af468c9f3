package figures

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"github.com/mlior/mlior/internal/base/lists"
	"github.com/mlior/mlior/internal/figures/repeats"

	"github.com/mlior/mlior/internal/base/units"
	"github.com/mlior/mlior/result"
)

// Best recommends a point of each step that has several: the cheapest within the noise of the fastest.
func Best(points []*Point) []result.Answer {
	answers := []result.Answer{}
	for _, own := range Steps(points) {
		if own[0].Workload().Prepares {
			continue
		}
		answer := newAnswer(result.TopicBest, fmt.Sprintf("Which point of %s is fastest?", own[0].Step))
		for _, column := range Columns(own) {
			// A trial that starved its accelerators may still move the most samples.
			if rivals := lists.Where(own, func(p *Point) bool { return !p.isTrial() }); len(rivals) > 1 && column.Metric == CommonMetric(own) {
				answer.nameBest(column, rivals)
			}
		}
		answer.nameMostAccelerators(lists.Where(own, (*Point).isTrial))
		answer.withheld("epochs", Figure{Phase: result.Epoch, Metric: Samples}, lists.Where(own, (*Point).isTrial))
		if len(answer.sentences)+len(answer.gaps) > 0 {
			answers = append(answers, answer.done())
		}
	}
	return answers
}

// nameMostAccelerators gives the outcome of each search. Its repetitions may end at different trials.
func (a *answer) nameMostAccelerators(trials []*Point) {
	searchLabel := func(p *Point) string { return Label(p.Step, p.Coordinates[:len(p.Coordinates)-1]) }
	for _, ofSearch := range lists.GroupBy(trials, searchLabel) {
		var found []*result.AcceleratorSearch
		for _, point := range ofSearch {
			for _, run := range lists.Where(point.finishedRuns(), func(r *result.Run) bool { return r.Training != nil && r.Training.Search != nil }) {
				found = append(found, run.Training.Search)
				a.Warnings = union(a.Warnings, point.Measure(point.JudgedKind(result.Epoch)).Codes()...)
			}
		}
		if len(found) == 0 {
			continue
		}
		label := searchLabel(ofSearch[0])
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

// rank orders readings from the highest, compares each with the first, and chooses the cheapest that
// the first does not beat. It passes over points whose figure is disqualified, and layouts that were
// not granted, as long as there are sound ones.
func (a *answer) rank(all []Reading) (readings []Reading, ratios []*repeats.Ratio, chosen int) {
	readings = lists.Where(all, func(r Reading) bool { return CanWin(r.Warnings) })
	if len(readings) == 0 {
		readings = lists.Where(all, func(r Reading) bool { return !slices.Contains(r.Warnings, result.LayoutDiffers) })
	}
	if len(readings) == 0 {
		readings = slices.Clone(all)
	}
	slices.SortStableFunc(readings, func(x, y Reading) int { return byValue(y, x) })
	ratios = append([]*repeats.Ratio{{Value: 1, Verdict: repeats.Same}}, a.against(readings[0], readings[1:])...)
	place := func(i int) int {
		return slices.IndexFunc(all, func(r Reading) bool { return r.Point == readings[i].Point })
	}
	for i, ratio := range ratios {
		withinNoise := ratio.UnderFloor() || (ratio.High > 0 && !ratio.Differs())
		if withinNoise && cmp.Or(cmp.Compare(expense(readings[i].Point), expense(readings[chosen].Point)), place(i)-place(chosen)) < 0 {
			chosen = i
		}
	}
	return readings, ratios, chosen
}

// Recommended returns the point that Best would name for this figure, or nil if none has the figure.
func (f Figure) Recommended(points []*Point) *Point {
	all := f.read(points)
	if len(all) == 0 {
		return nil
	}
	readings, _, chosen := new(answer).rank(all)
	return readings[chosen].Point
}

func (a *answer) nameBest(column Figure, points []*Point) {
	all := column.read(points)
	if gaps := a.withheld(column.Heading+" phases", column, points); len(all) == 0 || len(all)+gaps < 2 {
		return
	}
	readings, ratios, chosen := a.rank(all)
	a.figure("best "+column.Heading, readings[chosen], column.unit())
	at := func(i int) string {
		return Label("", readings[i].Point.Coordinates) + ", at " + column.Metric.Format(readings[i].Value)
	}
	text := fmt.Sprintf("Best %s: %s", column.Heading, at(chosen))
	if chosen > 0 {
		text += fmt.Sprintf(", the cheapest within the noise of %s (%s)", at(0), ratios[chosen].Verdict)
	} else if len(readings) > 1 {
		text += fmt.Sprintf("; next is %s (%s)", at(1), ratios[1].Verdict)
	}
	if passedOver := len(all) - len(readings); passedOver > 0 {
		text += fmt.Sprintf("; %s passed over for a warning", units.Plural(passedOver, "point"))
	}
	a.say("%s.", text)
}

// expense orders the points of a sweep by what they ask for. Every number counts by its
// logarithm, -1 means "all there are", and a switch costs more when it is on.
func expense(p *Point) (sum float64) {
	for _, setting := range p.Sweep {
		switch {
		case setting.Value == "-1":
			sum += math.Log1p(math.MaxInt32)
		case setting.Value == "true" || setting == filesSetting(true):
			sum += math.Ln2
		default:
			sum += math.Log1p(setting.Number)
		}
	}
	return sum
}
