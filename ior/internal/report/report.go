// Package report prints results in IOR's text, JSON and CSV formats.
package report

import (
	"cmp"
	"fmt"
	"io"
	"slices"
	"time"

	"github.com/mlior/mlior/internal/base/plain"
	"github.com/mlior/mlior/ior/internal/option"
	"github.com/mlior/mlior/result"
)

// Head describes the whole run.
type Head struct {
	Version, Command, Machine string
	Began                     time.Time
	AsIOR                     bool // the version must pass for IOR's with a site's parsers
}

// iorVersion is the version of IOR whose report this is.
const iorVersion = "4.1.0"

// version follows "IOR-" or "mlior-" in the first line.
func (h Head) version() string {
	return either(h.AsIOR, iorVersion+"+mlior-", "") + h.Version
}

// Test is one test and, as it proceeds, its results.
type Test struct {
	*option.Test
	ID                         int
	Began                      time.Time
	Tasks, Nodes, TasksPerNode int
	APIVersion, Platform       string
	Path                       string // of task 0's file
	NodeMemory                 int64  // what -M comes to, in bytes
	FileSystem                 result.FileSystem
	Method                     string // what is flushed, evicted and shifted; "" with IOR's defaults

	rows []Row
}

// Row is one line of the results table: a timed phase, or the removal of the files.
type Row struct {
	Phase     *result.Phase // nil for a removal
	Stonewall *Stonewall    // nil without wear-out

	Repetition    int
	RemoveSeconds float64
}

// Stonewall is the state of a phase when the time limit had stopped every task.
type Stonewall struct {
	Seconds   float64
	Transfers []int64 // of each task
}

// style is one of IOR's formats.
type style interface {
	begin(Head)
	beginTest(*Test)
	beginTable()
	row(*Test, Row)
	endTest(*Test)
	finish(tests []*Test, at time.Time, failure error)
}

// Report prints one run as it proceeds.
type Report struct {
	out, messages *printer
	style         style
	finished      []*Test
}

// New starts a report on out. IOR's warnings and remarks go to messages.
func New(format option.Format, out, messages io.Writer, head Head) *Report {
	r := &Report{out: &printer{to: out}, messages: &printer{to: messages}}
	switch format {
	case option.JSON:
		r.style = &jsonStyle{printer: r.out}
	case option.CSV:
		r.style = csvStyle{r.out}
	default:
		r.style = textStyle{r.out}
	}
	r.style.begin(head)
	return r
}

// BeginTest prints a test's settings.
func (r *Report) BeginTest(test *Test) {
	r.style.beginTest(test)
	if _, noSettings := r.style.(csvStyle); noSettings && test.Method != "" {
		r.Say("%s: %s", methodKey, test.Method)
	}
}

// BeginTable prints the heading of a test's rows.
func (r *Report) BeginTable() { r.style.beginTable() }

// Add prints a row of the test.
func (r *Report) Add(test *Test, row Row) {
	r.style.row(test, row)
	test.rows = append(test.rows, row)
}

// EndTest closes a test that ran to its end.
func (r *Report) EndTest(test *Test) {
	r.style.endTest(test)
	r.finished = append(r.finished, test)
}

// Finish ends the report. After a failure there is no summary, but JSON is still whole.
func (r *Report) Finish(at time.Time, failure error) { r.style.finish(r.finished, at, failure) }

// Say prints one line among the messages.
func (r *Report) Say(format string, args ...any) {
	r.messages.printf("%s\n", plain.Line(fmt.Sprintf(format, args...)))
}

// Stonewall prints how far the tasks had come when the time limit stopped them.
func (r *Report) Stonewall(t *Test, wall *Stonewall) {
	if t.Verbose > 0 {
		for task, transfers := range wall.Transfers {
			r.Say("%d: stonewalling pairs accessed: %d", task, transfers)
		}
	}
	fewest, transferGiB := slices.Min(wall.Transfers), float64(t.Transfer)/gib
	r.Say("stonewalling pairs accessed min: %d max: %d -- min data: %.1f GiB mean data: %.1f GiB time: %.1fs",
		fewest, slices.Max(wall.Transfers), float64(fewest)*transferGiB, wall.meanTransfers()*transferGiB, wall.Seconds)
}

// Err returns the first error in writing.
func (r *Report) Err() error { return cmp.Or(r.out.err, r.messages.err) }

// printer keeps its first error, so that styles need not check each line.
type printer struct {
	to  io.Writer
	err error
}

func (p *printer) printf(format string, args ...any) {
	if p.err == nil {
		_, p.err = fmt.Fprintf(p.to, format, args...)
	}
}

// Date prints a time as IOR does.
func Date(at time.Time) string { return at.Format(time.ANSIC) }
