package iorimport

import (
	"fmt"
	"slices"
	"strings"

	"github.com/mlior/mlior/internal/figures"
	"github.com/mlior/mlior/result"
)

// miscount says why a phase's rate is not one of real work, or returns "".
func (r *mdtestRun) miscount(name result.PhaseName) string {
	items, perFolder := r.count("items"), r.count("items-per-dir")
	switch {
	case r.failures[name] != "":
		return fmt.Sprintf("mdtest counted operations that failed (%s)", r.failures[name])
	case r.byMlior():
		return ""
	case r.test.items == 0:
		return "it had no items to test"
	case r.on("no-barriers") && strings.HasPrefix(r.version, "3.3"):
		return "with -B the phases overlap"
	case figures.IsTree(name):
		return ""
	case name == result.FileCreate && r.failures[result.TreeCreate] != "":
		return "the tree was already there, and mdtest counts opening an old file as creating it"
	case r.on("time-limit") && strings.HasPrefix(string(name), "dir-"):
		return "with -W mdtest counts folders that it never reached"
	case r.on("time-limit") && r.count("depth") > 0:
		return "with -W and -z mdtest counts the items of one folder only"
	case items > 0 && perFolder > 0 && (r.count("depth") > 0 || r.run.Access.Random):
		return "with -n and -I mdtest miscounts the items of a tree, and shuffles them wrongly"
	case r.on("shared-file") && r.test.tasks > 1 && (name == result.FileCreate || name == result.FileRemove):
		return "with -S mdtest counts each file once for every task"
	case name == result.FileRead && r.readBytes() == 0 && r.count("file-size") > 0:
		return "without -e mdtest only opens and closes the files, and reads none of their data"
	case r.countIsInFile() && r.test.rates[name] == nil:
		return "only the file of -x knows how many items its time is for; ask for -P"
	default:
		return ""
	}
}

// judge gives a phase the evidence that the output holds for it, and a warning for what it lacks.
func (r *mdtestRun) judge(phase *result.Phase) {
	switch phase.Name {
	case result.FileCreate:
		phase.Bytes = capped(float64(phase.Operations) * float64(r.count("file-size")))
	case result.FileRead:
		phase.Bytes, phase.BadTransfers = capped(float64(phase.Operations)*float64(r.readBytes())), r.badFiles
	}
	if phase.Bytes > 0 {
		phase.BytesPerSecond = new(float64(phase.Bytes) / phase.Seconds)
	}
	switch {
	case r.run.Access.API == "DUMMY": // The run itself shows that.
	case phase.Name == result.DirStat || phase.Name == result.FileStat || phase.Name == result.FileRead:
		r.judgeLookup(phase)
	default:
		r.judgeChange(phase)
	}
	if strings.HasPrefix(r.run.FileSystem.Path+"/", "/dev/shm/") {
		warn(phase, result.MemoryFS, inMemory)
	}
	if !figures.IsTree(phase.Name) {
		warnIfShort(phase)
	}
}

func (r *mdtestRun) judgeChange(phase *result.Phase) {
	flushed, doubt := r.on("fsync") || r.method("changes flushed"), "mdtest's clock stopped before the changes were flushed; ask for a run with -Y"
	switch {
	case figures.IsTree(phase.Name) && !r.byMlior():
		flushed, doubt = false, "mdtest does not flush its trees, even with -Y; go by the other phases"
	case slices.ContainsFunc(r.warnings, patterns().sync.MatchString):
		flushed, doubt = false, "mdtest warned that a flush failed; ask for a run without that warning"
	case phase.Bytes > 0 && r.on("fsync-per-write"):
		flushed = true
	}
	if phase.Flushed = &flushed; !flushed {
		warn(phase, result.UnsyncedWrite, doubt)
	}
	if data := r.run.Access.Data; phase.Bytes > 0 && data != "unique" && data != "random" {
		warn(phase, result.ReducibleData, "mdtest's files compress, and by default are all alike; ask for a run with --dataPacketType=random, or of mlior")
	}
}

func (r *mdtestRun) judgeLookup(phase *result.Phase) {
	if r.method("") && (r.on("evict") || !r.flags.Changed("evict")) { // mlior withholds the rate if a cache can have answered.
		phase.Revalidated, phase.Evicted = new(true), new(true)
		return
	}
	if phase.Name == result.FileRead && r.asks("create") && r.readBytes() > r.count("file-size") {
		warn(phase, result.SparseRead, "-e is more than -w, so the files did not hold what was read; ask for a run with equal sizes")
	}
	steps := int64(1)
	if phase.Name == result.FileRead {
		steps = 2
	}
	if doubt := r.doubtOfShift(steps); doubt != "" {
		warn(phase, result.CachedMetadata, doubt+"; ask for one run of all phases with -N 1, on three or more hosts with equally many tasks")
	} else {
		phase.SameHostShare = new(0.0)
	}
}

// placement reads from mdtest's map of rank 0's host how many tasks each host has, and whether they
// were dealt out in turn and not in blocks. It gives 0 for any other arrangement.
func (r *mdtestRun) placement() (perHost int, inTurn bool) {
	nodemap, perHost := r.head["Nodemap"], r.tasks/r.nodes
	switch {
	case len(nodemap) != r.tasks || r.tasks%r.nodes != 0:
		return 0, false
	case nodemap == strings.Repeat("1", perHost)+strings.Repeat("0", r.tasks-perHost):
		return perHost, false
	case nodemap == strings.Repeat("1"+strings.Repeat("0", r.nodes-1), perHost):
		return perHost, true
	default:
		return 0, false
	}
}

// hosts counts those of the test, which may have run on only the first tasks.
func (r *mdtestRun) hosts() int {
	if perHost, inTurn := r.placement(); perHost > 0 && !inTurn {
		return (r.test.tasks-1)/perHost + 1
	}
	return min(r.nodes, r.test.tasks)
}

// doubtOfShift says why a host may have known the items that it looked up so many shifts after
// their creation, or returns "" if none can have.
func (r *mdtestRun) doubtOfShift(steps int64) string {
	perHost, inTurn := r.placement()
	hosts, shift := int64(r.run.Hosts), r.count("stride") // mdtest multiplies it by the tasks of a host where they are neighbours.
	if printed := integer(r.head["shift"]); printed > 0 && !inTurn && perHost > 0 {
		shift = printed / int64(perHost)
	}
	switch {
	case hosts == 1:
		return "on one host, the items were looked up where they were made"
	case !r.asks("create"):
		return "the output does not show which hosts made or last saw the items"
	case shift == 0:
		return "with no shift, the items were looked up where they were made"
	case r.on("shared-file") || r.on("collective"):
		return "with -S or -c, a host looks up items that it has made or opened"
	case perHost == 0 || r.faked || (inTurn && r.test.tasks%int(hosts) != 0) || (!inTurn && r.test.tasks%perHost != 0):
		return "the output does not show equally many tasks on each host in a regular order, so the shift may have landed on the same host"
	case shift%hosts*steps%hosts == 0:
		return "the shift led back to the host that made the items"
	default:
		return ""
	}
}
