package redact

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"regexp"
	"strings"

	"github.com/pelletier/go-toml/v2"
	"go.yaml.in/yaml/v3"
)

var (
	numberedSign = regexp.MustCompile("#\ue000\\d+\ue000")
	leadingTabs  = regexp.MustCompile(`(?m)^\t+`)
)

// numbered is a # that no other text holds, since it uses a character for private use.
func numbered(number int) string { return fmt.Sprintf("#\ue000%d\ue000", number) }

// Comments returns a job file without its comments, and otherwise as it was typed.
//
// Only a parser knows which # begins a comment. So each gets a number, and those that are
// missing from the parsed values are comments. In text that does not parse, all are.
func Comments(source string) string {
	if !strings.Contains(source, "#") || json.Valid([]byte(source)) {
		return source
	}
	pieces := strings.Split(source, "#")
	var probe strings.Builder
	for i, piece := range pieces {
		if i > 0 {
			probe.WriteString(numbered(i))
		}
		probe.WriteString(piece)
	}
	inValue := map[string]bool{}
	for _, sign := range numberedSign.FindAllString(values(probe.String()), -1) {
		inValue[sign] = true
	}
	var kept strings.Builder
	for line := range strings.Lines(probe.String()) {
		for _, at := range numberedSign.FindAllStringIndex(line, -1) {
			if !inValue[line[at[0]:at[1]]] {
				if line = strings.TrimRight(line[:at[0]], " \t\u00a0"); line != "" {
					line += "\n"
				}
				break
			}
		}
		kept.WriteString(numberedSign.ReplaceAllString(line, "#"))
	}
	return kept.String()
}

// values runs together the keys and values of a TOML or YAML text. No job is valid as both.
// It allows the no-break spaces and invalid bytes that a job file may have, and the indenting
// tabs that a job in a result of release 1.0.0 may have.
func values(source string) string {
	source = strings.ReplaceAll(strings.ToValidUTF8(source, "\ufffd"), "\u00a0", " ")
	var table map[string]any
	if toml.Unmarshal([]byte(source), &table) == nil {
		return fmt.Sprint(table)
	}
	source = leadingTabs.ReplaceAllStringFunc(source, func(tabs string) string { return strings.Repeat("  ", len(tabs)) })
	var text strings.Builder
	var walk func(*yaml.Node)
	walk = func(node *yaml.Node) {
		text.WriteString(node.Value)
		for _, child := range node.Content {
			walk(child)
		}
	}
	for stream := yaml.NewDecoder(strings.NewReader(source)); ; {
		var document yaml.Node
		if err := stream.Decode(&document); errors.Is(err, io.EOF) {
			return text.String()
		} else if err != nil {
			return ""
		}
		walk(&document)
	}
}
