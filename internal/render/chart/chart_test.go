package chart

import (
	"bytes"
	"encoding/xml"
	"errors"
	"image/png"
	"io"
	"math"
	"os/exec"
	"slices"
	"strings"
	"testing"

	"github.com/mlior/mlior/internal/testkit/testenv"
)

func labels(s scale) string {
	var texts []string
	for _, tick := range s.ticks {
		texts = append(texts, tick.Label)
	}
	return s.label + ": " + strings.Join(texts, " | ")
}

func TestLinearAxesStartAtZeroAndNameTheirUnit(t *testing.T) {
	for _, c := range []struct {
		unit Unit
		top  float64
		want string
	}{
		{Rate, 17.5 * (1 << 30), "Y (GiB/s): 0 | 5 | 10 | 15 | 20"},
		{Rate, 1.1 * (1 << 20), "Y (MiB/s): 0 | 0.2 | 0.4 | 0.6 | 0.8 | 1.0 | 1.2"},
		{Seconds, 0.25, "Y (ms): 0 | 50 | 100 | 150 | 200 | 250"},
		{Percent, 100, "Y (%): 0 | 20 | 40 | 60 | 80 | 100"},
		{Count, 2, "Y: 0 | 1 | 2"},
		{Count, 35000, "Y: 0 | 10,000 | 20,000 | 30,000 | 40,000"},
		{Count, math.NaN(), "Y: 0 | 1"},
	} {
		s := Axis{Label: "Y", Unit: c.unit}.linear(c.top)
		if got := labels(s); got != c.want || s.min != 0 || s.max < c.top {
			t.Errorf("up to %v: got %q from %v to %v, want %q", c.top, got, s.min, s.max, c.want)
		}
	}
}

func TestLogarithmicTicks(t *testing.T) {
	var many []float64
	for i := range 200 {
		many = append(many, float64(i+1))
	}
	for _, c := range []struct {
		unit   Unit
		values []float64
		want   string
	}{
		{Count, []float64{3}, ": 3"},
		{Count, []float64{1, 2, 4, 6}, ": 1 | 2 | 4 | 6"},
		{Count, many, ": 1 | 2 | 4 | 8 | 16 | 32 | 64 | 128 | 256"},
		{Bytes, []float64{4096, 65536, 1 << 20}, ": 4 KiB | 64 KiB | 1 MiB"},
		{Seconds, []float64{2e-5, 0.03}, ": 10 µs | 100 µs | 1 ms | 10 ms | 100 ms"},
	} {
		if got := labels(Axis{Unit: c.unit}.logarithmic(c.values, 450)); got != c.want {
			t.Errorf("got %q, want %q", got, c.want)
		}
	}
}

// everyBody puts text in every place that takes any, and the figures in every kind of chart.
func everyBody(text string, figures ...float64) []Chart {
	var line []Point
	for _, figure := range figures {
		line = append(line, Point{figure, Value{Y: figure, Low: figure / 2, High: figure * 2, Doubtful: true}})
	}
	names := slices.Repeat([]string{text}, len(figures))
	axis := Axis{Label: text, Unit: Rate}
	var charts []Chart
	for _, body := range []Body{
		Lines{X: Axis{Label: text, Log: true}, Y: axis, Guides: []Guide{{text, 1}}, Panels: []Panel{{text, []Series{{Name: text, Points: line}}}}},
		Bars{Axis: axis, Categories: names, Series: []BarSeries{{text, Values(figures...)}}},
		Heat{RowLabel: text, Axis: axis, Rows: []string{text}, Columns: names, Cells: [][]Value{Values(figures...)}},
	} {
		charts = append(charts, Chart{Title: text, Subtitle: text, Notes: []string{text}, Body: body})
	}
	return charts
}

func write(t *testing.T, c Chart, format Format) []byte {
	t.Helper()
	var out bytes.Buffer
	if err := c.Write(&out, format); err != nil {
		t.Fatal(err)
	}
	return out.Bytes()
}

// svgText returns the text in a picture, and fails on any element that a chart does not need.
func svgText(t *testing.T, svg []byte) string {
	t.Helper()
	var text strings.Builder
	for decoder := xml.NewDecoder(bytes.NewReader(svg)); ; {
		token, err := decoder.Token()
		if errors.Is(err, io.EOF) {
			return text.String()
		} else if err != nil {
			t.Fatal(err)
		}
		if start, ok := token.(xml.StartElement); ok && !slices.Contains([]string{"svg", "g", "path", "text"}, start.Name.Local) {
			t.Errorf("the picture has an element %s", start.Name.Local)
		} else if data, ok := token.(xml.CharData); ok {
			text.Write(data)
		}
	}
}

func TestTextStaysTextInSVG(t *testing.T) {
	const hostile = `</text><script>&"`
	for _, c := range everyBody(hostile+"\x00\x1b\xff", 1, 2) {
		if text := svgText(t, write(t, c, SVG)); !strings.Contains(text, hostile) {
			t.Errorf("%T lost the label: %q", c.Body, text)
		}
	}
}

func TestSVGTextSuitsAViewerWithoutLiberation(t *testing.T) {
	svg := string(write(t, everyBody("x", 1, 2)[0], SVG))
	for _, want := range []string{`textLength="`, "Arial,Helvetica,sans-serif;"} {
		if got, texts := strings.Count(svg, want), strings.Count(svg, "</text>"); got != texts || texts == 0 {
			t.Errorf("%d of %d texts have %s", got, texts, want)
		}
	}
}

func TestAnyFiguresGiveAPicture(t *testing.T) {
	for _, figures := range [][]float64{nil, {0}, {5}, {-1, math.NaN(), math.Inf(1), 1e300, 1e-300}, {1e-17, 1e23}} {
		for _, c := range everyBody(strings.Repeat("long ", 1000), figures...) {
			svg := write(t, c, SVG)
			if svgText(t, svg); bytes.Contains(svg, []byte("NaN")) || bytes.Contains(svg, []byte("Inf")) {
				t.Errorf("%T of %v has a place that is no number", c.Body, figures)
			}
		}
	}
}

func TestPNG(t *testing.T) {
	picture, err := png.Decode(bytes.NewReader(write(t, everyBody("x", 1, 2)[1], PNG)))
	if err != nil {
		t.Fatal(err)
	}
	bounds, inked := picture.Bounds(), 0
	for y := range bounds.Dy() {
		if r, g, b, _ := picture.At(bounds.Dx()/4, y).RGBA(); r == 0 && g>>8 == 0x72 && b>>8 == 0xb2 {
			inked++
		}
	}
	if bounds.Dx() != 1500 || inked < 50 {
		t.Errorf("the picture is %v, with %d pixels of bar in one column", bounds, inked)
	}
}

func TestPDFOpensWithItsText(t *testing.T) {
	reader := exec.CommandContext(t.Context(), testenv.Program(t, "pdftotext"), "-", "-")
	reader.Stdin = bytes.NewReader(write(t, everyBody(`café (2×) 5 µs \ Ж`, 1, 2)[0], PDF))
	out, err := reader.CombinedOutput()
	if title, _, _ := strings.Cut(string(out), "\n"); err != nil || strings.ReplaceAll(title, "μ", "µ") != `café (2×) 5 µs \ ?` {
		t.Errorf("got %q, %v", out, err)
	}
}
