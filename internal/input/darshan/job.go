package darshan

import (
	"errors"
	"fmt"
	"strings"

	"github.com/mlior/mlior/internal/base/plain"
	"github.com/mlior/mlior/internal/base/shellwords"
	"github.com/mlior/mlior/internal/base/units"
)

// unseen is what no log can reveal.
const unseen = "A log does not show O_DIRECT, which rank read the data back, compute time, threads, " +
	"anything read through mmap, or processes that ran without Darshan, such as forked data loaders."

// Job returns the text of a job file that does what the log shows. It holds none of the log's paths.
func (l *Log) Job() (string, error) {
	kinds, _ := l.Anonymous().kinds()
	if len(kinds) == 0 {
		return "", errors.New("the log shows no data read from or written to a file, so there is no job to derive")
	}
	var text strings.Builder
	comment := func(indent, line string) { fmt.Fprintf(&text, "%s# %s\n", indent, plain.Line(line)) }
	comment("", "Derived from a Darshan log by mlior darshan. Run it with mlior run.")
	comment("", unseen)
	for _, gap := range l.Gaps {
		comment("", "The sizes are lower bounds. "+gap)
	}
	text.WriteString("version: 1\nname: darshan\ndescription: The I/O of a job, as Darshan logged it\nsteps:\n")
	for _, s := range derive(kinds) {
		for _, line := range append([]string{"For " + s.files + ": " + s.volume()}, s.notes...) {
			comment("  ", line)
		}
		fmt.Fprintf(&text, "  - name: %s\n    workload: %s\n    ranks: %d\n    options:\n", s.name, s.workload, s.ranks)
		for _, option := range s.settings {
			if option.key != "" {
				fmt.Fprintf(&text, "      %s: %s\n", option.key, option.value)
			}
		}
	}
	return text.String(), nil
}

func (s *step) command() string {
	var words []string
	if s.ranks > 1 {
		words = []string{"mpirun", "-np", fmt.Sprint(s.ranks)}
	}
	words = append(words, "mlior")
	if s.workload != "ior" {
		words = append(words, s.workload, "--dir", s.name)
	}
	for _, option := range s.settings {
		words = append(words, option.words...)
	}
	return shellwords.Join(words...)
}

// volume says what the step moves, and what the log holds if that reads otherwise.
func (s *step) volume() string {
	var parts []string
	add := func(verb string, moved, logged int64) {
		if logged == 0 {
			return
		}
		part := verb + " " + units.Bytes(moved)
		if !alike(moved, logged) {
			part += " (logged: " + units.Bytes(logged) + ")"
		}
		parts = append(parts, part)
	}
	add("writes", s.moved.written, s.logged.written)
	add("reads", s.moved.read, s.logged.read)
	return strings.Join(parts, " and ") + " on " + units.Plural(s.ranks, "rank") + "."
}
