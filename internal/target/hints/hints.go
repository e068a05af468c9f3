// Package hints gathers MPI-IO hints as IOR does: from rank 0's IOR_HINT__MPI__key
// variables, and from a file of lines in the same form, which wins.
package hints

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"slices"
	"strings"

	"github.com/mlior/mlior/internal/base/exit"
	"github.com/mlior/mlior/internal/base/textfile"
	"github.com/mlior/mlior/internal/base/units"
	"github.com/mlior/mlior/internal/native/libmpi"
	"github.com/mlior/mlior/mpi"
)

const (
	stem     = "IOR_HINT"
	maxHints = 1000
)

var prefixes = []string{stem + "__MPI__", stem + "__GPFS__"}

// Options say where hints come from and where they are shown.
type Options struct {
	File string    // "" for none
	Show io.Writer // where rank 0 lists them at each open; nil for nowhere
}

// Set is the hints of one back end, the same on every rank.
type Set struct {
	Comm    *libmpi.Comm
	Info    libmpi.Handle
	Notices []string

	passed []libmpi.Hint
	show   io.Writer
}

// Share is collective. It starts MPI if need be, naming the feature if it cannot.
func Share(comm *mpi.Comm, feature string, options Options) (*Set, error) {
	var message []byte
	if comm.Rank() == 0 {
		message = gather(options.File).encode()
	}
	found := decode(comm.Broadcast(message))
	if found.problem != "" {
		return nil, exit.Usagef("%s", found.problem)
	}
	native, err := libmpi.CommOf(comm, feature)
	if err != nil {
		return nil, err
	}
	set := &Set{Comm: native, passed: found.hints}
	if set.Info, err = native.Library.NewInfo(found.hints); err != nil {
		return nil, exit.Usagef("%w; %s does not take a key or value of this length", err, native.Library.Version)
	}
	if found.notice != "" {
		set.Notices = []string{found.notice}
	}
	if comm.Rank() == 0 {
		set.show = options.Show
	}
	return set, nil
}

// Close releases the set.
func (s *Set) Close() {
	s.Comm.Library.FreeInfo(s.Info)
	s.Info = s.Comm.Library.InfoNull
}

// Shown reports whether Show has anything to do on this rank.
func (s *Set) Shown() bool { return s.show != nil }

// Show lists the hints that were passed to a call, and those that an open file reports.
func (s *Set) Show(passedTo string, file libmpi.Handle) {
	if !s.Shown() {
		return
	}
	text := block("hints passed to "+passedTo, s.passed)
	if returned, err := s.Comm.Library.FileHints(file); err != nil {
		text += fmt.Sprintf("\nno hints returned from opened file: %v\n", err)
	} else {
		text += block("hints returned from opened file", returned)
	}
	_, _ = io.WriteString(s.show, text) // the report, which goes the same way, notices a closed stream
}

func block(heading string, hints []libmpi.Hint) string {
	var text strings.Builder
	fmt.Fprintf(&text, "\n%s {\n", heading)
	for _, hint := range hints {
		fmt.Fprintf(&text, "\t%s = %s\n", hint.Key, hint.Value)
	}
	return text.String() + "}\n"
}

// findings are what rank 0 tells the others.
type findings struct {
	problem, notice string
	hints           []libmpi.Hint
}

func (f findings) encode() []byte {
	fields := []string{f.problem, f.notice}
	for _, hint := range f.hints {
		fields = append(fields, hint.Key, hint.Value)
	}
	return []byte(strings.Join(fields, "\x00")) // neither variables nor text files hold one
}

func decode(message []byte) findings {
	fields := strings.Split(string(message), "\x00")
	found := findings{problem: fields[0], notice: fields[1]}
	for pair := range slices.Chunk(fields[2:], 2) {
		found.hints = append(found.hints, libmpi.Hint{Key: pair[0], Value: pair[1]})
	}
	return found
}

func gather(path string) (found findings) {
	var err error
	for _, variable := range slices.Sorted(slices.Values(os.Environ())) {
		if found.hints, err = add(found.hints, variable); err != nil {
			return findings{problem: "environment variable " + err.Error()}
		}
	}
	if path == "" {
		return found
	}
	text, err := textfile.Read(path)
	if errors.Is(err, fs.ErrNotExist) { // only a warning in IOR, so scripts name such files
		found.notice = fmt.Sprintf("The hints file %s does not exist, so none of its hints apply.", path)
		return found
	}
	if err == nil {
		err = found.parse(path, string(text))
	}
	if err != nil {
		return findings{problem: "hintsFileName: " + err.Error()}
	}
	return found
}

// parse adds a file's hints. Like IOR it passes over other lines, but says so, since ROMIO's own
// form of hints is among them.
func (f *findings) parse(path, text string) (err error) {
	var ignored []int
	for i, line := range strings.Split(text, "\n") {
		line, _, _ = strings.Cut(strings.ReplaceAll(line, "\t", " "), " #")
		line = strings.TrimPrefix(strings.TrimSpace(line), "export ")
		if line != "" && line[0] != '#' && !hasPrefixFold(line, stem) {
			ignored = append(ignored, i+1)
		}
		if f.hints, err = add(f.hints, line); err != nil {
			return fmt.Errorf("%s:%d: %w", path, i+1, err)
		}
	}
	if len(ignored) > 0 {
		f.notice = fmt.Sprintf("In the hints file %s, %s had no effect, from line %d on: a hint is written %skey=value.",
			path, units.Plural(len(ignored), "line"), ignored[0], prefixes[0])
	}
	return nil
}

// add takes in one setting, if it is a hint. A later value replaces an earlier one.
func add(hints []libmpi.Hint, setting string) ([]libmpi.Hint, error) {
	if !hasPrefixFold(setting, stem) {
		return hints, nil
	}
	name, value, _ := strings.Cut(setting, "=")
	hint := libmpi.Hint{Value: unquote(strings.TrimSpace(value))}
	for _, prefix := range prefixes {
		if hasPrefixFold(name, prefix) {
			hint.Key = strings.TrimSpace(name[len(prefix):])
		}
	}
	if hint.Key == "" || hint.Value == "" {
		return nil, fmt.Errorf("%.80q is not a hint: write %skey=value", setting, prefixes[0])
	}
	hints = slices.DeleteFunc(hints, func(old libmpi.Hint) bool { return old.Key == hint.Key })
	if len(hints) == maxHints {
		return nil, fmt.Errorf("%.80q is past the limit of %d hints", setting, maxHints)
	}
	return append(hints, hint), nil
}

func hasPrefixFold(text, prefix string) bool {
	return len(text) >= len(prefix) && strings.EqualFold(text[:len(prefix)], prefix)
}

func unquote(value string) string {
	if last := len(value) - 1; last > 0 && value[0] == value[last] && (value[0] == '"' || value[0] == '\'') {
		return value[1:last]
	}
	return value
}
