package option

import (
	"slices"
	"strings"

	"github.com/mlior/mlior/internal/target/backends"
)

// Idle says why an option would do nothing in the test, whatever its value, in words that
// follow "has no effect". It returns "" for one that has an effect.
func (t *Test) Idle(name string) string {
	if reason := t.Modules.Idle(t.API, name); reason != "" {
		return reason
	}
	reads, checks := t.Read || t.CheckWrite, t.CheckRead || t.CheckWrite
	shifts := t.Reorder || t.ReorderRandom > 0 || !t.Classic && !t.given(reorderName)
	for _, rule := range []struct {
		holds           bool
		reason, options string
	}{
		{!t.Write, "in a test that does not write", "fsync fsync-per-write use-existing-test-file random-prefill " +
			"mpiio.preallocate hdf5.noFill hdf5.setAlignment hdf5.chunkSize dummy.delay-create dummy.delay-sync"},
		{!reads, "in a test that does not read", "evict reorder-tasks reorder-tasks-random reorder-tasks-random-seed task-per-node-offset"},
		{!t.Write && !checks && t.RandomOffset == 0, "in a test that neither writes nor verifies", "data-packet-type set-time-stamp-signature"},
		{!t.Write && (t.CheckRead || !t.Read), "on a read that verifies", "inter-io-delay"},
		{!t.Write && !t.Read, "on -W, which is not timed", "min-time-duration stone-walling-wear-out inter-test-delay"},
		{t.Phases() == 1, "in a test of one phase", "max-time-duration"},
		{!strings.EqualFold(t.API, "MPIIO") && !strings.EqualFold(t.API, "HDF5"), "on " + strings.ToUpper(t.API), "collective"},
		{strings.EqualFold(t.API, "DUMMY"), "on DUMMY", "evict use-existing-test-file keep-file-with-error unique-dir"},
		{!t.FilePerProc, "without -F", "unique-dir"},
		{t.Keep, "with -k", "keep-file-with-error"},
		{t.RandomOffset == 0, "without -z", "random-offset-seed random-prefill"},
		{t.ReorderRandom == 0, "without -Z", "reorder-tasks-random-seed"},
		{t.ReorderRandom == ShuffledTasks, "with -Z -Z", "task-per-node-offset"},
		{!shifts, "without -C or -Z", "task-per-node-offset"},
		{t.Deadline == 0, "without -D", "stone-walling-wear-out"},
		{!t.WearOut, "without stoneWallingWearOut", "wear-out-limit"},
		{t.MemoryPerTask > 0, "with memoryPerTask", "memory-per-node"},
		{t.Verbose == 0, "without -v", "summary-always"},
	} {
		if rule.holds && slices.Contains(strings.Fields(rule.options), name) {
			return rule.reason
		}
	}
	return ""
}

// idleNotes names the settings that do nothing in this test. IOR accepts them, and its scripts
// carry them from one test into the next, so they are not refused.
func (t *Test) idleNotes() (notes []string) {
	var p *parser
	for _, setting := range t.Settings {
		reason := t.Idle(setting.Name)
		if reason == "" || t.twinWorks(setting.Name) {
			continue
		}
		if p == nil {
			p = t.givenOptions()
		}
		if option := p.Find(setting.Name); setting.Value != option.Initial {
			notes = append(notes, backends.NoEffect(option.Flag(option.Name), reason))
		}
	}
	return notes
}

// twinWorks reports an option that -H or -U set for both MPI back ends, one of which the test uses.
func (t *Test) twinWorks(name string) bool {
	mpiio, hdf5 := &t.Modules.MPIIO, &t.Modules.HDF5
	twinned := strings.HasSuffix(name, ".showHints") && mpiio.ShowHints == hdf5.ShowHints ||
		strings.HasSuffix(name, ".hintsFileName") && mpiio.HintsFile == hdf5.HintsFile
	return twinned && t.Idle("collective") == ""
}
