package option

import (
	"os"
	"slices"

	"github.com/mlior/mlior/internal/engine/payload"
	"github.com/mlior/mlior/internal/workload/grammar"
	"github.com/mlior/mlior/result"
)

// The options whose default depends on the rest of the test. Giving one counts even if
// its value is IOR's default.
const (
	fsyncName   = "fsync"
	evictName   = "evict"
	dataName    = "data-packet-type"
	reorderName = "reorder-tasks"
)

var dependent = []string{fsyncName, evictName, dataName, reorderName}

const directName = "direct"

// directNames are the options that choose direct I/O. In a random test, giving one counts likewise.
var directNames = []string{directName, "posix.odirect"}

func (t *Test) given(name string) bool {
	return slices.ContainsFunc(t.Settings, func(setting result.Option) bool { return setting.Name == name })
}

// applyDefaults makes the test measure the storage, wherever the user has not chosen.
func (t *Test) applyDefaults() {
	if t.Classic {
		return
	}
	reads := (t.Read || t.CheckWrite) && t.TouchesFiles()
	if !t.given(fsyncName) {
		t.Fsync = t.Write && !t.FsyncPerWrite // -Y leaves nothing to flush
	}
	if !t.given(evictName) {
		t.Evict = reads
	}
	if !t.given(dataName) && t.Write && t.TouchesFiles() { // on DUMMY, making data would be all that is measured
		t.Data = payload.Unique
	}
	t.ShiftsByDefault = reads && !t.given(reorderName) && t.ReorderRandom == 0 && t.NodeOffset != 0
}

// preferDirect keeps the page cache from merging random writes, which would count calls that the
// storage never saw. It follows validation, so that it lets nothing pass that needs direct I/O.
func (t *Test) preferDirect() {
	if t.Classic || !t.Write || t.RandomOffset == 0 || t.FsyncPerWrite || slices.ContainsFunc(directNames, t.given) {
		return
	}
	traits := t.Traits()
	t.DirectByDefault = traits.MayDirect && (t.Transfer|t.Prefill)%int64(os.Getpagesize()) == 0
	t.Modules.Direct = t.DirectByDefault
}

// DetectsData reports whether the test takes its pattern from a file that an earlier one wrote.
func (t *Test) DetectsData() bool { return !t.Write && !t.Classic && !t.given(dataName) }

// Accepted lists the warnings that the user's settings ask for, which cost no phase its rate.
func (t *Test) Accepted() []result.WarningCode {
	var codes []result.WarningCode
	if t.Classic {
		codes = append(codes, result.SparseRead)
	}
	if t.Classic || !t.Fsync && !t.FsyncPerWrite {
		codes = append(codes, result.UnsyncedWrite)
	}
	if t.Classic || !t.Evict {
		codes = append(codes, result.CachedRead, result.SameHostRead, result.UncheckedCache)
	}
	return codes
}

// Options lists the settings in effect that differ from IOR's defaults, and any that undo
// mlior's. Results then show where two runs differ, whichever tool or version made them.
func (t *Test) Options() []result.Option {
	p := t.givenOptions()
	p.test.Fsync, p.test.Evict, p.test.Data, p.test.Reorder = t.Fsync, t.Evict, t.Data, t.Reorder || t.ShiftsByDefault
	for _, name := range dependent {
		option := p.Find(name)
		option.Given = option.Given || option.Value.String() != option.Initial
	}
	if t.DirectByDefault && t.Modules.Direct {
		grammar.Fill(p.Table, directName, &p.test.Modules.Direct, true)
	}
	return p.settings()
}
