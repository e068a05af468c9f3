package tree

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"

	"github.com/spf13/cast"
	"github.com/spf13/viper"
	"go.yaml.in/yaml/v3"

	"github.com/mlior/mlior/internal/base/lists"
)

// A parser reads one format into YAML's syntax tree, which can hold all three.
type parser func(data []byte) (*yaml.Node, error)

func parseYAML(data []byte) (*yaml.Node, error) {
	root := &yaml.Node{Kind: yaml.MappingNode} // An empty file is an empty map.
	for stream := yaml.NewDecoder(bytes.NewReader(data)); ; {
		var document yaml.Node
		switch err := stream.Decode(&document); {
		case errors.Is(err, io.EOF):
			return root, nil
		case err != nil:
			return nil, fmt.Errorf("not valid YAML: %s%s", strings.TrimPrefix(err.Error(), "yaml: "), yamlHint(data))
		case document.Content[0].Tag == "!!null":
		case root.Line > 0:
			return nil, atLine(document.Line, "a second document begins: keep one in a file")
		default:
			root = document.Content[0]
		}
	}
}

// yamlHint names two common causes that the YAML library's messages leave obscure.
func yamlHint(data []byte) string {
	switch {
	case bytes.Contains(data, []byte("\n\t")) || bytes.Contains(data, []byte(" \t")):
		return "; indent with spaces, not tabs"
	case bytes.Contains(data, []byte("```")):
		return "; remove the lines with ``` that came with it from a page"
	}
	return ""
}

func parseJSON(data []byte) (*yaml.Node, error) {
	if syntax, ok := errors.AsType[*json.SyntaxError](json.Unmarshal(data, new(json.RawMessage))); ok {
		return nil, fmt.Errorf("not valid JSON: line %d: %w", 1+bytes.Count(data[:syntax.Offset], []byte("\n")), syntax)
	}
	tokens := json.NewDecoder(bytes.NewReader(data))
	tokens.UseNumber()
	line, offset := 1, int64(0)
	var next func() *yaml.Node
	next = func() *yaml.Node {
		token, _ := tokens.Token() // The text is known to be valid.
		line += bytes.Count(data[offset:tokens.InputOffset()], []byte("\n"))
		offset = tokens.InputOffset()
		node := &yaml.Node{Kind: yaml.ScalarNode, Value: fmt.Sprint(token), Line: line}
		switch token {
		case nil:
			node.Tag = "!!null"
		case json.Delim('{'):
			node.Kind = yaml.MappingNode
		case json.Delim('['):
			node.Kind = yaml.SequenceNode
		}
		if node.Kind != yaml.ScalarNode {
			for tokens.More() {
				node.Content = append(node.Content, next())
			}
			next() // This is the closing bracket.
		}
		return node
	}
	return next(), nil
}

// parseJSONWithNaN reads Python's JSON as YAML, to which NaN and Infinity are bare words. Any
// other bare word is refused, or a key that has lost a quote would be silently ignored.
func parseJSONWithNaN(data []byte) (*yaml.Node, error) {
	root, err := parseYAML(data)
	if err == nil && hasBareWord(root) {
		return nil, errors.New("not valid JSON")
	}
	return root, err
}

func hasBareWord(node *yaml.Node) bool {
	bare := node.Tag == "!!str" && node.Style == 0 && !slices.Contains([]string{"NaN", "Infinity", "-Infinity"}, node.Value)
	return bare || slices.ContainsFunc(node.Content, hasBareWord)
}

func parseTOML(data []byte) (*yaml.Node, error) {
	// The parser recurses, and is quadratic in keys, so bound both before it starts.
	marks := lists.Sum([]string{"[", "{", ".", "="}, func(mark string) int { return bytes.Count(data, []byte(mark)) })
	if marks > MaxValues {
		return nil, tooManyValues(MaxValues)
	}
	toml, err := viper.NewCodecRegistry().Decoder("toml")
	if err != nil {
		return nil, err
	}
	top := map[string]any{}
	if err := toml.Decode(data, top); err != nil {
		line := 0
		var placed interface{ Position() (line, column int) }
		if errors.As(err, &placed) {
			line, _ = placed.Position()
		}
		return nil, fmt.Errorf("not valid TOML: %w", atLine(line, "%s", strings.TrimPrefix(err.Error(), "toml: ")))
	}
	return fromTOML(top), nil
}

func fromTOML(value any) *yaml.Node {
	node := &yaml.Node{Kind: yaml.ScalarNode}
	switch value := value.(type) {
	case map[string]any:
		node.Kind = yaml.MappingNode
		for _, key := range slices.Sorted(maps.Keys(value)) {
			node.Content = append(node.Content, fromTOML(key), fromTOML(value[key]))
		}
	case []any:
		node.Kind = yaml.SequenceNode
		for _, item := range value {
			node.Content = append(node.Content, fromTOML(item))
		}
	default:
		node.Value = cast.ToString(value)
	}
	return node
}
