package iorimport

import (
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/mlior/mlior/internal/base/lists"
	"github.com/mlior/mlior/result"
)

const (
	mdtestBanner = " was launched with "
	mdtestClock  = "01/02/2006 15:04:05"
)

// mdtestRow is a row of mdtest's summary.
type mdtestRow struct {
	label string
	name  result.PhaseName
	// failures are the words, in lower case, of the warnings that one of its operations failed.
	failures []string
}

var mdtestRows = []mdtestRow{
	{"Directory creation", result.DirCreate, []string{"unable to create directory"}},
	{"Directory stat", result.DirStat, []string{"unable to stat directory"}},
	{"Directory rename", result.DirRename, []string{"unable to rename", "rename() of"}},
	{"Directory removal", result.DirRemove, []string{"unable to remove directory"}},
	{"File creation", result.FileCreate, []string{"unable to create file", "unable to mknode", "unable to write file", "unable to verify write", "partial write"}},
	{"File stat", result.FileStat, []string{"unable to stat file"}},
	{"File read", result.FileRead, []string{"unable to open file", "unable to read file", "partial read"}},
	{"File removal", result.FileRemove, []string{"unlink() of"}},
	{"Tree creation", result.TreeCreate, []string{"unable to create tree directory"}},
	{"Tree removal", result.TreeRemove, nil},
}

// failedPhase returns the phase in which a line says that an operation failed, or "".
func failedPhase(line string) result.PhaseName {
	if !isWarning(line) || strings.Contains(line, "stat file system") {
		return ""
	}
	if strings.Contains(line, "Unable to remove directory") { // Only its capital tells a tree's folder from an item.
		return result.TreeRemove
	}
	line = strings.ToLower(line)
	return lists.Find(mdtestRows, func(row mdtestRow) bool {
		return slices.ContainsFunc(row.failures, func(words string) bool { return strings.Contains(line, words) })
	}).name
}

var mdtestPatterns = sync.OnceValue(func() (p struct{ banner, clock, count, wall, summary, shift, bad *regexp.Regexp }) {
	p.banner = regexp.MustCompile(`(mdtest|mlior)-(\d\S*) was launched with (\d{1,9}) total task\(s\) on (\d{1,9}) node`)
	p.clock = regexp.MustCompile(`-- (started|finished) at (.{19}) --`)
	p.count = regexp.MustCompile(`^(\d{1,9}) tasks, (\d{1,18}) (?:file|director)`)
	p.wall = regexp.MustCompile(`^Continue stonewall hit min: \d+ max: (\d+)`)
	p.summary = regexp.MustCompile(`^SUMMARY (rate|time).*\(of (\d{1,9}) iterations\)`)
	p.shift = regexp.MustCompile(`Shifting ranks by (\d+)`)
	p.bad = regexp.MustCompile(`verifying the data on read \((\d+) errors`)
	return p
})

// mdtestLaunch is one start of mdtest.
type mdtestLaunch struct {
	tool, version   string
	tasks, nodes    int
	began, finished time.Time
	head            fields
	tests           []*mdtestTest
	faked           bool // a variable told mdtest its hosts

	// Other ranks' lines may arrive at any time, so these hold for every test.
	warnings []string
	failures map[result.PhaseName]string // the first of each phase
	failure  string                      // the first error
	badFiles int64
}

// mdtestTest is the iterations on one number of tasks.
type mdtestTest struct {
	tasks, iterations int
	items             int64     // of all tasks, as planned
	walls             []float64 // each task's items, in the iterations that a time limit cut short
	rates, times      summary
}

// summary holds the last four words of each row: the highest figure, the lowest, the mean and the deviation.
type summary map[result.PhaseName][]string

type mdtestParser struct {
	left     *budget
	launches []*mdtestLaunch
	launch   *mdtestLaunch
	test     *mdtestTest
	table    summary
	began    time.Time // of the launch to come
	faked    bool
}

// parseMdtest finds the launches of mdtest 3.3 and later. Earlier ones count and shift in other ways.
func parseMdtest(text string, left *budget) []*mdtestLaunch {
	p := mdtestParser{left: left}
	for line := range unprefixed(text, left) {
		if len(line) <= maxLineBytes || strings.HasPrefix(strings.TrimSpace(line), "Nodemap") {
			p.line(strings.TrimSpace(line), strings.HasSuffix(line, "\n"))
		}
	}
	return lists.Where(p.launches, func(l *mdtestLaunch) bool { return l.tool == "mlior" || l.version >= "3.3" })
}

// submatch spares most lines a search by the pattern, since only those with the words can match it.
func submatch(line, words string, pattern *regexp.Regexp) []string {
	if !strings.Contains(line, words) {
		return nil
	}
	return pattern.FindStringSubmatch(line)
}

// integer reads digits that a pattern has matched. Too many give the largest number.
func integer(digits string) int64 {
	value, _ := strconv.ParseInt(digits, 10, 64)
	return value
}

func (p *mdtestParser) line(line string, whole bool) {
	p.faked = p.faked || isFake(line)
	if match := submatch(line, "ed at ", mdtestPatterns().clock); match != nil {
		at, _ := time.Parse(mdtestClock, match[2]) // The zero time stands for unknown.
		if match[1] == "started" {
			p.began = at
		} else if p.launch != nil {
			p.launch.finished = at
		}
	} else if match := submatch(line, mdtestBanner, mdtestPatterns().banner); match != nil {
		p.left.spend(3 * objectCost)
		p.launch = &mdtestLaunch{tool: match[1], version: match[2], tasks: int(integer(match[3])), nodes: int(integer(match[4])),
			began: p.began, head: fields{}, failures: map[result.PhaseName]string{}}
		p.launches, p.test, p.table, p.began = append(p.launches, p.launch), nil, nil, time.Time{}
	} else if strings.Contains(line, bannerWords) { // What follows is IOR's.
		p.launch = nil
	}
	switch {
	case p.launch == nil:
	case isWarning(line) || strings.Contains(line, "ERROR") || strings.Contains(line, "FAILED in"):
		p.message(line[:min(len(line), maxMessageBytes)])
	case p.launch.finished.IsZero():
		p.launch.faked = p.faked
		p.body(line, whole)
	}
}

func (p *mdtestParser) message(line string) {
	l := p.launch
	switch name, bad := failedPhase(line), submatch(line, "verifying", mdtestPatterns().bad); {
	case bad != nil:
		l.badFiles = max(integer(bad[1]), 1)
	case name != "": // A run may print millions of these.
		if l.failures[name] == "" {
			l.failures[name] = warningText(line)
		}
	case !l.finished.IsZero() || strings.Contains(line, "Read bytes is 0"):
	case isWarning(line):
		p.left.spend(objectCost)
		l.warnings = append(l.warnings, line)
	case l.failure == "":
		l.failure = line
	}
}

func (p *mdtestParser) body(line string, whole bool) {
	if match := submatch(line, " tasks, ", mdtestPatterns().count); match != nil {
		p.left.spend(3 * objectCost)
		p.test, p.table = &mdtestTest{tasks: int(integer(match[1])), items: integer(match[2]), rates: summary{}, times: summary{}}, nil
		p.launch.tests = append(p.launch.tests, p.test)
	} else if match := submatch(line, "Shifting", mdtestPatterns().shift); match != nil {
		p.launch.head["shift"] = match[1]
	} else if p.test != nil {
		p.figures(line, whole)
	} else if key, value, found := strings.Cut(line, ":"); found {
		p.launch.head.set(strings.TrimSpace(key), strings.TrimSpace(value), p.left)
	}
}

func (p *mdtestParser) figures(line string, whole bool) {
	if match := submatch(line, "stonewall", mdtestPatterns().wall); match != nil {
		p.left.spend(1)
		p.test.walls = append(p.test.walls, float64(integer(match[1])))
	} else if match := submatch(line, "SUMMARY", mdtestPatterns().summary); match != nil {
		if p.test.iterations, p.table = int(integer(match[2])), p.test.rates; match[1] == "time" {
			p.table = p.test.times
		}
	}
	for _, row := range mdtestRows {
		rest, found := strings.CutPrefix(line, row.label)
		if !found || p.table == nil {
			continue
		}
		// Without a line end, a row is whole only if it ends in all its decimals.
		words := strings.Fields(strings.TrimLeft(rest, " :"))
		if whole || (len(words) == 4 && strings.LastIndexByte(line, '.') == len(line)-4) {
			p.left.spend(objectCost * max(p.test.iterations, 1))
			if len(words) == 7 { // The first three are of single ranks.
				words = words[3:]
			}
			p.table[row.name] = words
		}
	}
}
