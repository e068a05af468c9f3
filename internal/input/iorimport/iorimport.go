// Package iorimport reads IOR's own text and JSON output as results, since that is what vendors send.
//
// Each rate is the one that IOR printed, and each phase gets the evidence and the warnings that the
// output's own options, sizes and messages support. In mlior's output of the same form, NA is a withheld rate.
package iorimport

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/mlior/mlior/result"
)

// ErrForeign marks text that is not IOR's output. It is the last thing that a file is tried as.
var ErrForeign = errors.New("it is neither an mlior result nor IOR's text or JSON output")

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

// Parse returns a result for each launch of IOR in the text, which has LF line ends. Other
// lines, such as a scheduler's, may lie around and within IOR's.
func Parse(text string) ([]*result.File, error) {
	left := budget(maxValues)
	launches := parseText(text, &left)
	if strings.Contains(text, `"Command line"`) || strings.Contains(text, `"bwMiB"`) {
		launches = append(launches, parseJSON(text, &left)...)
	}
	if left.spent() {
		return nil, errors.New("it holds more than the limit of a million values for IOR's output, about 6,000 tests: split it between launches")
	}
	if len(launches) == 0 {
		return nil, foreign(text)
	}
	var files []*result.File
	var now clock
	for i, l := range launches {
		file, err := l.file(&now)
		if err != nil && len(launches) > 1 {
			err = fmt.Errorf("launch %d of %d: %w", i+1, len(launches), err)
		}
		if err != nil {
			return nil, err
		}
		files = append(files, file)
	}
	if !slices.ContainsFunc(files, informative) {
		return nil, errors.New("IOR's output has no rows of write or read results with a rate above 0: give the whole of it")
	}
	return files, nil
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
	case strings.Contains(text, "mdtest") && strings.Contains(text, "was launched with"):
		return fmt.Errorf("%w, but mdtest's", ErrForeign)
	default:
		return ErrForeign
	}
}
