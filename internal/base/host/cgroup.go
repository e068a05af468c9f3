package host

import (
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
)

// controlGroup is the folder of a control group, of version 1 or 2.
type controlGroup string

// controlGroups lists the groups whose limits on one resource bind this process: its own and those above.
func controlGroups(controller string) (groups []controlGroup) {
	memberships, _ := os.ReadFile("/proc/self/cgroup")
	for line := range strings.Lines(string(memberships)) {
		root := "/sys/fs/cgroup"
		path, found := strings.CutPrefix(line, "0::")
		if !found {
			root = filepath.Join(root, controller)
			_, path, found = strings.Cut(line, ":"+controller+":")
		}
		for path = filepath.Join("/", strings.TrimSpace(path)); found; path = filepath.Dir(path) {
			groups = append(groups, controlGroup(filepath.Join(root, path)))
			found = path != "/"
		}
	}
	return groups
}

// number reads the first of the files that holds a number. A file that sets no limit holds "max".
func (g controlGroup) number(names ...string) (int64, bool) {
	for _, name := range names {
		text, _ := os.ReadFile(filepath.Join(string(g), name))
		if value, err := strconv.ParseInt(strings.TrimSpace(string(text)), 10, 64); err == nil {
			return value, true
		}
	}
	return 0, false
}

func (g controlGroup) memoryLimit() (int64, bool) {
	return g.number("memory.max", "memory.limit_in_bytes")
}

// memoryHeld returns the bytes that the group uses, less the caches that the kernel would give up.
func (g controlGroup) memoryHeld() int64 {
	caches := []string{"active_file", "inactive_file", "slab_reclaimable"}
	held, isVersion2 := g.number("memory.current")
	if !isVersion2 {
		caches = []string{"total_active_file", "total_inactive_file"}
		held, _ = g.number("memory.usage_in_bytes")
		kernel, _ := g.number("memory.kmem.usage_in_bytes") // This is mostly cached names and inodes.
		held -= kernel
	}
	statistics, _ := os.ReadFile(filepath.Join(string(g), "memory.stat"))
	for line := range strings.Lines(string(statistics)) {
		if name, value, _ := strings.Cut(strings.TrimSpace(line), " "); slices.Contains(caches, name) {
			bytes, _ := strconv.ParseInt(value, 10, 64)
			held -= bytes
		}
	}
	return max(held, 0)
}
