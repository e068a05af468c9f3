package guard

import (
	"io/fs"
	"regexp"
	"sync"
	"time"

	"github.com/mlior/mlior/internal/exit"
	"github.com/mlior/mlior/internal/ior/option"
	"github.com/mlior/mlior/internal/ior/pattern"
	"github.com/mlior/mlior/internal/lock"
)

var taskSuffix = regexp.MustCompile(`\.\d{8}(\.\d+)?$`)

// Lock keeps other runs from a test's files until Release. One rank calls it, and takes one lock
// for each path of -o, named after task 0's first file there. It returns when a run that was
// killed took one of them, or the zero time.
func (g *Guard) Lock(test *option.Test, names pattern.Names, files int) (killed time.Time, err error) {
	for _, path := range names.Paths[:min(len(names.Paths), files)] {
		first := pattern.Names{Paths: []string{path}, PerTask: names.PerTask, PerRepetition: names.PerRepetition}.File(0, 0)
		if names.PerTask && names.TaskFolder { // whose folders may not exist yet
			first += "-u"
		}
		var taken *lock.Lock
		var busy error
		if err := g.watch(path, func() { taken, busy = g.take(locate(first), test.Force) }); err != nil {
			return killed, err
		}
		if busy != nil {
			return killed, exit.Usagef("the test file %s %w; or change -o", path, busy)
		}
		if taken != nil && !taken.Abandoned.IsZero() {
			killed = taken.Abandoned
		}
	}
	return killed, nil
}

func (g *Guard) take(first place, force bool) (*lock.Lock, error) {
	taken, held := g.locks[first.path]
	if held || first.err == nil && !first.info.Mode().IsRegular() && first.info.Mode().Type() != fs.ModeDevice {
		return taken, nil
	}
	// The name may be that of one task's file in a run with -F.
	leader := taskSuffix.ReplaceAllString(first.path, ".00000000$1")
	if _, own := g.locks[leader]; !own && leader != first.path {
		if err := lock.Check(lock.Beside(leader), force); err != nil {
			return nil, err
		}
	}
	taken, err := lock.Take(lock.Beside(first.path), force)
	if err == nil {
		g.locks[first.path] = taken
	}
	return taken, err
}

// Killed tells every rank's guard what Lock returned.
func (g *Guard) Killed(test *option.Test, since time.Time) { g.killedSince[test] = since }

// Release ends the locks.
func (g *Guard) Release() {
	var all sync.WaitGroup
	for _, taken := range g.locks {
		all.Go(taken.Release)
	}
	all.Wait()
}
