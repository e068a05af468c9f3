package figures

import (
	"fmt"
	"math"
	"slices"
	"strings"

	"gonum.org/v1/gonum/stat"

	"github.com/mlior/mlior/internal/base/lists"
	"github.com/mlior/mlior/internal/base/units"
	"github.com/mlior/mlior/result"
)

// io500WriteSeconds is how long IO500's rules want each of the four writes to last.
const io500WriteSeconds = 300

// io500Standard lists the phases of the standard score.
var io500Standard = []string{
	"ior-easy-write", "ior-hard-write", "mdtest-easy-write", "mdtest-hard-write", "find", "ior-easy-read", "ior-hard-read",
	"mdtest-easy-stat", "mdtest-hard-stat", "mdtest-easy-delete", "mdtest-hard-read", "mdtest-hard-delete",
}

// IO500Figure is a score or a phase of IO500, with all that qualifies it.
type IO500Figure struct {
	Name    string
	Value   float64
	Unit    result.Unit
	Seconds float64 // of a phase
	// Warnings holds the first of each code, and only those that disqualify.
	Warnings []result.Warning
}

// Codes lists the figure's warnings.
func (f IO500Figure) Codes() []result.WarningCode { return codesOf(f.Warnings) }

// Invalid reports whether the figure breaks IO500's own rules.
func (f IO500Figure) Invalid() bool { return slices.Contains(f.Codes(), invalid) }

func firstOfEach(warnings []result.Warning) []result.Warning {
	warnings = lists.First(lists.Where(warnings, func(w result.Warning) bool { return Disqualifies(w.Code) }), func(w result.Warning) bool { return w.Code == invalid })
	return lists.Map(lists.GroupBy(warnings, func(w result.Warning) result.WarningCode { return w.Code }), func(alike []result.Warning) result.Warning { return alike[0] })
}

// IO500 judges a run's scores and phases, and returns them in that order.
func IO500(run *result.IO500) []IO500Figure {
	var all []IO500Figure
	for _, score := range run.Scores {
		name, warnings := "score", io500ScoreWarnings(run, score)
		if score.Extended {
			name = "extended score"
		}
		all = append(all, IO500Figure{name, score.Total, result.UnitCount, 0, warnings},
			IO500Figure{name + ", bandwidth", score.BytesPerSecond, result.UnitBytesPerSecond, 0, warnings},
			IO500Figure{name + ", metadata", score.OperationsPerSecond, result.UnitOperationsPerSecond, 0, warnings})
	}
	for _, phase := range run.Phases {
		all = append(all, IO500Figure{phase.Name, phase.Rate, phase.Unit, phase.Seconds, io500PhaseWarnings(phase)})
	}
	return all
}

func io500PhaseWarnings(phase result.IO500Phase) []result.Warning {
	var l lacks
	l.unless(phase.Invalid == "", invalid, "IO500 holds "+phase.Name+" invalid: "+phase.Invalid)
	l.unless(phase.Rate > 0, invalid, phase.Name+" has no rate")
	l.unless(phase.Seconds >= io500WriteSeconds || !slices.Contains(io500Standard[:4], phase.Name), invalid,
		fmt.Sprintf("%s took %s, and IO500's rules ask for %d s", phase.Name, units.Seconds(phase.Seconds), io500WriteSeconds))
	l.unless(phase.Failure == "", invalid, "operations of "+phase.Name+" failed, which IO500 overlooks: "+phase.Failure)
	if phase.Log == nil {
		l.unless(false, noEvidence, "nothing shows the hosts, options or failed operations of "+phase.Name+"; a result folder does for IOR's and mdtest's phases")
		return firstOfEach(l)
	}
	at := slices.IndexFunc(phase.Log.Phases, func(p result.Phase) bool { return p.Rate() != nil && !IsTree(p.Name) })
	if at < 0 {
		l.unless(false, invalid, "the output of "+phase.Name+" gives no true rate. "+strings.Join(phase.Log.Notes, " "))
		return firstOfEach(l)
	}
	logged := &phase.Log.Phases[at]
	l.unless(near(*logged.Rate(), phase.Rate), inconsistent, "the rate of "+phase.Name+" is not the one in its own output")
	l.unless(logged.BadTransfers == 0, invalid, phase.Name+" read bad data")
	return firstOfEach(append(l, warningsOf(logged, phase.Log)...))
}

// io500ScoreWarnings works the score out again, and gives it the warnings of its phases.
func io500ScoreWarnings(run *result.IO500, score result.IO500Score) []result.Warning {
	scored := lists.Where(run.Phases, func(p result.IO500Phase) bool {
		return slices.Contains(io500Standard, p.Name) || (score.Extended && p.Scored)
	})
	missing := lists.Where(io500Standard, func(name string) bool {
		return !slices.ContainsFunc(scored, func(p result.IO500Phase) bool { return p.Name == name })
	})
	mean := func(unit result.Unit) float64 { // IO500 leaves a rate of 0 out.
		rated := lists.Where(scored, func(p result.IO500Phase) bool { return p.Unit == unit && p.Rate > 0 })
		if len(rated) == 0 {
			return 0
		}
		return stat.GeometricMean(lists.Map(rated, func(p result.IO500Phase) float64 { return p.Rate }), nil)
	}
	bandwidth, metadata := mean(result.UnitBytesPerSecond), mean(result.UnitOperationsPerSecond)
	var l lacks
	l.unless(len(run.Errors) == 0, invalid, "IO500 holds the run invalid: "+strings.Join(run.Errors, "; "))
	l.unless(!score.Invalid, invalid, "IO500 marked the score invalid")
	l.unless(len(missing) == 0, invalid, "the score lacks "+strings.Join(missing, ", "))
	l.unless(near(score.BytesPerSecond, bandwidth) && near(score.OperationsPerSecond, metadata) && near(score.Total, math.Sqrt(bandwidth/float64(units.GiB)*metadata/1000)),
		inconsistent, "the score is not the geometric mean of its phases, so the output has been changed")
	return firstOfEach(append(l, lists.FlatMap(scored, io500PhaseWarnings)...))
}

// near allows for the rounding of printed figures.
func near(a, b float64) bool { return math.Abs(a-b) <= 0.005*max(a, b) }
