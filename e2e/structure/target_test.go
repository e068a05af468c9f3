package structure_test

import (
	"go/ast"
	"go/parser"
	"go/token"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/mlior/mlior/internal/testkit/testenv"
)

// fileCall matches the functions that reach a file system by a path or a descriptor.
var fileCall = regexp.MustCompile(`^((os|unix|syscall)\.(Open|Creat|L?[sS]tat(fs|x)?$|Fstat|Read(Dir|File|link)|WriteFile|Mkdir|Remove|Rmdir|Unlink|Rename|` +
	`Ch(mod|own|times)|Truncate|Link|Symlink|Access|Flock|Fadvise|Fsync|Sync|P(read|write)|[GS]etxattr|DirFS)\w*|` +
	`filepath\.(EvalSymlinks|Glob|Walk\w*)|host\.FileSystem|atomicfile\.\w+|mark\.\w+|pagecache\.(Evict|EvictRange|Bypassed|Prober))$`)

// direct lists the files and folders that may make such calls, each with its reason.
var direct = map[string]string{
	"internal/engine/record/":             "the result file is the user's",
	"internal/engine/frozen.go":           "it reads /proc",
	"internal/engine/thread.go":           "it reads /proc",
	"internal/engine/payload/source.go":   "it makes those reads",
	"checkpoint/internal/model/":          "a model file is the user's",
	"training/recipe.go":                  "a workload file is the user's",
	"training/internal/source/":           "it lists and reads the user's own samples",
	"training/internal/dataset/folder.go": "it looks for the result file among those samples",
	"training/internal/audience/":         "permissions need target.LocalPaths",
	"training/internal/squashfs/":         "its tools need target.LocalPaths",
}

func TestWorkloadsReachStorageOnlyThroughTheTarget(t *testing.T) {
	used := map[string]bool{}
	for _, tree := range []string{"ior", "metadata", "checkpoint", "training", "internal/engine"} {
		err := fs.WalkDir(os.DirFS(testenv.Root()), tree, func(name string, _ fs.DirEntry, err error) error {
			if err != nil || !strings.HasSuffix(name, ".go") || strings.HasSuffix(name, "_test.go") {
				return err
			}
			for _, call := range fileCalls(t, name) {
				if place := allowedPlace(name); place != "" {
					used[place] = true
				} else {
					t.Errorf("%s calls %s; use the run's target.Target", name, call)
				}
			}
			return nil
		})
		if err != nil {
			t.Fatal(err)
		}
	}
	for place, reason := range direct {
		if !used[place] {
			t.Errorf("%s no longer needs its exception (%s)", place, reason)
		}
	}
}

func allowedPlace(name string) string {
	for place := range direct {
		if strings.HasPrefix(name, place) {
			return place
		}
	}
	return ""
}

func fileCalls(t *testing.T, name string) (calls []string) {
	t.Helper()
	file, err := parser.ParseFile(token.NewFileSet(), filepath.Join(testenv.Root(), name), nil, 0)
	if err != nil {
		t.Fatal(err)
	}
	for node := range ast.Preorder(file) {
		if selector, ok := node.(*ast.SelectorExpr); ok {
			if owner, ok := selector.X.(*ast.Ident); ok && fileCall.MatchString(owner.Name+"."+selector.Sel.Name) {
				calls = append(calls, owner.Name+"."+selector.Sel.Name)
			}
		}
	}
	return calls
}
