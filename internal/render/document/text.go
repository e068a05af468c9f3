package document

import (
	"io"
	"strings"
	"unicode/utf8"

	"github.com/mlior/mlior/internal/base/plain"
)

// textWidth is where running text is broken.
const textWidth = 100

// WriteText writes the page for a terminal, without its charts.
func (p *Page) WriteText(w io.Writer) error {
	lines := append(wrapText(p.Title, ""), wrapText(p.Subtitle, "")...)
	for _, section := range p.filled() {
		if section.Heading != "" {
			heading := plain.Line(section.Heading)
			lines = append(lines, "", heading, strings.Repeat("-", utf8.RuneCountInString(heading)))
		}
		atHeading := section.Heading != ""
		for _, block := range section.Blocks {
			if own := textLines(block); len(own) > 0 {
				if !atHeading {
					lines = append(lines, "")
				}
				lines, atHeading = append(lines, own...), false
			}
		}
	}
	_, err := io.WriteString(w, strings.Join(lines, "\n")+"\n")
	return err
}

func textLines(block Block) []string {
	var lines []string
	switch b := block.(type) {
	case Paragraph:
		return wrapText(string(b), "")
	case Subheading:
		return wrapText(string(b), "")
	case Code:
		for _, line := range b.lines() {
			lines = append(lines, "  "+line)
		}
	case Notice:
		return wrapText(b.Title+" "+b.Text, "")
	case Facts:
		for _, fact := range b {
			name, value := fact.inline()
			lines = append(lines, wrapText(name+" "+value, "    ")...)
		}
	case Table:
		return textTable(b)
	}
	return lines
}

// wrapText breaks text into lines, and indents all but the first.
func wrapText(text, indent string) []string {
	var lines []string
	for word := range strings.FieldsSeq(plain.Line(text)) {
		switch last := len(lines) - 1; {
		case last < 0:
			lines = append(lines, word)
		case utf8.RuneCountInString(lines[last])+1+utf8.RuneCountInString(word) > textWidth:
			lines = append(lines, indent+word)
		default:
			lines[last] += " " + word
		}
	}
	return lines
}

func textTable(table Table) []string {
	rows := [][]string{nil}
	for _, column := range table.Columns {
		rows[0] = append(rows[0], plain.Line(column.inline()))
	}
	for _, cells := range table.Rows {
		var row []string
		for _, cell := range cells {
			row = append(row, plain.Line(cell.inline()))
		}
		rows = append(rows, row)
	}
	widths := make([]int, len(table.Columns))
	for _, row := range rows {
		for i, text := range row {
			widths[i] = max(widths[i], min(utf8.RuneCountInString(text), textWidth))
		}
	}
	var lines []string
	for _, row := range rows {
		for i, text := range row {
			padding := strings.Repeat(" ", max(widths[i]-utf8.RuneCountInString(text), 0))
			if row[i] = text + padding; table.Columns[i].Numeric {
				row[i] = padding + text
			}
		}
		lines = append(lines, strings.TrimRight(strings.Join(row, "  "), " "))
	}
	return append(lines, wrapText(table.footer(), "")...)
}
