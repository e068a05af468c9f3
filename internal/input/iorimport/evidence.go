package iorimport

import (
	"fmt"
	"strings"

	"github.com/mlior/mlior/internal/base/units"
	"github.com/mlior/mlior/internal/engine/payload"
	"github.com/mlior/mlior/internal/target"
	"github.com/mlior/mlior/result"
)

// shortSeconds is the limit for the warning short-phase, as in mlior's own runs.
const shortSeconds = 3

const inMemory = "the files were in memory; ask for a run on the storage"

// witness gives the phases of one test, in order, the evidence that the output holds for them,
// and a warning for what it lacks.
type witness struct {
	*test
	run      *result.Run
	syncNote string // IOR's warning about a flush
	causes   map[result.PhaseName]result.WarningCode

	// These describe the phases so far.
	written *result.Phase // the write of this repetition
	reads   int
}

func warn(phase *result.Phase, code result.WarningCode, message string) {
	phase.Warnings = append(phase.Warnings, result.Warning{Code: code, Message: message})
}

func (w *witness) judge(phase *result.Phase, r row) {
	switch {
	case phase.Withheld():
		warn(phase, w.causes[phase.Name], "mlior printed no rate for the "+string(phase.Name)+", since it would not have been the storage's; ask for the run's warnings or its --result")
		return
	case w.run.Access.API == "DUMMY":
		warn(phase, result.Synthetic, "the DUMMY back end touches no storage")
	case phase.Name == result.Write:
		w.judgeFlush(phase, w.wrongSize(phase, r))
		w.judgeData(phase)
		w.written = phase
	default:
		w.judgeHoles(phase, w.wrongSize(phase, r))
		w.judgeCache(phase)
		w.written, w.reads = nil, w.reads+1
	}
	if strings.Contains(w.settings["method"], "rates are of memory") || strings.HasPrefix(w.settings["test filename"], "/dev/shm/") {
		warn(phase, result.MemoryFS, inMemory)
	}
	warnIfShort(phase)
}

func warnIfShort(phase *result.Phase) {
	if phase.Seconds < shortSeconds {
		warn(phase, result.ShortPhase, fmt.Sprintf("the phase took %s, under %d s; ask for a larger run", units.Seconds(phase.Seconds), shortSeconds))
	}
}

// wrongSize says how the files' size contradicts the row, or returns "". A time limit, a read
// and a reused file all explain files that are larger than what moved. Nothing explains smaller ones.
func (w *witness) wrongSize(phase *result.Phase, r row) string {
	moved, stat := r.count(rowMoved), r.count(rowStat)
	mayBeLarger := phase.Name == result.Read || w.on("stonewallingTime") || w.switchState("useExistingTestFile") == on
	switch {
	case moved > 0 && r.fields[rowStat] != "" && (stat < moved || (stat > moved && !mayBeLarger)):
		return fmt.Sprintf("the files hold %s, but the %s moved %s", units.Bytes(stat), phase.Name, units.Bytes(moved))
	case r.exceeds(max(moved, w.run.Plan.Bytes)):
		return fmt.Sprintf("the rate and the time come to %s, which is more than the files hold", units.Bytes(phase.Bytes))
	default:
		return ""
	}
}

func (w *witness) judgeFlush(phase *result.Phase, wrongSize string) {
	asked, doubt := w.flushState(), ""
	switch {
	case w.syncNote != "":
		doubt = fmt.Sprintf("IOR warned %q, so the data may not have reached the storage; ask for a run without that warning", w.syncNote)
	case wrongSize != "":
		doubt = wrongSize + "; ask for a run that writes each byte once"
	case asked == off:
		doubt = "IOR's clock stopped before the data was flushed; ask for a run that gives -e once"
	case asked == unshown:
		warn(phase, result.UncheckedCache, "the output does not show whether the data was flushed; ask for a run with -e on its command line and no script")
		return
	case w.command.values["summaryfile"] != "" && !w.command.byMlior:
		warn(phase, result.UncheckedCache, "IOR leaves its warnings out of a summaryFile, so a failed flush would not show; ask for a run without one")
		return
	}
	if phase.Flushed = new(doubt == ""); doubt != "" {
		warn(phase, result.UnsyncedWrite, doubt)
	}
}

func (w *witness) judgeData(phase *result.Phase) {
	access := w.run.Access
	geometry := target.Geometry{Tasks: 1, BlockBytes: access.BlockBytes, TransferBytes: access.TransferBytes, Segments: access.Segments}
	if access.SharedFile {
		geometry.Tasks = w.run.Ranks
	}
	const cure = "; ask for a run of IOR 4 with -l random, or of mlior"
	switch kind, err := payload.ParseKind(access.Data); {
	case err != nil:
		warn(phase, result.ReducibleData, "the output does not show the data pattern, and most of IOR's compress"+cure)
	case kind == payload.Random && kind.Reducible(geometry):
		warn(phase, result.ReducibleData, "IOR's random pattern repeats at offsets a multiple of 128 MiB apart, so the storage may deduplicate it; "+
			"ask for a transfer size that is an odd multiple of 4k, such as -t 1028k, or for a run of mlior")
	case kind.Reducible(geometry):
		warn(phase, result.ReducibleData, "the "+access.Data+" pattern compresses or deduplicates, so the storage may keep far less than was written"+cure)
	}
	oneByOne := w.direct() || (w.flushState() == on && w.switchState("fsyncperwrite") == on)
	if access.Random && !oneByOne {
		warn(phase, result.MergedWrites, "the page cache may have merged these random writes; ask for a run with --posix.odirect or -Y")
	}
}

func (w *witness) judgeHoles(phase *result.Phase, wrongSize string) {
	stoppedApart := w.on("stonewallingTime") && !w.on("stoneWallingWearOut") && w.written != nil && w.written.Bytes != w.run.Plan.Bytes
	switch {
	case wrongSize != "":
		warn(phase, result.SparseRead, wrongSize+", so some was not there or was read twice; ask for a run that reads each byte once")
	case stoppedApart && w.run.Access.SharedFile && !strings.HasPrefix(w.settings["ordering inter file"], "no"):
		warn(phase, result.SparseRead, "the time limit stopped the writers at different places, so others may have read holes; ask for a run with -O stoneWallingWearOut=1")
	}
}

func (w *witness) judgeCache(phase *result.Phase) {
	const cure = "; ask for a run with --posix.odirect, or with -w -r -C on two or more hosts"
	if w.command.byMlior && strings.Contains(w.settings["method"], "cache evicted") { // mlior withholds the rate if that did not work.
		phase.Evicted = new(true)
		return
	}
	if w.direct() {
		return
	}
	switch doubt := w.doubtOfShift(); {
	case w.written == nil && w.reads > 0:
		warn(phase, result.CachedRead, "an earlier repetition read the same data"+cure)
	case w.written == nil:
		warn(phase, result.UncheckedCache, "the output does not show which hosts wrote or last read the data"+cure)
	case w.readsOnSameHost():
		phase.SameHostShare = new(1.0)
		warn(phase, result.SameHostRead, "the data was read on the host that wrote it"+cure)
	case doubt != "":
		warn(phase, result.UncheckedCache, doubt+cure)
	default:
		phase.SameHostShare = new(0.0)
	}
}

// readsOnSameHost reports whether every task is sure to have read what its own host wrote.
func (w *witness) readsOnSameHost() bool {
	order, hosts := w.settings["ordering inter file"], int64(w.run.Hosts)
	return hosts == 1 || (strings.HasPrefix(order, "no") && !w.run.Access.Random) ||
		(strings.HasPrefix(order, "constant") && w.evenHosts() && w.taskOffset()%hosts == 0)
}

func (w *witness) evenHosts() bool {
	return int64(w.run.Ranks) == int64(w.run.Hosts)*w.count("clients per node")
}

// statedHosts reports whether a directive or a variable overrode what IOR saw of the hosts.
func (w *witness) statedHosts() bool {
	return w.command.values["numnodes"] != "" || w.command.values["numtasksonnode0"] != "" || w.faked
}

// doubtOfShift says why a task may have met data in its host's cache, or returns "" if none can have.
func (w *witness) doubtOfShift() string {
	hosts, offset, access := int64(w.run.Hosts), w.taskOffset(), w.run.Access
	switch {
	case !strings.HasPrefix(w.settings["ordering inter file"], "constant"):
		return "a task may have read what its own host wrote"
	case !w.evenHosts() || w.statedHosts():
		return "the hosts' numbers of tasks are unequal or were stated by hand, so -C may have landed on the same host"
	case w.settings["nodes"] == "" && offset%hosts*w.count("clients per node")%hosts == 0: // IOR prints its nodes since it looks at their order.
		return "this IOR takes neighbouring tasks to share a host, and if they were dealt out in turn, -C landed on the same host"
	case access.Collective && access.SharedFile:
		return "collective calls may have been served by the hosts that wrote for them"
	case access.Random && w.value("randomOffset") != "1", w.value("minTimeDuration") != "" && w.value("minTimeDuration") != "0":
		return "a task may have read the same data twice"
	case (offset-2)%hosts == 0 && w.switchState("checkWrite") != off: // Up to IOR 4.0, -W reads two hosts away.
		return "the check after the write may have read the same data on the same host"
	case w.reads > 0 && w.switchState("useExistingTestFile") != off:
		return "an earlier repetition read the same file on the same host"
	default:
		return ""
	}
}

// direct reports whether the calls are sure to have passed the page cache by. A script can undo the command's option unseen.
func (w *witness) direct() bool { return w.run.Access.Direct && w.command.whole() }
