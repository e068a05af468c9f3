package document

import (
	_ "embed" // for the template and its style
	"html/template"
	"io"
	"strings"
	"sync"

	"github.com/mlior/mlior/internal/base/lists"
	"github.com/mlior/mlior/internal/base/plain"
	"github.com/mlior/mlior/internal/render/chart"
)

var (
	//go:embed page.html
	htmlSource string
	//go:embed page.css
	styleSheet string
)

// htmlTemplate is parsed on first use, since every rank of every run starts this binary.
var htmlTemplate = sync.OnceValue(func() *template.Template {
	return template.Must(template.New("page").Funcs(template.FuncMap{
		"kind":  Block.kind,
		"text":  plain.Line,
		"lines": func(code Code) string { return strings.Join(code.lines(), "\n") },
		"style": func() template.CSS { return template.CSS(styleSheet) },
		"mark":  func() string { return chart.Mark },
		"svg":   inlineSVG,
	}).Parse(htmlSource))
})

func (c Code) lines() []string {
	return lists.Map(strings.Split(strings.TrimRight(string(c), "\n"), "\n"), plain.Line)
}

// inlineSVG is trusted as markup because package chart escapes all of its text.
func inlineSVG(c *chart.Chart) (template.HTML, error) {
	var svg strings.Builder
	err := c.Write(&svg, chart.SVG)
	return template.HTML(svg.String()), err
}

// WriteHTML writes one file that needs nothing else: no script, no font, no network.
func (p *Page) WriteHTML(w io.Writer) error {
	return htmlTemplate().Execute(w, Page{Title: p.Title, Subtitle: p.Subtitle, Sections: p.filled()})
}
