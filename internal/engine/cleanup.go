package engine

import (
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"slices"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/mlior/mlior/internal/base/oserror"
)

// sweepLimit bounds a clean-up on storage that may have hung.
const sweepLimit = 5 * time.Second

// CleanupList is the test files that must go when their run ends, however it ends.
type CleanupList struct {
	mutex    sync.Mutex
	owned    map[*Session]map[string]bool // true for a whole tree
	removing atomic.Int32
}

func (l *CleanupList) add(owner *Session, path string, tree bool) {
	l.mutex.Lock()
	defer l.mutex.Unlock()
	if l.owned == nil {
		l.owned = map[*Session]map[string]bool{}
	}
	if l.owned[owner] == nil {
		l.owned[owner] = map[string]bool{}
	}
	l.owned[owner][path] = tree
}

func (l *CleanupList) drop(owner *Session, path string) {
	l.mutex.Lock()
	defer l.mutex.Unlock()
	delete(l.owned[owner], path)
}

// remove deletes what one session owns. The list stays, since a worker that has yet
// to stop may make a file again.
func (l *CleanupList) remove(owner *Session) error {
	l.mutex.Lock()
	owned := maps.Clone(l.owned[owner])
	l.mutex.Unlock()

	l.removing.Add(1)
	defer l.removing.Add(-1)
	var first error
	for _, path := range slices.Backward(slices.Sorted(maps.Keys(owned))) { // files before their folders
		remove := os.Remove
		if owned[path] {
			remove = os.RemoveAll
		}
		err := remove(path)
		stillInUse := !owned[path] && errors.Is(err, syscall.ENOTEMPTY)
		if err != nil && first == nil && !errors.Is(err, fs.ErrNotExist) && !stillInUse {
			first = fmt.Errorf("%s: %w", path, oserror.Cause(err))
		}
	}
	return first
}

// Removing reports whether files are being deleted right now.
func (l *CleanupList) Removing() bool { return l.removing.Load() > 0 }

func (l *CleanupList) forget(owner *Session) {
	l.mutex.Lock()
	defer l.mutex.Unlock()
	delete(l.owned, owner)
}

// Sweep removes the files of every session, giving up after a few seconds.
func (l *CleanupList) Sweep() {
	l.mutex.Lock()
	owners := slices.Collect(maps.Keys(l.owned))
	l.mutex.Unlock()
	within(sweepLimit, func() {
		for _, owner := range owners {
			_ = l.remove(owner) // the job is ending for a worse reason
		}
	})
}

// within runs work, and stops waiting for it after the limit.
func within(limit time.Duration, work func()) {
	done := make(chan struct{})
	go func() {
		defer close(done)
		work()
	}()
	select {
	case <-done:
	case <-time.After(limit):
	}
}
