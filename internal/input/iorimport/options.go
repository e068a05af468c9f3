package iorimport

import (
	"cmp"
	"strconv"
	"strings"

	"github.com/mlior/mlior/internal/engine/payload"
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

// switchState takes the test's own word, under its key in IOR's JSON, before the command's.
func (t *test) switchState(command *commandLine, key string) state {
	switch value := cmp.Or(t.settings[key], command.values[keyOf(key)]); {
	case command.isOn(key, value):
		return on
	case value != "" || command.whole():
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

// flushed is nil if the output does not say. A script overrides the command, and old ones set
// every directive, so there only the test's own word counts.
func (t *test) flushed(command *commandLine) *bool {
	if !command.whole() && t.settings["fsync"] == "" {
		return nil
	}
	once, each := t.switchState(command, "fsync"), t.switchState(command, "fsyncperwrite")
	if synced := once == on || each == on; synced || (once == off && each == off) {
		return &synced
	}
	return nil
}

// describe fills in how the data was moved. IOR accepts -c and --posix.odirect with every back
// end, and some ignore them.
func (t *test) describe(access *result.Access, command *commandLine) {
	access.API, _, _ = strings.Cut(strings.ToUpper(t.settings["api"]), " ")
	traits, unknown := backends.Describe(access.API, backends.Defaults())
	access.Direct = traits.MayDirect && command.on("posix.odirect")
	access.Collective = (traits.UsesMPI || unknown != nil) &&
		(t.settings["type"] == "collective" || strings.HasSuffix(t.settings["access"], "collective"))
	access.Random = strings.HasPrefix(t.settings["ordering in a file"], "random")
	access.Threads, access.QueueDepth = 1, queueDepth(access.API, command)
	access.Data = t.data(command)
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
func (t *test) options(command *commandLine) []result.Option {
	options := []result.Option{}
	add := func(name, value string, set bool) {
		if set {
			options = append(options, result.Option{Name: name, Value: value})
		}
	}
	add("fsync", "true", t.switchState(command, "fsync") == on)
	add("fsync-per-write", "true", t.switchState(command, "fsyncperwrite") == on)
	add("use-existing-test-file", "true", t.switchState(command, "useExistingTestFile") == on)
	add("check-read", "true", t.switchState(command, "checkRead") == on)
	add("check-write", "true", t.switchState(command, "checkWrite") == on)
	order := t.settings["ordering inter file"]
	add("reorder-tasks", "true", strings.HasPrefix(order, "constant"))
	add("reorder-tasks-random", "1", strings.HasPrefix(order, "random"))
	add("task-per-node-offset", t.settings["task offset"], t.count("task offset") > 1)
	add("time-limit", t.settings["stonewallingTime"]+"s", t.on("stonewallingTime"))
	add("stone-walling-wear-out", "true", t.on("stoneWallingWearOut"))
	return append(options, command.modules...)
}

// data names the pattern that was written, or is "" if a script may have set it.
func (t *test) data(command *commandLine) string {
	if number, err := strconv.Atoi(t.settings["dataPacketType"]); err == nil && number >= 0 && number <= int(payload.Unique) {
		return payload.Kind(number).String()
	}
	typed := command.values["datapackettype"]
	if kind, err := payload.ParseKind(typed); err == nil {
		return kind.String()
	}
	if typed == "" && command.whole() {
		return payload.Timestamp.String()
	}
	return ""
}
