package source

import (
	"context"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/mlior/mlior/internal/target/workdir"
	"github.com/mlior/mlior/training/internal/format"
)

// Rule says which links in a folder are followed.
type Rule int

// The rules.
const (
	// Visible follows links anywhere, as data loaders do.
	Visible Rule = iota
	// Confined refuses a link that leads out of the folder.
	Confined
)

type walker struct {
	root   string // with its links resolved
	rule   Rule
	found  func(name string, info fs.FileInfo) error
	walked map[string]bool // folders, with their links resolved
}

// Walk calls found for each regular file below root that is not hidden, in order of name, with its relative path.
func Walk(ctx context.Context, root string, rule Rule, found func(name string, info fs.FileInfo) error) error {
	resolved, err := workdir.Resolve(root)
	if err != nil {
		return err
	}
	w := walker{resolved, rule, found, map[string]bool{}}
	return w.folder(ctx, "", resolved)
}

func sortedNames(location string) ([]string, error) {
	folder, err := os.Open(location)
	if err != nil {
		return nil, err
	}
	defer folder.Close()
	names, err := folder.Readdirnames(-1)
	slices.Sort(names)
	return names, err
}

func (w *walker) folder(ctx context.Context, name, location string) error {
	if w.walked[location] {
		return nil
	}
	w.walked[location] = true
	entries, err := sortedNames(location)
	if err != nil {
		return err
	}
	for _, entry := range entries {
		if ctx.Err() != nil {
			return context.Cause(ctx)
		}
		if format.Hidden(entry) {
			continue
		}
		if err := w.entry(ctx, path.Join(name, entry), filepath.Join(location, entry)); err != nil {
			return err
		}
	}
	return nil
}

func (w *walker) entry(ctx context.Context, name, location string) error {
	info, err := os.Lstat(location)
	if err == nil && info.Mode()&fs.ModeSymlink != 0 {
		return w.link(ctx, name, location)
	}
	switch {
	case err != nil:
		return err
	case info.IsDir():
		return w.folder(ctx, name, location)
	case info.Mode().IsRegular():
		return w.found(name, info)
	default:
		return nil
	}
}

func (w *walker) link(ctx context.Context, name, location string) error {
	target, err := filepath.EvalSymlinks(location)
	if err != nil {
		return fmt.Errorf("%q is a broken link; mend or remove it", name)
	}
	if w.rule == Confined && !workdir.Within(w.root, target) {
		return fmt.Errorf("%q is a link that would escape the source, to %q; put a copy in its place", name, target)
	}
	if info, err := os.Stat(target); err == nil && info.IsDir() && (workdir.Within(target, location) || w.reaches(target)) {
		return nil // a loop, or a folder that is listed under its own name
	}
	return w.entry(ctx, name, target)
}

// reaches reports whether the walk comes to a folder without following a link.
func (w *walker) reaches(folder string) bool {
	hidden := format.Hidden(strings.TrimPrefix(folder, w.root))
	return workdir.Within(w.root, folder) && !hidden
}
