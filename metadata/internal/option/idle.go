package option

import (
	"slices"
	"strings"
)

// Idle says why an option would do nothing beside the others, whatever its value, in words that
// follow "has no effect". It returns "" for one that has an effect.
func (d *Draft) Idle(name string) string {
	t := d.test
	t.choosePhases(d.given)
	return t.idle(name)
}

// idle leaves out -w, -e, -G and -W in a run that only looks at files or removes them: scripts
// give all the runs on one tree the same options.
func (t *Test) idle(name string) string {
	if reason := t.Modules.Idle(t.API, name); reason != "" {
		return reason
	}
	for _, rule := range []struct {
		holds           bool
		reason, options string
	}{
		{true, "in mlior, which times a phase from one barrier to the next", "no-barriers"},
		{!t.Files, "on folders", "file-size read-size data-packet-type signature fsync-per-write mknod direct posix.odirect save-per-op-data-csv stripe stripe-count stripe-size"},
		{!t.Stat && !t.Reads(), "in a test with neither stat nor read", "random random-seed evict"},
		{t.Last == 0, "without -l", "first step"},
		{t.Mknod, "with -k, which opens no file", "fsync-per-write"},
	} {
		if rule.holds && slices.Contains(strings.Fields(rule.options), name) {
			return rule.reason
		}
	}
	return ""
}
