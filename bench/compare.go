package main

import (
	"fmt"
	"io"
	"math"
	"slices"
)

const repetitions = 3

// figures are one turn's numbers, by name.
type figures map[string]float64

// keep notes a rate if it is the best so far.
func (f figures) keep(name string, rate float64) { f[name] = max(f[name], rate) }

// turn measures one tool once.
type turn func() (figures, error)

// bestOf repeats a turn that has no repetitions of its own.
func bestOf(once turn) turn {
	return func() (figures, error) {
		best := figures{}
		for range repetitions {
			got, err := once()
			if err != nil {
				return nil, err
			}
			for name, rate := range got {
				best.keep(name, rate)
			}
		}
		return best, nil
	}
}

// unit says how to print a figure.
type unit struct {
	name string
	size float64
}

var (
	mebibytesPerSecond = unit{"MiB/s", 1 << 20}
	mebibytes          = unit{"MiB", 1 << 20}
	perSecond          = unit{"/s", 1}
	seconds            = unit{"s", 1}
	nanoseconds        = unit{"ns", 1e-9}
	percent            = unit{"%", 1}
)

func (u unit) format(value float64) string {
	if value /= u.size; value < 100 {
		return fmt.Sprintf("%.2f %s", value, u.name)
	}
	return fmt.Sprintf("%.0f %s", value, u.name)
}

// target bounds a ratio or, where there is no peer, a figure in its unit. Zero is no bound.
type target struct {
	figure       string
	unit         unit
	least, below float64
}

func rate(figure string, least float64) target { return target{figure, mebibytesPerSecond, least, 0} }

// row is one line of the report.
type row struct {
	target
	ours, theirs []float64 // turn by turn; theirs is nil where there is no peer
}

func (t target) alone(values ...float64) row { return row{target: t, ours: values} }

// compare runs both tools in the order ABBA, so that a drift of the machine hits both alike.
func (b *bench) compare(ours, theirs turn, targets ...target) ([]row, error) {
	rows := make([]row, len(targets))
	rounds := b.rounds
	if b.quick {
		rounds = 1
	}
	for _, side := range slices.Repeat([]int{0, 1, 1, 0}, rounds) {
		got, err := []turn{ours, theirs}[side]()
		if err != nil {
			return nil, err
		}
		for i, t := range targets {
			value := got[t.figure]
			if !(value > 0) || math.IsInf(value, 0) {
				return nil, fmt.Errorf("a turn gave %v for %s", value, t.figure)
			}
			values := []*[]float64{&rows[i].ours, &rows[i].theirs}[side]
			rows[i].target, *values = t, append(*values, value)
		}
	}
	return rows, nil
}

func median(values []float64) float64 {
	sorted := slices.Sorted(slices.Values(values))
	return (sorted[len(sorted)/2] + sorted[(len(sorted)-1)/2]) / 2
}

// judged returns what the target applies to.
func (r row) judged() []float64 {
	values := make([]float64, len(r.ours))
	for i, value := range r.ours {
		if values[i] = value / r.unit.size; r.theirs != nil {
			values[i] = value / r.theirs[i]
		}
	}
	return values
}

func (t target) String() string {
	switch {
	case t.least > 0 && t.below > 0:
		return fmt.Sprintf("%g to %g", t.least, t.below)
	case t.least > 0:
		return fmt.Sprintf("at least %g", t.least)
	case t.below > 0:
		return fmt.Sprintf("under %g", t.below)
	}
	return "none"
}

func (t target) verdict(value float64) string {
	switch {
	case t.least == 0 && t.below == 0:
		return ""
	case value >= t.least && (t.below == 0 || value < t.below):
		return "met"
	}
	return "MISSED"
}

const rowFormat = "%-22s %-11s %13s %13s %6s  %-15s %-14s %s\n"

func printHeading(out io.Writer) {
	fmt.Fprintf(out, "\n"+rowFormat, "case", "figure", "mlior", "peer", "ratio", "spread", "target", "")
}

func (r row) print(out io.Writer, name string, judge bool) {
	values := r.judged()
	var theirs, ratio, spread, verdict string
	if r.theirs != nil {
		theirs, ratio = r.unit.format(median(r.theirs)), fmt.Sprintf("%.2f", median(values))
	}
	if len(values) > 1 {
		spread = fmt.Sprintf("%.2f to %.2f", slices.Min(values), slices.Max(values))
	}
	if judge {
		verdict = r.verdict(median(values))
	}
	fmt.Fprintf(out, rowFormat, name, r.figure, r.unit.format(median(r.ours)), theirs, ratio, spread, r.target, verdict)
}
