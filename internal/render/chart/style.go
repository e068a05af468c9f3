package chart

import (
	"image/color"
	"math"

	"gonum.org/v1/plot"
	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/draw"
)

// Colours is how many series a chart can tell apart.
const Colours = len(palette)

// palette is Okabe and Ito's, which every common form of colour blindness can read,
// without its yellow, which is too faint on white.
var palette = [...]color.RGBA{
	{0x00, 0x72, 0xb2, 0xff}, {0xd5, 0x5e, 0x00, 0xff}, {0x00, 0x9e, 0x73, 0xff}, {0xcc, 0x79, 0xa7, 0xff},
	{0xe6, 0x9f, 0x00, 0xff}, {0x56, 0xb4, 0xe9, 0xff}, {0x33, 0x33, 0x33, 0xff},
}

const (
	ink   = 0x22
	muted = 0x59
	faint = 0xe3
)

func grey(level uint8) color.RGBA { return color.RGBA{level, level, level, 0xff} }

func colour(series int) color.RGBA { return palette[series%Colours] }

// blend goes from one colour to another as share goes from 0 to 1.
func blend(from, to color.RGBA, share float64) color.RGBA {
	mix := func(a, b uint8) uint8 { return uint8(math.Round(float64(a) + (float64(b)-float64(a))*share)) }
	return color.RGBA{mix(from.R, to.R), mix(from.G, to.G), mix(from.B, to.B), 0xff}
}

func tint(c color.RGBA) color.RGBA { return blend(c, grey(0xff), 0.75) }

func stroke(c color.Color, width vg.Length) draw.LineStyle {
	return draw.LineStyle{Color: c, Width: width}
}

func dashed(c color.Color) draw.LineStyle {
	return draw.LineStyle{Color: c, Width: 1, Dashes: []vg.Length{4, 3}}
}

func dotted(c color.Color) draw.LineStyle {
	return draw.LineStyle{Color: c, Width: 0.9, Dashes: []vg.Length{1, 2.2}}
}

// drawMarker gives each series a shape as well as a colour, for printing in grey.
func drawMarker(canvas draw.Canvas, at vg.Point, series int, radius vg.Length, hollow bool) {
	shapes := [Colours]struct {
		corners    int
		turn, size float64
	}{{16, 0, 1}, {4, 0.125, 1.25}, {3, 0.25, 1.35}, {4, 0, 1.3}, {3, 0.75, 1.35}, {5, 0.25, 1.15}, {3, 0, 1.35}}
	shape := shapes[series%Colours]
	var path vg.Path
	for i := range shape.corners {
		sin, cos := math.Sincos(2 * math.Pi * (shape.turn + float64(i)/float64(shape.corners)))
		corner := at.Add(vg.Point{X: vg.Length(cos), Y: vg.Length(sin)}.Scale(radius * vg.Length(shape.size)))
		if i == 0 {
			path.Move(corner)
		} else {
			path.Line(corner)
		}
	}
	path.Close()
	canvas.SetColor(colour(series))
	if hollow {
		canvas.SetColor(color.White)
	}
	canvas.Fill(path)
	canvas.SetLineStyle(stroke(colour(series), min(1.2, radius/2)))
	canvas.Stroke(path)
}

func fillBox(canvas draw.Canvas, box vg.Rectangle, c color.Color) {
	canvas.SetColor(c)
	canvas.Fill(box.Path())
}

func outlineBox(canvas draw.Canvas, box vg.Rectangle, style draw.LineStyle) {
	canvas.SetLineStyle(style)
	canvas.Stroke(box.Path())
}

// layer lets a function draw inside a plot's axes.
type layer func(canvas draw.Canvas, x, y func(float64) vg.Length)

func (l layer) Plot(canvas draw.Canvas, p *plot.Plot) {
	x, y := p.Transforms(&canvas)
	l(canvas, x, y)
}

// newPlot returns empty axes in the house style.
func newPlot(x, y scale) *plot.Plot {
	p := plot.New()
	p.BackgroundColor = nil
	p.Title.TextStyle.Font, p.Title.TextStyle.Color, p.Title.Padding = boldStyle(10).Font, grey(ink), 6
	x.apply(&p.X)
	p.X.Tick.Label.YAlign, p.X.Label.Padding = draw.YTop-0.2, 5 // Keep the labels clear of the ticks.
	y.apply(&p.Y)
	return p
}
