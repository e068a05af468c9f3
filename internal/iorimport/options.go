package iorimport

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"github.com/mlior/mlior/result"
)

// commandLine is the words of IOR's command. IOR's text shows some options nowhere else.
type commandLine []string

// switches are IOR's letters that take no value, and so can share a dash.
const switches = "BcCeEFgkKmrRuvwWxyYzZ"

func (c commandLine) hasLetter(letter string) bool {
	return slices.ContainsFunc(c, func(word string) bool {
		letters, isFlag := strings.CutPrefix(word, "-")
		return isFlag && strings.Trim(letters, switches) == "" && strings.Contains(letters, letter)
	})
}

// value finds "-l X", "--name X", "--name=X" and "-O name=X", of which the last counts.
func (c commandLine) value(names ...string) string {
	var found string
	for i, word := range c {
		for part := range strings.SplitSeq(word, ",") {
			name, value, joined := strings.Cut(strings.TrimPrefix(strings.TrimPrefix(part, "-O="), "-O"), "=")
			if !joined && i+1 < len(c) {
				value = c[i+1]
			}
			if slices.ContainsFunc(names, func(want string) bool { return want == name || (len(want) > 2 && strings.EqualFold(want, name)) }) {
				found = value
			}
		}
	}
	return found
}

// flag is "1" or "0" for an on/off option, or "" if the test does not show it and a script may have set it.
func (t *test) flag(command commandLine, key, letter string) string {
	switch {
	case t.settings[key] != "":
		return t.settings[key]
	case command.value(key) != "":
		return command.value(key)
	case command.hasLetter(letter):
		return "1"
	case len(command) == 0 || command.value("-f") != "":
		return ""
	default:
		return "0"
	}
}

// describe fills in the access pattern and the options, under mlior's names for them. It
// returns whether writes were flushed, or nil if the output does not say.
func (t *test) describe(run *result.Run, commandText string) (flushed *bool) {
	command := commandLine(strings.Fields(commandText))
	access := &run.Access
	access.API, _, _ = strings.Cut(strings.ToUpper(t.settings["api"]), " ")
	access.Collective = t.settings["type"] == "collective" || strings.HasSuffix(t.settings["access"], "collective")
	access.Random = strings.HasPrefix(t.settings["ordering in a file"], "random")
	access.Direct = slices.Contains(command, "--posix.odirect") || slices.Contains(command, "--aio.odirect") ||
		command.value("--posix.odirect") == "1" || t.flag(command, "useO_DIRECT", "B") == "1"
	access.Threads, access.QueueDepth = 1, 1
	access.Data = t.data(command)

	run.Options = []result.Option{}
	add := func(name, value string, set bool) {
		if set {
			run.Options = append(run.Options, result.Option{Name: name, Value: value})
		}
	}
	once, each := t.flag(command, "fsync", "e"), t.flag(command, "fsyncperwrite", "Y")
	add("fsync", "true", once == "1")
	add("fsync-per-write", "true", each == "1")
	add("use-existing-test-file", "true", t.flag(command, "useExistingTestFile", "E") == "1")
	add("check-read", "true", t.flag(command, "checkRead", "R") == "1")
	add("check-write", "true", t.flag(command, "checkWrite", "W") == "1")
	order := t.settings["ordering inter file"]
	add("reorder-tasks", "true", strings.HasPrefix(order, "constant"))
	add("reorder-tasks-random", "1", strings.HasPrefix(order, "random"))
	add("task-per-node-offset", t.settings["task offset"], t.count("task offset") > 1)
	add("time-limit", t.settings["stonewallingTime"]+"s", t.on("stonewallingTime"))
	add("stone-walling-wear-out", "true", t.on("stoneWallingWearOut"))
	for _, word := range command {
		if name, value, _ := strings.Cut(word, "="); strings.HasPrefix(name, "--") && strings.Contains(name, ".") && !strings.HasSuffix(name, ".odirect") {
			add(name[2:], cmp.Or(value, command.moduleValue(name)), true)
		}
	}
	if synced := once == "1" || each == "1"; synced || (once == "0" && each == "0") {
		return &synced
	}
	return nil
}

// moduleValue is the word after a back end's option, unless the option is a switch.
func (c commandLine) moduleValue(name string) string {
	if value := c.value(name); value != "" && !strings.HasPrefix(value, "-") {
		return value
	}
	return "true"
}

// data names the pattern that was written, or is "" if a script may have set it.
func (t *test) data(command commandLine) string {
	kinds := []string{"timestamp", "offset", "incompressible", "random"}
	if index, err := strconv.Atoi(t.settings["dataPacketType"]); err == nil && index >= 0 && index < len(kinds) {
		return kinds[index]
	}
	if typed := command.value("-l", "--dataPacketType", "dataPacketType"); typed != "" {
		if at := slices.IndexFunc(kinds, func(kind string) bool { return kind[0] == typed[0] }); at >= 0 {
			return kinds[at]
		}
	} else if len(command) > 0 && command.value("-f") == "" {
		return kinds[0]
	}
	return ""
}
