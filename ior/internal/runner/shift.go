package runner

import (
	"path/filepath"
	"slices"

	"github.com/mlior/mlior/internal/cluster"
	"github.com/mlior/mlior/ior/internal/option"
)

// chooseShift turns the default shift on where every task can read another host's data, and
// returns the reason where it cannot. Eviction then has to serve alone.
func (t *test) chooseShift() (obstacle string) {
	switch {
	case !t.ShiftsByDefault:
		return ""
	case t.session.Hosts.Count() == 1:
		return "one host" // IOR's -C does nothing there, so its command keeps the flag
	case cluster.Any(t.comm, t.leads && !t.extentsKnown()):
		obstacle = "how far each writer got is unknown"
	case t.DualMount || !t.sharesFiles():
		obstacle = "the hosts may not share the files"
	}
	t.ShiftsByDefault, t.Reorder = obstacle == "", obstacle == ""
	if obstacle != "" { // a job prints no report of IOR's to say it in
		t.session.Note("Each host read its own data, since " + obstacle + ".")
	}
	return obstacle
}

// extentsKnown reports whether a read can tell where a time limit stopped each writer. It is for rank 0.
func (t *test) extentsKnown() bool {
	if t.Write || t.Deadline == 0 || t.StatusFile != "" || t.WearOutTransfers > 0 {
		return true
	}
	return t.RandomOffset == 0 && (t.suite.written[t.names.File(0, 0)].geometry == t.geometry || t.Read && !t.CheckWrite && t.sizeTellsExtent())
}

// sizeTellsExtent reports whether each file ends where its writer stopped. It is not collective.
func (t *test) sizeTellsExtent() bool {
	traits := t.backend.Traits()
	return !t.geometry.Shared && t.RandomOffset == 0 && !traits.NoFiles && !traits.OwnFormat
}

// sharesFiles reports whether every host finds the same files under the test's names.
func (t *test) sharesFiles() bool {
	elsewhere := false
	t.session.Look("inspect", t.names.File(t.rank, 0), func() { elsewhere = t.leavesFolder() })
	if cluster.Any(t.comm, elsewhere) {
		return false
	}
	if t.geometry.Shared { // the checks have refused a folder that is not shared
		return true
	}
	return !slices.ContainsFunc(t.usedPaths(), func(path string) bool { return !t.session.Shared(filepath.Dir(path)) })
}

// leavesFolder reports whether this task's file may lie on storage of its own host, whatever
// its folder is on: behind a link or a device, or out of the next host's sight. It is not collective.
func (t *test) leavesFolder() bool {
	name := t.names.File(t.rank, 0)
	if info, err := t.backend.Lstat(name); err == nil && !info.Mode.IsRegular() {
		return true
	}
	if info, err := t.backend.Lstat(filepath.Dir(name)); err == nil && t.UniqueDir && !info.Mode.IsDir() {
		return true
	}
	if t.Write {
		return false
	}
	// No probe can be made in a read-only folder, but there the files themselves tell.
	_, err := t.backend.Stat(t.names.File(t.session.Hosts.Shifted(t.rank, 1), 0))
	return err != nil
}

// shiftWords says whose data is read, for the report.
func (t *test) shiftWords(obstacle string) string {
	switch {
	case obstacle != "":
		return "not shifted (" + obstacle + ")"
	case !t.shifts():
		return "not shifted"
	case t.session.Hosts.Count() == 1 || t.ReorderRandom == option.ShuffledTasks:
		return "shifted to another task"
	}
	return "shifted to another host"
}
