// Package tree is the one reader of YAML, JSON and TOML. It gives job files, DLIO files
// and model configs one shape: maps, lists and text.
//
// Every value stays text until its key gives it a type, so 8 and "8" are the same.
//
// Viper decodes TOML, and holds the settings of a file whose keys have defaults. It does not
// decode YAML or JSON, because it would lose line numbers and the text of numbers (010 would
// be 8, and a 64-bit seed in JSON would be rounded), let one of two spellings of a key win
// silently, and take no limit on nesting or on the expansion of aliases.
package tree

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/spf13/viper"
	"go.yaml.in/yaml/v3"

	"github.com/mlior/mlior/internal/base/lists"
	"github.com/mlior/mlior/internal/base/units"
)

// These limit a document. Values are counted after YAML's aliases are expanded.
const (
	MaxBytes  = 256 * units.KiB
	MaxDepth  = 16
	MaxValues = 20_000
	// maxConfigValues leaves room for a quantised model's config, which may list every tensor.
	maxConfigValues = 500_000
)

// Kind is the shape of a Node.
type Kind int

// These are the kinds. An empty value is Text.
const (
	Text Kind = iota
	List
	Map
)

// Node is one value of a document.
type Node struct {
	Kind  Kind
	Key   string // in its map, in lower case
	Text  string
	Items []Node // of a list, or of a map in order of key
	Line  int    // from 1; 0 in TOML
	Blank bool   // nothing follows the key, not even null or ""
}

// Empty reports whether a key was given no value.
func (n Node) Empty() bool { return n.Kind == Text && n.Text == "" }

// Fold reduces a key to what matters: fileperproc for filePerProc, file-per-proc or FILE_PER_PROC.
func Fold(key string) string { return separators.Replace(strings.ToLower(key)) }

var separators = strings.NewReplacer("-", "", "_", "", " ", "")

// Read decodes text from package textfile into a map. A name that ends in .json or .toml
// gives that format, and any other extension means YAML. A key may appear only once.
func Read(name string, data []byte) (Node, error) {
	if int64(len(data)) > MaxBytes {
		return Node{}, fmt.Errorf("it is larger than the limit of %s", units.Bytes(MaxBytes))
	}
	parsers := []parser{parseYAML}
	switch strings.ToLower(filepath.Ext(name)) {
	case ".json":
		parsers = []parser{parseJSON}
	case ".toml":
		parsers = []parser{parseTOML}
	case "": // Version 1 of the job file allows all three formats without an extension.
		parsers = []parser{parseYAML, parseJSON, parseTOML}
	}
	return builder{maxValues: MaxValues, strict: true, notUTF8: !utf8.Valid(data)}.read(data, parsers...)
}

// ReadConfig decodes JSON as Python writes it, and returns the keys of its top level. NaN and
// Infinity are allowed, and the last of two equal keys wins. Every value is text; a null is unset.
func ReadConfig(data []byte) (*viper.Viper, error) {
	if bytes.Count(data, []byte(",")) > maxConfigValues { // Refuse it before parsing takes the memory.
		return nil, tooManyValues(maxConfigValues)
	}
	root, err := builder{maxValues: maxConfigValues}.read(data, parseJSON, parseJSONWithNaN)
	if err != nil {
		return nil, err
	}
	values := map[string]any{}
	for _, item := range root.Items {
		if !item.Empty() {
			values[item.Key] = item.flatText()
		}
	}
	config := viper.New()
	return config, config.MergeConfigMap(values)
}

// flatText returns a value's text, or the values of a list or map in brackets.
func (n Node) flatText() string {
	if n.Kind == Text {
		return n.Text
	}
	items := lists.Map(n.Items, func(item Node) string { return item.flatText() })
	return "[" + strings.Join(items, ",") + "]"
}

// builder turns a parser's syntax tree into Nodes, within the limits.
type builder struct {
	values, maxValues int
	strict            bool // refuse a repeated key
	notUTF8           bool // refuse a value that holds one of the file's invalid bytes
}

// read uses the first parser that finds a map. If none does, the error is the first one's.
func (b builder) read(data []byte, parsers ...parser) (Node, error) {
	// Invalid bytes do no harm in a comment. No-break spaces come from pasting a web page.
	data = bytes.ReplaceAll(bytes.ToValidUTF8(data, []byte("\ufffd")), []byte("\u00a0"), []byte(" "))
	var firstErr error
	for _, parse := range parsers {
		root, err := parse(data)
		if err == nil && root.Kind == yaml.MappingNode {
			return b.build(root, 0)
		}
		firstErr = cmp.Or(firstErr, err, errors.New("it holds no keys: expected key: value, or key = value in a .toml file"))
	}
	return Node{}, firstErr
}

func (b *builder) build(source *yaml.Node, depth int) (Node, error) {
	b.values++
	node := Node{Line: source.Line}
	switch {
	case depth > MaxDepth:
		return node, fmt.Errorf("it nests deeper than the limit of %d levels", MaxDepth)
	case b.values > b.maxValues:
		return node, tooManyValues(b.maxValues)
	case source.Kind == yaml.AliasNode:
		return b.build(source.Alias, depth+1)
	case source.Kind == yaml.MappingNode:
		return b.buildMap(source, depth)
	case source.Kind == yaml.SequenceNode:
		node.Kind = List
	case source.Tag == "!!null":
		node.Blank = source.Value == ""
	case b.notUTF8 && strings.Contains(source.Value, "\ufffd"):
		return node, atLine(source.Line, "%.60q is not UTF-8: save the file as UTF-8", source.Value)
	default:
		node.Text = strings.TrimSpace(source.Value)
	}
	for _, content := range source.Content {
		item, err := b.build(content, depth+1)
		if err != nil {
			return node, err
		}
		node.Items = append(node.Items, item)
	}
	return node, nil
}

func (b *builder) buildMap(source *yaml.Node, depth int) (Node, error) {
	node, seen := Node{Kind: Map, Line: source.Line}, map[string]bool{}
	var merged []Node
	for pair := range slices.Chunk(source.Content, 2) {
		key := pair[0]
		item, err := b.build(pair[1], depth+1)
		switch {
		case err != nil:
			return node, err
		case key.Tag == "!!merge" && item.Kind == List:
			merged = append(merged, item.Items...)
		case key.Tag == "!!merge":
			merged = append(merged, item)
		case b.strict && seen[Fold(key.Value)]:
			return node, atLine(key.Line, "the key %q is given twice: remove one", key.Value)
		default:
			item.Key = strings.ToLower(strings.TrimSpace(key.Value))
			node.Items, seen[Fold(key.Value)] = append(node.Items, item), true
		}
	}
	for _, inherited := range merged {
		if inherited.Kind != Map {
			return node, atLine(source.Line, "<< merges only keys and their values")
		}
		for _, item := range inherited.Items {
			if !seen[Fold(item.Key)] { // A map's own key wins.
				node.Items, seen[Fold(item.Key)] = append(node.Items, item), true
			}
		}
	}
	slices.SortStableFunc(node.Items, func(a, b Node) int { return cmp.Compare(a.Key, b.Key) })
	return node, nil
}

func tooManyValues(limit int) error {
	return fmt.Errorf("it holds more than the limit of %d values", limit)
}

// atLine makes an error that begins with its line, if that is known.
func atLine(line int, format string, values ...any) error {
	if line > 0 {
		format = fmt.Sprintf("line %d: %s", line, format)
	}
	return fmt.Errorf(format, values...)
}
