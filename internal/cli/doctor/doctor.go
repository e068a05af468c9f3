// Package doctor finds out what a host offers a benchmark, by trying it.
package doctor

import (
	"fmt"
	"io"
	"os"
	"strings"
	"syscall"

	"github.com/mlior/mlior/internal/base/exit"
	"github.com/mlior/mlior/internal/base/oserror"
	"github.com/mlior/mlior/internal/base/plain"
)

// state is the mark before a finding.
type state string

const (
	fine    state = "ok"
	caution state = "note" // it works, with something to know
	absent  state = "no"   // a feature cannot be used here
)

// finding is the outcome of one check.
type finding struct {
	name   string
	state  state
	detail string
}

// section is the findings on one subject.
type section struct {
	title    string
	findings []finding
}

// Report checks this host and the file system that holds dir, and writes a table. It leaves
// nothing behind. The library is the user's choice of MPI, or "".
func Report(w io.Writer, dir, library string) error {
	info, err := os.Stat(dir)
	if err == nil && !info.IsDir() {
		err = syscall.ENOTDIR
	}
	if err != nil {
		return exit.Usagef("--dir %s: %w; name a folder on the storage to be tested", dir, oserror.Cause(err))
	}
	ranks, libraries := examineMPI(library)
	return writeTable(w, []section{
		{"Host", examineHost()},
		{"MPI", ranks},
		{"Libraries", examineLibraries(libraries)},
		{"File system", examineFileSystem(dir)},
		{"Limits", examineLimits()},
	})
}

func writeTable(w io.Writer, sections []section) error {
	var rows [][]string
	for _, subject := range sections {
		for _, found := range subject.findings {
			rows = append(rows, []string{fmt.Sprintf("  %-4s", found.state), found.name, found.detail})
		}
	}
	lines := plain.Table(rows) // One table aligns the columns of all sections.
	var blocks []string
	for _, subject := range sections {
		count := len(subject.findings)
		blocks, lines = append(blocks, subject.title+"\n"+strings.Join(lines[:count], "\n")+"\n"), lines[count:]
	}
	_, err := io.WriteString(w, strings.Join(blocks, "\n"))
	return err
}

// tried is the finding of something that either works or says why not.
func tried(name, detail string, err error) finding {
	if err != nil {
		return finding{name, absent, err.Error()}
	}
	return finding{name, fine, detail}
}

// advise turns a finding into a caution if the condition holds.
func (f finding) advise(condition bool, advice string) finding {
	if condition {
		f.state, f.detail = caution, f.detail+"; "+advice
	}
	return f
}
