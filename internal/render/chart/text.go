package chart

import (
	"strings"

	xfont "golang.org/x/image/font"
	"gonum.org/v1/plot"
	"gonum.org/v1/plot/font"
	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/draw"

	"github.com/mlior/mlior/internal/base/lists"
	"github.com/mlior/mlior/internal/base/plain"
)

const (
	lineSpacing               = 1.3
	maxTextLength             = 600 // characters in a title or a note
	legendRowHeight vg.Length = 14
	swatchWidth     vg.Length = 28
)

func textStyle(size vg.Length) draw.TextStyle {
	return draw.TextStyle{
		Color:   grey(ink),
		Font:    font.Font{Typeface: "Liberation", Variant: "Sans", Size: size},
		Handler: plot.DefaultTextHandler,
	}
}

func boldStyle(size vg.Length) draw.TextStyle {
	style := textStyle(size)
	style.Font.Weight = xfont.WeightBold
	return style
}

func mutedStyle(size vg.Length) draw.TextStyle {
	style := textStyle(size)
	style.Color = grey(muted)
	return style
}

func titleStyle() draw.TextStyle { return boldStyle(12.5) }

// fit makes outside text one line that is no wider than room.
func fit(text string, style draw.TextStyle, room vg.Length) string {
	whole := plain.Shorten(plain.Line(text), maxTextLength)
	text = whole
	for limit := len([]rune(whole)); limit > 1 && style.Width(text) > room; {
		limit = min(limit-1, int(vg.Length(limit)*room/style.Width(text))+1)
		text = plain.Shorten(whole, limit)
	}
	return text
}

// drawText centres text on at's height. align is draw.XLeft, XCenter or XRight.
func drawText(canvas draw.Canvas, style draw.TextStyle, at vg.Point, align draw.XAlignment, text string) {
	const halfDigitHeight = 0.35 // of the font's size
	at.X += style.Width(text) * vg.Length(align)
	at.Y -= style.Font.Size * halfDigitHeight
	canvas.SetColor(style.Color)
	canvas.FillString(font.DefaultCache.Lookup(style.Font, style.Font.Size), at, text)
}

type textLine struct {
	text  string
	style draw.TextStyle
}

func (l textLine) height() vg.Length { return l.style.Font.Size * lineSpacing }

func wrap(text string, style draw.TextStyle, room vg.Length) []textLine {
	var lines []textLine
	for word := range strings.FieldsSeq(plain.Shorten(plain.Line(text), maxTextLength)) {
		if last := len(lines) - 1; last >= 0 && style.Width(lines[last].text+" "+word) <= room {
			lines[last].text += " " + word
		} else {
			lines = append(lines, textLine{fit(word, style, room), style})
		}
	}
	return lines
}

func textHeight(lines []textLine) vg.Length {
	var height vg.Length
	for _, line := range lines {
		height += line.height()
	}
	return height
}

// drawLines writes downwards from top and returns where it ended.
func drawLines(canvas draw.Canvas, lines []textLine, top vg.Length) vg.Length {
	for _, line := range lines {
		drawText(canvas, line.style, vg.Point{X: canvas.Min.X, Y: top - line.height()/2}, draw.XLeft, line.text)
		top -= line.height()
	}
	return top
}

type legendEntry struct {
	name   string
	swatch func(canvas draw.Canvas, centre vg.Point)
}

func legendStyle() draw.TextStyle { return textStyle(9.5) }

func (e legendEntry) width() vg.Length { return swatchWidth + 4 + legendStyle().Width(e.name) + 14 }

func lineSwatch(style draw.LineStyle) func(draw.Canvas, vg.Point) {
	return func(canvas draw.Canvas, centre vg.Point) {
		canvas.StrokeLine2(style, centre.X-swatchWidth/2, centre.Y, centre.X+swatchWidth/2, centre.Y)
	}
}

func guideLegend(guides []Guide) []legendEntry {
	return lists.Map(guides, func(guide Guide) legendEntry { return legendEntry{guide.Name, lineSwatch(dashed(grey(ink)))} })
}

// legendRows flows the entries into rows, leaving out the nameless and the repeated.
func legendRows(entries []legendEntry, room vg.Length) [][]legendEntry {
	var rows [][]legendEntry
	var used vg.Length
	seen := map[string]bool{"": true}
	for _, entry := range entries {
		if seen[entry.name] {
			continue
		}
		seen[entry.name] = true
		entry.name = fit(entry.name, legendStyle(), room-2*swatchWidth)
		if rows == nil || used+entry.width() > room {
			rows, used = append(rows, nil), 0
		}
		rows[len(rows)-1] = append(rows[len(rows)-1], entry)
		used += entry.width()
	}
	return rows
}

func drawLegendRow(canvas draw.Canvas, row []legendEntry, y vg.Length) {
	x := canvas.Min.X
	for _, entry := range row {
		entry.swatch(canvas, vg.Point{X: x + swatchWidth/2, Y: y})
		drawText(canvas, legendStyle(), vg.Point{X: x + swatchWidth + 4, Y: y}, draw.XLeft, entry.name)
		x += entry.width()
	}
}
