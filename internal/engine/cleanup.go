package engine

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/mlior/mlior/internal/base/clock"
	"github.com/mlior/mlior/internal/base/oserror"
	"github.com/mlior/mlior/internal/target"
)

// sweepLimit bounds a clean-up on storage that may have hung.
const sweepLimit = 5 * time.Second

// CleanupList holds the test files of every run, for a process that must end at once.
type CleanupList struct {
	runs     sync.Map // with each *TestFiles as a key
	removing atomic.Int32
}

// TestFiles is what must go when one rank's run ends, however it ends. Its methods are not collective.
type TestFiles struct {
	list   *CleanupList
	target target.Target
	mutex  sync.Mutex
	owned  map[string]bool // true for a whole tree
	others func() error
}

// NewTestFiles starts an empty list on the group's target. Sweep covers it until Forget.
func (g Group) NewTestFiles() *TestFiles {
	files := &TestFiles{list: g.Cleanup, target: g.Target, owned: map[string]bool{}}
	g.Cleanup.runs.Store(files, nil)
	return files
}

// Own adds a file, or a folder that goes only if it is empty by then. Call it before making
// the file, and only for what the run may delete. Every rank that uses a shared file
// should own it, as only one may get the chance.
func (f *TestFiles) Own(path string) { f.change(func() { f.owned[path] = false }) }

// OwnTree is Own for a folder that the run made, with all that it holds.
func (f *TestFiles) OwnTree(dir string) { f.change(func() { f.owned[dir] = true }) }

// OwnThrough is for files that are too many to list: remove deletes them, before any that Own added.
// It may run more than once, and on several goroutines at a time.
func (f *TestFiles) OwnThrough(remove func() error) { f.change(func() { f.others = remove }) }

// Disown undoes Own or OwnTree.
func (f *TestFiles) Disown(path string) { f.change(func() { delete(f.owned, path) }) }

// Forget leaves whatever still exists to stay.
func (f *TestFiles) Forget() { f.list.runs.Delete(f) }

func (f *TestFiles) change(edit func()) {
	f.mutex.Lock()
	defer f.mutex.Unlock()
	edit()
}

// remove deletes the files. The list stays, since a worker that has yet to stop may make a file again.
func (f *TestFiles) remove() (first error) {
	var owned map[string]bool
	var others func() error
	f.change(func() { owned, others = maps.Clone(f.owned), f.others })
	f.list.removing.Add(1)
	defer f.list.removing.Add(-1)
	if others != nil {
		first = others()
	}
	for _, path := range slices.Backward(slices.Sorted(maps.Keys(owned))) { // files before their folders
		var err error
		if owned[path] {
			err = f.target.RemoveTree(path)
		} else if err = target.RemoveFileOrFolder(f.target, path); errors.Is(err, syscall.ENOTEMPTY) {
			continue
		}
		if first == nil && target.IgnoreMissing(err) != nil {
			first = fmt.Errorf("%s: %w", path, oserror.Cause(err))
		}
	}
	return first
}

// Removing reports whether files are being deleted right now.
func (l *CleanupList) Removing() bool { return l.removing.Load() > 0 }

// Sweep removes the files of every run, giving up after a few seconds.
func (l *CleanupList) Sweep() {
	clock.Within(sweepLimit, func() {
		for files := range l.runs.Range {
			_ = files.(*TestFiles).remove() // The run is ending for a worse reason.
		}
	})
}
