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

	"github.com/spf13/viper"
	"go.yaml.in/yaml/v3"
)

// decoders stand in for viper's own, which let a repeated key win silently and bound neither
// nesting nor aliases.
type decoders struct{}

func (decoders) Decoder(format string) (viper.Decoder, error) {
	switch format {
	case "json":
		return decoder(decodeJSON), nil
	case "toml":
		return decoder(decodeTOML), nil
	default:
		return decoder(decodeYAML), nil
	}
}

type decoder func(data []byte) (any, error)

func (d decoder) Decode(data []byte, into map[string]any) error {
	value, err := d(data)
	if err != nil || value == "" {
		return err
	}
	top, isMap := value.(map[string]any)
	if !isMap {
		return errors.New("it holds no keys: a job starts with keys such as name and steps")
	}
	maps.Copy(into, top)
	return nil
}

// table is a map that refuses a key twice, however it is spelt.
type table struct {
	values map[string]any
	seen   map[string]bool
}

func newTable() table { return table{map[string]any{}, map[string]bool{}} }

func (t table) has(key string) bool { return t.seen[Fold(key)] }

func (t table) add(key string, value any) error {
	if t.has(key) {
		return fmt.Errorf("the key %q is given twice: remove one", key)
	}
	t.seen[Fold(key)], t.values[strings.TrimSpace(key)] = true, value
	return nil
}

// budget counts the values of one document.
type budget struct{ values int }

func (b *budget) spend(depth int) error {
	b.values++
	switch {
	case depth > MaxDepth:
		return errTooDeep
	case b.values > MaxValues:
		return errTooMany
	}
	return nil
}

func decodeYAML(data []byte) (any, error) {
	stream := yaml.NewDecoder(bytes.NewReader(untab(data)))
	var value any = ""
	for {
		var document yaml.Node
		if err := stream.Decode(&document); errors.Is(err, io.EOF) {
			return value, nil
		} else if err != nil {
			return nil, yamlError(data, err)
		}
		next, err := new(budget).fromYAML(document.Content[0], 0)
		switch {
		case err != nil:
			return nil, err
		case value == "":
			value = next
		case next != "":
			return nil, fmt.Errorf("line %d: a second document begins: keep one job in a file", document.Line)
		}
	}
}

func yamlError(data []byte, err error) error {
	message := strings.TrimPrefix(err.Error(), "yaml: ")
	if bytes.Contains(data, []byte("\n\t")) || bytes.Contains(data, []byte(" \t")) {
		message += "; indent with blanks, not tabs"
	}
	return fmt.Errorf("not valid YAML: %s", message)
}

// untab makes blanks of the tabs that YAML forbids, where no line is indented in another way.
func untab(data []byte) []byte {
	if bytes.Contains(data, []byte("\n ")) {
		return data
	}
	lines := bytes.Split(data, []byte("\n"))
	for i, line := range lines {
		rest := bytes.TrimLeft(line, "\t")
		lines[i] = append(bytes.Repeat([]byte("  "), len(line)-len(rest)), rest...)
	}
	return bytes.Join(lines, []byte("\n"))
}

func (b *budget) fromYAML(node *yaml.Node, depth int) (any, error) {
	if err := b.spend(depth); err != nil {
		return nil, err
	}
	switch node.Kind {
	case yaml.AliasNode:
		return b.fromYAML(node.Alias, depth+1)
	case yaml.MappingNode:
		return b.fromYAMLMap(node, depth)
	case yaml.SequenceNode:
		list := make([]any, len(node.Content))
		for i, item := range node.Content {
			var err error
			if list[i], err = b.fromYAML(item, depth+1); err != nil {
				return nil, err
			}
		}
		return list, nil
	default:
		if node.ShortTag() == "!!null" {
			return "", nil
		}
		return node.Value, nil
	}
}

func (b *budget) fromYAMLMap(node *yaml.Node, depth int) (any, error) {
	own := newTable()
	var merged []any
	for pair := range slices.Chunk(node.Content, 2) {
		key := pair[0]
		value, err := b.fromYAML(pair[1], depth+1)
		if err != nil {
			return nil, err
		}
		if key.ShortTag() != "!!merge" {
			if err := own.add(key.Value, value); err != nil {
				return nil, fmt.Errorf("line %d: %w", key.Line, err)
			}
		} else if list, isList := value.([]any); isList {
			merged = append(merged, list...)
		} else {
			merged = append(merged, value)
		}
	}
	for _, value := range merged {
		inherited, isMap := value.(map[string]any)
		if !isMap {
			return nil, fmt.Errorf("line %d: << merges only keys and their values", node.Line)
		}
		for key, value := range inherited {
			_ = own.add(key, value) // a map's own key wins
		}
	}
	return own.values, nil
}

func decodeJSON(data []byte) (any, error) {
	if err := json.Unmarshal(data, new(json.RawMessage)); err != nil {
		if syntax, ok := errors.AsType[*json.SyntaxError](err); ok {
			err = fmt.Errorf("line %d: %w", 1+bytes.Count(data[:syntax.Offset], []byte("\n")), err)
		}
		return nil, fmt.Errorf("not valid JSON: %w", err)
	}
	tokens := json.NewDecoder(bytes.NewReader(data))
	tokens.UseNumber()
	return new(budget).fromJSON(tokens, 0)
}

// fromJSON reads one value of a text that is known to be valid.
func (b *budget) fromJSON(tokens *json.Decoder, depth int) (any, error) {
	if err := b.spend(depth); err != nil {
		return nil, err
	}
	token, err := tokens.Token()
	if token == nil {
		return "", err
	}
	if _, opens := token.(json.Delim); !opens {
		return fmt.Sprint(token), nil
	}
	isMap, object, list := token == json.Delim('{'), newTable(), []any{}
	for tokens.More() {
		var key json.Token
		if isMap {
			key, _ = tokens.Token()
		}
		value, err := b.fromJSON(tokens, depth+1)
		if err == nil && isMap {
			err = object.add(fmt.Sprint(key), value)
		}
		if err != nil {
			return nil, err
		}
		list = append(list, value)
	}
	if _, err = tokens.Token(); isMap {
		return object.values, err
	}
	return list, err
}

func decodeTOML(data []byte) (any, error) {
	// The parser recurses, and is quadratic in keys, so bound both before it starts.
	marks := 0
	for _, mark := range []string{"[", "{", ".", "="} {
		marks += bytes.Count(data, []byte(mark))
	}
	if marks > MaxValues {
		return nil, errTooMany
	}
	toml, err := viper.NewCodecRegistry().Decoder("toml")
	if err != nil {
		return nil, err
	}
	top := map[string]any{}
	if err := toml.Decode(data, top); err != nil {
		message := strings.TrimPrefix(err.Error(), "toml: ")
		var placed interface{ Position() (line, column int) }
		if errors.As(err, &placed) {
			line, _ := placed.Position()
			message = fmt.Sprintf("line %d: %s", line, message)
		}
		return nil, fmt.Errorf("not valid TOML: %s", message)
	}
	return top, new(budget).checkTOML(top, 0)
}

func (b *budget) checkTOML(value any, depth int) error {
	if err := b.spend(depth); err != nil {
		return err
	}
	items, _ := value.([]any)
	if values, isMap := value.(map[string]any); isMap {
		own := newTable()
		for _, key := range slices.Sorted(maps.Keys(values)) {
			if err := own.add(key, nil); err != nil {
				return err
			}
			items = append(items, values[key])
		}
	}
	for _, item := range items {
		if err := b.checkTOML(item, depth+1); err != nil {
			return err
		}
	}
	return nil
}
