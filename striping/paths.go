package striping

import (
	"path/filepath"
)

// Create makes an empty file with the layout. It never touches one that exists: the
// error then wraps [io/fs.ErrExist]. After any other error no file is left.
func Create(path string, layout Layout) error {
	dir := filepath.Dir(path)
	system, err := Probe(dir)
	if err != nil {
		return err
	}
	if err := system.Try(dir, layout); err != nil {
		return err
	}
	return system.Create(path, layout)
}

// SetDefault gives a Lustre directory the layout that new files in it will get.
func SetDefault(dir string, layout Layout) error {
	system, err := Probe(dir)
	if err != nil {
		return err
	}
	return system.SetDefault(dir, layout)
}

// ClearDefault removes a Lustre directory's default layout.
func ClearDefault(dir string) error {
	system, err := Probe(dir)
	if err != nil {
		return err
	}
	return system.ClearDefault(dir)
}

// Get reads the layout of a file, or the default of a Lustre directory.
func Get(path string) (Layout, error) {
	system, err := Probe(path)
	if err != nil {
		return Layout{}, err
	}
	return system.Get(path)
}
