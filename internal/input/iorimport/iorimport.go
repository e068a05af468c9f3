// Package iorimport reads the output of IOR, of mdtest, which ships with it, and of IO500, which runs both,
// as results, since that is what vendors send.
//
// Each rate is the one that the tool printed, and each phase gets the evidence and the warnings that the
// output's own options, sizes and messages support. In mlior's output of the same form, NA is a withheld rate.
package iorimport

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/mlior/mlior/internal/base/lists"
	"github.com/mlior/mlior/result"
)

// ErrForeign marks text that is none of these tools' output. It is the last thing that a file is tried as.
var ErrForeign = errors.New("it is neither an mlior result nor IOR's text or JSON output, nor mdtest's or IO500's")

// fields holds values as IOR printed them, under the keys of its JSON.
type fields map[string]string

// These bound the memory and time that an output may take, however it is made up.
const (
	maxValues  = 1_000_000 // about 6,000 tests that each write and read once, or 50,000 rows
	objectCost = 8         // what a row, a message or a launch takes before it holds a value
)

// budget counts the values that may still be kept.
type budget int

func (b *budget) spend(values int) { *b -= budget(values) }
func (b *budget) spent() bool      { return *b < 0 }

func (f fields) set(key, value string, left *budget) {
	if _, known := f[key]; !known {
		left.spend(1)
	}
	f[key] = value
}

// launch is one start of IOR.
type launch struct {
	head      fields
	warnings  []string // that came before the tests, and hold for all
	tests     []*test
	summaries []fields
}

// test is one set of options and its repetitions.
type test struct {
	command   *commandLine
	settings  fields
	hints     fields // of MPI-IO
	rows      []row
	next      fields // what has been said of the row to come
	summaries []fields
	messages  []string // IOR's warnings and errors
	faked     bool     // a variable told IOR its hosts
}

func newTest() *test { return &test{settings: fields{}, hints: fields{}, next: fields{}} }

func (t *test) hasFigures() bool { return len(t.rows) > 0 || len(t.summaries) > 0 }

// patterns are compiled on first use, since every rank of every run starts this binary.
var patterns = sync.OnceValue(func() (p struct {
	colour, clock, token, size, sync, noSync, incorrect, clients, withheld, data *regexp.Regexp
}) {
	p.colour = regexp.MustCompile(`\x1b\[[\d;]*[mK]`)
	p.clock = regexp.MustCompile(`\d:\d\d:\d\d`)
	p.token = regexp.MustCompile(`\d+(?:\.\d+)?|[ \t]+|\pL+|.`)
	p.size = regexp.MustCompile(`(Stat\(\)|bytes moved)[a-z ]*= (\d+)`)
	p.sync = regexp.MustCompile(`\b(?:f|m|fdata)sync(?:\(|'| )`)
	p.noSync = regexp.MustCompile(`fsync\S* (?:not supported|only available)`)
	p.incorrect = regexp.MustCompile(`ncorrect data on (read|write)\D+(\d+) errors`)
	p.clients = regexp.MustCompile(`^(\d+) \((\d+) per node\)`)
	p.withheld = regexp.MustCompile(`^Max (Write|Read): +NA .*the warning ([a-z-]+)`)
	p.data = regexp.MustCompile(`flushed, (\w+) data`)
	return p
})

// Parse returns a result for each launch of IOR, mdtest or IO500 in the text, which has LF line ends.
// Other lines, such as a scheduler's, may lie around and within theirs.
func Parse(text string) ([]*result.File, error) {
	left := budget(maxValues)
	launches := parseText(text, &left)
	if strings.Contains(text, `"Command line"`) || strings.Contains(text, `"bwMiB"`) {
		launches = append(launches, parseJSON(text, &left)...)
	}
	var now clock
	conversions := lists.Map(launches, func(l *launch) conversion { return func() (*result.File, error) { return l.file(&now) } })
	if strings.Contains(text, mdtestBanner) {
		conversions = append(conversions, lists.Map(parseMdtest(text, &left), func(l *mdtestLaunch) conversion { return l.file })...)
	}
	var files []*result.File
	if isIO500(text) {
		var err error
		if files, err = parseIO500(text, &left); err != nil {
			return nil, err
		}
	}
	if left.spent() {
		return nil, errors.New("it holds more than the limit of a million values for a tool's output, about 6,000 tests: split it between launches")
	}
	for i, convert := range conversions {
		file, err := convert()
		if err != nil && len(conversions) > 1 {
			err = fmt.Errorf("launch %d of %d: %w", i+1, len(conversions), err)
		}
		if err != nil {
			return nil, err
		}
		files = append(files, file)
	}
	switch {
	case len(files) == 0:
		return nil, foreign(text)
	case len(files) == len(launches) && !slices.ContainsFunc(files, informative):
		return nil, errors.New("IOR's output has no rows of write or read results with a rate above 0: give the whole of it")
	}
	return files, nil
}

// conversion makes the result of one launch.
type conversion func() (*result.File, error)

// newFile starts the result of a launch. A time that the output does not give is zero.
func newFile(tool, version string, began, finished time.Time) *result.File {
	file := &result.File{
		Format: result.Format, Version: result.Version, Status: result.OK, Began: began, Runs: []result.Run{}, Context: result.Context{Tool: tool, Version: version},
	}
	if !finished.IsZero() {
		file.Finished = &finished
	}
	return file
}

// informative reports whether a launch has figures, or a reason to have none.
func informative(file *result.File) bool {
	return file.DryRun || slices.ContainsFunc(file.Runs, func(run result.Run) bool { return len(run.Phases) > 0 || run.Error != nil })
}

func foreign(text string) error {
	switch {
	case strings.Contains(text, "access,bw(MiB/s),"):
		return fmt.Errorf("%w: IOR's CSV does not say how the run was set up", ErrForeign)
	case strings.Contains(text, "Max(MiB)") || strings.Contains(text, "Max (MiB)"):
		return errors.New("this is only IOR's summary: use its whole output, with the options and each repetition")
	case strings.HasPrefix(text, "rank,items,rate-"), strings.HasPrefix(text, "time,runtime,tp"):
		return fmt.Errorf("%w: such a CSV does not say how the run was set up, so give the run's standard output", ErrForeign)
	case strings.Contains(text, "mdtest") && strings.Contains(text, mdtestBanner):
		return fmt.Errorf("%w: mdtest's is read from version 3.3 on", ErrForeign)
	case strings.Contains(text, "SUMMARY") && strings.Contains(text, "Tree creation"):
		return errors.New("this is only mdtest's summary: use its whole output, with the command line")
	default:
		return ErrForeign
	}
}
