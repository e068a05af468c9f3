package option

import (
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/mlior/mlior/internal/testkit/testenv"
)

var update = flag.Bool("update", false, "rewrite the tables of docs/ior-options.md")

func TestManualIsCurrent(t *testing.T) {
	const marker = "<!-- The rest is generated: go test ./ior/internal/option -update -->\n"
	path := filepath.Join(testenv.Root(), "docs", "ior-options.md")
	page, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	prose, tables, _ := strings.Cut(string(page), marker)
	if *update {
		if err := os.WriteFile(path, []byte(prose+marker+markdown()), 0o644); err != nil {
			t.Fatal(err)
		}
	} else if diff := cmp.Diff(markdown(), tables); diff != "" {
		t.Errorf("%s is out of date; run go test ./ior/internal/option -update\n%s", path, diff)
	}
}

// markdown lists every option in tables, for the manual.
func markdown() string {
	code := func(words ...string) string {
		if words = slices.DeleteFunc(words, func(word string) bool { return word == "" }); len(words) == 0 {
			return ""
		}
		return "`" + strings.Join(words, "`, `") + "`"
	}
	var text strings.Builder
	for _, group := range newParser(nil).Groups {
		fmt.Fprintf(&text, "\n### %s\n\n| Flag | Value | Directive | Default | Meaning |\n|---|---|---|---|---|\n", group.Title)
		for _, option := range group.Options {
			forms := option.FlagForms()
			for _, other := range option.Also {
				forms = append(forms, "--"+other)
			}
			fmt.Fprintf(&text, "| %s | %s | %s | %s | %s |\n", code(forms...), option.Takes, code(option.Directive),
				code(option.ShownDefault()), strings.ReplaceAll(option.Usage, "|", `\|`))
		}
	}
	return text.String()
}
