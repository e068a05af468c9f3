package doctor

import (
	"fmt"
	"os"
	"runtime"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/mlior/mlior/internal/base/host"
	"github.com/mlior/mlior/internal/base/units"
	"github.com/mlior/mlior/internal/base/version"
	"github.com/mlior/mlior/internal/native/dl"
)

func examineHost() []finding {
	name, _ := os.Hostname()
	cpus, memory, allowed := host.Affinity(), host.MemoryBytes(), host.AllowedBytes()
	findings := []finding{
		{"mlior", fine, fmt.Sprintf("%s (commit %s, %s)", version.Number, version.Commit(), runtime.Version())},
		{"system", fine, name + ", " + host.Kernel()},
		finding{"cores", fine, strings.TrimSpace(fmt.Sprintf("%d (%s) %s", len(cpus), host.CPUList(cpus), host.CPU()))}.
			advise(len(cpus) == 1, "several workers would share it: under mpirun, add --bind-to none"),
		finding{"memory", fine, fmt.Sprintf("%s, %s available", units.Bytes(memory), units.Bytes(host.AvailableBytes()))}.
			advise(allowed < memory/10*8, "this job may use only "+units.Bytes(allowed)+" (under Slurm, add --mem=0)"),
	}
	if dl.Preloaded() {
		findings = append(findings, finding{"LD_PRELOAD", caution, os.Getenv("LD_PRELOAD") + "; POSIX calls go through libc, so that it sees them"})
	}
	return findings
}

// fewFiles is a limit that thousands of ranks or workers in one process would reach.
const fewFiles = 8192

// manyThreads is what a host that saves several hundred shards at once needs.
const manyThreads = 1024

func examineLimits() []finding {
	count := func(n int64) string { return strconv.FormatInt(n, 10) }
	limit := func(name string, resource int, show func(int64) string, low uint64, advice string) finding {
		var limit unix.Rlimit
		if err := unix.Getrlimit(resource, &limit); err != nil || limit.Cur == unix.RLIM_INFINITY {
			return tried(name, "unlimited", err)
		}
		return finding{name, fine, show(int64(limit.Cur))}.advise(limit.Cur < low, advice)
	}
	threads := limit("threads", unix.RLIMIT_NPROC, count, fewFiles, "each worker of each rank needs one (ulimit -u)")
	if err := host.CheckThreads(manyThreads, 1, 0); err != nil {
		threads = threads.advise(true, fmt.Sprintf("for %d at once, %v", manyThreads, err))
	}
	return []finding{
		limit("open files", unix.RLIMIT_NOFILE, count, fewFiles, "each worker of each --np rank needs one (ulimit -n)"),
		threads,
		limit("file size", unix.RLIMIT_FSIZE, units.Bytes, unix.RLIM_INFINITY, "writes past this fail (ulimit -f)"),
		limit("address space", unix.RLIMIT_AS, units.Bytes, unix.RLIM_INFINITY, "buffers and MMAP's files count against it (ulimit -v)"),
		limit("locked memory", unix.RLIMIT_MEMLOCK, units.Bytes, uint64(units.GiB), "MPI over InfiniBand or RoCE needs more (ulimit -l)"),
	}
}
