package chart

import (
	"math"
	"strconv"

	"github.com/dustin/go-humanize"
	"gonum.org/v1/plot"
	"gonum.org/v1/plot/vg"

	"github.com/mlior/mlior/internal/base/lists"
	"github.com/mlior/mlior/internal/base/plain"
	"github.com/mlior/mlior/internal/base/units"
)

// Unit says what an axis measures.
type Unit int

// These are the units. Percent runs from 0 to 100, and Share from 0 to 1; Times is a ratio.
const (
	Count Unit = iota
	Bytes
	Rate // bytes per second
	Seconds
	Percent
	Times
	Share
)

// Axis names a quantity. The chart adds the unit to the label. A linear axis starts at zero.
type Axis struct {
	Label string
	Unit  Unit
	Log   bool // for the horizontal axis of Lines
}

// Format prints a figure with its unit.
func (u Unit) Format(value float64) string {
	switch u {
	case Bytes:
		return units.Bytes(int64(math.Round(value)))
	case Rate:
		return units.Rate(value)
	case Seconds:
		return units.Seconds(value)
	case Percent:
		return strconv.FormatFloat(value, 'f', 1, 64) + "%"
	case Share:
		rounded, _ := strconv.ParseFloat(strconv.FormatFloat(100*value, 'e', 2, 64), 64)
		return humanize.Commaf(rounded) + "%"
	case Times:
		return threeDigits(value) + "×"
	default:
		if value == math.Trunc(value) {
			return humanize.Commaf(value)
		}
		return threeDigits(value)
	}
}

// threeDigits rounds to about three digits, but keeps every digit before the point.
func threeDigits(value float64) string {
	switch size := math.Abs(value); {
	case size >= 99.95:
		return humanize.Commaf(math.Round(value))
	case size >= 9.995:
		return strconv.FormatFloat(value, 'f', 1, 64)
	case size >= 0.0995 || size == 0:
		return strconv.FormatFloat(value, 'f', 2, 64)
	default:
		return strconv.FormatFloat(value, 'g', 2, 64)
	}
}

// multiple picks the unit in which figures up to top read best, and its size.
func (u Unit) multiple(top float64) (name string, size float64) {
	switch u {
	case Bytes, Rate:
		names := []string{"B", "KiB", "MiB", "GiB", "TiB", "PiB"}
		power := min(max(int(math.Log2(max(top, 1))/10), 0), len(names)-1)
		if name = names[power]; u == Rate {
			name += "/s"
		}
		return name, math.Exp2(float64(10 * power))
	case Seconds:
		switch {
		case top < 1e-3:
			return "µs", 1e-6
		case top < 1:
			return "ms", 1e-3
		}
		return "s", 1
	case Percent:
		return "%", 1
	default:
		return "", 1
	}
}

// scale is an axis with its range and ticks settled.
type scale struct {
	label    string
	min, max float64
	log      bool
	ticks    []plot.Tick
}

const tickSize vg.Length = 9

func (s scale) apply(axis *plot.Axis) {
	axis.Min, axis.Max, axis.Padding = s.min, s.max, 0
	axis.Label.Text, axis.Label.Padding = plain.Line(s.label), 4
	axis.Label.TextStyle.Font, axis.Label.TextStyle.Color = textStyle(9.5).Font, grey(ink)
	axis.Tick.Label.Font, axis.Tick.Label.Color = textStyle(tickSize).Font, grey(ink)
	axis.LineStyle, axis.Tick.LineStyle, axis.Tick.Length = stroke(grey(muted), 0.6), stroke(grey(muted), 0.6), 3.5
	axis.Tick.Marker = plot.ConstantTicks(s.ticks)
	if s.log {
		axis.Scale = plot.LogScale{}
	}
}

// drawable reports whether a figure can have a place on an axis. A result file is outside
// input, so it can hold anything.
func drawable(value float64) bool { return value == 0 || (value > 1e-18 && value < 1e24) }

// linear runs from zero to the first round tick that is not below top.
func (a Axis) linear(top float64) scale {
	if top == 0 || !drawable(top) {
		top = 1
	}
	name, size := a.Unit.multiple(top)
	s := scale{label: a.Label}
	if name != "" {
		s.label += " (" + name + ")"
	}
	step := roundStep(top / size / 6)
	if a.Unit == Count && top >= 1 {
		step = max(step, 1)
	}
	decimals := max(0, int(-math.Floor(math.Log10(step)+1e-9)))
	for i := 0.0; s.max < top*(1-1e-9); i++ {
		s.max = i * step * size
		label := strconv.FormatFloat(i*step, 'f', decimals, 64)
		if decimals == 0 || i == 0 {
			label = humanize.Commaf(i * step)
		}
		s.ticks = append(s.ticks, plot.Tick{Value: s.max, Label: label})
	}
	return s
}

// roundStep rounds up to 1, 2 or 5 times a power of ten.
func roundStep(least float64) float64 {
	power := math.Pow(10, math.Floor(math.Log10(least)))
	for _, digit := range []float64{1, 2, 5} {
		if digit*power >= least {
			return digit * power
		}
	}
	return 10 * power
}

// logarithmic covers the positive values, which are sorted and distinct. Times get ticks at powers of
// ten. Others get a tick at each value where those fit in room, and else at powers of two.
func (a Axis) logarithmic(values []float64, room vg.Length) scale {
	low, high := values[0], values[len(values)-1]
	s := scale{label: a.Label, log: true}
	if a.Unit == Seconds {
		first, last := math.Floor(math.Log10(low)), math.Floor(math.Log10(high))+1
		s.min, s.max = math.Pow(10, first), math.Pow(10, last)
		s.ticks = s.spaced(powers(10, s.min, s.max), decadeLabel, room)
		return s
	}
	pad := max(math.Pow(high/low, 0.05), 1.04)
	s.min, s.max = low/pad, high*pad
	s.ticks = s.spaced(values, a.Unit.Format, room)
	if twos := powers(2, s.min, s.max); len(s.ticks) < len(values) && len(twos) >= 2 {
		s.ticks = s.spaced(twos, a.Unit.Format, room)
	}
	return s
}

func powers(base, low, high float64) []float64 {
	var values []float64
	for power := math.Ceil(math.Log(low)/math.Log(base) - 1e-9); math.Pow(base, power) <= high*(1+1e-9); power++ {
		values = append(values, math.Pow(base, power))
	}
	return values
}

func decadeLabel(seconds float64) string {
	for _, unit := range []struct {
		name string
		size float64
	}{{"s", 1}, {"ms", 1e-3}, {"µs", 1e-6}} {
		if seconds > unit.size*0.99 {
			return humanize.Commaf(math.Round(seconds/unit.size)) + " " + unit.name
		}
	}
	return strconv.FormatFloat(seconds/1e-9, 'g', 3, 64) + " ns"
}

// spaced labels every value, or every second, third and so on, until no labels touch.
func (s scale) spaced(values []float64, label func(float64) string, room vg.Length) []plot.Tick {
	place := func(value float64) vg.Length { return room * vg.Length(math.Log(value/s.min)/math.Log(s.max/s.min)) }
	style := textStyle(tickSize)
	for every := 1; ; every++ {
		var ticks []plot.Tick
		fits, end := true, vg.Length(math.Inf(-1))
		for i := 0; i < len(values) && fits; i += every {
			tick := plot.Tick{Value: values[i], Label: label(values[i])}
			half := style.Width(tick.Label)/2 + 2.5
			fits, end = place(tick.Value)-half >= end, place(tick.Value)+half
			ticks = append(ticks, tick)
		}
		if fits {
			return ticks
		}
	}
}

// named is an axis of categories, each one unit wide, with as many names as fit.
func named(label string, names []string, every int, downwards bool) scale {
	s := scale{label: label, max: float64(max(len(names), 1))}
	for i := 0; i < len(names); i += every {
		at := float64(i) + 0.5
		if downwards {
			at = s.max - at
		}
		s.ticks = append(s.ticks, plot.Tick{Value: at, Label: names[i]})
	}
	return s
}

func fitAll(names []string, room vg.Length) []string {
	return lists.Map(names, func(name string) string { return fit(name, textStyle(tickSize), room) })
}
