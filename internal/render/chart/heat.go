package chart

import (
	"image/color"
	"math"

	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/draw"

	"github.com/mlior/mlior/internal/base/plain"
)

// Heat is a grid of cells whose shade shows a figure, from zero up.
type Heat struct {
	ColumnLabel, RowLabel string
	Columns, Rows         []string
	Axis                  Axis
	Cells                 [][]Value // by row, from the top
	Framed                *Place    // the cell to point out, if any
}

// Place names a cell of a Heat.
type Place struct{ Row, Column int }

const (
	heatKeyWidth vg.Length = 62
	heatTextSize vg.Length = 8.5
)

// shade runs from pale yellow to dark blue. It only ever darkens, so it survives
// colour blindness and printing in grey.
func shade(share float64) color.RGBA {
	stops := [...]color.RGBA{{255, 255, 217, 255}, {199, 233, 180, 255}, {65, 182, 196, 255}, {34, 94, 168, 255}, {8, 29, 88, 255}}
	place := min(max(share, 0), 1) * float64(len(stops)-1)
	below := min(int(place), len(stops)-2)
	return blend(stops[below], stops[below+1], place-float64(below))
}

func readableOn(background color.RGBA) color.RGBA {
	if 0.299*float64(background.R)+0.587*float64(background.G)+0.114*float64(background.B) < 130 {
		return grey(0xff)
	}
	return grey(0)
}

func (h Heat) height() vg.Length { return min(max(40+24*vg.Length(len(h.Rows)), 140), 400) }

func (Heat) legend() []legendEntry { return nil }

// each visits the cells that have a figure.
func (h Heat) each(visit func(row, column int, cell Value)) {
	for row, cells := range h.Cells {
		for column, cell := range cells {
			if !cell.Missing && drawable(cell.Y) {
				visit(row, column, cell)
			}
		}
	}
}

func (h Heat) draw(canvas draw.Canvas) {
	var top float64
	h.each(func(_, _ int, cell Value) { top = max(top, cell.Y) })
	key := h.Axis.linear(top)
	_, multiple := h.Axis.Unit.multiple(top)
	canvas.Max.X -= heatKeyWidth

	rows, columns := fitAll(h.Rows, 150), fitAll(h.Columns, 90)
	room := canvas.Size().X - widest(rows) - 24
	p := newPlot(
		named(h.ColumnLabel, columns, thinning(len(columns), widest(columns)+5, room), false),
		named(h.RowLabel, rows, thinning(len(rows), tickSize+2, h.height()-40), true))
	p.Add(layer(func(area draw.Canvas, x, y func(float64) vg.Length) {
		box := func(row, column int) vg.Rectangle {
			top := float64(len(h.Rows) - row)
			return vg.Rectangle{Min: vg.Point{X: x(float64(column)), Y: y(top - 1)}, Max: vg.Point{X: x(float64(column + 1)), Y: y(top)}}
		}
		h.each(func(row, column int, cell Value) {
			drawCell(area, box(row, column), cell, shade(cell.Y/key.max), threeDigits(cell.Y/multiple))
		})
		if h.Framed != nil {
			outlineBox(area, box(h.Framed.Row, h.Framed.Column), stroke(colour(1), 2.5))
		}
		drawKey(area, key)
	}))
	p.Draw(canvas)
}

func widest(names []string) vg.Length {
	var most vg.Length
	for _, name := range names {
		most = max(most, textStyle(tickSize).Width(name))
	}
	return most
}

// thinning is the least power of two n such that every nth name fits in room.
func thinning(count int, each, room vg.Length) int {
	return 1 << int(max(0, math.Ceil(math.Log2(float64(vg.Length(max(count, 1))*each/room)))))
}

func drawCell(area draw.Canvas, box vg.Rectangle, cell Value, fill color.RGBA, label string) {
	size := box.Size()
	if size.X > 6 && size.Y > 6 {
		inset := vg.Point{X: 0.4, Y: 0.4}
		box = vg.Rectangle{Min: box.Min.Add(inset), Max: box.Max.Sub(inset)}
	} else { // Thin cells overlap, or the seams between them would show as stripes.
		outlineBox(area, box, stroke(fill, 0.4))
	}
	fillBox(area, box, fill)
	style := textStyle(heatTextSize)
	style.Color = readableOn(fill)
	if size.Y < heatTextSize+1 || size.X < style.Width("0,000*") {
		label = ""
	}
	if cell.Doubtful && size.X > 6 && size.Y > 6 {
		label += "*"
	}
	if label != "" {
		drawText(area, style, box.Min.Add(box.Max).Scale(0.5), draw.XCenter, label)
	}
}

// drawKey draws the scale of shades to the right of area.
func drawKey(area draw.Canvas, key scale) {
	const steps = 48
	left, height := area.Max.X+12, area.Size().Y
	for i := range steps {
		bottom := area.Min.Y + height*vg.Length(i)/steps
		top := min(bottom+height/steps+0.5, area.Max.Y)
		fillBox(area, vg.Rectangle{Min: vg.Point{X: left, Y: bottom}, Max: vg.Point{X: left + 10, Y: top}}, shade((float64(i)+0.5)/steps))
	}
	for _, tick := range key.ticks {
		drawText(area, textStyle(tickSize), vg.Point{X: left + 14, Y: area.Min.Y + height*vg.Length(tick.Value/key.max)}, draw.XLeft, tick.Label)
	}
	area.Push()
	area.Translate(vg.Point{X: area.Max.X + heatKeyWidth - 6, Y: area.Center().Y})
	area.Rotate(math.Pi / 2)
	drawText(area, textStyle(9.5), vg.Point{}, draw.XCenter, plain.Line(key.label))
	area.Pop()
}
