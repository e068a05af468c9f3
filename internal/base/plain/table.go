package plain

import (
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/mitchellh/go-wordwrap"
)

// maxColumnWidth keeps one very long cell from pushing every other row off the screen.
const maxColumnWidth = 100

// Table returns one line for each row, with two spaces between columns. Every cell passes
// through Line. Columns are aligned left, except those whose index is in alignRight.
func Table(rows [][]string, alignRight ...int) []string {
	widths := map[int]int{}
	for _, row := range rows {
		for i, cell := range row {
			widths[i] = max(widths[i], min(utf8.RuneCountInString(cell), maxColumnWidth))
		}
	}
	lines := make([]string, len(rows))
	for at, row := range rows {
		cells := make([]string, len(row))
		for i, cell := range row {
			padding := strings.Repeat(" ", max(widths[i]-utf8.RuneCountInString(cell), 0))
			cells[i] = Line(cell) + padding
			if slices.Contains(alignRight, i) {
				cells[i] = padding + Line(cell)
			}
		}
		lines[at] = strings.TrimRight(strings.Join(cells, "  "), " ")
	}
	return lines
}

// Wrap passes text through Line and breaks it between words, into lines of at most width
// characters. Every line but the first begins with indent. Blank text gives no lines.
func Wrap(text string, width int, indent string) []string {
	text = strings.Join(strings.Fields(Line(text)), " ")
	if text == "" {
		return nil
	}
	wrapped := wordwrap.WrapString(text, uint(width-len(indent)))
	return strings.Split(strings.ReplaceAll(wrapped, "\n", "\n"+indent), "\n")
}
