// Package host reports facts about this machine and its file systems.
package host

import (
	"fmt"
	"os"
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

// AvailableBytes returns the memory that could be allocated now, within what the
// process's control groups have left; 0 if unknown.
func AvailableBytes() int64 {
	available := meminfo("MemAvailable")
	for _, group := range controlGroups("memory") {
		if limit, limited := group.memoryLimit(); limited {
			available = min(available, max(limit-group.memoryHeld(), 1))
		}
	}
	return available
}

// AllowedBytes returns the machine's RAM, or what the process's control groups allow if that is less.
func AllowedBytes() int64 {
	allowed := MemoryBytes()
	for _, group := range controlGroups("memory") {
		if limit, limited := group.memoryLimit(); limited {
			allowed = min(allowed, limit)
		}
	}
	return allowed
}

func meminfo(key string) int64 { return quantity("/proc/meminfo", key) }

// quantity returns a field that is a count or a size, the second in bytes; 0 if there is none.
func quantity(path, key string) int64 {
	digits, inKiB := strings.CutSuffix(field(path, key), " kB")
	value, _ := strconv.ParseInt(digits, 10, 64)
	if inKiB {
		return value << 10
	}
	return value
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
