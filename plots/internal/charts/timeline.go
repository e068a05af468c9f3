package charts

import (
	"math"
	"slices"

	"github.com/mlior/mlior/internal/base/lists"
	"github.com/mlior/mlior/internal/figures"

	"github.com/mlior/mlior/internal/base/units"
	"github.com/mlior/mlior/internal/render/chart"
	"github.com/mlior/mlior/internal/render/document"
	"github.com/mlior/mlior/plots/internal/points"
	"github.com/mlior/mlior/plots/internal/tables"
	"github.com/mlior/mlior/result"
)

const (
	// A timeline of fewer than minSteps is not drawn. More than maxSteps would show only the timing of single calls.
	minSteps = 3
	maxSteps = 60
)

func hasTimeline(phase *result.Phase) bool {
	series := phase.Series
	return phase.Operations == 0 && series != nil && len(series.Bytes) >= minSteps && series.IntervalSeconds > 1e-9 && series.IntervalSeconds < phase.Seconds &&
		!ranAhead(phase)
}

// ranAhead reports whether a write's calls ended well before its flush did. Its timeline is then
// the rate at which a cache filled, and not the storage's.
func ranAhead(phase *result.Phase) bool {
	busy := len(phase.Series.Bytes)
	for busy > 0 && phase.Series.Bytes[busy-1] == 0 {
		busy--
	}
	return phase.Flushed != nil && *phase.Flushed && float64(busy)*phase.Series.IntervalSeconds < 0.9*phase.Seconds
}

// timeline is a phase's rate as steps.
type timeline struct {
	interval    float64
	ends, rates []float64
}

// timelineOf merges intervals to suit a chart that is span seconds wide. The end of the phase
// cuts the last one short, and a sliver would give a wild rate, so it joins the one before.
func timelineOf(phase *result.Phase, span float64) timeline {
	series := phase.Series
	merged := int(max(1, min(math.Round(span/maxSteps/series.IntervalSeconds), float64(len(series.Bytes)/minSteps))))
	c := timeline{interval: float64(merged) * series.IntervalSeconds}
	var start, bytes float64
	for i, moved := range series.Bytes {
		end := min(float64(i+1)*series.IntervalSeconds, phase.Seconds)
		bytes += float64(moved)
		if last := i == len(series.Bytes)-1; last || ((i+1)%merged == 0 && phase.Seconds-end >= c.interval/2) {
			c.ends, c.rates = append(c.ends, end), append(c.rates, bytes/(end-start))
			start, bytes = end, 0
		}
	}
	if phase.Seconds-start >= c.interval/2 { // A flush or a close moved nothing.
		c.ends, c.rates = append(c.ends, phase.Seconds), append(c.rates, 0)
	}
	return c
}

func (c timeline) points() []chart.Point {
	var steps []chart.Point
	var start float64
	for i, end := range c.ends {
		steps = append(steps, chart.Point{X: start, Value: chart.Value{Y: c.rates[i]}}, chart.Point{X: end, Value: chart.Value{Y: c.rates[i]}})
		start = end
	}
	return steps
}

func (b *builder) overTime(passes []pass) {
	if len(passes) == 0 {
		return
	}
	// Timelines tangle easily, so only one point is drawn, with its likes.
	passes = lists.Where(passes, func(p pass) bool { return p.group == passes[0].group })
	for i := range passes {
		passes[i].name, passes[i].dash = b.tagged(passes[i].point, ""), 0
	}
	span := slices.Max(lists.Map(passes, func(p pass) float64 { return p.phase.Seconds }))
	table := document.Table{Columns: tables.Columns([]string{"Phase"}, "Length", "Interval", "Lowest", "Overall", "Highest")}
	remark := ""
	for _, p := range passes {
		c := timelineOf(p.phase, span)
		table.Rows = append(table.Rows, p.row(units.Seconds(p.phase.Seconds), units.Seconds(c.interval),
			units.Rate(slices.Min(c.rates)), units.Rate(float64(p.phase.Bytes)/p.phase.Seconds), units.Rate(slices.Max(c.rates))))
		if p.phase.Flushed != nil && *p.phase.Flushed && c.rates[len(c.rates)-1] == 0 {
			remark = "Bytes count when their call returns, so a write's final flush shows as zero."
		}
	}
	x := chart.Axis{Label: "Time into the phase", Unit: chart.Seconds}
	body := curves(passes, x, points.MetricAxis(figures.Bandwidth), func(phase *result.Phase) []chart.Point { return timelineOf(phase, span).points() })
	b.addDetail("over-time", "Throughput over time", passes, body, table, remark)
}
