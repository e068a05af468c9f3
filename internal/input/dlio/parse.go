package dlio

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"

	"github.com/agnivade/levenshtein"
	"go.yaml.in/yaml/v3"

	"github.com/mlior/mlior/internal/base/exit"
	"github.com/mlior/mlior/internal/base/textfile"
)

const (
	// maxKeys bounds a file far above DLIO's hundred or so; the YAML library checks
	// for repeated keys in quadratic time.
	maxKeys = 10_000
	// An unknown key within this many edits of a known one is a slip, and refused:
	// ignoring it, as DLIO does, would measure something else.
	slipEdits = 2
)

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
	root, err := document(bytes.ReplaceAll(data, []byte("\u00a0"), []byte(" "))) // as pasted from a web page
	if err != nil {
		return nil, err
	}
	config := defaults()
	p := parser{config: config, setters: config.keys(), lines: map[string]int{}}
	if err := p.section("", root); err != nil {
		return nil, err
	}
	if len(config.given) == 0 {
		return nil, errors.New("not a DLIO workload: it has no model, dataset, reader, train or checkpoint settings")
	}
	return config, nil
}

func document(data []byte) (*yaml.Node, error) {
	if bytes.Count(data, []byte(":"))+bytes.Count(data, []byte(",")) > maxKeys {
		return nil, fmt.Errorf("it has more than the limit of %d keys and values", maxKeys)
	}
	var root *yaml.Node
	for decoder := yaml.NewDecoder(bytes.NewReader(data)); ; {
		var next yaml.Node
		err := decoder.Decode(&next)
		switch {
		case errors.Is(err, io.EOF) && root == nil:
			return nil, errors.New("it is empty")
		case errors.Is(err, io.EOF):
			return root, nil
		case err != nil && bytes.Contains(data, []byte("\n\t")):
			return nil, fmt.Errorf("%w; indent with spaces, not tabs", err)
		case err != nil && bytes.Contains(data, []byte("```")):
			return nil, fmt.Errorf("%w; remove the lines with ``` that came with it from a page", err)
		case err != nil:
			return nil, err
		case len(next.Content) == 0 || isNull(next.Content[0]):
		case root != nil:
			return nil, fmt.Errorf("line %d: a second YAML document begins; keep one workload in a file", next.Line)
		default:
			root = next.Content[0]
		}
	}
}

type parser struct {
	config  *Config
	setters map[string]setter
	lines   map[string]int // where each key was set
}

func (p *parser) section(path string, node *yaml.Node) error {
	entries, err := mapping(node)
	if err != nil {
		return fmt.Errorf("line %d: %s: %w", node.Line, cmp.Or(path, "the file"), err)
	}
	for _, key := range slices.Sorted(maps.Keys(entries)) {
		value := entries[key]
		if err := p.entry(strings.TrimPrefix(path+"."+strings.ToLower(strings.TrimSpace(key)), "."), resolve(&value)); err != nil {
			return err
		}
	}
	return nil
}

func (p *parser) entry(written string, value *yaml.Node) error {
	// Hydra saves the configuration of a finished run under "workload".
	path := strings.TrimPrefix(written, "workload.")
	if renamed[path] != "" {
		path = renamed[path]
	} else if path == "model" && value.Kind == yaml.ScalarNode {
		path = "model.name"
	}
	set, known := p.setters[path]
	switch {
	case known && isNull(value) && value.Value == "": // unlike "null", more likely a slip than a wish for the default
		return fmt.Errorf("line %d: %s has no value; give one, or remove the line", value.Line, written)
	case isNull(value) || slices.Contains(unused, path):
		return nil
	case written == "workload" || p.isSection(path):
		return p.section(path, value)
	case !known:
		return p.unknown(path, value.Line)
	case p.config.given[path]:
		return fmt.Errorf("line %d: %s: line %d sets this too; keep one", value.Line, written, p.lines[path])
	}
	if err := set(value); err != nil {
		return fmt.Errorf("line %d: %s: %w", value.Line, written, err)
	}
	p.config.given[path], p.lines[path] = true, value.Line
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
	known := slices.Concat(slices.Sorted(maps.Keys(p.setters)), slices.Sorted(maps.Keys(renamed)))
	for _, key := range known {
		for ; key != ""; key = parent(key) {
			if len(path) <= len(key)+slipEdits && levenshtein.ComputeDistance(path, key) <= slipEdits {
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

// mapping leaves merge keys and repeated keys to the YAML library.
func mapping(node *yaml.Node) (map[string]yaml.Node, error) {
	if node.Kind != yaml.MappingNode {
		return nil, errors.New("expected lines of the form key: value")
	}
	var entries map[string]yaml.Node
	err := node.Decode(&entries)
	if typeError, ok := errors.AsType[*yaml.TypeError](err); ok {
		err = errors.New(typeError.Errors[0])
	}
	return entries, err
}

func resolve(node *yaml.Node) *yaml.Node {
	if node.Kind == yaml.AliasNode {
		return node.Alias
	}
	return node
}

func isNull(node *yaml.Node) bool { return node.ShortTag() == "!!null" }
