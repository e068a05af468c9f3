package cli

import (
	"fmt"
	"io"
	"slices"

	"github.com/mlior/mlior/internal/base/plain"
	"github.com/mlior/mlior/result"
)

// printWarnings prints each kind of warning once, with the evidence of its first phase,
// and then the runs' notes.
func printWarnings(w io.Writer, runs []result.Run) {
	var (
		firsts []result.Warning
		notes  []string
	)
	phases := map[result.WarningCode]int{}
	for _, run := range runs {
		for _, phase := range run.Phases {
			for _, warning := range phase.Warnings {
				if phases[warning.Code]++; phases[warning.Code] == 1 {
					firsts = append(firsts, warning)
				}
			}
		}
		for _, note := range run.Notes {
			if !slices.Contains(notes, note) {
				notes = append(notes, note)
			}
		}
	}
	for _, warning := range firsts {
		count := ""
		if phases[warning.Code] > 1 {
			count = fmt.Sprintf(" (%d phases)", phases[warning.Code])
		}
		fmt.Fprintf(w, "mlior: warning: %s%s: %s\n", warning.Code, count, plain.Line(warning.Message))
	}
	for _, note := range notes {
		fmt.Fprintln(w, "mlior: note:", plain.Line(note))
	}
}
