package iorimport

import (
	"cmp"
	"slices"
	"strconv"
	"strings"
)

// maxLineBytes is far beyond any line of IOR's text. A longer one is another program's.
const maxLineBytes = 16 << 10

// jsonKeys maps the headings of the text to the keys of the JSON.
var jsonKeys = map[string]string{
	"bw(MiB/s)": "bwMiB", "block(KiB)": "blockKiB", "xfer(KiB)": "xferKiB",
	"open(s)": "openTime", "wr/rd(s)": "wrRdTime", "close(s)": "closeTime", "total(s)": "totalTime",
	"Operation": "operation", "Max(MiB)": "bwMaxMIB", "Min(MiB)": "bwMinMIB", "Mean(s)": "MeanTime",
	"Test#": "TestID", "blksiz": "blockSize", "xsize": "transferSize", "segcnt": "segmentCount",
}

// version2Summary names the fields of IOR 2's summary, whose own headings hold blanks and
// do not match its rows. It stops after Mean(s) without -v.
var version2Summary = strings.Fields("Operation Max(MiB) Min(MiB) Mean(MiB) StdDev Max(OPs) Min(OPs) Mean(OPs) StdDev Mean(s) " +
	"#Tasks tPN reps fPP reord reordoff reordrand seed segcnt blksiz xsize")

// textParser reads IOR's default format. It finds columns by their headings, which differ between versions.
type textParser struct {
	left     *budget
	launches []*launch
	launch   *launch
	test     *test
	columns  []string // of the table that rows now belong to
	early    *test    // holds the warnings that IOR prints while it checks its options, before the first test
	inHints  bool
}

func parseText(text string, left *budget) []*launch {
	p := textParser{left: left, early: newTest()}
	for line := range unprefixed(text, left) {
		if len(line) <= maxLineBytes {
			p.line(strings.TrimSpace(line), strings.HasSuffix(line, "\n"))
		}
	}
	// Text that only has a line like "Machine: x" in it is not IOR's.
	return slices.DeleteFunc(p.launches, func(l *launch) bool {
		return l.head["Version"] == "" && !slices.ContainsFunc(l.tests, (*test).hasFigures)
	})
}

func (p *textParser) line(line string, whole bool) {
	first := line
	if end := strings.IndexAny(line, " \t"); end >= 0 {
		first = line[:end]
	}
	switch {
	case line == "":
	case strings.HasPrefix(line[len(first)-1:], bannerWords):
		p.startLaunch()
		version := strings.TrimSuffix(first, ":")
		if own, byMlior := strings.CutPrefix(version, "mlior-"); byMlior {
			version = "format, from mlior " + own
		}
		p.launch.head["Version"] = strings.TrimPrefix(version, "IOR-")
	case first == "access" && strings.Contains(line, "bw(MiB/s)"), first == "Operation" && strings.Contains(line, "Max(MiB)"):
		p.columns = strings.Fields(line)
	case first == "Operation" && strings.Contains(line, "Max (MiB)"):
		p.columns = version2Summary
	case first == "write" || first == "read":
		p.row(strings.Fields(line), whole)
	case first == "hints" || first == "}":
		p.inHints = strings.HasPrefix(line, "hints passed to")
	case isFake(line), isWarning(line) && (p.test == nil || patterns().noSync.MatchString(line)):
		p.early.note(line, p.left)
	default:
		if p.test != nil {
			p.test.note(line, p.left)
		}
		if at := strings.IndexAny(line, ":="); at > 0 && !isWarning(line) {
			p.setting(strings.Join(strings.Fields(line[:at]), " "), strings.TrimSpace(line[at+1:]))
		}
	}
}

func (p *textParser) startLaunch() {
	p.left.spend(objectCost)
	p.launch, p.test, p.columns = &launch{head: fields{}}, nil, nil
	p.launches = append(p.launches, p.launch)
}

func (p *textParser) currentLaunch() *launch {
	if p.launch == nil {
		p.startLaunch()
	}
	return p.launch
}

func (p *textParser) startTest() {
	l := p.currentLaunch()
	l.warnings, p.early.messages = append(l.warnings, p.early.messages...), nil
	p.left.spend(3*objectCost + len(l.warnings))
	p.test, p.inHints = newTest(), false
	p.test.settings["TestID"], p.test.messages = strconv.Itoa(len(l.tests)), slices.Clone(l.warnings)
	p.test.faked = p.early.faked // IOR says so before its banner, so it is safest to doubt all that follows.
	l.tests = append(l.tests, p.test)
}

func (p *textParser) setting(key, value string) {
	switch {
	case key == "Began" || key == "Run began":
		if p.currentLaunch().head["Began"] != "" { // This is the next launch, with its banner cut off.
			p.startLaunch()
		}
		p.launch.head["Began"] = value
	case key == "Command line" || key == "Command line used":
		if p.test == nil { // A later one is another program's, such as mdtest's.
			p.currentLaunch().head["Command line"] = value
		}
	case key == "Finished" || key == "Run finished":
		p.currentLaunch().head["Finished"] = value
	case key == "Machine":
		p.currentLaunch().head[key] = value
	case strings.HasPrefix(key, "Test ") && strings.HasSuffix(key, " started"): // IOR 3.0 begins a test so.
		p.startTest()
		p.test.settings["StartTime"] = value
	case key == "TestID" || (key == "api" && (p.test == nil || p.test.hasFigures())):
		p.startTest()
		p.test.settings[key] = value
	case p.test == nil:
	case p.inHints || strings.HasPrefix(key, hintVariable):
		p.test.hints.set(strings.TrimPrefix(key, hintVariable), value, p.left)
	case !p.test.hasFigures():
		p.test.settings.set(key, value, p.left)
	}
}

func (p *textParser) row(words []string, whole bool) {
	// A row that is not whole was cut off in the middle, and other lines that start with "read" are prose.
	if len(p.columns) == 0 || (!whole && len(words) < len(p.columns)) || len(words) < 2 || !isFigure(words[1]) {
		return
	}
	last := words[len(words)-1]
	version2 := last == "XXCEL" || last == "EXCEL" // IOR 2 ends its rows with a word to search for.
	if version2 {
		words = words[:len(words)-1]
	}
	values, inSummary := fields{}, p.columns[0] == "Operation"
	if len(words) == len(p.columns) || (version2 && inSummary) {
		for i, column := range p.columns[:min(len(words), len(p.columns))] {
			values[cmp.Or(jsonKeys[column], column)] = words[i]
		}
	}
	p.left.spend(objectCost + len(values))
	if inSummary && !version2 {
		p.currentLaunch().summaries = append(p.currentLaunch().summaries, values)
		return
	}
	if p.test == nil {
		p.startTest()
	}
	if inSummary { // IOR 2 sums up each test by itself.
		p.test.summaries = append(p.test.summaries, values)
		return
	}
	values["line"] = strings.Join(words, " ")
	p.test.addRow(values)
}
