package grammar

import (
	"cmp"
	"fmt"
	"strings"
	"unicode/utf8"

	"github.com/spf13/pflag"

	"github.com/mlior/mlior/internal/base/suggest"
	"github.com/mlior/mlior/internal/workload"
)

const helpLetter = "h"

// reader works through one command line.
type reader struct {
	*Table
	extra *pflag.FlagSet
	rest  []string
}

// Read sets the options that a command line gives. Long flags that belong to extra, which may
// be nil, are set there. It returns pflag.ErrHelp for -h.
func (t *Table) Read(args []string, extra *pflag.FlagSet) error {
	r := reader{t, cmp.Or(extra, pflag.NewFlagSet("", pflag.ContinueOnError)), args}
	for len(r.rest) > 0 {
		word, _ := r.value("")
		if err := r.flag(word); err != nil {
			return err
		}
	}
	return nil
}

// value takes the next word even if it starts with a dash, so that -G -5 works.
func (r *reader) value(typed string) (string, error) {
	if len(r.rest) == 0 {
		return "", fmt.Errorf("%s needs a value", typed)
	}
	word := r.rest[0]
	r.rest = r.rest[1:]
	return word, nil
}

func (r *reader) bareWordFollows() bool { return len(r.rest) > 0 && !strings.HasPrefix(r.rest[0], "-") }

func (r *reader) seeHelp() string { return "; see " + r.wording.Command + " --help" }

func (r *reader) flag(word string) error {
	first, _ := utf8.DecodeRuneInString(word)
	switch {
	case strings.HasPrefix(word, "--"):
		return r.longFlag(word[2:])
	case first == '-' && len(word) > 1:
		return r.letters(word[1:])
	case strings.ContainsRune("‐‑‒–—−", first):
		return fmt.Errorf("%s starts with a typographic dash: type it again with -", Shown(word))
	case strings.Contains(word, "=") && r.IsLetter("O"):
		return fmt.Errorf("unexpected word %s: write -O before a directive", Shown(word))
	}
	return &workload.StrayWordError{
		Word: word, Message: "unexpected word " + Shown(word) + ": every value follows its flag, as in " + r.wording.Example + r.seeHelp(),
	}
}

func (r *reader) longFlag(word string) (err error) {
	name, value, hasValue := strings.Cut(word, "=")
	typed := "--" + name
	if name == "help" {
		return pflag.ErrHelp
	}
	if flag := r.extra.Lookup(name); flag != nil {
		if !hasValue {
			if value = flag.NoOptDefVal; value == "" {
				if value, err = r.value(typed); err != nil {
					return err
				}
			}
		}
		flag.Changed = true
		return blame(typed, value, flag.Value.Set(value))
	}
	option := r.Find(name)
	switch {
	case option == nil || option.Retired:
		return fmt.Errorf("unknown flag %s%s", Shown(typed), r.nearestFlag(name))
	case hasValue:
	case option.IsSwitch():
		value = option.bareValue()
	default:
		if value, err = r.value(typed); err != nil {
			return err
		}
	}
	return option.Apply(typed, value)
}

func (r *reader) nearestFlag(name string) string {
	if Key(name) == "threads" { // Users bring this one from the other commands.
		return ": " + r.wording.Threads
	}
	if r.IsLetter(name) {
		return "; did you mean -" + name + "?"
	}
	var known []string
	r.extra.VisitAll(func(flag *pflag.Flag) { known = append(known, flag.Name) })
	for _, option := range r.Options {
		if !option.Retired {
			known = append(known, option.Spellings()...)
		}
	}
	if nearest := suggest.Nearest(name, known); nearest != "" {
		return "; did you mean --" + nearest + "?"
	}
	return r.seeHelp()
}

// letters reads a group of switches that may end in a flag with a value.
func (r *reader) letters(group string) error {
	if name, _, _ := strings.Cut(group, "="); len(name) > 1 && (r.extra.Lookup(name) != nil || r.isLongName(name)) {
		return fmt.Errorf("-%s: a long flag takes two dashes: write --%s", name, name)
	}
	for at, letter := range group {
		typed, option := "-"+string(letter), r.byLetter[string(letter)]
		switch {
		case string(letter) == helpLetter:
			return pflag.ErrHelp
		case option == nil:
			return fmt.Errorf("unknown flag %s in %s%s", Shown(typed), Shown("-"+group), r.seeHelp())
		}
		tail := group[at+1:]
		if value, given := strings.CutPrefix(tail, "="); given {
			return option.Apply(typed, value)
		}
		var err error
		switch {
		case option.IsSwitch():
			err = option.Apply(typed, option.bareValue())
		case tail == "" || at > 0 && r.allSwitches(tail) && r.bareWordFollows(): // as in -wiF 2
			err = r.takeValue(option, typed)
		default:
			return option.Apply(typed, tail)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (r *reader) isLongName(name string) bool {
	option := r.Find(name)
	return option != nil && (name == option.Name || name == option.Long)
}

func (r *reader) allSwitches(letters string) bool {
	return !strings.ContainsFunc(letters, func(letter rune) bool {
		option := r.byLetter[string(letter)]
		return option == nil || !option.IsSwitch()
	})
}

func (r *reader) takeValue(option *Option, typed string) error {
	if option.Bare != "" && !r.bareWordFollows() {
		return option.Apply(typed, option.Bare)
	}
	value, err := r.value(typed)
	if err != nil {
		return err
	}
	return option.Apply(typed, value)
}
