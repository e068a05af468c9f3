package document

import (
	"fmt"
	"io"
	"net/url"
	"regexp"
	"strings"
	"sync"

	"github.com/mlior/mlior/internal/base/plain"
	"github.com/mlior/mlior/internal/render/chart"
)

// markup matches what Markdown would read as more than text: inline marks, the parts of
// an address that make it a link, and list marks at the start of a line.
var markup = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile("[\\\\`*_\\[\\]|~#$@]|://|(?i:www)\\.|^[-+=]|^\\d+[.)] ")
})

func escapeMarkdown(text string) string {
	text = markup().ReplaceAllStringFunc(strings.TrimSpace(plain.Line(text)), func(match string) string {
		at := strings.IndexFunc(match, func(r rune) bool { return !strings.ContainsRune("0123456789wW", r) })
		return match[:at] + `\` + match[at:]
	})
	return strings.NewReplacer("&", "&amp;", "<", "&lt;", ">", "&gt;").Replace(text)
}

// WriteMarkdown writes the page in GitHub's dialect.
func (p *Page) WriteMarkdown(w io.Writer) error {
	var out strings.Builder
	fmt.Fprintf(&out, "# %s\n", escapeMarkdown(p.Title))
	if p.Subtitle != "" {
		fmt.Fprintf(&out, "\n%s\n", escapeMarkdown(p.Subtitle))
	}
	for _, section := range p.filled() {
		if section.Heading != "" {
			fmt.Fprintf(&out, "\n## %s\n", escapeMarkdown(section.Heading))
		}
		for _, block := range section.Blocks {
			fmt.Fprintf(&out, "\n%s\n", strings.Join(markdownLines(block), "\n"))
		}
	}
	fmt.Fprintf(&out, "\n[//]: # (%s)\n", chart.Mark)
	_, err := io.WriteString(w, out.String())
	return err
}

func markdownLines(block Block) []string {
	var lines []string
	switch b := block.(type) {
	case Paragraph:
		return []string{escapeMarkdown(string(b))}
	case Subheading:
		return []string{"### " + escapeMarkdown(string(b))}
	case Code:
		fence := "```"
		for strings.Contains(string(b), fence) {
			fence += fence
		}
		return append(append([]string{fence + "text"}, b.lines()...), fence)
	case Notice:
		return []string{"> " + strings.TrimSpace(bold(b.Title)+" "+escapeMarkdown(b.Text))}
	case Facts:
		for _, fact := range b {
			name, value := fact.inline()
			lines = append(lines, "- "+bold(name)+" "+escapeMarkdown(value))
		}
	case Cards:
		return markdownLines(Facts(b))
	case Table:
		return markdownTable(b)
	case Figure:
		if b.Link != "" {
			return []string{fmt.Sprintf("![%s](%s)", escapeMarkdown(b.Chart.Title), url.PathEscape(b.Link))}
		}
		return []string{bold(b.Chart.Title), "", escapeMarkdown(b.Chart.Subtitle)}
	}
	return lines
}

func bold(text string) string {
	if text = escapeMarkdown(text); text == "" {
		return ""
	}
	return "**" + text + "**"
}

func markdownTable(table Table) []string {
	head, rule := "|", "|"
	for _, column := range table.Columns {
		head += " " + escapeMarkdown(column.inline()) + " |"
		if column.Numeric {
			rule += "--:|"
		} else {
			rule += "---|"
		}
	}
	lines := []string{head, rule}
	for _, row := range table.Rows {
		line := "|"
		for _, cell := range row {
			line += " " + escapeMarkdown(cell.inline()) + " |"
		}
		lines = append(lines, line)
	}
	if footer := table.footer(); footer != "" {
		lines = append(lines, "", escapeMarkdown(footer))
	}
	return lines
}
