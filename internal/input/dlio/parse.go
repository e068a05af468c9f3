package dlio

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/agnivade/levenshtein"

	"github.com/mlior/mlior/internal/base/exit"
	"github.com/mlior/mlior/internal/base/textfile"
	"github.com/mlior/mlior/internal/input/tree"
)

// maxTypoEdits is how near an unknown key must be to a known one to count as a typo. A typo
// is refused, because ignoring it, as DLIO does, would measure something else.
const maxTypoEdits = 2

// maxUnknown bounds the time that the search for typos takes.
const maxUnknown = 100

// Read reads a workload file. Its errors are bad input, and name the file, line and key.
func Read(path string) (*Config, error) {
	data, err := textfile.Read(path)
	if err != nil {
		return nil, err
	}
	config, err := Parse(data)
	if err != nil {
		return nil, exit.Usagef("%s: %w", path, err)
	}
	return config, nil
}

// Parse reads a workload from text that textfile has cleaned.
func Parse(data []byte) (*Config, error) {
	root, err := tree.Read("workload.yaml", data) // DLIO reads YAML, whatever the file's name.
	if err != nil {
		return nil, err
	}
	if len(root.Items) == 0 {
		return nil, errors.New("it is empty")
	}
	config := defaults()
	p := parser{config: config, setters: config.keys()}
	if err := p.section("", root); err != nil {
		return nil, err
	}
	if len(config.lines) == 0 {
		return nil, errors.New("not a DLIO workload: it has no model, dataset, reader, train or checkpoint settings")
	}
	return config, config.sizeRecords()
}

type parser struct {
	config  *Config
	setters map[string]setter
}

func (p *parser) section(path string, node tree.Node) error {
	if node.Kind != tree.Map {
		return fmt.Errorf("line %d: %s: expected lines of the form key: value", node.Line, path)
	}
	for _, item := range node.Items {
		if err := p.entry(strings.TrimPrefix(path+"."+item.Key, "."), item); err != nil {
			return err
		}
	}
	return nil
}

func (p *parser) entry(written string, value tree.Node) error {
	// Hydra saves the configuration of a finished run under "workload".
	path := strings.TrimPrefix(written, "workload.")
	if renamed[path] != "" {
		path = renamed[path]
	} else if path == "model" && value.Kind == tree.Text {
		path = "model.name"
	}
	set, known := p.setters[path]
	switch {
	case known && value.Blank: // A blank is more likely a mistake than a wish for the default.
		return fmt.Errorf("line %d: %s has no value; give one, or remove the line", value.Line, written)
	case value.Empty() || slices.Contains(unused, path):
		return nil
	case written == "workload" || p.isSection(path):
		return p.section(path, value)
	case !known:
		return p.unknown(path, value.Line)
	case p.config.Has(path):
		return fmt.Errorf("line %d: %s: line %d sets this too; keep one", value.Line, written, p.config.lines[path])
	}
	if err := set(value); err != nil {
		return fmt.Errorf("line %d: %s: %w", value.Line, written, err)
	}
	p.config.lines[path] = value.Line
	return nil
}

func (p *parser) isSection(path string) bool {
	for key := range p.setters {
		if strings.HasPrefix(key, path+".") {
			return true
		}
	}
	return false
}

// unknown refuses a misspelt or misplaced key and notes any other.
func (p *parser) unknown(path string, line int) error {
	if len(p.config.Unknown) == maxUnknown {
		return fmt.Errorf("line %d: it has over %d unknown keys, so it is not a DLIO workload", line, maxUnknown)
	}
	known := slices.Concat(slices.Sorted(maps.Keys(p.setters)), slices.Sorted(maps.Keys(renamed)))
	for _, key := range known {
		for ; key != ""; key = parent(key) {
			if len(path) <= len(key)+maxTypoEdits && levenshtein.ComputeDistance(path, key) <= maxTypoEdits {
				return fmt.Errorf("line %d: unknown key %q; did you mean %s?", line, path, key)
			}
		}
	}
	for _, key := range known {
		// Short last parts, such as "seed" and "type", occur in many of DLIO's sections.
		misplacedKey := strings.ContainsRune(last(key), '_') && last(key) == last(path)
		if misplacedKey || parent(key) == "model."+last(path) {
			return fmt.Errorf("line %d: %q is in the wrong section; it belongs in %s", line, path, parent(key))
		}
	}
	p.config.Unknown = append(p.config.Unknown, path)
	return nil
}

func parent(path string) string { return path[:max(0, strings.LastIndexByte(path, '.'))] }
func last(path string) string   { return path[strings.LastIndexByte(path, '.')+1:] }
