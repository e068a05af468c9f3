package runner

import (
	"crypto/rand"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/mlior/mlior/internal/exit"
)

// Folders are the job's own, one in each dir that it uses. Nothing else is ever removed.
type Folders struct {
	Paths []string // that exist

	crew *Crew
	name string
	keep bool
}

var folderName = regexp.MustCompile(`^mlior-job-[a-z2-7]{10}$`)

// NewFolders picks a name that nobody else has, or else takes over the folders of the
// launch that is being resumed.
func NewFolders(crew *Crew, keep bool, earlier []string) *Folders {
	folders := &Folders{Paths: []string{}, crew: crew, keep: keep, name: "mlior-job-" + strings.ToLower(rand.Text()[:10])}
	if len(earlier) > 0 && folderName.MatchString(filepath.Base(earlier[0])) {
		folders.name = filepath.Base(earlier[0])
	}
	return folders
}

// Claim makes the job's folder in dir, unless it has it already, and returns its path.
func (f *Folders) Claim(dir string) (string, error) {
	dir, err := filepath.Abs(dir)
	path := filepath.Join(dir, f.name)
	if err != nil || slices.Contains(f.Paths, path) {
		return path, err
	}
	f.Paths = append(f.Paths, path)
	return path, f.crew.folder(claimFolder, path, f.keep)
}

// empty leaves a folder inside the job's own in place and empty.
func (f *Folders) empty(path string) error {
	if err := f.crew.folder(removeFolder, path, false); err != nil {
		return err
	}
	return f.crew.folder(makeFolder, path, false)
}

// release removes a folder inside the job's own, unless files are kept.
func (f *Folders) release(path string) error {
	if f.keep {
		return nil
	}
	return f.crew.folder(removeFolder, path, false)
}

// Close removes the job's folders, unless files are kept.
func (f *Folders) Close() error {
	var first error
	f.Paths = slices.DeleteFunc(f.Paths, func(path string) bool {
		err := f.release(path)
		if first == nil {
			first = err
		}
		return err == nil && !f.keep
	})
	return first
}

// CheckDir refuses a dir that is not a folder.
func CheckDir(dir string) error {
	info, err := os.Stat(dir)
	if pathError, ok := errors.AsType[*fs.PathError](err); ok {
		return exit.Usagef("cannot work in %s: %w; give --dir an existing folder on the storage to test", dir, pathError.Err)
	}
	if err == nil && !info.IsDir() {
		return exit.Usagef("cannot work in %s: it is not a folder; give --dir a folder on the storage to test", dir)
	}
	return err
}
