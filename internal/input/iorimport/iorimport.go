// Package iorimport reads IOR's own text and JSON output as results, since that is what vendors send.
//
// Each rate is the one that IOR printed. IOR does not look at the clients' caches, so every
// phase carries the warning unchecked-cache. In mlior's output of the same form, NA is a withheld rate.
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

// launch is one start of IOR.
type launch struct {
	head      fields
	tests     []*test
	summaries []fields
}

// test is one set of options and its repetitions.
type test struct {
	settings fields
	rows     []row
	messages []string // IOR's warnings and errors
}

// row is one phase. moved is IOR's count of its bytes, where they were not those planned.
type row struct {
	fields
	moved string
}

// patterns are compiled on first use, since every rank of every run starts this binary.
var patterns = sync.OnceValue(func() (p struct{ colour, rankTag, moved, incorrect, clients, jsonStart, withheld, data *regexp.Regexp }) {
	p.colour = regexp.MustCompile(`\x1b\[[\d;]*[mK]`)
	p.rankTag = regexp.MustCompile(`(?m)^(?:>+|\[\d+,\d+\]<std(?:out|err)>:|\[\d+\]| *\d+:) ?`)
	p.moved = regexp.MustCompile(`Using actual aggregate bytes moved = (\d+)`)
	p.incorrect = regexp.MustCompile(`(?i)incorrect data on (read|write) \((\d+) errors`)
	p.clients = regexp.MustCompile(`^(\d+) \((\d+) per node\)`)
	p.jsonStart = regexp.MustCompile(`"(?:Command line|bwMiB)"\s*:`)
	p.withheld = regexp.MustCompile(`^Max (Write|Read): +NA .*the warning ([a-z-]+)`)
	p.data = regexp.MustCompile(`flushed, (\w+) data`)
	return p
})

// Parse returns a result for each launch of IOR in the text, which has LF line ends. Other
// lines, such as a scheduler's, may lie around and within IOR's.
func Parse(text string) ([]*result.File, error) {
	text = patterns().rankTag.ReplaceAllString(patterns().colour.ReplaceAllString(text, ""), "")
	launches := parseText(text)
	if patterns().jsonStart.MatchString(text) {
		launches = append(launches, parseJSON(text)...)
	}
	if len(launches) == 0 {
		return nil, foreign(text)
	}
	var files []*result.File
	for i, l := range launches {
		file, err := l.file()
		if err != nil && len(launches) > 1 {
			err = fmt.Errorf("launch %d of %d: %w", i+1, len(launches), err)
		}
		if err != nil {
			return nil, err
		}
		files = append(files, file)
	}
	if !slices.ContainsFunc(files, informative) {
		return nil, errors.New("IOR's output has no rows of write or read results: give the whole of it")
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
	case strings.Contains(text, "Max(MiB)"):
		return errors.New("this is only IOR's summary: use its whole output, with the options and each repetition")
	case strings.Contains(text, "mdtest") && strings.Contains(text, "was launched with"):
		return fmt.Errorf("%w, but mdtest's", ErrForeign)
	default:
		return ErrForeign
	}
}

// note keeps one of IOR's messages, and returns the count of bytes in it, if any.
func (t *test) note(line string) (moved string) {
	if match := patterns().moved.FindStringSubmatch(line); match != nil {
		return match[1]
	}
	if line = strings.TrimSpace(line); strings.Contains(line, "ERROR") || patterns().incorrect.MatchString(line) || patterns().withheld.MatchString(line) {
		t.messages = append(t.messages, line)
	}
	return ""
}
