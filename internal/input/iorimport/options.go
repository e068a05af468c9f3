package iorimport

import (
	"cmp"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/mlior/mlior/internal/engine/payload"
	"github.com/mlior/mlior/internal/figures"
	"github.com/mlior/mlior/internal/target/backends"
	"github.com/mlior/mlior/result"
)

// state is what the output tells of a switch.
type state int

const (
	unshown state = iota // a script may have set it
	off
	on
)

// hintVariable begins the variables and the lines of a hints file that set a hint of MPI-IO.
const hintVariable = "IOR_HINT__MPI__"

// value takes the test's own word, under its key in IOR's JSON, before the command's.
func (t *test) value(key string) string { return cmp.Or(t.settings[key], t.command.values[keyOf(key)]) }

func (t *test) switchState(key string) state {
	switch value := t.value(key); {
	case t.command.isOn(key, value):
		return on
	case value != "" || t.command.whole():
		return off
	default:
		return unshown
	}
}

// applyMethod reads the line in which mlior says what it did, since its defaults are not IOR's.
func (t *test) applyMethod() {
	method := t.settings["method"]
	if strings.Contains(method, "writes flushed") {
		t.settings["fsync"] = cmp.Or(t.settings["fsync"], "1")
	} else if strings.Contains(method, "writes not flushed") {
		t.settings["fsync"], t.settings["fsyncperwrite"] = "0", "0"
	}
	if match := patterns().data.FindStringSubmatch(method); match != nil {
		if kind, err := payload.ParseKind(match[1]); err == nil {
			t.settings["dataPacketType"] = strconv.Itoa(int(kind))
		}
	}
}

// flushState says whether a flush was asked for. A script overrides the command, and old ones set
// every directive, so there only the test's own word counts.
func (t *test) flushState() state {
	once, each := t.switchState("fsync"), t.switchState("fsyncperwrite")
	if each == on && t.command.before(4) && !strings.EqualFold(t.settings["api"], "POSIX") { // Older back ends may ignore -Y.
		each = unshown
	}
	switch {
	case !t.command.whole() && t.settings["fsync"] == "":
		return unshown
	case once == on || each == on:
		return on
	default:
		return min(once, each)
	}
}

// taskOffset is the number of hosts by which -C shifts a read. Up to IOR 3.1 it ends the line on ordering.
func (t *test) taskOffset() int64 {
	_, older, _ := strings.Cut(t.settings["ordering inter file"], "=")
	older, _, _ = strings.Cut(strings.TrimSpace(older), ",")
	offset, _ := strconv.ParseInt(cmp.Or(t.settings["task offset"], older, t.command.values["Q"], "1"), 10, 32)
	return offset
}

// describe fills in how the data was moved. IOR accepts -c and --posix.odirect with every back
// end, and some ignore them.
func (t *test) describe(access *result.Access) {
	access.API, _, _ = strings.Cut(strings.ToUpper(t.settings["api"]), " ")
	traits, unknown := backends.Describe(access.API, backends.Defaults())
	access.Direct = traits.MayDirect && t.command.on("posix.odirect")
	access.Collective = (traits.UsesMPI || unknown != nil) &&
		(t.settings["type"] == "collective" || strings.HasSuffix(t.settings["access"], "collective"))
	access.Random = strings.HasPrefix(t.settings["ordering in a file"], "random")
	access.Threads, access.QueueDepth = 1, queueDepth(access.API, t.command)
	access.Data = t.data()
}

func queueDepth(api string, command *commandLine) int {
	asked := command.values["iodepth"]
	if api == "AIO" {
		asked = cmp.Or(asked, command.values[keyOf("aio.max-pending")])
	} else if api != "URING" {
		return 1
	}
	if depth, err := strconv.Atoi(asked); err == nil && depth > 0 {
		return depth
	}
	traits, _ := backends.Describe(api, backends.Defaults()) // mlior's defaults are the same as IOR's.
	return max(traits.QueueDepth, 1)
}

// options lists the settings that bear on the figures, under mlior's names for them.
func (t *test) options() []result.Option {
	options := []result.Option{}
	add := func(name, value string, set bool) {
		if set {
			options = append(options, result.Option{Name: name, Value: value})
		}
	}
	add("fsync", "true", t.switchState("fsync") == on)
	add("fsync-per-write", "true", t.switchState("fsyncperwrite") == on)
	add("use-existing-test-file", "true", t.switchState("useExistingTestFile") == on)
	add("check-read", "true", t.switchState("checkRead") == on)
	add("check-write", "true", t.switchState("checkWrite") == on)
	order := t.settings["ordering inter file"]
	add("reorder-tasks", "true", strings.HasPrefix(order, "constant"))
	add("reorder-tasks-random", "1", strings.HasPrefix(order, "random"))
	add("task-per-node-offset", strconv.FormatInt(t.taskOffset(), 10), t.taskOffset() > 1)
	add("time-limit", t.settings["stonewallingTime"]+"s", t.on("stonewallingTime"))
	add("stone-walling-wear-out", "true", t.on("stoneWallingWearOut"))
	add("unique-dir", "true", t.switchState("uniqueDir") == on)
	add("intra-test-barriers", "true", t.switchState("intraTestBarriers") == on)
	for _, key := range directives {
		value := t.value(key)
		add(key, value, value != "" && value != "0")
	}
	_, count, size := t.striping()
	add(figures.StripeCount, count, count != "")
	add(figures.StripeSize, size, size != "")
	for _, key := range slices.Sorted(maps.Keys(t.hints)) {
		add("hint."+key, t.hints[key], true)
	}
	return append(options, t.command.modules...)
}

// directives are the other settings that bear on a rate, many of which later became options of a back end.
var directives = []string{
	"memoryPerNode", "interIODelay", "minTimeDuration", "randomPrefill", "hintsFileName", "useFileView", "useStridedDatatype", "preallocate",
	"setAlignment", "lustreStartOST", "lustreIgnoreLocks", "gpfsHintAccess", "gpfsReleaseToken", "stripe",
}

// data names the pattern that was written, or is "" if a script may have set it.
func (t *test) data() string {
	if number, err := strconv.Atoi(t.settings["dataPacketType"]); err == nil && number >= 0 && number <= int(payload.Unique) {
		return payload.Kind(number).String()
	}
	typed := t.command.values["datapackettype"]
	kind, err := payload.ParseKind(cmp.Or(typed, "timestamp"))
	switch {
	case err != nil || !t.command.whole() || (kind == payload.Unique && !t.command.byMlior):
		return ""
	case kind == payload.Random && t.command.before(4): // There -l takes no such value.
		return ""
	default:
		return kind.String()
	}
}
