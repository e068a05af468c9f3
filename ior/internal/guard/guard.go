// Package guard decides what a test may do to the files that it names, so that nothing but
// benchmark data is ever replaced or removed.
package guard

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"time"

	"github.com/mlior/mlior/internal/base/exit"
	"github.com/mlior/mlior/internal/base/lock"
	"github.com/mlior/mlior/internal/base/oserror"
	"github.com/mlior/mlior/internal/base/plain"
	"github.com/mlior/mlior/internal/target/backends"
	"github.com/mlior/mlior/ior/internal/option"
)

// Guard belongs to one rank for a whole run.
type Guard struct {
	watch    Watch
	log      io.Writer // nil on a rank that says nothing
	reserved []reserved
	// disposable remembers verdicts by path. Once written to, a user's file can look like
	// benchmark data, and a file that a time limit cut short may not.
	disposable  map[string]bool
	answers     map[question]answer
	locks       map[string]*lock.Lock // by the path that each stands for
	takeLock    func(name string, force bool) (*lock.Lock, error)
	killedSince map[string]time.Time // by the paths of -o
}

// Watch makes a call on the storage under the stall watch, and fails if the run is ending.
type Watch func(name string, call func()) error

// Target is a test file as it stands before a repetition.
type Target struct {
	Path   string // with symbolic links followed
	Linked bool   // the name is such a link
	Exists bool
	Device bool
	Fresh  bool // this run wrote it
	Bytes  int64
	// Replace says to remove the file before writing, and Disposable to remove it afterwards.
	Replace, Disposable bool
}

// Inspect refuses a test file that the test must not use. It changes nothing.
func (g *Guard) Inspect(test *option.Test, name string) (Target, error) {
	var place place
	var folderErr error
	err := g.watch(name, func() {
		if place = locate(name); errors.Is(place.err, fs.ErrNotExist) {
			folderErr = checkFolder(test, name, place)
		}
	})
	if err = cmp.Or(err, g.checkUnreserved(name, place)); err != nil {
		return Target{}, err
	}
	if errors.Is(place.err, fs.ErrNotExist) {
		return Target{Path: place.path, Linked: place.linked, Disposable: test.Write}, folderErr
	}
	if place.err != nil {
		return Target{}, exit.Usagef("cannot use the test file %s: %w; change -o", name, oserror.Cause(place.err))
	}
	mode := place.info.Mode
	if mode.IsDir() {
		return Target{}, exit.Usagef("the test file %s is a folder: name a file in it, or use --dir %[1]s", name)
	}
	if !mode.IsRegular() && mode&fs.ModeDevice == 0 {
		return Target{}, exit.Usagef("the test file %s is a pipe or a socket, which has no offsets: change -o", name)
	}
	target := Target{Path: place.path, Linked: place.linked, Exists: true, Device: !mode.IsRegular(), Bytes: place.info.Size}
	_, target.Fresh = g.disposable[place.path]
	// Through a link, IOR would remove the link and never the data.
	removable := mode.IsRegular() && !place.linked
	switch {
	case !test.Write: // any other file is judged by MayRemove
		target.Disposable = removable && g.disposable[place.path]
	case test.UseExisting && removable:
		target.Disposable, err = g.isTestFile(test, place)
	case test.UseExisting:
	default:
		proved := test.Force
		if !proved {
			proved, err = g.isTestFile(test, place)
		}
		if !proved {
			return Target{}, cmp.Or(err, refusal(name, place))
		}
		target.Replace, target.Disposable = mode.IsRegular(), mode.IsRegular()
	}
	return target, err
}

// MayRemove judges a file that a test has only read. It comes after the timed read, since
// the proof may be a read of all of it, which would warm the storage's caches.
func (g *Guard) MayRemove(test *option.Test, target Target) (bool, error) {
	if target.Linked || target.Device || target.Bytes == 0 {
		return false, nil
	}
	var place place
	if err := g.watch(target.Path, func() { place = locate(target.Path) }); err != nil || place.err != nil {
		return false, err
	}
	proved, err := g.isTestFile(test, place)
	if !proved && err == nil && g.log != nil {
		fmt.Fprintf(g.log, "mlior: note: %s stays, as it is not benchmark data as mlior left it\n", plain.Line(target.Path))
	}
	return proved, err
}

// Writing notes that the run is about to write to the target.
func (g *Guard) Writing(target Target) { g.disposable[target.Path] = target.Disposable }

// Removed notes that the target is gone, so that a file which takes its name is judged afresh.
func (g *Guard) Removed(target Target) { delete(g.disposable, target.Path) }

func refusal(name string, place place) error {
	subject := name
	if place.linked {
		subject += ", a link to " + place.path + ","
	}
	if !place.info.Mode.IsRegular() {
		return exit.Usagef("the test file %s is a device: give -E or --force to write over what it holds", subject)
	}
	return exit.Usagef("the test file %s exists and is not benchmark data as mlior left it: change -o, or give --force to replace it or -E to write into it; --classic also replaces what IOR wrote", subject)
}

func checkFolder(test *option.Test, name string, place place) error {
	if place.isFolder {
		return exit.Usagef("the test file %s names a folder that does not exist: create it, and name a file in it", name)
	}
	folder := parent(place.path)
	if test.UniqueDir && test.FilePerProc && !place.linked {
		folder = parent(folder) // the task makes its own
	}
	return folderError(folder, name)
}

// CheckFolder refuses a test file whose folder is missing.
func CheckFolder(name string) error { return folderError(parent(name), name) }

func folderError(folder, name string) error {
	if _, err := backends.At(folder).Stat(folder); err != nil {
		return exit.Usagef("the folder %s of the test file %s: %w; create it, or change -o or --dir", folder, name, oserror.Cause(err))
	}
	return nil
}
