package testenv

import (
	"io/fs"
	"path/filepath"
	"testing"

	"github.com/mlior/mlior/result"
)

// Result reads a result file that must parse.
func Result(t testing.TB, path string) *result.File {
	t.Helper()
	file, err := result.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return file
}

// Tree lists everything under a folder, by paths relative to it.
func Tree(t testing.TB, dir string) []string {
	t.Helper()
	var paths []string
	err := filepath.WalkDir(dir, func(path string, _ fs.DirEntry, err error) error {
		if path != dir {
			relative, _ := filepath.Rel(dir, path)
			paths = append(paths, relative)
		}
		return err
	})
	if err != nil {
		t.Fatal(err)
	}
	return paths
}
