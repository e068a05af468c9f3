package runner

import (
	"cmp"
	"fmt"
	"io"
	"os"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"github.com/mlior/mlior/internal/host"
	"github.com/mlior/mlior/internal/ior/option"
	"github.com/mlior/mlior/internal/ior/report"
	"github.com/mlior/mlior/internal/phase"
	"github.com/mlior/mlior/internal/version"
)

const reportMode = 0o666

// output is where a rank's reports go. Only rank 0 has a report.
type output struct {
	*report.Report
	env      phase.Env
	leads    bool
	suite    *option.Suite
	args     []string
	messages io.Writer
	file     *os.File        // summaryFile
	begun    map[string]bool // the CSV files that this run has started
}

func newOutput(env phase.Env, leads bool, suite *option.Suite, args []string) *output {
	o := &output{env: env, leads: leads, suite: suite, args: args, messages: env.Out, begun: map[string]bool{}}
	if suite.Format != option.Text && (suite.SummaryFile == "" || standardStream(suite.SummaryFile) == os.Stdout) {
		o.messages = env.Log
	}
	return o
}

// standardStream returns stdout or stderr if path leads to the same file, and otherwise nil.
func standardStream(path string) *os.File {
	file, err := os.Stat(path)
	if err != nil {
		return nil
	}
	for _, stream := range []*os.File{os.Stdout, os.Stderr} {
		if info, err := stream.Stat(); err == nil && os.SameFile(file, info) {
			return stream
		}
	}
	return nil
}

// openReport shares the descriptor of stdout or stderr. Opening them anew would empty a log
// that they are redirected to, and write over the lines that follow.
func openReport(path string, flags int) (*os.File, error) {
	stream := standardStream(path)
	if stream == nil {
		return os.OpenFile(path, os.O_WRONLY|flags, reportMode)
	}
	fd, err := unix.FcntlInt(stream.Fd(), unix.F_DUPFD_CLOEXEC, 0)
	if err != nil {
		return nil, &os.PathError{Op: "open", Path: path, Err: err}
	}
	return os.NewFile(uintptr(fd), path), nil
}

// start opens the report, once nothing is left that could be refused as bad input.
func (o *output) start() (err error) {
	if !o.leads || o.Report != nil {
		return nil
	}
	out := o.env.Out
	if o.suite.SummaryFile != "" {
		if o.file, err = openReport(o.suite.SummaryFile, os.O_CREATE|os.O_TRUNC); err != nil {
			return fmt.Errorf("summaryFile: %w", err)
		}
		out = o.file
	}
	name, _ := os.Hostname() // the line is whole without it
	system, details, _ := strings.Cut(host.Kernel(), " ")
	machine := system + " " + name
	if o.suite.Tests[0].Verbose >= report.ShowSignature {
		machine += " " + details
	}
	o.Report = report.New(o.suite.Format, out, o.messages, report.Head{
		Version: version.Number, Command: strings.Join(append([]string{os.Args[0]}, o.args...), " "), Machine: machine, Began: time.Now(),
	})
	if o.file != nil {
		o.say("Writing output to %s", o.suite.SummaryFile)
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
func (o *output) openCSV(path, heading string) (*os.File, error) {
	if o.begun[path] {
		return openReport(path, os.O_APPEND)
	}
	o.begun[path] = true
	file, err := openReport(path, os.O_CREATE|os.O_TRUNC|os.O_APPEND)
	if err != nil {
		return nil, err
	}
	if _, err := file.WriteString(heading); err != nil {
		return nil, cmp.Or(err, file.Close())
	}
	return file, nil
}
