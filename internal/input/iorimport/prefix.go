package iorimport

import (
	"fmt"
	"iter"
	"regexp"
	"strings"
	"unicode"
	"unicode/utf8"
)

const (
	bannerWords = ": MPI Coordinated"
	// maxPrefixBytes leaves room for a time stamp, a pod's name and a rank.
	maxPrefixBytes = 300
)

// unprefixed yields the lines of the text without colours, and without what a launcher, a
// logger or a mail program put before each. The first line of each launch shows what that is.
func unprefixed(text string, left *budget) iter.Seq[string] {
	return func(yield func(string) bool) {
		var shape *regexp.Regexp
		if at := strings.Index(text, "test filename"); at >= 0 && !strings.Contains(text[:at], bannerWords) {
			shape = shapeOf(strings.TrimSuffix(cleaned(text[strings.LastIndexByte(text[:at], '\n')+1:at]), `"`)) // The banner was cut off.
		}
		rest := text
		for line := range strings.Lines(text) {
			rest, line = rest[len(line):], cleaned(line)
			if prefix, opens := prefixOf(line, rest); opens {
				shape = shapeOf(prefix)
				left.spend(len(prefix))
			}
			if shape != nil {
				line = line[len(shape.FindString(line)):]
			}
			if left.spent() || !yield(line) {
				return
			}
		}
	}
}

// cleaned drops a terminal's colours, and the no-break spaces of text that was copied from a page.
func cleaned(line string) string {
	line = strings.ReplaceAll(line, "\u00a0", " ")
	if !strings.Contains(line, "\x1b") {
		return line
	}
	return patterns().colour.ReplaceAllString(line, "")
}

// prefixOf returns what stands before a tool's banner, or before the brace that opens IOR's JSON.
func prefixOf(line, rest string) (prefix string, opens bool) {
	if head, _, found := strings.Cut(line, bannerWords); found {
		at := strings.LastIndex(head, "IOR-")
		if at < 0 {
			at = strings.LastIndex(head, "mlior-")
		}
		return head[:max(at, 0)], true
	}
	if match := submatch(line, mdtestBanner, mdtestPatterns().banner); match != nil {
		prefix, _, _ := strings.Cut(line, match[0])
		return prefix, true
	}
	if prefix, _, found := strings.Cut(line, io500Banner); found {
		return prefix, true
	}
	prefix, opens = strings.CutSuffix(strings.TrimSpace(line), "{")
	if !opens {
		return "", false
	}
	next, _, _ := strings.Cut(rest, "\n")
	return prefix, strings.Contains(next, `"Version"`)
}

// shapeOf returns a pattern for the prefix as other lines may have it, or nil if there is none.
// Its numbers may differ. If it tells the time, so may its words, such as the day of the week.
func shapeOf(prefix string) *regexp.Regexp {
	if strings.TrimSpace(prefix) == "" || len(prefix) > maxPrefixBytes {
		return nil
	}
	timed, pattern := patterns().clock.MatchString(prefix), "^"
	for _, token := range patterns().token.FindAllString(prefix, -1) {
		switch first, _ := utf8.DecodeRuneInString(token); {
		case '0' <= first && first <= '9':
			pattern += ` *\d+(?:\.\d+)?`
		case first == ' ' || first == '\t':
			pattern += `[ \t]*`
		case unicode.IsLetter(first) && timed:
			pattern += fmt.Sprintf(`\pL{%d}`, utf8.RuneCountInString(token))
		case first == utf8.RuneError:
			pattern += "."
		default:
			pattern += regexp.QuoteMeta(token)
		}
	}
	return regexp.MustCompile(pattern)
}
