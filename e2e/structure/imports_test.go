// Package structure_test holds the rules on how the source is arranged.
package structure_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/mlior/mlior/internal/testenv"
)

const module = "github.com/mlior/mlior/"

// layers run from the top. A package may import its own tree and those of lower layers.
// Any other package is a leaf, below them all.
var layers = [][]string{
	{"cmd", "tools", "bench"},
	{"internal/libmpi/mpitest"}, // for tests only, as is the next
	{"internal/storage/storagetest"},
	{"internal/cli"},
	{"internal/darshan", "internal/doctor", "internal/iorimport"},
	{"jobs"},
	{"internal/job"},
	{"ior", "checkpoint", "training"},
	{"internal/training"}, // saves checkpoints as it trains
	{"internal/ior", "internal/checkpoint", "plots", "striping"},
	{"internal/phase", "internal/layout"},
	{"internal/payload"},
	{"internal/storage"},
}

// place returns the tree that a package belongs to, and its layer.
func place(path string) (tree string, layer int) {
	for layer, trees := range layers {
		for _, tree := range trees {
			if path == tree || strings.HasPrefix(path, tree+"/") {
				return tree, layer
			}
		}
	}
	return "", len(layers)
}

func TestImportsRunOneWay(t *testing.T) {
	listing := testenv.Command{Dir: testenv.Root(), Words: []string{"go", "list", "-f", `{{.ImportPath}} {{join .Deps " "}}`, "./..."}}.Run(t, 0)
	checked := 0
	for line := range strings.Lines(listing.Stdout) {
		paths := strings.Fields(line)
		importer := strings.TrimPrefix(paths[0], module)
		ownTree, ownLayer := place(importer)
		for _, path := range paths[1:] {
			imported, ours := strings.CutPrefix(path, module)
			if !ours {
				continue
			}
			checked++
			tree, layer := place(imported)
			if tree != ownTree && layer <= ownLayer {
				t.Errorf("%s depends on %s", importer, imported)
			}
			if ownTree == "plots" && (!slices.Contains([]string{"", "plots"}, tree) || imported == "mpi") {
				t.Errorf("%s depends on %s, and may read only results", importer, imported)
			}
		}
	}
	if checked == 0 {
		t.Error("go list named no imports")
	}
}
