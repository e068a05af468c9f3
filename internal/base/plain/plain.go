// Package plain makes text from outside, such as labels, paths and host names, safe to show,
// and sets it in tables and paragraphs for a terminal.
package plain

import (
	"strings"
	"unicode"
)

// Line returns text as one line of valid UTF-8. Line breaks and tabs become blanks.
// Anything that could steer a terminal, reorder the text around it or break XML becomes U+FFFD.
func Line(text string) string {
	return strings.Map(func(r rune) rune {
		switch {
		case r == '\n', r == '\r', r == '\t', r == '\u2028', r == '\u2029':
			return ' '
		case unicode.IsControl(r), unicode.Is(unicode.Bidi_Control, r), r == 0xfffe, r == 0xffff:
			return unicode.ReplacementChar
		}
		return r
	}, text)
}

// Shorten cuts the middle out of text that is longer than limit characters, since names
// that are alike tend to differ at one end.
func Shorten(text string, limit int) string {
	runes := []rune(text)
	if len(runes) <= limit {
		return text
	}
	kept := max(limit-1, 0)
	return string(runes[:kept-kept/2]) + "…" + string(runes[len(runes)-kept/2:])
}
