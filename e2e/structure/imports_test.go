// Package structure_test holds the rules on how the source is arranged.
package structure_test

import (
	"strings"
	"testing"

	"github.com/mlior/mlior/internal/testkit/testenv"
)

const module = "github.com/mlior/mlior/"

// layers run from the top. A package may depend on its own tree and on trees of lower layers.
// It belongs to the longest tree that holds it, and one that belongs to none fails the test.
var layers = [][]string{
	{"internal/testkit"}, // Only tests may import it.
	{"cmd", "tools", "bench", "e2e"},
	{"internal/cli"},
	{"jobs"},
	{"internal/workload/kinds"},
	{"training"}, // Training saves checkpoints as it goes.
	{"ior", "metadata", "checkpoint"},
	{"internal/workload"},
	{"internal/input"},
	{"internal/engine"},
	{"internal/target"},
	{"internal/cluster", "striping"},
	{"mpi"},
	{"internal/native"},
	{"plots"}, // It lies below all that can run a benchmark, so it knows only results.
	{"internal/figures", "internal/render"},
	{"internal/base/lock"}, // These three helpers describe hosts and results.
	{"internal/base/host"},
	{"internal/base/redact"},
	{"result"},
	{"internal/base"},
}

// place returns the tree that a package belongs to and its layer, or "" if it has none.
func place(path string) (tree string, layer int) {
	for number, trees := range layers {
		for _, candidate := range trees {
			if len(candidate) > len(tree) && (path == candidate || strings.HasPrefix(path, candidate+"/")) {
				tree, layer = candidate, number
			}
		}
	}
	return tree, layer
}

func TestImportsRunOneWay(t *testing.T) {
	listing := testenv.Command{Dir: testenv.Root(), Words: []string{"go", "list", "-e", "-f", `{{.ImportPath}} {{join .Imports " "}}`, "./..."}}.Run(t, 0)
	checked := 0
	for line := range strings.Lines(listing.Stdout) {
		paths := strings.Fields(line)
		importer := strings.TrimPrefix(paths[0], module)
		ownTree, ownLayer := place(importer)
		if ownTree == "" {
			t.Errorf("%s has no layer", importer)
		}
		for _, path := range paths[1:] {
			imported, ours := strings.CutPrefix(path, module)
			if !ours {
				continue
			}
			checked++
			if tree, layer := place(imported); tree != ownTree && layer <= ownLayer {
				t.Errorf("%s imports %s", importer, imported)
			}
		}
	}
	if checked == 0 {
		t.Error("go list named no imports")
	}
}
