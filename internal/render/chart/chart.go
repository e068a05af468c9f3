// Package chart draws line charts, bar charts and heat maps in one style, with gonum/plot.
//
// A chart is pasted into other documents without its report, so it carries its own title,
// conditions and caveats. The legend has a row of its own and never covers data.
package chart

import (
	"image/color"

	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/draw"
)

// Chart is a picture and the words around it.
type Chart struct {
	Title    string
	Subtitle string   // what was held fixed
	Notes    []string // how to read it, and its caveats
	Body     Body
}

// Body is Lines, Bars or Heat.
type Body interface {
	height() vg.Length
	legend() []legendEntry
	draw(draw.Canvas)
}

// Value is a figure and its spread.
type Value struct {
	Y         float64
	Low, High float64 // ends of the error bar; there is none unless Low < High
	Missing   bool
	Doubtful  bool // drawn hollow
}

// Values makes figures that have no spread.
func Values(numbers ...float64) []Value {
	values := make([]Value, len(numbers))
	for i, number := range numbers {
		values[i].Y = number
	}
	return values
}

func (v Value) spreads() bool { return v.Low < v.High }

func (v Value) top() float64 {
	if v.spreads() {
		return max(v.Y, v.High)
	}
	return v.Y
}

// Guide is a level to judge the figures by. It is named in the legend.
type Guide struct {
	Name  string
	Value float64
}

const (
	width  vg.Length = 540
	margin vg.Length = 10
	gap    vg.Length = 5
)

// arrangement is a chart with its text broken into lines.
type arrangement struct {
	body   Body
	head   []textLine
	legend [][]legendEntry
	foot   []textLine
}

func (c *Chart) arrange() arrangement {
	const room = width - 2*margin
	l := arrangement{body: c.Body, legend: legendRows(c.Body.legend(), room)}
	l.head = append(wrap(c.Title, titleStyle(), room), wrap(c.Subtitle, mutedStyle(9.5), room)...)
	for _, note := range c.Notes {
		l.foot = append(l.foot, wrap(note, mutedStyle(8.5), room)...)
	}
	return l
}

func (l arrangement) height() vg.Length {
	return 2*margin + 3*gap + textHeight(l.head) + vg.Length(len(l.legend))*legendRowHeight + l.body.height() + textHeight(l.foot)
}

func (l arrangement) draw(canvas draw.Canvas) {
	canvas.SetColor(color.White)
	canvas.Fill(canvas.Path())
	canvas = draw.Crop(canvas, margin, -margin, margin, -margin)
	top := drawLines(canvas, l.head, canvas.Max.Y) - gap
	for _, row := range l.legend {
		drawLegendRow(canvas, row, top-legendRowHeight/2)
		top -= legendRowHeight
	}
	body := canvas
	body.Max.Y = top - gap
	body.Min.Y = body.Max.Y - l.body.height()
	l.body.draw(body)
	drawLines(canvas, l.foot, body.Min.Y-gap)
}
