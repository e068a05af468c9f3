package runner

import (
	"cmp"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/mlior/mlior/internal/base/exit"
	"github.com/mlior/mlior/internal/base/lock"
	"github.com/mlior/mlior/internal/base/plain"
	"github.com/mlior/mlior/internal/target"
	"github.com/mlior/mlior/internal/target/backends"
)

// Folders are the job's own, one in each dir that it uses. Nothing else is ever removed.
type Folders struct {
	Paths []string // that exist

	ranks *RankGroup
	name  string
	stale string                // an earlier launch's name, whose folders go as this one's are made
	locks map[string]*lock.Lock // by folder
}

// keptSuffix ends the name of a folder that the user asked to keep, so that later launches know.
const keptSuffix = "-kept"

var folderName = regexp.MustCompile(`^mlior-job-[a-z2-7]{10}(` + keptSuffix + `)?$`)

// NewFolders picks a name that nobody else has.
func NewFolders(ranks *RankGroup, keep bool) *Folders {
	f := &Folders{ranks: ranks, locks: map[string]*lock.Lock{}, name: "mlior-job-" + strings.ToLower(rand.Text()[:10])}
	if keep {
		f.name += keptSuffix
	}
	return f
}

func (f *Folders) kept() bool { return strings.HasSuffix(f.name, keptSuffix) }

// takeOver goes on in an earlier launch's folders. Those that it kept stay kept.
func (f *Folders) takeOver(earlier []string) error {
	if len(earlier) == 0 || !folderName.MatchString(filepath.Base(earlier[0])) {
		return nil
	}
	for _, path := range earlier {
		if err := lock.Check(lock.Inside(path), f.ranks.session.Force); err != nil {
			return exit.Usagef("--resume: the job's folder %s %w", path, err)
		}
	}
	if name := filepath.Base(earlier[0]); f.kept() && !strings.HasSuffix(name, keptSuffix) {
		f.stale = name
	} else {
		f.name = name
	}
	return nil
}

// claim makes the job's folder in dir, unless it has it already, and returns its path.
func (f *Folders) claim(dir string) (string, error) {
	dir, err := filepath.Abs(dir)
	path := filepath.Join(dir, f.name)
	if err != nil || slices.Contains(f.Paths, path) {
		return path, err
	}
	if f.stale != "" {
		if err := f.ranks.folder(removeFolder, filepath.Join(dir, f.stale), false); err != nil {
			return path, err
		}
	}
	f.Paths = append(f.Paths, path)
	if err := f.ranks.folder(claimFolder, path, f.kept()); err != nil {
		return path, err
	}
	return path, f.ranks.session.Watch("lock", path, func() (err error) {
		f.locks[path], err = lock.Take(lock.Inside(path), f.ranks.session.Force)
		nameNeighbours(f.ranks.session.Log, f.ranks.session.Target, dir, f.name)
		return err
	})
}

// empty leaves a folder inside the job's own in place and empty.
func (f *Folders) empty(path string) error {
	if err := f.ranks.folder(removeFolder, path, false); err != nil {
		return err
	}
	return f.ranks.folder(makeFolder, path, false)
}

// release removes a folder inside the job's own, unless files are kept.
func (f *Folders) release(path string) error {
	if f.kept() {
		return nil
	}
	return f.ranks.folder(removeFolder, path, false)
}

// Close removes the job's folders, unless files are kept.
func (f *Folders) Close() error {
	var first error
	f.Paths = slices.DeleteFunc(f.Paths, func(path string) bool {
		f.locks[path].Release() // This comes first, since NFS keeps the name of a file that is open.
		err := f.release(path)
		first = cmp.Or(first, err)
		return err == nil && !f.kept()
	})
	return first
}

// checkDir refuses a dir that is not a folder.
func checkDir(dir string) error {
	info, err := backends.At(dir).Stat(dir)
	if pathError, ok := errors.AsType[*fs.PathError](err); ok {
		return exit.Usagef("cannot work in %s: %w; give --dir an existing folder on the storage to test", dir, pathError.Err)
	}
	if err == nil && !info.Mode.IsDir() {
		return exit.Usagef("cannot work in %s: it is not a folder; give --dir a folder on the storage to test", dir)
	}
	return err
}

// nameNeighbours points out the folders of other jobs in dir, and removes none.
func nameNeighbours(w io.Writer, storage target.Target, dir, own string) {
	const (
		maxEntries = 10_000 // A scratch folder may hold millions.
		maxNamed   = 3
	)
	var names []string
	for entry, err := range storage.List(dir) {
		if err != nil || len(names) == maxEntries { // A drop box can be written and not listed.
			break
		}
		names = append(names, entry.Name())
	}
	slices.Sort(names)
	var running, unseen, left []string
	for _, name := range names {
		if name == own || !folderName.MatchString(name) {
			continue
		}
		path := filepath.Join(dir, name)
		switch busy, _ := errors.AsType[*lock.BusyError](lock.Check(lock.Inside(path), false)); {
		case busy != nil && busy.Certain:
			running = append(running, path)
		case busy != nil:
			unseen = append(unseen, path)
		case !strings.HasSuffix(name, keptSuffix):
			left = append(left, path)
		}
	}
	say := func(paths []string, text string) {
		for _, path := range paths[:min(len(paths), maxNamed)] {
			fmt.Fprintf(w, "mlior: %s %s\n", plain.Line(path), text)
		}
		if len(paths) > maxNamed {
			fmt.Fprintf(w, "mlior: %s holds %d more like those\n", plain.Line(dir), len(paths)-maxNamed)
		}
	}
	say(running, "belongs to a job that is running now; each will lower the other's figures")
	say(unseen, "belongs to a job that may be running on another host; if so, each will lower the other's figures")
	say(left, "was left by a killed job or evaluation; remove it to free its space")
}
