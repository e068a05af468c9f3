// Package host reports facts about this machine and its file systems.
package host

import (
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"
)

// Kernel returns the kernel's name, release and machine, as uname does.
func Kernel() string {
	var name unix.Utsname
	if unix.Uname(&name) != nil {
		return ""
	}
	text := unix.ByteSliceToString
	return text(name.Sysname[:]) + " " + text(name.Release[:]) + " " + text(name.Machine[:])
}

// CPU returns the processor's model name, where the kernel gives one.
func CPU() string { return field("/proc/cpuinfo", "model name") }

// BootID is equal in processes that run on one kernel, in containers too. It is empty if unknown.
func BootID() string {
	boot, _ := os.ReadFile("/proc/sys/kernel/random/boot_id")
	return strings.TrimSpace(string(boot))
}

// ClockID is equal in processes that share a monotonic clock, given equal host names.
func ClockID() string {
	namespace, _ := os.Readlink("/proc/self/ns/time")
	return BootID() + namespace
}

// Affinity returns the CPUs that this process may run on, in order.
func Affinity() []int {
	var set unix.CPUSet
	if unix.SchedGetaffinity(os.Getpid(), &set) != nil {
		return nil
	}
	cpus := make([]int, 0, set.Count())
	for cpu := 0; len(cpus) < cap(cpus); cpu++ {
		if set.IsSet(cpu) {
			cpus = append(cpus, cpu)
		}
	}
	return cpus
}

// CPUList prints ordered CPU numbers as the kernel does: "0-3,8".
func CPUList(cpus []int) string {
	var ranges []string
	for first := 0; first < len(cpus); {
		last := first
		for last+1 < len(cpus) && cpus[last+1] == cpus[last]+1 {
			last++
		}
		if last == first {
			ranges = append(ranges, strconv.Itoa(cpus[first]))
		} else {
			ranges = append(ranges, fmt.Sprintf("%d-%d", cpus[first], cpus[last]))
		}
		first = last + 1
	}
	return strings.Join(ranges, ",")
}

// MemoryBytes returns the machine's RAM.
func MemoryBytes() int64 { return meminfo("MemTotal") }

// AvailableBytes returns the memory that could be allocated now, within any limit of
// the process's control group; 0 if unknown.
func AvailableBytes() int64 {
	available := meminfo("MemAvailable")
	groups, _ := os.ReadFile("/proc/self/cgroup")
	for line := range strings.Lines(string(groups)) {
		root, name := "/sys/fs/cgroup", "memory.max"
		group, found := strings.CutPrefix(line, "0::")
		if !found {
			root, name = "/sys/fs/cgroup/memory", "memory.limit_in_bytes"
			_, group, found = strings.Cut(line, ":memory:")
		}
		for group = filepath.Join("/", strings.TrimSpace(group)); found; group = filepath.Dir(group) {
			text, _ := os.ReadFile(filepath.Join(root, group, name))
			if limit, err := strconv.ParseInt(strings.TrimSpace(string(text)), 10, 64); err == nil {
				available = min(available, limit)
			}
			found = group != "/"
		}
	}
	return available
}

func meminfo(key string) int64 {
	kibibytes, _ := strconv.ParseInt(strings.TrimSuffix(field("/proc/meminfo", key), " kB"), 10, 64)
	return kibibytes << 10
}

// field returns the first value of a key in a file of "key: value" lines.
func field(path, key string) string {
	text, _ := os.ReadFile(path)
	for line := range strings.Lines(string(text)) {
		if name, value, _ := strings.Cut(line, ":"); strings.TrimSpace(name) == key {
			return strings.TrimSpace(value)
		}
	}
	return ""
}
