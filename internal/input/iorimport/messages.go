package iorimport

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/mlior/mlior/internal/base/exit"
	"github.com/mlior/mlior/internal/base/lists"
	"github.com/mlior/mlior/internal/base/plain"
	"github.com/mlior/mlior/internal/base/redact"
	"github.com/mlior/mlior/result"
)

const (
	// shownWarnings keeps a note readable when each of many ranks has a warning of its own.
	shownWarnings   = 12
	messageRunes    = 200
	maxMessageBytes = 2000
)

// isWarning matches anywhere in the line, since another host's prefix may stand before it.
func isWarning(line string) bool { return strings.Contains(line, "WARNING") }

// isFake knows what IOR prints if IOR_FAKE_NODES or IOR_FAKE_TASK_PER_NODES is set.
func isFake(line string) bool { return strings.HasPrefix(line, "Fake ") }

// note keeps what a line between IOR's tables says: a warning, an error, or the start of a phase.
func (t *test) note(line string, left *budget) {
	line = line[:min(len(line), maxMessageBytes)]
	t.faked = t.faked || isFake(line)
	if _, rest, found := strings.Cut(line, "Commencing "); found {
		_, t.next[rowBegan], _ = strings.Cut(rest, "performance test: ")
		return
	}
	if !isWarning(line) && !strings.Contains(line, "ERROR") && (!strings.HasPrefix(line, "Max ") || !patterns().withheld.MatchString(line)) {
		return
	}
	if match := patterns().size.FindStringSubmatch(line); match != nil {
		t.next[match[1]] = match[2]
	}
	left.spend(objectCost)
	t.messages = append(t.messages, line)
}

// addRow gives the row what was said about it beforehand.
func (t *test) addRow(values fields) {
	maps.Copy(values, t.next)
	clear(t.next)
	t.rows = append(t.rows, row{values})
}

// failedSync returns IOR's warning that a flush failed or was not made, or "". Other ranks'
// lines may arrive late, so it holds for every repetition.
func (t *test) failedSync() string {
	return warningText(lists.Find(t.messages, func(m string) bool { return isWarning(m) && patterns().sync.MatchString(m) }))
}

func warningText(line string) string {
	_, text, _ := strings.Cut(line, "WARNING")
	return plain.Shorten(redact.Command(strings.Join(strings.Fields(strings.Trim(text, " *:.")), " ")), messageRunes)
}

// warningNotes passes a tool's own warnings on, each once, in one note.
func warningNotes(tool string, messages []string) []string {
	warnings := lists.Unique(lists.Where(messages, isWarning))
	if len(warnings) == 0 {
		return nil
	}
	shown := lists.Unique(lists.Map(warnings[:min(len(warnings), shownWarnings)], warningText))
	if len(warnings) > shownWarnings {
		shown = append(shown, fmt.Sprintf("and %d more", len(warnings)-shownWarnings))
	}
	return []string{tool + " warned: " + strings.Join(shown, "; ") + "."}
}

// markBadData spoils every phase of the kind that failed its check, since IOR does not say which repetition did.
func (t *test) markBadData(run *result.Run) {
	bad := map[result.PhaseName]int64{}
	for _, message := range t.messages {
		if match := patterns().incorrect.FindStringSubmatch(message); match != nil {
			count, _ := strconv.ParseInt(match[2], 10, 64) // Too many digits give the largest number.
			bad[result.PhaseName(match[1])] = max(count, 1)
			run.Status, run.Error = result.Failed, &result.Failure{ExitCode: exit.Corrupt, Message: "IOR found incorrect data on " + match[1]}
		}
	}
	for i := range run.Phases {
		run.Phases[i].BadTransfers = bad[run.Phases[i].Name]
	}
}

// failure returns the first error that was printed, or "".
func (t *test) failure() string {
	return lists.Find(t.messages, func(m string) bool { return strings.Contains(m, "ERROR") })
}

// withheldCauses returns the warnings that cost mlior's phases their rates. Only the text names
// them, and only if no repetition has a rate.
func (t *test) withheldCauses() map[result.PhaseName]result.WarningCode {
	causes := map[result.PhaseName]result.WarningCode{result.Write: result.UnsyncedWrite, result.Read: result.UncheckedCache}
	for _, message := range slices.Backward(t.messages) {
		if match := patterns().withheld.FindStringSubmatch(message); match != nil {
			causes[result.PhaseName(strings.ToLower(match[1]))] = result.WarningCode(match[2])
		}
	}
	return causes
}
