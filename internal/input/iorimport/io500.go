package iorimport

import (
	"cmp"
	"errors"
	"fmt"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/mlior/mlior/internal/base/exit"
	"github.com/mlior/mlior/internal/base/lists"
	"github.com/mlior/mlior/internal/base/plain"
	"github.com/mlior/mlior/internal/base/redact"
	"github.com/mlior/mlior/internal/base/units"
	"github.com/mlior/mlior/internal/figures"
	"github.com/mlior/mlior/result"
)

const (
	io500Banner = "IO500 version "
	// maxIO500Phases is far above the 23 of the extended mode.
	maxIO500Phases = 100
)

var io500Patterns = sync.OnceValue(func() (p struct{ phase, score *regexp.Regexp }) {
	p.phase = regexp.MustCompile(`^\[(RESULT| +)(?:-invalid)?\] +([\w-]{1,40}) +(\S+) (GiB/s|kIOPS) +: time +(\S+) seconds`)
	p.score = regexp.MustCompile(`^\[SCORE(X?) ?(?:-invalid)?\] Bandwidth (\S+) GiB/s : IOPS (\S+) kiops : TOTAL (\S+)`)
	return p
})

func isIO500(text string) bool {
	return strings.Contains(text, " : TOTAL ") || strings.Contains(text, io500Banner) || (strings.Contains(text, "[run]") && strings.Contains(text, "t_delta"))
}

// io500Parser reads IO500's summary, which is also in its standard output, and its result.txt.
type io500Parser struct {
	left    *budget
	files   []*result.File
	file    *result.File
	section string // of result.txt; empty in a summary
	// pending holds what has been said of a summary's next phase.
	pending result.IO500Phase
	err     error
}

func parseIO500(text string, left *budget) ([]*result.File, error) {
	p := io500Parser{left: left}
	for line := range unprefixed(text, left) {
		if len(line) <= maxLineBytes {
			p.line(strings.TrimSpace(line))
		}
		if p.err != nil {
			return nil, p.err
		}
	}
	files := lists.Where(p.files, func(file *result.File) bool { return len(file.IO500.Phases)+len(file.IO500.Scores) > 0 })
	for _, file := range files {
		file.IO500.Phases = lists.Where(file.IO500.Phases, func(phase result.IO500Phase) bool { return phase.Name != "timestamp" })
		if len(file.IO500.Scores) == 0 {
			file.Status, file.Error = result.Interrupted, &result.Failure{ExitCode: exit.Failed, Message: "IO500's output ends before its score"}
		}
	}
	return files, nil
}

func (p *io500Parser) start(version, section string) {
	p.left.spend(3 * objectCost)
	p.file, p.section, p.pending = newFile("IO500", version, time.Time{}, time.Time{}), section, result.IO500Phase{}
	p.file.IO500 = &result.IO500{}
	p.files = append(p.files, p.file)
}

func (p *io500Parser) line(line string) {
	_, reason, invalid := strings.Cut(line, "ERROR INVALID ")
	switch {
	case strings.HasPrefix(line, io500Banner):
		p.start(strings.TrimPrefix(line, io500Banner), "")
	case line == "[run]":
		p.start("", "run")
	case invalid && p.file != nil:
		p.invalidate(reason)
	case p.section != "":
		p.entry(line)
	case strings.HasPrefix(line, "[RESULT"), strings.HasPrefix(line, "[SCORE"), strings.HasPrefix(line, "[ ") && strings.Contains(line, " : time "):
		p.row(line)
	case p.pending.Failure == "" && (failedPhase(line) != "" || strings.Contains(line, "ERROR: verifying")):
		p.pending.Failure = plain.Shorten(redact.Command(line), messageRunes)
	}
}

// invalidate keeps the reason of an "ERROR INVALID" line. In result.txt it belongs to its section,
// and in a summary to the next row, if that is marked.
func (p *io500Parser) invalidate(reason string) {
	if _, rest, found := strings.Cut(reason, ") "); found && reason[0] == '(' { // That is the place in IO500's source.
		reason = rest
	}
	switch reason, phase := plain.Shorten(reason, messageRunes), p.current(); {
	case phase != nil:
		phase.Invalid = cmp.Or(phase.Invalid, reason)
	case p.section == "":
		p.addError(p.pending.Invalid)
		p.pending.Invalid = reason
	default:
		p.addError(reason)
	}
}

func (p *io500Parser) addError(reason string) {
	if run := p.file.IO500; reason != "" && len(run.Errors) < shownWarnings && !slices.Contains(run.Errors, reason) {
		run.Errors = append(run.Errors, reason)
	}
	p.file.DryRun = p.file.DryRun || strings.Contains(reason, "DRY RUN")
}

// current returns the phase whose section of result.txt is being read, or nil.
func (p *io500Parser) current() *result.IO500Phase {
	if phases := p.file.IO500.Phases; len(phases) > 0 && phases[len(phases)-1].Name == p.section {
		return &phases[len(phases)-1]
	}
	return nil
}

// number reads a figure. One that C printed after a division by zero is 0, which makes its phase invalid.
func (p *io500Parser) number(word string) float64 {
	if !isNumber(word) {
		p.err = fmt.Errorf("the figure %q is damaged: restore IO500's output as it was printed", plain.Shorten(word, 40))
	}
	return figure(word)
}

func (p *io500Parser) addPhase(phase result.IO500Phase) {
	p.left.spend(objectCost)
	if p.file.IO500.Phases = append(p.file.IO500.Phases, phase); len(p.file.IO500.Phases) > maxIO500Phases {
		p.err = fmt.Errorf("it holds more than the limit of %d phases for one run of IO500", maxIO500Phases)
	}
}

func (p *io500Parser) addScore(score result.IO500Score) {
	if p.file.IO500.Scores = append(p.file.IO500.Scores, score); len(p.file.IO500.Scores) > 2 {
		p.err = errors.New(`it holds more than the limit of two scores for one run of IO500: begin each run with its "IO500 version" line`)
	}
}

// setRate takes IO500's GiB/s or thousands of operations a second.
func setRate(phase *result.IO500Phase, value float64, ofBytes bool) {
	if phase.Rate, phase.Unit = value*1000, result.UnitOperationsPerSecond; ofBytes {
		phase.Rate, phase.Unit = value*float64(units.GiB), result.UnitBytesPerSecond
	}
}

func (p *io500Parser) row(line string) {
	phase, score := io500Patterns().phase.FindStringSubmatch(line), io500Patterns().score.FindStringSubmatch(line)
	if phase == nil && score == nil {
		p.err = fmt.Errorf("the row %q is damaged, or from before 2020: restore IO500's output as it was printed", plain.Shorten(line, 120))
		return
	}
	if p.file == nil || (phase != nil && len(p.file.IO500.Scores) > 0) { // The first line was cut off.
		p.start("", "")
	}
	invalid := strings.Contains(strings.ToUpper(line), "INVALID]")
	if score != nil {
		p.addScore(result.IO500Score{Extended: score[1] != "", BytesPerSecond: p.number(score[2]) * float64(units.GiB),
			OperationsPerSecond: p.number(score[3]) * 1000, Total: p.number(score[4]), Invalid: invalid})
		return
	}
	p.pending.Name, p.pending.Scored, p.pending.Seconds = phase[2], phase[1] == "RESULT", p.number(phase[5])
	if setRate(&p.pending, p.number(phase[3]), phase[4] == "GiB/s"); invalid {
		p.pending.Invalid = cmp.Or(p.pending.Invalid, "its row is marked so")
	} else {
		p.addError(p.pending.Invalid)
		p.pending.Invalid = ""
	}
	p.addPhase(p.pending)
	p.pending = result.IO500Phase{}
}

// entry reads a line of result.txt.
func (p *io500Parser) entry(line string) {
	key, value, _ := strings.Cut(line, "=")
	key, value = strings.TrimSpace(key), strings.TrimSpace(value)
	first, _, _ := strings.Cut(value, " ")
	switch phase := p.current(); {
	case strings.HasPrefix(line, "[") && strings.HasSuffix(line, "]"):
		p.open(plain.Shorten(line[1:len(line)-1], 40))
	case strings.HasPrefix(line, "; START "):
		p.file.Began, _ = time.Parse("; START "+time.DateTime, line) // The zero time stands for unknown.
	case p.section == "run" && key == "version":
		p.file.Context.Version = value
	case p.section == "run" && key == "procs":
		p.file.Context.Ranks = int(figure(value))
	case phase != nil && key == "score":
		if setRate(phase, p.number(first), phase.Unit == result.UnitBytesPerSecond); first != value {
			phase.Invalid = cmp.Or(phase.Invalid, "its score is marked so")
		}
	case phase != nil && key == "t_delta":
		phase.Seconds = p.number(first)
	case strings.HasPrefix(p.section, "SCORE"):
		score := &p.file.IO500.Scores[len(p.file.IO500.Scores)-1]
		switch key {
		case "BW":
			score.BytesPerSecond = p.number(first) * float64(units.GiB)
		case "MD":
			score.OperationsPerSecond = p.number(first) * 1000
		case "SCORE":
			score.Total, score.Invalid = p.number(first), strings.Contains(value, "INVALID")
		}
	}
}

func (p *io500Parser) open(section string) {
	if p.section = section; strings.HasPrefix(section, "SCORE") {
		p.addScore(result.IO500Score{Extended: section == "SCOREX"})
		return
	}
	phase := result.IO500Phase{Name: section, Scored: !slices.Contains([]string{"mdworkbench-create", "mdworkbench-delete", "ior-rnd4K-easy-read"}, section)}
	setRate(&phase, 0, strings.HasPrefix(section, "ior"))
	p.addPhase(phase)
}

// JoinIO500 makes one result of the files that IO500 left for a run: its summary, its result.txt,
// and the output of each phase, which lies beside them as PHASE.txt. paths says where each result came from.
func JoinIO500(files []*result.File, paths map[*result.File]string) []*result.File {
	byPath := map[string]*result.File{}
	for _, file := range files {
		byPath[filepath.Clean(paths[file])] = file
	}
	joined := map[*result.File]bool{}
	var runs []*result.File
	for _, file := range lists.Where(files, func(file *result.File) bool { return file.IO500 != nil }) {
		for i := range file.IO500.Phases {
			phase := &file.IO500.Phases[i]
			if log := byPath[filepath.Join(filepath.Dir(paths[file]), phase.Name+".txt")]; log != nil && figures.Imported(log) && len(log.Runs) == 1 {
				phase.Log, joined[log] = &log.Runs[0], true
			}
		}
		if first := lists.Find(runs, func(other *result.File) bool { return sameRun(other.IO500, file.IO500) }); first != nil {
			merge(first, file)
			joined[file] = true
		} else {
			runs = append(runs, file)
		}
	}
	return lists.Where(files, func(file *result.File) bool { return !joined[file] })
}

func sameRun(a, b *result.IO500) bool {
	return slices.EqualFunc(a.Phases, b.Phases, func(x, y result.IO500Phase) bool { return x.Name == y.Name && x.Rate == y.Rate }) &&
		slices.EqualFunc(a.Scores, b.Scores, func(x, y result.IO500Score) bool { return x.Total == y.Total })
}

// merge adds what another account of the same run shows, so that no mark of either is lost.
func merge(file, other *result.File) {
	file.Began, file.Context.Ranks = cmp.Or(file.Began, other.Began), max(file.Context.Ranks, other.Context.Ranks)
	file.DryRun = file.DryRun || other.DryRun
	file.IO500.Errors = lists.Unique(append(file.IO500.Errors, other.IO500.Errors...))
	for i, more := range other.IO500.Phases {
		phase := &file.IO500.Phases[i]
		phase.Invalid, phase.Failure, phase.Log = cmp.Or(phase.Invalid, more.Invalid), cmp.Or(phase.Failure, more.Failure), cmp.Or(phase.Log, more.Log)
	}
	for i, more := range other.IO500.Scores {
		file.IO500.Scores[i].Invalid = file.IO500.Scores[i].Invalid || more.Invalid
	}
}
