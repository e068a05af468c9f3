// Package sheet prints the labelled lines that workloads' reports are made of.
package sheet

import (
	"cmp"
	"fmt"
	"io"

	"github.com/mlior/mlior/internal/base/plain"
	"github.com/mlior/mlior/internal/base/units"
	"github.com/mlior/mlior/result"
)

// Line prints a label and its text, which stays one line whatever a user put in it.
func Line(w io.Writer, label, format string, args ...any) {
	fmt.Fprintf(w, "%-13s%s\n", label, plain.Line(fmt.Sprintf(format, args...)))
}

// Striping prints the layout that was read back, if there is one.
func Striping(w io.Writer, layout *result.Layout) {
	if layout != nil {
		Line(w, "Striping", "%s (asked for: %s), on %s", layout.Got, cmp.Or(layout.Asked, "nothing"), units.Plural(len(layout.TargetsUsed), "target"))
	}
}
