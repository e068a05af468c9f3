package iorimport

import (
	"cmp"
	"io"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/pflag"

	"github.com/mlior/mlior/internal/base/lists"
	"github.com/mlior/mlior/internal/base/redact"
	"github.com/mlior/mlior/internal/base/shellwords"
	"github.com/mlior/mlior/internal/base/units"
	"github.com/mlior/mlior/result"
)

// mdtestOption is one of mdtest's options, under mlior's name for it.
type mdtestOption struct {
	name, letter string
	// usual is "false" for a switch, and else the default value.
	usual string
	// listed says that it bears on the figures, so that runs which differ in it are not pooled.
	listed bool
}

// mdtestOptions has every letter, since one that is unknown could swallow the next word or pass its value for more letters.
var mdtestOptions = []mdtestOption{
	{"items", "n", "0", true}, {"items-per-dir", "I", "0", true}, {"depth", "z", "0", true}, {"branch", "b", "1", true},
	{"leaf-only", "L", "false", true}, {"unique-dir", "u", "false", true}, {"files-only", "F", "false", true}, {"dirs-only", "D", "false", true},
	{"create", "C", "false", true}, {"stat", "T", "false", true}, {"read", "E", "false", true}, {"rename", "U", "false", true}, {"remove", "r", "false", true},
	{"file-size", "w", "0", true}, {"read-size", "e", "0", true}, {"fsync", "Y", "false", true}, {"fsync-per-write", "y", "false", true},
	{"stride", "N", "0", true}, {"random", "R", "false", true}, {"mknod", "k", "false", true}, {"time-limit", "W", "0", true},
	{"verify-read", "X", "false", true}, {"verify-write", "", "false", true}, {"global-dir-layout", "g", "false", true},
	{"api", "a", "POSIX", false}, {"shared-file", "S", "false", false}, {"collective", "c", "false", false}, {"no-barriers", "B", "false", false},
	{"dataPacketType", "", "timestamp", false}, {"random-seed", "", "0", false}, {"status-file", "x", "", false}, {"paths", "d", "./out", false},
	{"iterations", "i", "1", false}, {"pause", "p", "0", false}, {"signature", "G", "", false}, {"verbosity", "V", "0", false},
	{"first", "f", "1", false}, {"last", "l", "0", false}, {"step", "s", "1", false}, {"verbose", "v", "false", false},
	{"time-unique-dir", "t", "false", false}, {"print-time", "Z", "false", false}, {"print-rate-and-time", "P", "false", false},
	{"evict", "", "false", false}, {"direct", "", "false", false}, // These are mlior's own.
}

// mdtestCommand is what mdtest's command asked for, since its output shows hardly any option.
type mdtestCommand struct {
	words   []string // without credentials
	flags   *pflag.FlagSet
	modules *commandLine // the back ends' options, which are IOR's
}

func parseMdtestCommand(text string) mdtestCommand {
	words := redact.Words(shellwords.Split(text))
	flags := pflag.NewFlagSet("", pflag.ContinueOnError)
	flags.SetOutput(io.Discard)
	flags.ParseErrorsAllowlist.UnknownFlags = true
	for _, option := range mdtestOptions {
		if flags.StringP(option.name, option.letter, option.usual, ""); option.usual == "false" {
			flags.Lookup(option.name).NoOptDefVal = "true"
		}
	}
	_ = flags.Parse(words) // Only a last option with no value can fail, and mdtest would not have run.
	modules := &commandLine{values: map[string]string{}}
	for i, word := range words {
		if name, long := strings.CutPrefix(word, "--"); long && i+1 < len(words) && !isFlag(words[i+1]) {
			modules.longFlag(name, words[i+1])
		} else if long {
			modules.longFlag(name, "")
		}
	}
	return mdtestCommand{words, flags, modules}
}

func (c mdtestCommand) value(name string) string { return c.flags.Lookup(name).Value.String() }

func (c mdtestCommand) on(name string) bool { return c.value(name) != "false" && c.value(name) != "0" }

// count reads a number or a size. It is 0 for anything else.
func (c mdtestCommand) count(name string) int64 {
	value, _ := units.ParseBinarySize(c.value(name))
	return max(value, 0)
}

// asks reports whether the command has a phase's switch, or none, which stands for all.
func (c mdtestCommand) asks(name string) bool {
	return c.on(name) || !slices.ContainsFunc([]string{"create", "stat", "read", "rename", "remove"}, c.on)
}

// folders counts those of one tree.
func (c mdtestCommand) folders() float64 {
	all, level := 1.0, 1.0
	for range min(c.count("depth"), 1000) {
		level *= float64(c.count("branch"))
		all += level
	}
	return all
}

func (c mdtestCommand) options() []result.Option {
	given := lists.Where(mdtestOptions, func(o mdtestOption) bool { return o.listed && c.value(o.name) != o.usual })
	return append(lists.Map(given, func(o mdtestOption) result.Option {
		switch count := c.count(o.name); {
		case o.usual == "false":
			return result.Option{Name: o.name, Value: strconv.FormatBool(c.on(o.name))}
		case o.name == "time-limit" && count > 0:
			return result.Option{Name: o.name, Value: c.value(o.name) + "s"}
		default:
			return result.Option{Name: o.name, Value: strconv.FormatInt(count, 10)}
		}
	}), c.modules.modules...)
}

// data names the pattern, which mdtest tells by its first letter.
func (c mdtestCommand) data() string {
	typed := cmp.Or(c.value("dataPacketType"), "t")
	return lists.Find([]string{"timestamp", "offset", "incompressible", "random"}, func(name string) bool { return name[0] == typed[0] })
}
