package guard

import (
	"cmp"
	"os"
	"path/filepath"
	"strings"

	"github.com/mlior/mlior/internal/target"
	"github.com/mlior/mlior/internal/target/backends"
)

// place is where a name leads, whether or not a file is there.
type place struct {
	path     string
	linked   bool // the name itself is a symbolic link
	isFolder bool // the name, or a link on the way, ends in a slash
	isPrefix bool // of the per-transfer files' names
	info     target.Info
	err      error
}

func locate(name string) place {
	const maxLinks = 40 // as in Linux
	p, storage := place{path: name}, backends.At(name)
	p.info, p.err = storage.Stat(name)
	for range maxLinks {
		p.isFolder = strings.HasSuffix(p.path, "/")
		next, err := storage.ReadLink(p.path)
		if err != nil {
			break
		}
		if !filepath.IsAbs(next) {
			folder, _ := filepath.Split(p.path)
			next = folder + next // not cleaned: ".." after a linked folder is the kernel's to read
		}
		p.path, p.linked = next, true
	}
	p.path = canonical(p.path)
	return p
}

// Resolve returns the path that a name leads to, whether or not a file is there.
func Resolve(name string) string { return locate(name).path }

// canonical makes a path absolute and follows the links among its folders, as far as they exist.
// The rest stays as written: cleaning "missing/../x" would name a file that the path never reaches.
func canonical(path string) string {
	if !filepath.IsAbs(path) && backends.At(path).Has(target.LocalPaths) {
		if start, err := os.Getwd(); err == nil {
			path = start + "/" + path
		}
	}
	folder, base := filepath.Split(strings.TrimRight(path, "/"))
	if resolved, err := backends.At(folder).Resolve(folder); err == nil {
		return filepath.Join(resolved, base)
	}
	if len(folder) <= 1 {
		return path
	}
	return canonical(folder) + "/" + base
}

// parent is filepath.Dir without the cleaning.
func parent(path string) string {
	folder, _ := filepath.Split(path)
	if trimmed := strings.TrimRight(folder, "/"); trimmed != "" {
		return trimmed
	}
	return cmp.Or(folder, ".")
}

func (p place) same(other place) bool {
	return p.path == other.path || p.err == nil && other.err == nil && p.info.SameFile(other.info)
}
