package iorimport

import (
	"cmp"
	"slices"
	"strconv"
	"strings"
)

// textParser reads IOR's default format. It finds columns by their headings, which differ between versions.
type textParser struct {
	launches []*launch
	launch   *launch
	test     *test
	columns  []string // of the table that rows now belong to
	moved    string
}

func parseText(text string) []*launch {
	var p textParser
	for line := range strings.Lines(text) {
		p.line(strings.TrimSpace(line), strings.HasSuffix(line, "\n"))
	}
	// Text that only has a line like "Machine: x" in it is not IOR's.
	return slices.DeleteFunc(p.launches, func(l *launch) bool {
		return l.head["Version"] == "" && !slices.ContainsFunc(l.tests, func(t *test) bool { return len(t.rows) > 0 })
	})
}

func (p *textParser) line(line string, whole bool) {
	words := strings.Fields(line)
	switch {
	case len(words) == 0:
	case len(words) > 2 && words[1] == "MPI" && words[2] == "Coordinated":
		p.startLaunch()
		version := strings.TrimSuffix(words[0], ":")
		if own, byMlior := strings.CutPrefix(version, "mlior-"); byMlior {
			version = "format, from mlior " + own
		}
		p.launch.head["Version"] = strings.TrimPrefix(version, "IOR-")
	case len(words) > 2 && (words[0] == "access" && words[1] == "bw(MiB/s)" || words[0] == "Operation" && words[1] == "Max(MiB)"):
		p.columns = words
	case words[0] == "write" || words[0] == "read":
		p.row(words, whole)
	default:
		if p.test != nil {
			p.moved = cmp.Or(p.test.note(line), p.moved)
		}
		if at := strings.IndexAny(line, ":="); at > 0 {
			p.setting(strings.Join(strings.Fields(line[:at]), " "), strings.TrimSpace(line[at+1:]))
		}
	}
}

func (p *textParser) startLaunch() {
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
	p.test, p.moved = &test{settings: fields{"TestID": strconv.Itoa(len(l.tests))}}, ""
	l.tests = append(l.tests, p.test)
}

func (p *textParser) setting(key, value string) {
	switch key {
	case "Began", "Run began":
		if p.currentLaunch().head["Began"] != "" { // This is the next launch, with its banner cut off.
			p.startLaunch()
		}
		p.launch.head["Began"] = value
	case "Command line", "Command line used":
		p.currentLaunch().head["Command line"] = value
	case "Finished", "Run finished":
		p.currentLaunch().head["Finished"] = value
	case "Machine":
		p.currentLaunch().head[key] = value
	default:
		if key == "TestID" || (key == "api" && (p.test == nil || len(p.test.rows) > 0)) {
			p.startTest()
		}
		if p.test != nil && len(p.test.rows) == 0 {
			p.test.settings[key] = value
		}
	}
}

func (p *textParser) row(words []string, whole bool) {
	if len(p.columns) == 0 || (!whole && len(words) < len(p.columns)) { // The row was cut off in the middle.
		return
	}
	names := map[string]string{
		"bw(MiB/s)": "bwMiB", "open(s)": "openTime", "wr/rd(s)": "wrRdTime", "close(s)": "closeTime", "total(s)": "totalTime",
		"Test#": "TestID", "blksiz": "blockSize", "xsize": "transferSize", "segcnt": "segmentCount",
	}
	values := fields{}
	if len(words) == len(p.columns) {
		for i, column := range p.columns {
			values[cmp.Or(names[column], column)] = words[i]
		}
	}
	if p.columns[0] == "Operation" {
		l := p.currentLaunch()
		l.summaries = append(l.summaries, values)
		return
	}
	// This is prose that starts with "read".
	if len(words) < 2 || (words[1] != noRate && !strings.ContainsAny(words[1][:1], "0123456789")) {
		return
	}
	if p.test == nil {
		p.startTest()
	}
	values["line"] = strings.Join(words, " ")
	p.test.rows, p.moved = append(p.test.rows, row{values, p.moved}), ""
}
