// Package document lays out a report once and writes it as HTML, Markdown or terminal text.
//
// Every string is text: each writer escapes it for its own format.
package document

import (
	"strings"

	"github.com/mlior/mlior/internal/base/lists"
	"github.com/mlior/mlior/internal/render/chart"
)

// Page is a whole report.
type Page struct {
	Title    string
	Subtitle string
	Sections []Section
}

// Section is a heading and what follows it. One with no blocks is left out.
type Section struct {
	Heading string
	Blocks  []Block
}

// Block is a Paragraph, Subheading, Code, Notice, Facts, Cards, Table or Figure.
type Block interface{ kind() string }

// Paragraph is running text.
type Paragraph string

// Subheading divides a section.
type Subheading string

// Code is a command, or lines of them.
type Code string

// Tone colours a notice or a cell. Its words must say the same, for those who see no colour.
type Tone string

// These are the tones.
const (
	Neutral Tone = ""
	Good    Tone = "good"
	Caution Tone = "caution"
	Bad     Tone = "bad"
)

// Notice is text that must not be missed.
type Notice struct {
	Tone  Tone
	Title string
	Text  string
}

// Facts is a list of named values.
type Facts []Fact

// Cards is a few headline figures, in large type. A terminal leaves them out, so the text must repeat them.
type Cards []Fact

// Fact is one named value.
type Fact struct {
	Name, Value string
	Flags       []Flag
	Key         bool // a finding, which is set to stand out
}

// Table has one cell in each row for each column.
type Table struct {
	Columns []Column
	Rows    [][]Cell
	Flags   []Flag // that every figure in the table carries
}

// Column heads a column of a table.
type Column struct {
	Name    string
	Numeric bool
	Code    bool   // commands, which may break anywhere
	Flags   []Flag // that every figure in the column carries
}

// Cell is one entry of a table.
type Cell struct {
	Text   string
	Detail string // in smaller type, beneath
	Tone   Tone
	Flags  []Flag
}

// Flag is a warning's name, shown beside the figure that it affects.
type Flag struct {
	Name string
	Tone Tone
}

// Row makes a row of plain cells.
func Row(texts ...string) []Cell {
	cells := make([]Cell, len(texts))
	for i, text := range texts {
		cells[i].Text = text
	}
	return cells
}

// Figure is a chart. Markdown shows it only if it has been saved, as the file Link.
type Figure struct {
	Chart *chart.Chart
	Link  string
}

func (Paragraph) kind() string  { return "paragraph" }
func (Subheading) kind() string { return "subheading" }
func (Code) kind() string       { return "code" }
func (Notice) kind() string     { return "notice" }
func (Facts) kind() string      { return "facts" }
func (Cards) kind() string      { return "cards" }
func (Table) kind() string      { return "table" }
func (Figure) kind() string     { return "figure" }

func (p *Page) filled() []Section {
	return lists.Where(p.Sections, func(section Section) bool { return len(section.Blocks) > 0 })
}

// footer is the table's own flags as a line, or "".
func (t Table) footer() string {
	if len(t.Flags) == 0 {
		return ""
	}
	return Cell{Text: "Every figure above:", Flags: t.Flags}.inline()
}

func (c Column) inline() string { return Cell{Text: c.Name, Flags: c.Flags}.inline() }

func (f Fact) inline() (name, value string) {
	if name = f.Name; !strings.HasSuffix(name, "?") {
		name += ":"
	}
	return name, Cell{Text: f.Value, Flags: f.Flags}.inline()
}

// inline is the whole cell on one line.
func (c Cell) inline() string {
	text := c.Text
	if c.Detail != "" {
		text += " (" + c.Detail + ")"
	}
	for _, flag := range c.Flags {
		if text != "" {
			text += " "
		}
		text += "[" + flag.Name + "]"
	}
	return text
}
