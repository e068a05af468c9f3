package document

import (
	"io"
	"strings"
	"unicode/utf8"

	"github.com/mlior/mlior/internal/base/lists"
	"github.com/mlior/mlior/internal/base/plain"
)

// textWidth is where running text is broken.
const textWidth = 100

// WriteText writes the page for a terminal, without its charts.
func (p *Page) WriteText(w io.Writer) error {
	lines := append(plain.Wrap(p.Title, textWidth, ""), plain.Wrap(p.Subtitle, textWidth, "")...)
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
		return plain.Wrap(string(b), textWidth, "")
	case Subheading:
		return plain.Wrap(string(b), textWidth, "")
	case Code:
		for _, line := range b.lines() {
			lines = append(lines, "  "+line)
		}
	case Notice:
		return plain.Wrap(b.Title+" "+b.Text, textWidth, "")
	case Facts:
		for _, fact := range b {
			name, value := fact.inline()
			lines = append(lines, plain.Wrap(name+" "+value, textWidth, "    ")...)
		}
	case Table:
		return textTable(b)
	}
	return lines
}

func textTable(table Table) []string {
	rows := [][]string{nil}
	var numeric []int
	for i, column := range table.Columns {
		rows[0] = append(rows[0], column.inline())
		if column.Numeric {
			numeric = append(numeric, i)
		}
	}
	for _, cells := range table.Rows {
		row := lists.Map(cells, func(cell Cell) string { return cell.inline() })
		rows = append(rows, row)
	}
	return append(plain.Table(rows, numeric...), plain.Wrap(table.footer(), textWidth, "")...)
}
