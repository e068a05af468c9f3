package figures

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/mlior/mlior/internal/base/lists"
	"github.com/mlior/mlior/internal/figures/repeats"
	"github.com/mlior/mlior/result"
)

// answer collects sentences, and the figures and warnings behind them.
type answer struct {
	result.Answer
	sentences []string
	gaps      []string             // sentences on phases that have no rate
	causes    []result.WarningCode // of the gaps
	lack      string               // what kept a comparison from any verdict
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

// compare judges each of the pairs, the first over the second, and allows for their number.
func (a *answer) compare(pairs ...[2]Reading) []*repeats.Ratio {
	ratios := lists.Map(pairs, func(pair [2]Reading) *repeats.Ratio {
		ratio, _ := pair[0].Stat.Over(pair[1].Stat)
		a.lack = cmp.Or(a.lack, ratio.Lack)
		return &ratio
	})
	repeats.Together(ratios)
	return ratios
}

// against compares each of the readings with one.
func (a *answer) against(baseline Reading, readings []Reading) []*repeats.Ratio {
	return a.compare(lists.Map(readings, func(r Reading) [2]Reading { return [2]Reading{r, baseline} })...)
}

// qualifier follows a claim that rests on the ratio.
func qualifier(ratio *repeats.Ratio) string {
	if ratio.Verdict == repeats.Unclear {
		return " (" + string(repeats.Unclear) + ")"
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
	if a.lack != "" {
		a.say("There were %s to be sure.", a.lack)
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
		reasons:  slices.Concat(above.reasons, below.reasons),
		Withheld: above.Withheld + below.Withheld, Causes: union(above.Causes, below.Causes...),
	}
}
