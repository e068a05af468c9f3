package chart

import (
	"image/color"
	"slices"
	"strings"

	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/draw"

	"github.com/mlior/mlior/internal/base/lists"
)

// Bars has a group of horizontal bars for each category, which leaves room for long names.
// It grows in height with the number of bars.
type Bars struct {
	Axis       Axis
	Categories []string
	Series     []BarSeries
	Stacked    bool // the series are parts of a whole
	Guides     []Guide
}

// BarSeries has one value for each category. Series take the colours in order.
type BarSeries struct {
	Name   string
	Values []Value
}

const (
	barHeight      vg.Length = 13
	groupGap       vg.Length = 8
	barsAxisHeight vg.Length = 36
	longestName    vg.Length = 200
	barLabelSize   vg.Length = 8.5
)

// filled lists the series that have a figure. The others keep their colour but take no room.
func (b Bars) filled() []int {
	var series []int
	for _, bar := range b.bars() {
		series = append(series, bar.series)
	}
	slices.Sort(series)
	return slices.Compact(series)
}

func (b Bars) barsPerGroup() int {
	if b.Stacked {
		return 1
	}
	return max(len(b.filled()), 1)
}

func (b Bars) height() vg.Length {
	return barsAxisHeight + vg.Length(max(len(b.Categories), 1))*(vg.Length(b.barsPerGroup())*barHeight+groupGap)
}

func (b Bars) legend() []legendEntry {
	var entries []legendEntry
	for _, i := range b.filled() {
		entries = append(entries, legendEntry{b.Series[i].Name, func(canvas draw.Canvas, centre vg.Point) {
			half := vg.Point{X: swatchWidth/2 - 3, Y: 4}
			fillBox(canvas, vg.Rectangle{Min: centre.Sub(half), Max: centre.Add(half)}, colour(i))
		}})
	}
	return append(entries, guideLegend(b.Guides)...)
}

// names breaks a long category into two lines, which is what the lowest group has room for.
func (b Bars) names() []string {
	style := textStyle(tickSize)
	names := make([]string, len(b.Categories))
	for i, category := range b.Categories {
		parts := lists.Map(wrap(category, style, longestName), func(line textLine) string { return line.text })
		if len(parts) > 2 {
			parts = []string{parts[0], fit(strings.Join(parts[1:], " "), style, longestName)}
		}
		names[i] = strings.Join(parts, "\n")
	}
	return names
}

// bar is a value and where it lies.
type bar struct {
	Value
	category, series int
	from             float64
}

func (b Bars) bars() []bar {
	var bars []bar
	for category := range b.Categories {
		var from float64
		for i, series := range b.Series {
			if category >= len(series.Values) {
				continue
			}
			if value := series.Values[category]; !value.Missing && drawable(value.Y) && drawable(value.Low) && drawable(value.High) {
				bars = append(bars, bar{value, category, i, from})
				if b.Stacked {
					from += value.Y
				}
			}
		}
	}
	return bars
}

func (b Bars) draw(canvas draw.Canvas) {
	bars, filled := b.bars(), b.filled()
	var top float64
	var labelWidth vg.Length
	for _, bar := range bars {
		top = max(top, bar.from+bar.top())
		labelWidth = max(labelWidth, textStyle(barLabelSize).Width(b.Axis.Unit.Format(bar.Y)))
	}
	for _, guide := range b.Guides {
		top = max(top, guide.Value*1.05)
	}
	p := newPlot(b.Axis.linear(top), named("", b.names(), 1, true))
	p.Y.Tick.Color = color.White // The white ticks only make a margin.
	p.Add(grid(false), layer(func(area draw.Canvas, x, y func(float64) vg.Length) {
		for _, guide := range b.Guides {
			area.StrokeLine2(dashed(grey(ink)), x(guide.Value), area.Min.Y, x(guide.Value), area.Max.Y)
		}
		for _, bar := range bars {
			middle := y(float64(len(b.Categories)-bar.category) - 0.5)
			if !b.Stacked {
				middle += barHeight * (vg.Length(len(filled)-1)/2 - vg.Length(slices.Index(filled, bar.series)))
			}
			b.drawBar(area, bar, x, middle)
		}
	}))
	if !b.Stacked { // A bar's figure is written beyond its end.
		canvas.Max.X -= min(labelWidth, longestName/2) + 6
	}
	p.Draw(canvas)
}

func (b Bars) drawBar(area draw.Canvas, bar bar, x func(float64) vg.Length, middle vg.Length) {
	const half = barHeight/2 - 0.75
	box := vg.Rectangle{Min: vg.Point{X: x(bar.from), Y: middle - half}, Max: vg.Point{X: x(bar.from + bar.Y), Y: middle + half}}
	if bar.Doubtful {
		fillBox(area, box, blend(tint(colour(bar.series)), grey(0xff), 0.3))
		outlineBox(area, box, stroke(colour(bar.series), 1))
	} else {
		fillBox(area, box, colour(bar.series))
	}
	style := textStyle(barLabelSize)
	label := b.Axis.Unit.Format(bar.Y)
	if b.Stacked {
		if style.Width(label)+4 < box.Size().X {
			style.Color = readableOn(colour(bar.series))
			drawText(area, style, vg.Point{X: (box.Min.X + box.Max.X) / 2, Y: middle}, draw.XCenter, label)
		}
		return
	}
	if bar.spreads() {
		whisker := stroke(grey(ink), 0.8)
		area.StrokeLine2(whisker, x(bar.Low), middle, x(bar.High), middle)
		area.StrokeLine2(whisker, x(bar.Low), middle-3, x(bar.Low), middle+3)
		area.StrokeLine2(whisker, x(bar.High), middle-3, x(bar.High), middle+3)
	}
	at := vg.Point{X: x(bar.top()) + 4, Y: middle}
	backing := vg.Rectangle{Min: at.Add(vg.Point{X: -1, Y: -4.5}), Max: at.Add(vg.Point{X: style.Width(label) + 1, Y: 4.5})}
	fillBox(area, backing, grey(0xff)) // Hide the grid lines behind the figure.
	drawText(area, style, at, draw.XLeft, label)
}
