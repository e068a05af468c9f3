package report

import (
	"fmt"
	"math"
	"strconv"
	"time"

	"github.com/mlior/mlior/internal/base/units"
	"github.com/mlior/mlior/internal/engine/payload"
	"github.com/mlior/mlior/internal/workload/grammar"
)

// methodKey heads the line that says what was flushed, evicted and shifted.
const methodKey = "method"

// entry is a key and its value, which the text and JSON formats print alike.
type entry struct {
	key, value string
	isText     bool
}

func word(key, value string) entry { return entry{key, value, true} }

func number[T ~int | ~int32 | ~int64](key string, value T) entry {
	return entry{key: key, value: strconv.FormatInt(int64(value), 10)}
}

func digit(key string, on bool) entry { return number(key, grammar.Digit(on)) }

func decimal(key string, value float64) entry { return precise(key, value, 4) }

func precise(key string, value float64, decimals int) entry {
	return entry{key, fixed(value, decimals), math.IsNaN(value)}
}

func length(key string, value, unit time.Duration) entry {
	return entry{key: key, value: grammar.Count(value, unit)}
}

func size(key string, bytes int64) entry {
	unit, name := units.MiB, "MiB"
	switch {
	case bytes < units.MiB:
		return word(key, fmt.Sprintf("%d bytes", bytes))
	case bytes >= units.TiB:
		unit, name = units.TiB, "TiB"
	case bytes >= units.GiB:
		unit, name = units.GiB, "GiB"
	}
	if bytes%unit == 0 {
		return word(key, fmt.Sprintf("%d %s", bytes/unit, name))
	}
	return word(key, fmt.Sprintf("%.2f %s", float64(bytes)/float64(unit), name))
}

func either(condition bool, yes, no string) string {
	if condition {
		return yes
	}
	return no
}

func (t *Test) parameters() []entry {
	return []entry{
		number("testID", t.ID), number("refnum", t.RefNum), word("api", t.API), word("platform", t.Platform),
		word("testFileName", t.JoinedPaths()), length("deadlineForStonewall", t.Deadline, time.Second),
		digit("stoneWallingWearOut", t.WearOut), length("maxTimeDuration", t.MaxDuration, time.Minute),
		length("outlierThreshold", t.Outlier, time.Second), word("options", "(null)"), digit("dryRun", t.DryRun),
		number("nodes", t.Nodes), number("memoryPerTask", t.MemoryPerTask), number("memoryPerNode", t.NodeMemory),
		number("tasksPerNode", t.TasksPerNode), number("repetitions", t.Repetitions), digit("multiFile", t.MultiFile),
		length("interTestDelay", t.TestDelay, time.Second), digit("fsync", t.Fsync), digit("fsyncperwrite", t.FsyncPerWrite),
		digit("useExistingTestFile", t.UseExisting), digit("uniqueDir", t.UniqueDir), digit("singleXferAttempt", t.SingleAttempt),
		digit("readFile", t.Read), digit("writeFile", t.Write), digit("filePerProc", t.FilePerProc),
		digit("reorderTasks", t.Reorder), number("reorderTasksRandom", t.ReorderRandom),
		number("reorderTasksRandomSeed", t.ReorderSeed), number("randomOffset", t.RandomOffset),
		digit("checkWrite", t.CheckWrite), digit("checkRead", t.CheckRead), number("dataPacketType", t.Data),
		digit("keepFile", t.Keep), digit("keepFileWithError", t.KeepWithError), digit("warningAsErrors", t.WarningAsErrors),
		number("verbose", t.Verbose),
		word("data packet type", either(t.Data == payload.Timestamp, "g", t.Data.String()[:1])), // IOR's "generic"
		number("setTimeStampSignature/incompressibleSeed", t.Signature), digit("collective", t.Collective),
		number("segmentCount", t.Segments), number("transferSize", t.Transfer), number("blockSize", t.Block),
	}
}

func (t *Test) options() []entry {
	entries := []entry{
		word("api", t.API), word("apiVersion", t.APIVersion), word("test filename", t.JoinedPaths()),
		word("access", either(t.FilePerProc, "file-per-process", "single-shared-file")),
		word("type", either(t.Collective, "collective", "independent")), number("segments", t.Segments),
		word("ordering in a file", either(t.RandomOffset > 0, "random", "sequential")),
	}
	add := func(inUse bool, more ...entry) {
		if inUse {
			entries = append(entries, more...)
		}
	}
	const order = "ordering inter file"
	add(!t.Reorder && t.ReorderRandom == 0, word(order, "no tasks offsets"))
	add(t.Reorder, word(order, "constant task offset"), number("task offset", t.NodeOffset))
	add(t.ReorderRandom > 0, word(order, "random task offset"), number("task offset", t.NodeOffset), number("reorder random seed", t.ReorderSeed))
	add(true, number("nodes", t.Nodes), number("tasks", t.Tasks), number("clients per node", t.TasksPerNode))
	add(t.MemoryPerTask > 0, size("memoryPerTask", t.MemoryPerTask))
	add(t.NodeMemory > 0, size("memoryPerNode", t.NodeMemory))
	onGPU := t.Backend() == "CUFILE"
	add(true, word("memoryBuffer", either(onGPU, "GPU", "CPU")), word("dataAccess", "CPU"),
		word("GPUDirect", either(onGPU && !t.Modules.CUFILE.ThroughHost, "1", "0")), number("repetitions", t.Repetitions),
		size("xfersize", t.Transfer), size("blocksize", t.Block), size("aggregate filesize", t.Geometry(t.Tasks).TotalBytes()))
	add(t.DryRun, digit("dryRun", true))
	add(t.Verbose > 0, number("verbose", t.Verbose))
	add(t.Deadline > 0, length("stonewallingTime", t.Deadline, time.Second), digit("stoneWallingWearOut", t.WearOut))
	add(t.Method != "", word(methodKey, t.Method))
	return entries
}
