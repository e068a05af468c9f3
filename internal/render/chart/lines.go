package chart

import (
	"image/color"
	"slices"

	"gonum.org/v1/plot"
	"gonum.org/v1/plot/plotter"
	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/draw"

	"github.com/mlior/mlior/internal/base/lists"
)

// Lines is one or more panels, side by side, that share both axes. More than fit in a row wrap, two in each.
type Lines struct {
	X, Y   Axis
	Panels []Panel
	Guides []Guide
	// OwnY gives each panel a vertical scale of its own, for figures that lie too far apart to share one.
	OwnY bool
}

// Panel is one pair of axes.
type Panel struct {
	Title  string
	Series []Series
}

// Series is a line. Its points are in order of X.
type Series struct {
	Name   string
	Colour int // from 0; it picks the marker too
	Dash   int // 0 is solid; others tell apart lines of one colour
	Stroke Stroke
	Points []Point
}

// Stroke is a way of drawing a Series.
type Stroke int

// These are the strokes.
const (
	Measured Stroke = iota // a marker and an error bar at each point
	Curve                  // the line alone
	Ideal                  // dotted, and cut off where it rises above the other lines
)

// Point is a figure at a place on the horizontal axis.
type Point struct {
	X float64
	Value
}

// maxMarkedPoints is the most points in a line that leave room for full markers and error bars.
const maxMarkedPoints = 32

// arrangement gives the columns and rows of panels, and the height of a row.
func (l Lines) arrangement() (columns, rows int, height vg.Length) {
	if len(l.Panels) <= 2 || (len(l.Panels) == 3 && !l.OwnY) {
		return max(len(l.Panels), 1), 1, 225
	}
	return 2, (len(l.Panels) + 1) / 2, 175
}

func (l Lines) height() vg.Length {
	_, rows, height := l.arrangement()
	return vg.Length(rows) * height
}

func (l Lines) legend() []legendEntry {
	var entries, ideals []legendEntry
	for _, panel := range l.Panels {
		for _, series := range panel.Series {
			if series.Stroke == Ideal {
				ideals = append(ideals, legendEntry{series.Name, lineSwatch(dotted(grey(muted)))})
				continue
			}
			entries = append(entries, legendEntry{series.Name, func(canvas draw.Canvas, centre vg.Point) {
				lineSwatch(series.style())(canvas, centre)
				if series.Stroke == Measured {
					drawMarker(canvas, centre, series.Colour, 3, false)
				}
			}})
		}
	}
	return slices.Concat(entries, ideals, guideLegend(l.Guides))
}

func (s Series) style() draw.LineStyle {
	if s.Stroke == Ideal {
		return dotted(colour(s.Colour))
	}
	style := stroke(colour(s.Colour), 1.5)
	style.Dashes = [][]vg.Length{nil, {5, 2}, {1.5, 1.5}, {6, 2, 1.5, 2}}[s.Dash%4]
	return style
}

func (l Lines) placed(series Series) []Point {
	return slices.DeleteFunc(slices.Clone(series.Points), func(p Point) bool {
		return p.Missing || !drawable(p.X) || !drawable(p.Y) || !drawable(p.Low) || !drawable(p.High) || (l.X.Log && p.X == 0)
	})
}

func (l Lines) scales(room vg.Length) (x, y scale) {
	var places []float64
	var top float64
	for _, panel := range l.Panels {
		for _, series := range panel.Series {
			if series.Stroke == Ideal {
				continue
			}
			for _, point := range l.placed(series) {
				places, top = append(places, point.X), max(top, point.top())
			}
		}
	}
	for _, guide := range l.Guides {
		top = max(top, guide.Value*1.05)
	}
	if l.Y.Unit != Percent || top > 100 {
		top *= 1.03 // Leave room for the highest marker.
	}
	slices.Sort(places)
	switch places = slices.Compact(places); {
	case len(places) == 0:
		x = l.X.linear(1)
	case l.X.Log:
		x = l.X.logarithmic(places, room)
	default:
		x = l.X.linear(places[len(places)-1])
	}
	return x, l.Y.linear(top)
}

func (l Lines) draw(canvas draw.Canvas) {
	const axisWidth, between vg.Length = 48, 14
	columns, _, height := l.arrangement()
	count := vg.Length(columns)
	panelWidth := (canvas.Size().X - between*(count-1)) / count
	x, y := l.scales(panelWidth - axisWidth)
	for i, panel := range l.Panels {
		if l.OwnY {
			_, y = Lines{X: l.X, Y: l.Y, Panels: []Panel{panel}}.scales(panelWidth - axisWidth)
		}
		p := newPlot(x, y)
		p.Title.Text = fit(panel.Title, p.Title.TextStyle, panelWidth)
		p.Add(grid(true), layer(func(area draw.Canvas, x, y func(float64) vg.Length) {
			for _, guide := range l.Guides {
				area.StrokeLine2(dashed(grey(ink)), area.Min.X, y(guide.Value), area.Max.X, y(guide.Value))
			}
			l.drawSeries(area, panel.Series, x, y)
		}))
		area := canvas
		area.Min.X += vg.Length(i%columns) * (panelWidth + between)
		area.Max.Y -= vg.Length(i/columns) * height
		area.Min.Y = area.Max.Y - height
		if i >= columns {
			area.Max.Y -= gap
		}
		area.Max.X = area.Min.X + panelWidth
		p.Draw(area)
	}
}

func grid(horizontal bool) plot.Plotter {
	if horizontal {
		return &plotter.Grid{Horizontal: stroke(grey(faint), 0.6)}
	}
	return &plotter.Grid{Vertical: stroke(grey(faint), 0.6)}
}

// drawSeries puts every spread beneath every line, and every line beneath every marker.
func (l Lines) drawSeries(area draw.Canvas, all []Series, x, y func(float64) vg.Length) {
	for _, series := range all {
		drawSpread(area, l.placed(series), colour(series.Colour), x, y)
	}
	for _, series := range all {
		line := lists.Map(l.placed(series), func(point Point) vg.Point { return vg.Point{X: x(point.X), Y: y(point.Y)} })
		if series.Stroke == Ideal {
			area.StrokeLines(series.style(), area.ClipLinesXY(line)...)
		} else {
			area.StrokeLines(series.style(), line)
		}
	}
	for _, series := range all {
		points, radius := l.placed(series), vg.Length(3)
		if series.Stroke != Measured {
			continue
		}
		for _, point := range points {
			if len(points) > maxMarkedPoints {
				if radius = 1.6; !point.Doubtful {
					continue
				}
			}
			drawMarker(area, vg.Point{X: x(point.X), Y: y(point.Y)}, series.Colour, radius, point.Doubtful)
		}
	}
}

// drawSpread draws error bars, or a band where there are too many to see.
func drawSpread(area draw.Canvas, points []Point, c color.RGBA, x, y func(float64) vg.Length) {
	const capWidth vg.Length = 3
	var lower, upper []vg.Point
	for _, point := range points {
		at, low, high := x(point.X), y(point.Y), y(point.Y)
		if point.spreads() {
			low, high = y(point.Low), y(point.High)
		}
		lower, upper = append(lower, vg.Point{X: at, Y: low}), append(upper, vg.Point{X: at, Y: high})
		if point.spreads() && len(points) <= maxMarkedPoints {
			area.StrokeLine2(stroke(c, 0.9), at, low, at, high)
			area.StrokeLine2(stroke(c, 0.9), at-capWidth, low, at+capWidth, low)
			area.StrokeLine2(stroke(c, 0.9), at-capWidth, high, at+capWidth, high)
		}
	}
	if len(points) > maxMarkedPoints && !slices.Equal(lower, upper) {
		slices.Reverse(upper)
		area.FillPolygon(tint(c), append(lower, upper...))
	}
}
