package chart

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"hash/crc32"
	"io"
	"slices"

	"golang.org/x/text/encoding/charmap"
	"gonum.org/v1/plot/font"
	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/draw"
	"gonum.org/v1/plot/vg/vgimg"
	"gonum.org/v1/plot/vg/vgpdf"
	"gonum.org/v1/plot/vg/vgsvg"
)

// Format is a kind of picture file, named by its extension.
type Format string

// These are the formats.
const (
	SVG Format = "svg"
	PNG Format = "png"
	PDF Format = "pdf"
)

// Mark lies near one end of every chart and report, so that mlior knows which files it may replace.
const Mark = "Made by mlior from a result"

// pngDPI is sharp on a slide and on paper.
const pngDPI = 200

// Write draws the chart.
func (c *Chart) Write(w io.Writer, format Format) error {
	l := c.arrange()
	var canvas vg.CanvasWriterTo
	var finish func([]byte) []byte
	switch format {
	case SVG:
		svg := &svgCanvas{Canvas: vgsvg.New(width, l.height())}
		canvas, finish = svg, svg.finish
	case PNG:
		canvas, finish = vgimg.PngCanvas{Canvas: vgimg.NewWith(vgimg.UseWH(width, l.height()), vgimg.UseDPI(pngDPI))}, finishPNG
	case PDF:
		canvas, finish = pdfCanvas{vgpdf.New(width, l.height())}, finishPDF
	default:
		return fmt.Errorf("unknown chart format %q: use svg, png or pdf", format)
	}
	l.draw(draw.New(canvas))
	var picture bytes.Buffer
	if _, err := canvas.WriteTo(&picture); err != nil {
		return err
	}
	_, err := w.Write(finish(picture.Bytes()))
	return err
}

// svgCanvas keeps the width of each text, which vgsvg does not write.
type svgCanvas struct {
	*vgsvg.Canvas
	widths []vg.Length
}

func (c *svgCanvas) FillString(face font.Face, at vg.Point, text string) {
	c.widths = append(c.widths, face.Width(text))
	c.Canvas.FillString(face, at, text)
}

// finish names fonts of the same widths for viewers without Liberation, and holds each text
// to its width for those with none of them. It drops the XML declaration, so that the
// picture can also stand inside a page.
func (c *svgCanvas) finish(svg []byte) []byte {
	svg = svg[max(bytes.Index(svg, []byte("<svg")), 0):]
	svg = bytes.ReplaceAll(svg, []byte(`"font-family:Liberation Sans;`), []byte(`"font-family:Liberation Sans,Arial,Helvetica,sans-serif;`))
	var out []byte
	for _, width := range c.widths {
		before, after, _ := bytes.Cut(svg, []byte("<text "))
		out, svg = fmt.Appendf(out, `%s<text textLength="%.2f" lengthAdjust="spacingAndGlyphs" `, before, width.Points()), after
	}
	return fmt.Appendf(out, "%s<!-- %s -->\n", svg, Mark)
}

func finishPNG(png []byte) []byte {
	const headerEnd = 33 // the signature and the IHDR chunk
	text := []byte("tEXtComment\x00" + Mark)
	chunk := binary.BigEndian.AppendUint32(nil, uint32(len(text)-len("tEXt")))
	chunk = binary.BigEndian.AppendUint32(append(chunk, text...), crc32.ChecksumIEEE(text))
	return slices.Insert(png, headerEnd, chunk...)
}

// finishPDF adds a comment where it moves no object.
func finishPDF(pdf []byte) []byte {
	return slices.Insert(pdf, bytes.LastIndex(pdf, []byte("startxref")), []byte("% "+Mark+"\n")...)
}

// pdfCanvas hands vgpdf text in the only form that it takes: Windows-1252, in one face,
// so titles are not bold.
type pdfCanvas struct{ *vgpdf.Canvas }

func (c pdfCanvas) FillString(face font.Face, at vg.Point, text string) {
	face = font.DefaultCache.Lookup(textStyle(face.Font.Size).Font, face.Font.Size)
	var encoded []byte
	for _, r := range text {
		b, known := charmap.Windows1252.EncodeRune(r)
		if !known {
			b = '?'
		}
		encoded = append(encoded, b)
	}
	c.Canvas.FillString(face, at, string(encoded))
}
