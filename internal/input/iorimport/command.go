package iorimport

import (
	"cmp"
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/mlior/mlior/internal/base/redact"
	"github.com/mlior/mlior/internal/base/shellwords"
	"github.com/mlior/mlior/result"
)

// commandLine is what IOR's command asked for, since its text shows some options nowhere else.
// mlior's own parser will not do: a vendor's command may name back ends and scripts that are not here.
type commandLine struct {
	words   []string          // without credentials
	quoted  string            // the same, for a shell
	values  map[string]string // by keyOf
	modules []result.Option   // the back ends' options
	byMlior bool
	major   int // of IOR's version; 0 if the output does not give it
}

// switches are IOR's letters that take no value, and so can share a dash.
const switches = "BcCeEFgHIkKmnpPqrRSuvVwWxyYzZ"

// synonyms maps letters and other spellings to the lower case of IOR's keys.
var synonyms = map[string]string{
	"e": "fsync", "Y": "fsyncperwrite", "E": "useexistingtestfile", "R": "checkread", "W": "checkwrite",
	"l": "datapackettype", "data": "datapackettype", "B": "posix.odirect", "useodirect": "posix.odirect", "direct": "posix.odirect",
	"w": "writefile", "r": "readfile", "z": "randomoffset", "u": "uniquedir", "g": "intratestbarriers", "M": "memorypernode",
	"U": "hintsfilename", "V": "usefileview", "S": "usestrideddatatype", "p": "preallocate", "J": "setalignment",
	"lustrestripecount": "posix.lustre.stripecount", "lustrestripesize": "posix.lustre.stripesize",
	"beegfsnumtargets": "posix.beegfs.numtargets", "beegfschunksize": "posix.beegfs.chunksize",
}

var separators = strings.NewReplacer("-", "", "_", "", " ", "")

func keyOf(name string) string {
	if name = separators.Replace(name); len(name) > 1 {
		name = strings.ToLower(name)
	}
	return cmp.Or(synonyms[name], name)
}

func parseCommand(text, version string) *commandLine {
	words := strings.Fields(text) // IOR joins its arguments with blanks, and quotes none.
	c := &commandLine{values: map[string]string{}}
	c.byMlior = strings.Contains(version, "mlior") || (len(words) > 0 && strings.HasPrefix(path.Base(words[0]), "mlior"))
	if strings.Contains(version, "mlior") {
		words = shellwords.Split(text)
	}
	c.words = redact.Words(words)
	c.quoted = shellwords.Join(c.words...)
	major, _, _ := strings.Cut(version, ".")
	c.major, _ = strconv.Atoi(major)
	for i, word := range words {
		if !isFlag(word) {
			continue
		}
		// IOR takes no bare words, so those after a flag are its value, whose quotes the report drops.
		rest := words[i+1:]
		if next := slices.IndexFunc(rest, isFlag); next >= 0 {
			rest = rest[:next]
		}
		if following := strings.Join(rest, " "); strings.HasPrefix(word, "--") {
			c.longFlag(word[2:], following)
		} else if word == "-O" && following == "" && i+1 < len(words) { // An example is -O --posix.odirect=1.
			c.directives(words[i+1])
		} else {
			c.letters(word[1:], following)
		}
	}
	if c.on("strict") && !c.on("classic") && !strings.Contains(version, "+mlior") { // mlior 1.0.0 printed no method.
		c.values["fsync"], c.values["datapackettype"] = "1", "unique"
	}
	return c
}

func isFlag(word string) bool {
	return len(word) > 1 && word[0] == '-' && (word[1] < '0' || word[1] > '9')
}

func (c *commandLine) longFlag(word, following string) {
	name, value, _ := strings.Cut(word, "=")
	if value = cmp.Or(value, following); value == "" {
		c.raise(name)
	} else {
		c.values[keyOf(name)] = value
	}
	c.noteModule(name, cmp.Or(value, "true"))
}

// noteModule lists an option of a back end, unless the run shows it in another way.
func (c *commandLine) noteModule(name, value string) {
	name = strings.Trim(name, "- ")
	if key := keyOf(name); strings.Contains(name, ".") && key != "posix.odirect" && !isStriping(key) {
		c.modules = slices.DeleteFunc(c.modules, func(earlier result.Option) bool { return earlier.Name == name })
		c.modules = append(c.modules, result.Option{Name: name, Value: value})
	}
}

// letters reads a group of switches that may hold one flag with a value.
func (c *commandLine) letters(group, following string) {
	for at := range len(group) {
		letter, tail := group[at:at+1], group[at+1:]
		value, attached := strings.CutPrefix(tail, "=")
		switch {
		case !attached && strings.Contains(switches, letter):
			c.raise(letter)
		case !attached && following != "" && strings.Trim(tail, switches) == "": // An example is -wiF 2.
			c.setLetter(letter, following)
		default:
			c.setLetter(letter, strings.TrimSpace(value+" "+following))
			return
		}
	}
}

func (c *commandLine) setLetter(letter, value string) {
	switch {
	case letter == "O":
		c.directives(value)
	case letter == "l" && value == "": // In IOR 3.0, -l was a switch.
		c.values[keyOf(letter)] = "offset"
	default:
		c.values[keyOf(letter)] = value
	}
}

func (c *commandLine) directives(list string) {
	for directive := range strings.SplitSeq(list, ",") {
		name, value, _ := strings.Cut(directive, "=")
		c.values[keyOf(name)] = strings.TrimSpace(value)
		c.noteModule(name, strings.TrimSpace(value))
	}
}

// raise counts the uses of a switch, as IOR does.
func (c *commandLine) raise(name string) {
	level, _ := strconv.Atoi(c.values[keyOf(name)])
	c.values[keyOf(name)] = strconv.Itoa(level + 1)
}

func (c *commandLine) on(name string) bool { return c.isOn(name, c.values[keyOf(name)]) }

// isOn reads a switch as the tool did. IOR takes a word for 0, and neither flushes nor opens
// directly at any level but 1, so -e given twice does nothing.
func (c *commandLine) isOn(name, value string) bool {
	level, _ := strconv.Atoi(value)
	switch key := keyOf(name); {
	case c.byMlior:
		return level > 0 || slices.Contains([]string{"true", "yes", "on"}, strings.ToLower(value))
	case key == "fsync" || key == "posix.odirect":
		return level == 1
	default:
		return level > 0
	}
}

// whole reports whether an option that the command does not name was at its default.
func (c *commandLine) whole() bool { return len(c.words) > 0 && c.values["f"] == "" }

// before reports whether the output is of an IOR older than this major version.
func (c *commandLine) before(major int) bool { return !c.byMlior && c.major > 0 && c.major < major }
