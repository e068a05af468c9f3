package cli

import (
	"fmt"
	"io"

	"github.com/mlior/mlior/internal/base/lists"
	"github.com/mlior/mlior/internal/base/plain"
	"github.com/mlior/mlior/result"
)

// printWarnings prints each kind of warning once, with the evidence of its first phase,
// and then the runs' notes.
func printWarnings(w io.Writer, runs []result.Run) {
	var warnings []result.Warning
	var notes []string
	for _, run := range runs {
		for _, phase := range run.Phases {
			warnings = append(warnings, phase.Warnings...)
		}
		notes = append(notes, run.Notes...)
	}
	for _, alike := range lists.GroupBy(warnings, func(w result.Warning) result.WarningCode { return w.Code }) {
		count := ""
		if len(alike) > 1 {
			count = fmt.Sprintf(" (%d phases)", len(alike))
		}
		fmt.Fprintf(w, "mlior: warning: %s%s: %s\n", alike[0].Code, count, plain.Line(alike[0].Message))
	}
	for _, note := range lists.Unique(notes) {
		fmt.Fprintln(w, "mlior: note:", plain.Line(note))
	}
}
