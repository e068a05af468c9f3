package figures

import (
	"slices"
	"strings"

	"github.com/mlior/mlior/internal/base/lists"
	"github.com/mlior/mlior/result"
)

// CachedLimit is the largest share of a read that a cache may serve, for it to count as the storage's.
const CachedLimit = 0.05

// These codes stand for what a result records in other ways than by a warning.
const (
	badData        result.WarningCode = "bad-data"
	invalid        result.WarningCode = "invalid" // by IO500's rules
	inconsistent   result.WarningCode = "inconsistent"
	noEvidence     result.WarningCode = "no-evidence"
	partlyWithheld result.WarningCode = "partly-withheld"
	unfinishedRun  result.WarningCode = "unfinished-run"
	overlapped     result.WarningCode = "overlapped"
	twoSpeeds      result.WarningCode = "two-speeds"
)

// Disqualifies reports whether a figure with this warning may not be the storage's own.
// It is the one test of soundness, for the terminal, requirements and reports alike.
func Disqualifies(code result.WarningCode) bool {
	return code.Disqualifies() || code == badData || code == invalid || code == inconsistent || code == noEvidence || code == partlyWithheld
}

// Doubtful reports whether a warning disqualifies the measure's figures.
func (m *Measure) Doubtful() bool { return slices.ContainsFunc(m.Codes(), Disqualifies) }

// CanWin reports whether a figure with these warnings may be called the best of a sweep.
// It must be sound, and its files must have the layout that was asked for.
func CanWin(codes []result.WarningCode) bool {
	return !slices.ContainsFunc(codes, Disqualifies) && !slices.Contains(codes, result.LayoutDiffers)
}

// warningsOf gives all that qualifies the figures of a phase: its own warnings, and what its run shows.
func warningsOf(phase *result.Phase, run *result.Run) []result.Warning {
	warnings := slices.Concat(phase.Warnings, missingEvidence(phase, run))
	if run.Status != result.OK {
		warnings = append(warnings, result.Warning{Code: unfinishedRun, Message: Ending(run.Status, run.Error)})
	}
	return warnings
}

func someWithheld(causes []result.WarningCode) result.Warning {
	return result.Warning{Code: partlyWithheld, Message: "some repetitions have no rate (" + Codes(causes, ", ") + ")"}
}

func (r Reading) disqualifiers() []result.WarningCode { return lists.Where(r.Warnings, Disqualifies) }

// doubt says why the reading may not be the storage's own. It is empty for a sound one.
func (r Reading) doubt() string {
	codes := r.disqualifiers()
	if len(codes) == 0 {
		return ""
	}
	// A message gives the evidence, and after a semicolon what to do.
	evidence, _, _ := strings.Cut(lists.Find(r.reasons, func(w result.Warning) bool { return w.Code == codes[0] }).Message, "; ")
	return strings.TrimSuffix("the figure carries "+Codes(codes, ", ")+": "+evidence, ": ")
}

// Ending says how a file or a run ended.
func Ending(status result.Status, failure *result.Failure) string {
	if status == result.Running {
		return "still running, or killed, when the result was saved"
	}
	if failure != nil {
		return string(status) + ": " + failure.Message
	}
	return string(status)
}
