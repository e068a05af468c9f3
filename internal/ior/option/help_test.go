package option

import (
	"flag"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/mlior/mlior/internal/testenv"
)

var update = flag.Bool("update", false, "rewrite the tables of docs/ior-options.md")

func TestManualIsCurrent(t *testing.T) {
	const marker = "<!-- The rest is generated: go test ./internal/ior/option -update -->\n"
	path := filepath.Join(testenv.Root(), "docs", "ior-options.md")
	page, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	prose, tables, _ := strings.Cut(string(page), marker)
	if *update {
		if err := os.WriteFile(path, []byte(prose+marker+Markdown()), 0o644); err != nil {
			t.Fatal(err)
		}
	} else if diff := cmp.Diff(Markdown(), tables); diff != "" {
		t.Errorf("%s is out of date; run go test ./internal/ior/option -update\n%s", path, diff)
	}
}
