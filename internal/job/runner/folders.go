package runner

import (
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/mlior/mlior/internal/exit"
	"github.com/mlior/mlior/internal/plain"
)

// Folders are the job's own, one in each dir that it uses. Nothing else is ever removed.
type Folders struct {
	Paths []string // that exist

	crew *Crew
	name string
	keep bool
}

var folderName = regexp.MustCompile(`^mlior-job-[a-z2-7]{10}$`)

// NewFolders picks a name that nobody else has.
func NewFolders(crew *Crew, keep bool) *Folders {
	return &Folders{Paths: []string{}, crew: crew, keep: keep, name: "mlior-job-" + strings.ToLower(rand.Text()[:10])}
}

// takeOver uses the name of an earlier launch's folders.
func (f *Folders) takeOver(earlier []string) {
	if len(earlier) > 0 && folderName.MatchString(filepath.Base(earlier[0])) {
		f.name = filepath.Base(earlier[0])
	}
}

// claim makes the job's folder in dir, unless it has it already, and returns its path.
func (f *Folders) claim(dir string) (string, error) {
	dir, err := filepath.Abs(dir)
	path := filepath.Join(dir, f.name)
	if err != nil || slices.Contains(f.Paths, path) {
		return path, err
	}
	f.Paths = append(f.Paths, path)
	if err := f.crew.folder(claimFolder, path, f.keep); err != nil {
		return path, err
	}
	return path, f.crew.session.Watch("list", dir, func() error { f.nameOthers(dir); return nil })
}

// nameOthers points out the folders of other jobs. It leaves them, since they may be in use or kept.
func (f *Folders) nameOthers(dir string) {
	const mostEntries = 10_000 // a scratch folder may hold millions
	folder, err := os.Open(dir)
	if err != nil {
		return // a drop box can be written and not listed
	}
	defer folder.Close()
	names, _ := folder.Readdirnames(mostEntries)
	names = slices.DeleteFunc(names, func(name string) bool { return name == f.name || !folderName.MatchString(name) })
	if len(names) > 0 {
		fmt.Fprintf(f.crew.session.Env.Log, "mlior: %s also holds %s, from a job that was killed, kept its files or is still running; "+
			"if it is not needed, remove it to free its space\n", plain.Line(dir), plain.Shorten(strings.Join(names, ", "), 200))
	}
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

// checkDir refuses a dir that is not a folder.
func checkDir(dir string) error {
	info, err := os.Stat(dir)
	if pathError, ok := errors.AsType[*fs.PathError](err); ok {
		return exit.Usagef("cannot work in %s: %w; give --dir an existing folder on the storage to test", dir, pathError.Err)
	}
	if err == nil && !info.IsDir() {
		return exit.Usagef("cannot work in %s: it is not a folder; give --dir a folder on the storage to test", dir)
	}
	return err
}
