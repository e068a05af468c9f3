package iorimport

import (
	"encoding/json"
	"maps"
	"strings"
)

// jsonParser reads what IOR calls JSON. IOR prints its warnings into it, escapes nothing,
// misplaces commas and brackets, and stops wherever it fails, so no JSON library can read
// it. This follows only the braces, and knows each object by its keys.
type jsonParser struct {
	left     *budget
	launches []*launch
	launch   launch
	test     *test
	open     []fields
	key      string // that waits for its value
}

// maxDepth is far beyond IOR's four levels.
const maxDepth = 32

func parseJSON(text string, left *budget) []*launch {
	p := jsonParser{left: left, test: newTest()}
	for line := range unprefixed(text, left) {
		p.line(strings.TrimSpace(line))
	}
	p.abandon()
	return p.launches
}

func (p *jsonParser) line(rest string) {
	// MPI's messages begin with "[host:123]".
	if len(rest) > 1 && rest[0] == '[' && !strings.ContainsAny(rest[1:2], "{]\" ") {
		p.test.note(rest, p.left)
		return
	}
	for rest != "" && !p.left.spent() {
		switch rest[0] {
		case ' ', '\t', ',', ':':
		case '[', ']':
			p.key = ""
		case '{':
			if p.key = ""; len(p.open) < maxDepth {
				p.left.spend(objectCost)
				p.open = append(p.open, fields{})
			}
		case '}':
			p.close(true)
		case '"':
			var text string
			text, rest = cutString(rest)
			p.take(text, strings.HasPrefix(strings.TrimSpace(rest), ":"))
			continue
		default:
			if p.key == "" {
				p.test.note(rest, p.left)
				return
			}
			end := strings.IndexAny(rest, ",}] ")
			if end < 0 {
				end = len(rest)
			}
			p.take(strings.TrimSuffix(rest[:end], ".0"), false) // Some programs save a whole number with ".0".
			rest = rest[end:]
			continue
		}
		rest = rest[1:]
	}
}

// cutString takes a string to end at the first quote that punctuation follows, since
// IOR leaves the quotes within it as they are.
func cutString(line string) (text, rest string) {
	end := 0
	for at := 1; at < len(line); at++ {
		if line[at] == '\\' && !strings.HasPrefix(line[at:], `\", `) && line[at:] != `\",` {
			at++
		} else if line[at] == '"' {
			end = at
			if after := strings.TrimLeft(line[at+1:], " \t"); after == "" || strings.ContainsAny(after[:1], ",:}]") {
				break
			}
		}
	}
	if end == 0 {
		return line[1:], ""
	}
	if json.Unmarshal([]byte(line[:end+1]), &text) != nil {
		text = line[1:end]
	}
	return text, line[end+1:]
}

func (p *jsonParser) take(text string, isKey bool) {
	switch {
	case isKey && text == "Version" && len(p.open) > 1: // The launch before this one was cut off.
		p.open = p.open[:len(p.open)-1]
		p.abandon()
		p.open, p.key = []fields{{}}, text
	case isKey:
		p.key = text
	case p.key != "" && len(p.open) > 0 && len(text) <= maxLineBytes:
		p.open[len(p.open)-1].set(p.key, text, p.left)
		fallthrough
	default:
		p.key = ""
	}
}

func (p *jsonParser) abandon() {
	for len(p.open) > 0 {
		p.close(false)
	}
}

// close stores the innermost object. One that is not whole may end in half a number.
func (p *jsonParser) close(whole bool) {
	if p.key = ""; len(p.open) == 0 {
		return
	}
	object := p.open[len(p.open)-1]
	p.open = p.open[:len(p.open)-1]
	faked := p.test.faked // IOR says so once, before its first test.
	defer func() { p.test.faked = faked }()
	has := func(key string) bool { _, found := object[key]; return found }
	switch {
	case has("Version") || has("Command line"):
		finished := p.launch
		finished.head = object
		p.launches, p.launch, p.test = append(p.launches, &finished), launch{}, newTest()
	case has("StartTime"):
		p.left.spend(3 * objectCost)
		maps.Copy(p.test.settings, object)
		p.launch.tests, p.test = append(p.launch.tests, p.test), newTest()
	case !whole:
	case has("bwMiB"):
		p.test.addRow(object)
	case has("operation"):
		p.launch.summaries = append(p.launch.summaries, object)
	case has("api"):
		maps.Copy(p.test.settings, object)
	}
}
