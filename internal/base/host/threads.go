package host

import (
	"fmt"
	"math"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/mlior/mlior/internal/base/units"
)

const (
	// runtimeThreads is how many threads Go keeps for itself: for its monitor, signals, timers and main.
	runtimeThreads = 4
	// heapReserve is the address space that Go's heap takes when it next grows.
	heapReserve = 128 * units.MiB
	// defaultStack is a thread's stack where ulimit -s is unlimited.
	defaultStack = 2 * units.MiB
)

// CheckThreads fails if a limit would keep this process from running so many threads, with
// so many more bytes mapped, while the host's other processes of the run do the same.
// It has to be known beforehand, because Go ends the process when a thread cannot start.
func CheckThreads(threads, processes int, bytes int64) error {
	const status = "/proc/self/status"
	each := int64(threads) + runtimeThreads - quantity(status, "Threads")
	if each <= 0 {
		return nil
	}
	all := each * int64(processes)
	refuse := func(needed, room int64, limit string) error {
		return fmt.Errorf("not enough threads: %s leaves room for %d more, and the run needs %d", limit, max(room, 0), needed)
	}
	if limit, limited := resourceLimit(unix.RLIMIT_AS); limited {
		stack, limited := resourceLimit(unix.RLIMIT_STACK)
		if !limited {
			stack = defaultStack
		}
		if room := (limit - quantity(status, "VmSize") - heapReserve - bytes) / (stack + int64(os.Getpagesize())); room < each {
			return refuse(each, room, fmt.Sprintf("ulimit -v (%s, with %s of buffers and a stack of %s for each thread)",
				units.Bytes(limit), units.Bytes(bytes), units.Bytes(stack)))
		}
	}
	// The limit does not bind root. The count of the whole machine usually spares a look at every process.
	if limit, limited := resourceLimit(unix.RLIMIT_NPROC); limited && os.Getuid() != 0 && limit-machineThreads() < all {
		if room := limit - userThreads(); room < all {
			return refuse(all, room, fmt.Sprintf("ulimit -u (%d)", limit))
		}
	}
	for _, group := range controlGroups("pids") {
		if limit, limited := group.number("pids.max"); limited {
			if running, _ := group.number("pids.current"); limit-running < all {
				return refuse(all, limit-running, fmt.Sprintf("the control group's pids.max (%d)", limit))
			}
		}
	}
	return nil
}

func resourceLimit(resource int) (int64, bool) {
	var limit unix.Rlimit
	err := unix.Getrlimit(resource, &limit)
	return int64(limit.Cur), err == nil && limit.Cur <= math.MaxInt64
}

// machineThreads reads the count of all threads, which follows the slash in "0.1 0.2 0.3 1/234 567".
func machineThreads() (count int64) {
	load, _ := os.ReadFile("/proc/loadavg")
	_, rest, _ := strings.Cut(string(load), "/")
	_, _ = fmt.Sscan(rest, &count) // An unknown count stays 0.
	return count
}

// userThreads counts the threads of this user's processes.
func userThreads() (count int64) {
	processes, _ := filepath.Glob("/proc/[0-9]*/status")
	for _, status := range processes {
		if strings.HasPrefix(field(status, "Uid"), strconv.Itoa(os.Getuid())+"\t") {
			count += quantity(status, "Threads")
		}
	}
	return count
}
