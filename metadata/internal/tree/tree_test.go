package tree

import (
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

func names(walk *Walk, count int64) (all []string) {
	for position := range count {
		all = append(all, strings.ReplaceAll(strings.Clone(walk.At(position).Name), FolderPrefix, "t"))
	}
	return all
}

func TestWalks(t *testing.T) {
	binary := Place{Shape: Shape{Branch: 2, Folders: 7, Used: 7, PerFolder: 1, Loops: 1}, Root: "r", Iteration: 4, Owner: Shared}
	leaves := Place{Shape: Shape{Branch: 2, Folders: 3, Used: 2, PerFolder: 2, Loops: 2}, Root: "r", Owner: 5}
	below := func(top string, names ...string) (all []string) {
		for _, name := range names {
			all = append(all, top+name)
		}
		return all
	}
	for name, test := range map[string]struct{ got, want []string }{
		"folders": {names(binary.WalkFolders(), 7), below("r/test-dir.4-0/t0", "", "/t1", "/t1/t3", "/t1/t4", "/t2", "/t2/t5", "/t2/t6")},
		"depth first": {names(binary.WalkItems(Folder, 3, true), 4),
			below("r/test-dir.4-0/t0/", "dir.mdtest.3.0", "t1/dir.mdtest.3.1", "t1/t3/dir.mdtest.3.3", "t1/t4/dir.mdtest.3.4")},
		"by number": {names(binary.WalkItems(File, Shared, false), 3),
			below("r/test-dir.4-0/t0/", "file.mdtest.shared.0", "t1/file.mdtest.shared.1", "t2/file.mdtest.shared.2")},
		"leaves and loops": {names(leaves.WalkItems(File, 1, true), 5), below("r/test-dir.0-",
			"0/t5.0/t5.1/file.mdtest.1.2", "0/t5.0/t5.1/file.mdtest.1.3", "0/t5.0/t5.2/file.mdtest.1.4", "0/t5.0/t5.2/file.mdtest.1.5", "1/t5.0/t5.1/file.mdtest.1.2")},
	} {
		if diff := cmp.Diff(test.want, test.got); diff != "" {
			t.Errorf("%s:\n%s", name, diff)
		}
	}
}

func TestEveryOrderNamesEachItemOnce(t *testing.T) {
	place := Place{Shape: Shape{Branch: 3, Folders: 40, Used: 40, PerFolder: 3, Loops: 2}, Owner: Shared}
	byNumber, depthFirst := names(place.WalkItems(File, 0, false), place.Items()), names(place.WalkItems(File, 0, true), place.Items())
	slices.Sort(byNumber)
	slices.Sort(depthFirst)
	if !slices.Equal(byNumber, depthFirst) || len(slices.Compact(byNumber)) != 240 {
		t.Errorf("by number %v\ndepth first %v", byNumber, depthFirst)
	}
}
