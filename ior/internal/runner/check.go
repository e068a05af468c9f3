package runner

import (
	"fmt"
	"math"
	"path/filepath"

	"github.com/mlior/mlior/internal/base/exit"
	"github.com/mlior/mlior/internal/cluster"
	"github.com/mlior/mlior/internal/engine"
	"github.com/mlior/mlior/internal/native/libmpi"
	"github.com/mlior/mlior/internal/target/backends"
	"github.com/mlior/mlior/ior/internal/guard"
)

// namesChecked bounds the look ahead at names that hold the repetition. Later names are checked when their turn comes.
const namesChecked = 1000

// check refuses what would fail or do harm, before any test has touched a file.
func (t *test) check() error {
	hosts := cluster.Locate(t.comm)
	steps := []func() error{
		func() error { return t.agree(t.watch("check", "the report and status files", t.checkReports)) },
		func() error { return t.checkMemory(hosts) },
		t.checkBackend,
	}
	if t.TouchesFiles() {
		steps = append(steps, t.checkMPIPath, t.lock, func() error { return t.checkFiles(hosts) })
	}
	for _, step := range steps {
		if err := step(); err != nil {
			return err
		}
	}
	t.suite.touched = t.suite.touched || t.Write
	return nil
}

func (t *test) agree(err error) error { return cluster.Agree(t.comm, err) }

// watch puts a look at the storage under the stall watch, even before the test has a session.
// The look words its own errors. It is not collective.
func (t *test) watch(action, subject string, look func() error) (err error) {
	t.suite.group.On(t.comm).Look(action, subject, func() { err = look() })
	return err
}

// lock refuses files that another run is using.
func (t *test) lock() (err error) {
	var locked guard.Locked
	if t.leads {
		locked, err = t.suite.guard.Lock(t.Test, t.names, t.geometry.Files())
	}
	locked = cluster.Broadcast(t.comm, locked)
	t.suite.guard.Killed(t.Test, locked.Killed)
	if !t.leads && !t.comm.InProcess() { // a rank that aborts the run leaves rank 0 no time to release them
		for _, file := range locked.Files {
			t.suite.peerLocks.Own(string(file))
		}
	}
	return t.agree(err)
}

// firstTime reports whether something is still to be checked on this set of ranks.
func (t *test) firstTime(what string) bool {
	key := fmt.Sprint(what, " on ", t.comm.Size())
	first := !t.suite.checked[key]
	t.suite.checked[key] = true
	return first
}

// checkBackend loads a later test's library now. The first test's is loaded in time anyway.
func (t *test) checkBackend() error {
	if !t.firstTime(t.Backend()) || t.id == 0 {
		return nil
	}
	backend, err := backends.Open(t.comm, backends.Request{Location: t.names.Paths[0], API: t.Backend(), Options: t.BackendOptions()})
	if err == nil {
		err = backend.Close()
	}
	return t.agree(err)
}

// checkMPIPath refuses a name that the MPI library would not open.
func (t *test) checkMPIPath() error {
	if !t.Traits().UsesMPI {
		return nil
	}
	// Whatever keeps the library from loading is for the back end to report.
	native, err := libmpi.CommOf(t.comm, t.Backend())
	if err != nil {
		return t.agree(nil)
	}
	name := t.names.File(t.rank, t.Repetitions-1) // the longest
	if _, err = native.Library.Spell(name); err != nil {
		err = exit.Usagef("-a %s cannot open the test file %s: %w", t.API, name, err)
	}
	return t.agree(err)
}

// usedPaths returns the paths of -o that get a file. It is not collective.
func (t *test) usedPaths() []string {
	return t.names.Paths[:min(len(t.names.Paths), t.geometry.Files())]
}

func (t *test) checkFiles(hosts *cluster.Hosts) error {
	first, err := t.checkTargets()
	if err = t.agree(err); err != nil {
		return err
	}
	if t.DualMount || cluster.Any(t.comm, first.Device || first.Linked) {
		return t.agree(t.checkLayout(filepath.Dir(first.Path))) // the names do not tell where the data goes
	}
	paths := t.usedPaths()
	for number, path := range paths {
		folder := filepath.Dir(path)
		if err := t.agree(t.checkLayout(folder)); err != nil {
			return err
		}
		needs := engine.Needs{Hint: spaceHint}
		needs.Shared = (t.geometry.Shared || t.shifts() && (t.Read || t.CheckWrite)) && t.firstTime("folder "+folder)
		if t.manages() && t.rank%len(paths) == number {
			needs.Bytes = t.spaceNeeded(first)
		}
		if err := t.suite.group.On(t.comm).Using(backends.At(folder)).CheckFolder(hosts, folder, needs); err != nil {
			return err
		}
	}
	return nil
}

// checkTargets inspects the files that this rank manages, and returns the first.
func (t *test) checkTargets() (first guard.Target, err error) {
	if !t.manages() {
		name := t.names.File(t.rank, 0)
		return first, t.watch("inspect", name, func() error { return guard.CheckFolder(name) })
	}
	names := 1
	if t.MultiFile {
		names = min(t.Repetitions, namesChecked)
	}
	for repetition := names - 1; repetition >= 0; repetition-- {
		name := t.names.File(t.rank, repetition)
		if first, err = t.suite.guard.Inspect(t.Test, name); err != nil {
			return first, err
		}
		if !first.Exists && !t.Write && !t.suite.touched && (repetition == 0 || t.MaxDuration == 0) {
			return first, exit.Usagef("the test file %s does not exist: write it first with -w -k and the same -o, -F and -m", name)
		}
	}
	return first, nil
}

func (t *test) checkLayout(folder string) error {
	if !t.leads {
		t.Layout.Prepare(folder)
		return nil
	}
	return t.Layout.Check(folder)
}

// spaceNeeded is what this rank's files will add. A time limit makes that unknowable.
func (t *test) spaceNeeded(existing guard.Target) int64 {
	if !t.Write || t.MayStopEarly() || t.Force {
		return 0
	}
	needed := max(t.geometry.FileBytes()-existing.Bytes, 0)
	if copies := int64(t.Repetitions); t.MultiFile && t.Keep && t.MaxDuration == 0 {
		needed = min(needed, math.MaxInt64/copies/int64(t.geometry.Files())) * copies
	}
	return needed
}

func spaceHint(float64) string {
	return "lower -b or -s, set a time limit with -D, or give --force to try anyway"
}
