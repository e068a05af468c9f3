package figures

import (
	"fmt"
	"slices"
	"strings"

	"github.com/mlior/mlior/internal/figures/repeats"
	"github.com/mlior/mlior/result"
)

// answer collects sentences, and the figures and warnings behind them.
type answer struct {
	result.Answer
	sentences []string
	gaps      []string             // sentences on phases that have no rate
	causes    []result.WarningCode // of the gaps
	unsure    bool                 // a comparison rests on too few repetitions
}

func newAnswer(topic result.Topic, question string) *answer {
	return &answer{Answer: result.Answer{Topic: topic, Question: question, Figures: []result.Figure{}, Warnings: []result.WarningCode{}}}
}

func (a *answer) say(text string, args ...any) {
	a.sentences = append(a.sentences, fmt.Sprintf(text, args...))
}

// figure records a reading and returns its text.
func (a *answer) figure(name string, reading Reading, unit result.Unit) string {
	text := format(reading.Value, unit)
	a.Figures = append(a.Figures, result.Figure{Name: name, Value: reading.Value, Unit: unit, Text: text})
	a.Warnings = union(a.Warnings, reading.Warnings...)
	return text
}

// noise qualifies a comparison that a report's confidence interval would not bear out.
func (a *answer) noise(x, y repeats.Stat) string {
	ratio, _ := x.Over(y)
	a.unsure = a.unsure || ratio.Verdict == repeats.TooFew
	if ratio.Verdict == repeats.WithinNoise {
		return " (within noise)"
	}
	return ""
}

// withheld notes the points at which a figure has no rate, and counts them. The subject is a plural.
func (a *answer) withheld(subject string, figure Figure, points []*Point) int {
	readings := figure.withheld(points)
	if len(readings) > 0 {
		a.gaps = append(a.gaps, fmt.Sprintf("%s%s have %s.", strings.ToUpper(subject[:1]), subject[1:], noRate(readings)))
	}
	for _, reading := range readings {
		a.causes = union(a.causes, reading.Causes...)
	}
	return len(readings)
}

func (a *answer) done() result.Answer {
	if len(a.Figures) == 0 { // Beside figures, the causes would be taken for their warnings.
		a.Warnings = union(a.Warnings, a.causes...)
	}
	a.sentences = append(a.sentences, a.gaps...)
	if len(a.sentences) == 0 {
		a.say("Not measured.")
	}
	if a.unsure {
		a.say("There were too few repetitions to be sure.")
	}
	if slices.Contains(a.Warnings, result.ToolBound) && (a.Topic == result.TopicScaling || a.Topic == result.TopicOneThread) {
		a.say("The client's cores may have been the limit (tool-bound).")
	}
	if codes := (Reading{Warnings: a.Warnings}).disqualifiers(); len(codes) > 0 && len(a.Figures) > 0 {
		a.say("These figures may overstate the storage (%s).", Codes(codes, ", "))
	}
	a.Text = strings.Join(a.sentences, " ")
	return a.Answer
}

// ratio divides two readings, and carries the warnings of both.
func ratio(above, below Reading) Reading {
	return Reading{
		Point: above.Point, divisor: below.Point, Value: above.Value / below.Value, Warnings: union(above.Warnings, below.Warnings...),
		Withheld: above.Withheld + below.Withheld, Causes: union(above.Causes, below.Causes...),
	}
}
