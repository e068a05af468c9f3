package option

import (
	"errors"
	"fmt"
	"strings"
	"unicode/utf8"

	"github.com/spf13/pflag"

	"github.com/mlior/mlior/internal/base/suggest"
	"github.com/mlior/mlior/internal/engine/payload"
	"github.com/mlior/mlior/internal/workload"
)

// The flags that steer the parser instead of setting an option.
const (
	scriptLetter     = "f"
	directivesLetter = "O"
	helpLetter       = "h"
)

// words is what is left of the command line.
type words []string

// value takes the next word even if it starts with a dash, so that -G -5 works.
func (w *words) value(typed string) (string, error) {
	if len(*w) == 0 {
		return "", fmt.Errorf("%s needs a value", typed)
	}
	word := (*w)[0]
	*w = (*w)[1:]
	return word, nil
}

func (w *words) bareWordFollows() bool { return len(*w) > 0 && !strings.HasPrefix((*w)[0], "-") }

func (p *parser) commandLine(rest words) error {
	for len(rest) > 0 {
		word, _ := rest.value("")
		if err := p.flag(word, &rest); err != nil {
			return err
		}
	}
	return nil
}

func (p *parser) flag(word string, rest *words) error {
	first, _ := utf8.DecodeRuneInString(word)
	switch {
	case strings.HasPrefix(word, "--"):
		return p.longFlag(word[2:], rest)
	case first == '-' && len(word) > 1:
		return p.letters(word[1:], rest)
	case strings.ContainsRune("‐‑‒–—−", first):
		return fmt.Errorf("%s starts with a typographic dash: type it again with -", shown(word))
	case strings.Contains(word, "="):
		return fmt.Errorf("unexpected word %s: write -O before a directive", shown(word))
	}
	return &workload.StrayWordError{
		Word: word, Message: "unexpected word " + shown(word) + ": every value follows its flag, as in -o FILE or -f SCRIPT; see mlior --help",
	}
}

func (p *parser) longFlag(word string, rest *words) (err error) {
	name, value, hasValue := strings.Cut(word, "=")
	typed := "--" + name
	if name == "help" {
		return pflag.ErrHelp
	}
	if flag := p.extra.Lookup(name); flag != nil {
		if !hasValue {
			if value = flag.NoOptDefVal; value == "" {
				if value, err = rest.value(typed); err != nil {
					return err
				}
			}
		}
		flag.Changed = true
		return blame(typed, value, flag.Value.Set(value))
	}
	option := p.find(name)
	switch {
	case option == nil || option.retired:
		return fmt.Errorf("unknown flag %s%s", shown(typed), p.nearestFlag(name))
	case hasValue:
	case option.isSwitch():
		value = option.bareValue()
	default:
		if value, err = rest.value(typed); err != nil {
			return err
		}
	}
	return option.apply(typed, value)
}

// threadsAdvice answers those who bring --threads from the other commands. IOR's data, offsets
// and stonewall counts are all defined by task, so a second caller in one would have no meaning.
const threadsAdvice = ": IOR's tests have one thread in each rank, so start more ranks (--np N, or the launcher's -np), " +
	"or keep several transfers in flight with -a URING --iodepth N"

func (p *parser) nearestFlag(name string) string {
	if key(name) == "threads" {
		return threadsAdvice
	}
	if p.isLetter(name) {
		return "; did you mean -" + name + "?"
	}
	var known []string
	p.extra.VisitAll(func(flag *pflag.Flag) { known = append(known, flag.Name) })
	for _, option := range p.options {
		if !option.retired {
			known = append(known, option.spellings()...)
		}
	}
	if nearest := suggest.Nearest(name, known); nearest != "" {
		return "; did you mean --" + nearest + "?"
	}
	return "; see mlior --help"
}

func (p *parser) isLetter(letter string) bool {
	return p.byLetter[letter] != nil || letter == scriptLetter || letter == directivesLetter || letter == helpLetter
}

// letters reads a group of switches that may end in a flag with a value.
func (p *parser) letters(group string, rest *words) error {
	if name, _, _ := strings.Cut(group, "="); len(name) > 1 && (p.extra.Lookup(name) != nil || p.isLongName(name)) {
		return fmt.Errorf("-%s: a long flag takes two dashes: write --%s", name, name)
	}
	for at, r := range group {
		letter := string(r)
		option := p.byLetter[letter]
		switch {
		case !p.isLetter(letter):
			return fmt.Errorf("unknown flag %s in %s; see mlior --help", shown("-"+letter), shown("-"+group))
		case letter == helpLetter:
			return pflag.ErrHelp
		}
		tail := group[at+1:]
		if value, given := strings.CutPrefix(tail, "="); given {
			return p.setLetter(letter, value)
		}
		var err error
		switch {
		case option != nil && option.isSwitch():
			err = option.apply("-"+letter, option.bareValue())
		case tail == "" || at > 0 && p.allSwitches(tail) && rest.bareWordFollows(): // as in -wiF 2
			err = p.takeValue(letter, rest)
		default:
			return p.setLetter(letter, tail)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (p *parser) isLongName(name string) bool {
	option := p.find(name)
	return option != nil && (name == option.name || name == option.long)
}

func (p *parser) allSwitches(letters string) bool {
	return !strings.ContainsFunc(letters, func(r rune) bool {
		option := p.byLetter[string(r)]
		return option == nil || !option.isSwitch()
	})
}

func (p *parser) takeValue(letter string, rest *words) error {
	if letter == "l" && !rest.bareWordFollows() { // IOR 3.0's switch
		return p.setLetter(letter, payload.Offset.String())
	}
	value, err := rest.value("-" + letter)
	if err != nil {
		return err
	}
	return p.setLetter(letter, value)
}

func (p *parser) setLetter(letter, value string) error {
	switch letter {
	case scriptLetter:
		if p.suite.Script = value; value == "" {
			return errors.New("-f needs the name of a script")
		}
		return nil
	case directivesLetter:
		if err := p.directives(value); err != nil {
			return fmt.Errorf("-O: %w", err)
		}
		return nil
	}
	return p.byLetter[letter].apply("-"+letter, value)
}
