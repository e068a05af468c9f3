package document

import (
	"errors"
	"html"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/mlior/mlior/internal/base/exit"
	"github.com/mlior/mlior/internal/render/chart"
)

// everywhere puts text in every place that takes any, bar a Code block.
func everywhere(text string) *Page {
	flags := []Flag{{Name: text, Tone: Bad}}
	return &Page{Title: text, Subtitle: text, Sections: []Section{{Heading: text, Blocks: []Block{
		Paragraph(text), Subheading(text), Notice{Title: text, Text: text}, Facts{{Name: text, Value: text, Flags: flags}},
		Cards{{Name: text, Value: text, Flags: flags}},
		Table{Columns: []Column{{Name: text}}, Rows: [][]Cell{{{Text: text, Detail: text, Flags: flags}}}, Flags: flags},
		Figure{Chart: &chart.Chart{Title: text, Body: chart.Bars{}}},
	}}}}
}

func render(t *testing.T, write func(io.Writer) error) string {
	t.Helper()
	var out strings.Builder
	if err := write(&out); err != nil {
		t.Fatal(err)
	}
	return out.String()
}

func TestTextStaysTextInEveryFormat(t *testing.T) {
	const hostile = `"><img src=x>`
	p := everywhere(hostile + "\x1b[2J\n# heading")
	for name, write := range map[string]func(io.Writer) error{"HTML": p.WriteHTML, "Markdown": p.WriteMarkdown, "text": p.WriteText} {
		out := render(t, write)
		if strings.Contains(out, "\x1b") || strings.Contains(out, "\n# heading") || (name != "text" && strings.Contains(out, "<img")) {
			t.Errorf("%s lets the label act:\n%s", name, out)
		}
		if got := strings.Count(html.UnescapeString(out), hostile); got < 15 {
			t.Errorf("%s has the label %d times, want at least 15", name, got)
		}
	}
}

func TestMarkdownEscapes(t *testing.T) {
	for text, want := range map[string]string{
		"4 ranks, -5% to +3% (n=3).": "4 ranks, -5% to +3% (n=3).",
		"a|b *c* _d_ `e` ~f~ $g$":    "a\\|b \\*c\\* \\_d\\_ \\`e\\` \\~f\\~ \\$g\\$",
		"![x](y) <b> &amp;":          `!\[x\](y) &lt;b&gt; &amp;amp;`,
		"http://a www.b c@d":         `http\://a www\.b c\@d`,
		"    - item":                 `\- item`,
		"12. item":                   `12\. item`,
	} {
		if got := escapeMarkdown(text); got != want {
			t.Errorf("%q became %q, want %q", text, got, want)
		}
	}
	lines := markdownLines(Code("a\n```\n<b>"))
	if lines[0] != "``````text" || lines[len(lines)-1] != "``````" {
		t.Errorf("code can leave its fence: %q", lines)
	}
}

func TestTextAlignsTables(t *testing.T) {
	p := &Page{Title: "T", Sections: []Section{{Heading: "Empty"}, {Heading: "Rates", Blocks: []Block{Table{
		Columns: []Column{{Name: "Point"}, {Name: "Time", Numeric: true}},
		Rows:    [][]Cell{Row("é", "5 µs"), {{Text: "longer"}, {Text: "1 s", Flags: []Flag{{Name: "noisy"}}}}},
	}}}}}
	want := "T\n\nRates\n-----\nPoint          Time\né              5 µs\nlonger  1 s [noisy]\n"
	if got := render(t, p.WriteText); got != want {
		t.Errorf("got\n%s\nwant\n%s", got, want)
	}
}

func TestSaveReplacesOnlyItsOwnFiles(t *testing.T) {
	p, picture := everywhere(strings.Repeat("long title ", 40)), &chart.Chart{Title: "x", Body: chart.Bars{}}
	as := func(format chart.Format) func(io.Writer) error {
		return func(w io.Writer) error { return picture.Write(w, format) }
	}
	path := filepath.Join(t.TempDir(), "report")
	for i, write := range []func(io.Writer) error{p.WriteHTML, p.WriteMarkdown, as(chart.SVG), as(chart.PNG), as(chart.PDF), p.WriteHTML} {
		if err := Save(path, false, write); err != nil {
			t.Fatalf("save %d: %v", i, err)
		}
	}
	before, _ := os.ReadFile(path)
	if err := Save(path, false, func(w io.Writer) error { _, _ = w.Write([]byte("half")); return errors.New("failed") }); err == nil {
		t.Error("the writer's error was lost")
	}
	if after, _ := os.ReadFile(path); string(after) != string(before) {
		t.Error("a failed save changed the file")
	}

	if err := os.WriteFile(path, []byte("<html>my thesis</html>"), 0o600); err != nil {
		t.Fatal(err)
	}
	for _, target := range []string{path, filepath.Dir(path), filepath.Join(path, "below")} {
		if err := Save(target, true, p.WriteHTML); exit.Code(err) != exit.Usage {
			t.Errorf("saving to %s: %v", target, err)
		}
	}
	if after, _ := os.ReadFile(path); string(after) != "<html>my thesis</html>" {
		t.Errorf("the user's file became %q", after)
	}
}
