package figures

import (
	"slices"
	"time"

	"github.com/mlior/mlior/internal/base/lists"
	"github.com/mlior/mlior/result"
)

// Pool groups the runs of one system's results into points, in order of first appearance.
// Runs share a point only if they agree in every setting that matters, and did not overlap in time.
func Pool(files ...*result.File) []*Point {
	var points []*Point
	byKey := map[string][]*Point{}
	for index, file := range files {
		for i := range file.Runs {
			run := &file.Runs[i]
			fresh, during := newPoint(file, index, run), periodOf(file, run)
			key := fresh.family + fresh.Sweep.Key()
			point := lists.Find(byKey[key], func(p *Point) bool { return p.agrees(run) && !p.overlaps(file, index, during) })
			if point == nil {
				point, byKey[key], points = fresh, append(byKey[key], fresh), append(points, fresh)
			}
			point.add(run)
			point.periods[index] = during.with(point.periods[index])
		}
	}
	for _, point := range points {
		point.warnOfRepetitions()
	}
	for _, alike := range byKey {
		tellApart(alike)
	}
	return points
}

// Points pools the runs of one job.
func Points(runs []result.Run) []*Point {
	return lists.Where(Pool(&result.File{Runs: runs}), (*Point).InJob)
}

// agrees reports whether a run that was asked to do the same also did the same. One that failed records too little to tell.
func (p *Point) agrees(run *result.Run) bool {
	return p.unfinished() || run.Status != result.OK || actual(p.Run()).Key() == actual(run).Key()
}

// overlaps looks only at other results, since the runs of one follow each other.
// Other tools print whole seconds, so a run of theirs may seem to begin up to a second too early.
func (p *Point) overlaps(file *result.File, fileIndex int, during period) bool {
	var slack time.Duration
	if Imported(file) || Imported(p.File) {
		slack = time.Second
	}
	for index, own := range p.periods {
		copied := own == during && own.ended.Nanosecond() > 0 // Only a copy of a log agrees to the nanosecond.
		if index != fileIndex && (copied || own.ended.Sub(during.began) > slack && during.ended.Sub(own.began) > slack) {
			return true
		}
	}
	return false
}

// Imported reports whether a result was made from another tool's output.
func Imported(file *result.File) bool { return file.Context.Tool != "" && file.Context.Tool != "mlior" }

// tellApart gives points that were asked to do the same the settings in which they differ, and warns of those that ran together.
func tellApart(alike []*Point) {
	if len(alike) == 1 {
		return
	}
	for i, own := range Distinct(lists.Map(alike, func(p *Point) Settings { return actual(p.Run()) })) {
		alike[i].Sweep = alike[i].Sweep.With(own)
	}
	for _, together := range lists.GroupBy(alike, func(p *Point) string { return p.Sweep.Key() }) {
		if len(together) == 1 {
			continue
		}
		for i, point := range together {
			if i > 0 {
				point.Sweep = point.Sweep.With(Settings{number("overlapping run", float64(i+1))})
			}
			for _, measure := range point.Measures {
				measure.warn(result.Warning{Code: overlapped, Message: "like runs overlapped in time, so they shared the storage and are not repetitions; run one after the other"})
			}
		}
	}
}

// warnOfRepetitions adds the warnings that only all the repetitions together can show.
func (p *Point) warnOfRepetitions() {
	for _, measure := range p.Measures {
		if gap := p.Gap(measure.Kind); gap != nil {
			measure.warn(someWithheld(gap.Codes()))
		}
		if p.Metric().ofCalls() {
			measure.warn(measure.callWarnings...)
		}
		if warnings := noiseWarnings(measure.Phases); len(warnings) > 0 {
			measure.Warnings = slices.DeleteFunc(measure.Warnings, func(w result.Warning) bool { return w.Code == result.Noisy })
			measure.warn(warnings...)
		}
	}
}

// period is a stretch of time. Where it is unknown it is zero, and overlaps nothing.
type period struct{ began, ended time.Time }

func (p period) with(other period) period {
	switch {
	case p.began.IsZero():
		return other
	case other.began.IsZero():
		return p
	}
	times := []time.Time{p.began, p.ended, other.began, other.ended}
	return period{slices.MinFunc(times, time.Time.Compare), slices.MaxFunc(times, time.Time.Compare)}
}

// periodOf runs from the first phase to the end of the last. IOR's output times only the whole launch.
func periodOf(file *result.File, run *result.Run) (whole period) {
	for i := range run.Phases {
		if phase := &run.Phases[i]; !phase.Began.IsZero() {
			whole = whole.with(period{phase.Began, phase.Began.Add(time.Duration(phase.Seconds * float64(time.Second)))})
		}
	}
	if whole.began.IsZero() && !file.Began.IsZero() && file.Finished != nil {
		return period{file.Began, *file.Finished}
	}
	return whole
}
