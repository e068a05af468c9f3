// Package tree reads YAML, TOML and JSON into one shape: maps, lists and text.
//
// Every value stays text until its key gives it a type, so 8 and "8" are the same,
// and 010 is not read as octal.
package tree

import (
	"bytes"
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/viper"

	"github.com/mlior/mlior/internal/base/units"
)

// Limits on a document.
const (
	MaxBytes  = 256 * units.KiB
	MaxDepth  = 16
	MaxValues = 20_000 // after YAML's aliases are expanded
)

var (
	errTooDeep = fmt.Errorf("it nests deeper than the limit of %d levels", MaxDepth)
	errTooMany = fmt.Errorf("it holds more than the limit of %d values", MaxValues)
)

// Kind is the shape of a Node.
type Kind int

// The kinds. An empty value is Text.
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
}

// Empty reports whether a key was given no value.
func (n Node) Empty() bool { return n.Kind == Text && n.Text == "" }

// Fold reduces a key to what matters: fileperproc for filePerProc, file-per-proc or FILE_PER_PROC.
func Fold(key string) string {
	return strings.Map(func(r rune) rune {
		if r == '-' || r == '_' || r == ' ' {
			return -1
		}
		return r
	}, strings.ToLower(key))
}

// Read decodes clean text. The name's extension gives the format, or else the text does.
func Read(name string, data []byte) (Node, error) {
	if int64(len(data)) > MaxBytes {
		return Node{}, fmt.Errorf("it is larger than the limit of %s", units.Bytes(MaxBytes))
	}
	data = bytes.ReplaceAll(data, []byte("\u00a0"), []byte(" ")) // as pasting from a web page leaves
	// Option names hold dots, which viper would otherwise take for nesting.
	config := viper.NewWithOptions(viper.KeyDelimiter("\x00"), viper.WithDecoderRegistry(decoders{}))
	config.SetConfigType(format(name, data))
	if err := config.ReadConfig(bytes.NewReader(data)); err != nil {
		if parse, ok := errors.AsType[viper.ConfigParseError](err); ok {
			err = parse.Unwrap()
		}
		return Node{}, err
	}
	return build(config.AllSettings()), nil
}

var tomlLine = regexp.MustCompile(`(?m)^\s*(\[\[\s*\w+\s*\]\]|\w+\s*=)`)

func format(name string, data []byte) string {
	switch extension := strings.ToLower(filepath.Ext(name)); {
	case extension == ".yaml" || extension == ".yml" || extension == ".toml" || extension == ".json":
		return extension[1:]
	case bytes.HasPrefix(bytes.TrimSpace(data), []byte("{")):
		return "json"
	case tomlLine.Match(data):
		return "toml"
	default:
		return "yaml"
	}
}

func build(value any) Node {
	switch value := value.(type) {
	case map[string]any:
		node := Node{Kind: Map}
		for _, key := range slices.Sorted(maps.Keys(value)) {
			item := build(value[key])
			item.Key = key
			node.Items = append(node.Items, item)
		}
		return node
	case []any:
		node := Node{Kind: List}
		for _, item := range value {
			node.Items = append(node.Items, build(item))
		}
		return node
	case nil:
		return Node{}
	case float64:
		return Node{Text: strconv.FormatFloat(value, 'f', -1, 64)}
	default:
		return Node{Text: strings.TrimSpace(fmt.Sprint(value))}
	}
}
