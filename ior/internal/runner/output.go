package runner

import (
	"cmp"
	"fmt"
	"io"
	"os"
	"strings"
	"time"

	"github.com/mlior/mlior/internal/base/host"
	"github.com/mlior/mlior/internal/base/shellwords"
	"github.com/mlior/mlior/internal/base/version"
	"github.com/mlior/mlior/internal/engine"
	"github.com/mlior/mlior/internal/workload/sidefile"
	"github.com/mlior/mlior/ior/internal/guard"
	"github.com/mlior/mlior/ior/internal/option"
	"github.com/mlior/mlior/ior/internal/report"
)

// output is where a rank's reports go. Only rank 0 has a report.
type output struct {
	*report.Report
	group    engine.Group
	leads    bool
	suite    *option.Suite
	args     []string
	messages io.Writer
	file     *os.File        // summaryFile
	begun    map[string]bool // the files that this run has started
}

func newOutput(group engine.Group, leads bool, suite *option.Suite, args []string) *output {
	o := &output{group: group, leads: leads, suite: suite, args: args, messages: group.Out, begun: map[string]bool{}}
	if suite.Format != option.Text && (suite.SummaryFile == "" || sidefile.StandardStream(suite.SummaryFile) == os.Stdout) {
		o.messages = group.Log
	}
	return o
}

// start opens the report, once nothing is left that could be refused as bad input.
func (o *output) start(summary sidefile.Report) (err error) {
	if !o.leads || o.Report != nil {
		return nil
	}
	out := o.group.Out
	if summary.Path != "" {
		if o.file, err = summary.Create(); err != nil {
			return err
		}
		out, o.begun[guard.Resolve(summary.Path)] = o.file, true
	}
	name, _ := os.Hostname() // the line is whole without it
	system, details, _ := strings.Cut(host.Kernel(), " ")
	machine := system + " " + name
	if o.suite.Tests[0].Verbose >= report.ShowSignature {
		machine += " " + details
	}
	o.Report = report.New(o.suite.Format, out, o.messages, report.Head{
		Version: version.Number, AsIOR: o.suite.AsIOR, Command: shellwords.Join(append([]string{os.Args[0]}, o.args...)...), Machine: machine, Began: time.Now(),
	})
	if o.file != nil {
		o.say("Writing output to %s", summary.Path)
	}
	return nil
}

// say prints a line of IOR's beside the report, on rank 0.
func (o *output) say(format string, args ...any) {
	if o.Report != nil {
		o.Say(format, args...)
	}
}

// failure is what has gone wrong in printing so far.
func (o *output) failure() error {
	if o.Report == nil || o.Err() == nil {
		return nil
	}
	return fmt.Errorf("cannot print the report: %w", o.Err())
}

func (o *output) finish(cause error) error {
	if !engine.Stalled(cause) {
		defer func() {
			for path := range o.begun {
				sidefile.Mark(path)
			}
		}()
	}
	if o.Report == nil {
		return nil
	}
	o.Finish(time.Now(), cause)
	if o.file != nil {
		return cmp.Or(o.failure(), o.file.Close())
	}
	return o.failure()
}

// openCSV opens a file for more rows. The first time in a run, it starts the file afresh.
func (o *output) openCSV(file sidefile.Report) (*os.File, error) {
	path := guard.Resolve(file.Path) // a script may spell one file in two ways
	if o.begun[path] {
		return file.Open(0)
	}
	created, err := file.Create()
	if err == nil { // a file that was refused must never be marked
		o.begun[path] = true
	}
	return created, err
}
