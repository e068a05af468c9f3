package guard

import (
	"cmp"
	"io/fs"
	"regexp"
	"sync"
	"time"

	"github.com/mlior/mlior/internal/base/exit"
	"github.com/mlior/mlior/internal/base/lock"
	"github.com/mlior/mlior/ior/internal/option"
	"github.com/mlior/mlior/ior/internal/pattern"
)

var taskSuffix = regexp.MustCompile(`\.\d{8}(\.\d+)?$`)

// Locked is what the other ranks need to know of a test's locks.
type Locked struct {
	Files [][]byte // a path need not be UTF-8
	// Killed is when a run that was killed while writing IOR's patterns took one of them, if any did.
	Killed time.Time
}

// Lock keeps other runs from a test's files until Release. One rank calls it, and takes one lock
// for each path of -o, named after task 0's first file there.
func (g *Guard) Lock(test *option.Test, names pattern.Names, files int) (locked Locked, err error) {
	for _, path := range names.Paths[:min(len(names.Paths), files)] {
		first := pattern.Names{Paths: []string{path}, PerTask: names.PerTask, PerRepetition: names.PerRepetition}.File(0, 0)
		if names.PerTask && names.TaskFolder { // whose folders may not exist yet
			first += "-u"
		}
		var taken *lock.Lock
		var refusal error
		if err := g.watch(path, func() { taken, refusal = g.take(first, test.Force) }); err != nil || refusal != nil {
			return locked, cmp.Or(err, refusal)
		}
		if taken != nil {
			locked.Files, locked.Killed = append(locked.Files, []byte(taken.Name())), cmp.Or(taken.Abandoned, locked.Killed)
		}
	}
	return locked, nil
}

func (g *Guard) take(name string, force bool) (*lock.Lock, error) {
	first := locate(name)
	if err := g.checkUnreserved(name, first); err != nil { // or the result's lock would pass for another run's
		return nil, err
	}
	taken, held := g.locks[first.path]
	if held || first.err == nil && !first.info.Mode.IsRegular() && first.info.Mode.Type() != fs.ModeDevice {
		return taken, nil
	}
	// The name may be that of one task's file in a run with -F.
	leader := taskSuffix.ReplaceAllString(first.path, ".00000000$1")
	var err error
	if _, own := g.locks[leader]; !own && leader != first.path {
		err = lock.Check(lock.Beside(leader), force)
	}
	if err == nil {
		taken, err = g.takeLock(lock.Beside(first.path), force)
	}
	if err != nil {
		return nil, exit.Usagef("the test file %s %w; or change -o", name, err)
	}
	g.locks[first.path] = taken
	return taken, nil
}

// Killed tells every rank's guard what Lock returned.
func (g *Guard) Killed(test *option.Test, since time.Time) { g.killedSince[test.JoinedPaths()] = since }

// Release ends the locks.
func (g *Guard) Release() {
	var all sync.WaitGroup
	for _, taken := range g.locks {
		all.Go(taken.Release)
	}
	all.Wait()
}
