// Package striping parses, sets and reads back the layouts of files on Lustre and BeeGFS.
//
// It makes the system calls itself, so it needs neither liblustreapi nor lfs. Asking for
// a layout proves little, since servers lower counts without a word: after [Create], see
// with [Get] what the file got. An unknown pool, which Lustre would accept, is refused.
package striping

import (
	"path/filepath"

	"github.com/mlior/mlior/internal/layout/stripes"
)

var (
	// ErrNoStriping is what errors wrap on a file system that is neither Lustre nor BeeGFS.
	ErrNoStriping = stripes.ErrNoStriping
	// ErrNoLayout is what Get wraps for a directory with no default, or a file with no layout yet.
	ErrNoLayout = stripes.ErrNoLayout
)

// Create makes an empty file with the layout. It never touches one that exists: the
// error then wraps [io/fs.ErrExist]. After any other error no file is left.
func Create(path string, layout Layout) error {
	dir, request := filepath.Dir(path), layout.internal()
	system, err := stripes.Probe(dir)
	if err != nil {
		return err
	}
	if err := system.Try(dir, request); err != nil {
		return err
	}
	return system.Create(path, request)
}

// SetDefault gives a Lustre directory the layout that new files in it will get.
func SetDefault(dir string, layout Layout) error {
	system, err := stripes.Probe(dir)
	if err != nil {
		return err
	}
	return system.SetDefault(dir, layout.internal())
}

// ClearDefault removes a Lustre directory's default layout.
func ClearDefault(dir string) error {
	system, err := stripes.Probe(dir)
	if err != nil {
		return err
	}
	return system.ClearDefault(dir)
}

// Get reads the layout of a file, or the default of a Lustre directory.
func Get(path string) (Layout, error) {
	system, err := stripes.Probe(path)
	if err != nil {
		return Layout{}, err
	}
	return exported(system.Get(path))
}
