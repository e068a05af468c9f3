// Package workdir answers what workloads ask of the folder that they run in, before they write there.
package workdir

import (
	"cmp"
	"errors"
	"io/fs"
	"math"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/mlior/mlior/internal/base/exit"
	"github.com/mlior/mlior/internal/base/oserror"
)

// Check refuses a --dir that is neither a folder nor a new name in one. A longer missing
// path is more likely a file system that is not mounted.
func Check(dir string) error {
	info, err := os.Stat(dir)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		parent, _ := filepath.Split(strings.TrimRight(dir, "/"))
		if _, err := os.Stat(parent + "."); err != nil {
			return exit.Usagef("--dir %s: neither it nor the folder above it exists; create it, or mount the file system", dir)
		}
	case err != nil:
		return exit.Usagef("--dir %s: %w", dir, oserror.Cause(err))
	case !info.IsDir():
		return exit.Usagef("--dir %s: it is a file; name a folder", dir)
	}
	return nil
}

// Nearest returns path if it exists, and else its closest parent that does.
func Nearest(path string) string {
	for {
		parent := filepath.Dir(path)
		if _, err := os.Stat(path); !errors.Is(err, fs.ErrNotExist) || parent == path {
			return path
		}
		path = parent
	}
}

// Resolve returns the absolute path, without links, of something that may not exist yet.
func Resolve(path string) (string, error) {
	resolved, err := filepath.EvalSymlinks(path)
	if parent, base := filepath.Split(strings.TrimRight(path, "/")); errors.Is(err, fs.ErrNotExist) && base != "" {
		resolved, err = Resolve(cmp.Or(parent, "."))
		resolved = filepath.Join(resolved, base)
	}
	if err != nil || filepath.IsAbs(resolved) {
		return resolved, err
	}
	here, err := os.Getwd()
	if err == nil {
		here, err = filepath.EvalSymlinks(here)
	}
	return filepath.Join(here, resolved), err
}

// Clean is filepath.Clean, unless that would name another place, as it does for "link/../x".
// What it returns is safe to give to filepath.Join.
func Clean(path string) string {
	clean := filepath.Clean(path)
	meant, err := Resolve(path)
	if named, _ := Resolve(clean); err == nil && named != meant {
		return meant
	}
	return clean
}

// Within reports whether a path is the folder or lies below it. Both must be resolved.
func Within(folder, path string) bool {
	return path == folder || strings.HasPrefix(path, strings.TrimSuffix(folder, "/")+"/")
}

// Holds is Within for paths as a user gives them. An empty path is nowhere.
func Holds(folder, path string) bool {
	outer, outerErr := Resolve(folder)
	inner, innerErr := Resolve(path)
	return folder != "" && path != "" && outerErr == nil && innerErr == nil && Within(outer, inner)
}

// spareShare of the free space is left out of a suggested --scale.
const spareShare = 0.1

// ScaleThatFits suggests a --scale for a run of which only a share fits, in two digits
// rounded down. It returns "" if nothing fits.
func ScaleThatFits(scale, fits float64) string {
	scale *= fits * (1 - spareShare)
	if scale <= 0 {
		return ""
	}
	unit := math.Pow(10, math.Floor(math.Log10(scale))-1)
	return strconv.FormatFloat(math.Floor(scale/unit)*unit, 'g', 2, 64)
}
