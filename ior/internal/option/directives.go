package option

import (
	"fmt"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/mlior/mlior/internal/base/suggest"
	"github.com/mlior/mlior/internal/workload/grammar"
)

// closingQuotes maps the quotes that may enclose a value, a word processor's included.
var closingQuotes = map[rune]string{'"': `"`, '\'': `'`, '“': "”", '‘': "’"}

// directives applies a list such as "a=1, b = 2 # comment".
func (p *parser) directives(list string) error {
	for {
		list = strings.TrimLeftFunc(list, func(r rune) bool { return r == ',' || unicode.IsSpace(r) })
		if list == "" || list[0] == '#' {
			return nil
		}
		name, tail := cutAny(list, "=,#")
		name = strings.TrimSpace(name)
		option, err := p.directiveNamed(name)
		if !strings.HasPrefix(tail, "=") {
			if err == nil {
				return fmt.Errorf("%s has no value: write %[1]s=VALUE", name)
			}
			return fmt.Errorf("%s is not a directive: write name=value, and put # before a comment", grammar.Shown(name))
		}
		if err != nil {
			return err
		}
		if list, err = p.directiveValue(option, name+"=", strings.TrimSpace(tail[1:])); err != nil {
			return err
		}
	}
}

// directiveNamed also finds a flag that is written with its dashes.
func (p *parser) directiveNamed(name string) (*grammar.Option, error) {
	letter, dashed := strings.CutPrefix(name, "-")
	if option := p.ByLetter(letter); dashed && option != nil && option.Steer == nil {
		return option, nil
	}
	if option := p.Find(name); option != nil {
		return option, nil
	}
	if dashed && p.IsLetter(letter) || p.extra.Lookup(strings.TrimLeft(name, "-")) != nil {
		return nil, fmt.Errorf("%s is not a directive: give it as a flag on the command line", name)
	}
	if grammar.Key(name) == "threads" {
		return nil, fmt.Errorf("unknown directive %s: %s", name, wording.Threads)
	}
	var known []string
	for _, option := range p.Options {
		if option.Directive != "" {
			known = append(known, option.Directive)
		}
		known = append(known, option.Spellings()...)
	}
	return nil, fmt.Errorf("unknown directive %s%s", grammar.Shown(name), suggest.Hint(strings.TrimLeft(name, "-"), known))
}

// directiveValue applies the value that text starts with, and returns the rest.
func (p *parser) directiveValue(option *grammar.Option, typed, text string) (string, error) {
	opening, width := utf8.DecodeRuneInString(text)
	if closing, quoted := closingQuotes[opening]; quoted {
		value, rest, closed := strings.Cut(text[width:], closing)
		if !closed {
			return "", fmt.Errorf("%s%s: the quote is not closed", typed, grammar.Shown(text))
		}
		return rest, option.Apply(typed, value)
	}
	value, rest := cutAny(text, ",#")
	value = strings.TrimSpace(value)
	end := strings.IndexFunc(value, unicode.IsSpace)
	if end < 0 || option.Takes == "TEXT" || option.Name == "stripe" {
		return rest, option.Apply(typed, value)
	}
	// IOR ends a value at a blank. That is kept where the rest cannot be part of the value.
	word, more := value[:end], strings.TrimSpace(value[end:])
	switch isText := option.Value.Type() == grammar.KindText; {
	case !isText && option.Set(value) == nil: // a number and its unit
		return rest, nil
	case strings.Contains(more, "="):
		return "", fmt.Errorf("%s%s: put a comma between directives", typed, grammar.Shown(value))
	case isText && option.Takes != "NAME" && option.Takes != "KIND" && option.Takes != "FORMAT":
		return "", fmt.Errorf("%s%s: put a value that holds a blank in quotes, and # before a comment", typed, grammar.Shown(value))
	case unicode.IsDigit(rune(more[0])):
		return "", fmt.Errorf("%s%s: write one value, with no blank in it", typed, grammar.Shown(value))
	}
	p.warn("%s%s: ignoring %s after the value", typed, grammar.Shown(word), grammar.Shown(more))
	return rest, option.Apply(typed, word)
}

// cutAny splits text before the first of the characters, which stays in the second part.
func cutAny(text, characters string) (before, from string) {
	if at := strings.IndexAny(text, characters); at >= 0 {
		return text[:at], text[at:]
	}
	return text, ""
}
