package report

import (
	"bufio"
	"io"
	"strings"
)

// longestLine leaves room for a command line of many long values.
const longestLine = 4 << 20

// IsSummary reports whether text is the report of one run of IOR or mlior, in any format,
// whole or cut short. A log of several runs is not, nor is a report with notes around it.
// CSV does not show where a run ends, so there the heading decides.
func IsSummary(text io.Reader) bool {
	lines := bufio.NewScanner(text)
	lines.Buffer(nil, longestLine)
	next := func() string { lines.Scan(); return strings.TrimSpace(lines.Text()) }
	hasKey := func(line, key string) bool { return strings.HasPrefix(strings.TrimPrefix(line, `"`), key) }
	switch first := next(); {
	case first == csvHeading:
		return true
	case first == "{" && hasKey(next(), "Version"), strings.HasSuffix(first, banner):
	default:
		return false
	}
	if !hasKey(next(), "Began") {
		return false
	}
	for finished := false; lines.Scan(); {
		line := strings.TrimSpace(lines.Text())
		if hasKey(line, "Began") || finished && line != "" && line != "}" {
			return false
		}
		finished = finished || hasKey(line, "Finished")
	}
	return lines.Err() == nil
}
