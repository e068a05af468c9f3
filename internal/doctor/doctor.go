// Package doctor finds out what a host offers a benchmark, by trying it.
package doctor

import (
	"fmt"
	"io"
	"os"
	"strings"

	"github.com/mlior/mlior/internal/exit"
	"github.com/mlior/mlior/internal/plain"
)

// State is the outcome of a check.
type State string

// The states.
const (
	Fine    State = "ok"
	Caution State = "note" // it works, with something to know
	Absent  State = "no"   // a feature cannot be used here
)

// Finding is the outcome of one check.
type Finding struct {
	Name   string
	State  State
	Detail string
}

// Section is the findings on one subject.
type Section struct {
	Title    string
	Findings []Finding
}

// Examine checks this host, and the file system that holds dir. It leaves nothing behind.
// The library is the user's choice of MPI, or "".
func Examine(dir, library string) ([]Section, error) {
	if info, err := os.Stat(dir); err != nil || !info.IsDir() {
		return nil, exit.Usagef("--dir %s: no such folder; name one on the storage to be tested", dir)
	}
	ranks, libraries := examineMPI(library)
	return []Section{
		{"Host", examineHost()},
		{"MPI", ranks},
		{"Libraries", examineLibraries(libraries)},
		{"File system", examineFileSystem(dir)},
		{"Limits", examineLimits()},
	}, nil
}

// Print writes the sections as a table.
func Print(w io.Writer, sections []Section) error {
	width := 0
	for _, section := range sections {
		for _, finding := range section.Findings {
			width = max(width, len(finding.Name))
		}
	}
	blocks := make([]string, len(sections))
	for i, section := range sections {
		blocks[i] = section.Title + "\n"
		for _, finding := range section.Findings {
			blocks[i] += fmt.Sprintf("  %-4s  %-*s  %s\n", finding.State, width, finding.Name, plain.Line(finding.Detail))
		}
	}
	_, err := io.WriteString(w, strings.Join(blocks, "\n"))
	return err
}

// tried is the finding of something that either works or says why not.
func tried(name, detail string, err error) Finding {
	if err != nil {
		return Finding{name, Absent, err.Error()}
	}
	return Finding{name, Fine, detail}
}

// advise turns a finding into a caution if the condition holds.
func (f Finding) advise(condition bool, advice string) Finding {
	if condition {
		f.State, f.Detail = Caution, f.Detail+"; "+advice
	}
	return f
}
