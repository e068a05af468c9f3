package cli

import (
	"fmt"
	"io"
	"sync"

	"github.com/mlior/mlior/internal/base/lists"
	"github.com/mlior/mlior/internal/base/oserror"
	"github.com/mlior/mlior/internal/base/plain"
	"github.com/mlior/mlior/result"
)

// output is standard output. It remembers its first failure, so that code which prints
// need not check each call, and a run whose reader has gone can stop.
type output struct {
	to     io.Writer
	mutex  sync.Mutex
	err    error
	broken chan struct{}
}

func newOutput(to io.Writer) *output { return &output{to: to, broken: make(chan struct{})} }

func (o *output) Write(text []byte) (int, error) {
	o.mutex.Lock()
	defer o.mutex.Unlock()
	if o.err != nil {
		return 0, o.err
	}
	written, err := o.to.Write(text)
	if err != nil {
		o.err = fmt.Errorf("cannot write to standard output: %w", oserror.Cause(err))
		close(o.broken)
	}
	return written, o.err
}

func (o *output) failure() error {
	select {
	case <-o.broken:
		return o.err
	default:
		return nil
	}
}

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
