package option

import (
	"fmt"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/mlior/mlior/internal/base/suggest"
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
			return fmt.Errorf("%s is not a directive: write name=value, and put # before a comment", shown(name))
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
func (p *parser) directiveNamed(name string) (*definition, error) {
	if option := p.byLetter[strings.TrimPrefix(name, "-")]; option != nil && strings.HasPrefix(name, "-") {
		return option, nil
	}
	if option := p.find(name); option != nil {
		return option, nil
	}
	if p.isLetter(strings.TrimPrefix(name, "-")) && name[0] == '-' || p.extra.Lookup(strings.TrimLeft(name, "-")) != nil {
		return nil, fmt.Errorf("%s is not a directive: give it as a flag on the command line", name)
	}
	if key(name) == "threads" {
		return nil, fmt.Errorf("unknown directive %s%s", name, threadsAdvice)
	}
	var known []string
	for _, option := range p.options {
		if option.directive != "" {
			known = append(known, option.directive)
		}
		known = append(known, option.spellings()...)
	}
	return nil, fmt.Errorf("unknown directive %s%s", shown(name), suggest.Hint(strings.TrimLeft(name, "-"), known))
}

// directiveValue applies the value that text starts with, and returns the rest.
func (p *parser) directiveValue(option *definition, typed, text string) (string, error) {
	opening, width := utf8.DecodeRuneInString(text)
	if closing, quoted := closingQuotes[opening]; quoted {
		value, rest, closed := strings.Cut(text[width:], closing)
		if !closed {
			return "", fmt.Errorf("%s%s: the quote is not closed", typed, shown(text))
		}
		return rest, option.apply(typed, value)
	}
	value, rest := cutAny(text, ",#")
	value = strings.TrimSpace(value)
	end := strings.IndexFunc(value, unicode.IsSpace)
	if end < 0 || option.takes == "TEXT" || option.name == "stripe" {
		return rest, option.apply(typed, value)
	}
	// IOR ends a value at a blank. That is kept where the rest cannot be part of the value.
	word, more := value[:end], strings.TrimSpace(value[end:])
	switch isText := option.value.Type() == kindText; {
	case !isText && option.set(value) == nil: // a number and its unit
		return rest, nil
	case strings.Contains(more, "="):
		return "", fmt.Errorf("%s%s: put a comma between directives", typed, shown(value))
	case isText && option.takes != "NAME" && option.takes != "KIND" && option.takes != "FORMAT":
		return "", fmt.Errorf("%s%s: put a value that holds a blank in quotes, and # before a comment", typed, shown(value))
	case unicode.IsDigit(rune(more[0])):
		return "", fmt.Errorf("%s%s: write one value, with no blank in it", typed, shown(value))
	}
	p.warn("%s%s: ignoring %s after the value", typed, shown(word), shown(more))
	return rest, option.apply(typed, word)
}

// cutAny splits text before the first of the characters, which stays in the second part.
func cutAny(text, characters string) (before, from string) {
	if at := strings.IndexAny(text, characters); at >= 0 {
		return text[:at], text[at:]
	}
	return text, ""
}
