package model

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/mlior/mlior/internal/base/suggest"
)

// object is the top level of a JSON file. Its getters keep the first error in err.
type object struct {
	values map[string]json.RawMessage // by key in lower case
	err    error
}

// loose matches a string, which stays, or what Python writes and people type but JSON
// forbids: a comment, a number that is not finite, a comma before a closing bracket.
var loose = regexp.MustCompile(`"(?:[^"\\]|\\.)*"|//.*|-?Infinity|NaN|,\s*[}\]]`)

// tighten keeps line numbers as they were.
func tighten(match []byte) []byte {
	switch match[0] {
	case '"':
		return match
	case '/':
		return nil
	case ',':
		return match[1:]
	default:
		return fmt.Appendf(nil, "%q", match)
	}
}

func parseObject(data []byte) (*object, error) {
	data = loose.ReplaceAllFunc(data, tighten)
	var values map[string]json.RawMessage
	err := json.Unmarshal(data, &values)
	if syntax, ok := errors.AsType[*json.SyntaxError](err); ok {
		return nil, fmt.Errorf("line %d: not valid JSON: %w", 1+bytes.Count(data[:syntax.Offset], []byte("\n")), err)
	}
	if err != nil {
		return nil, errors.New("not a Hugging Face config: expected one JSON object")
	}
	o := &object{values: map[string]json.RawMessage{}}
	for _, key := range slices.Sorted(maps.Keys(values)) {
		o.values[strings.ToLower(strings.TrimSpace(key))] = values[key]
	}
	if o.text("model_type") == "" {
		return nil, errors.New(`model_type is missing: a Hugging Face config.json has a line such as "model_type": "llama"`)
	}
	return o, nil
}

// text returns a value without quotes or blanks, so that 8 and "8" read alike; "" if it is absent or null.
func (o *object) text(key string) string {
	var text string
	if json.Unmarshal(o.values[key], &text) == nil {
		return strings.TrimSpace(text)
	}
	return strings.Join(strings.Fields(string(o.values[key])), "")
}

// first returns the first of the keys that has a value, or else the first.
func (o *object) first(keys ...string) string {
	return keys[max(0, slices.IndexFunc(keys, func(key string) bool { return o.text(key) != "" }))]
}

// count reads a whole number from 1 to most. With a fallback of 0 it must be there.
func (o *object) count(fallback, most int64, keys ...string) int64 {
	key := o.first(keys...)
	text := o.text(key)
	if text == "" {
		if fallback == 0 {
			o.err = cmp.Or(o.err, o.missing(keys))
		}
		return fallback
	}
	number, err := strconv.ParseFloat(text, 64)
	if err != nil || number != math.Trunc(number) || number < 1 || number > float64(most) {
		o.err = cmp.Or(o.err, fmt.Errorf("%s is %.60s: it must be a whole number from 1 to %d", key, text, most))
		return 1
	}
	return int64(number)
}

func (o *object) missing(keys []string) error {
	message := strings.Join(keys, " or ") + " is missing"
	if near := suggest.Nearest(keys[0], slices.Sorted(maps.Keys(o.values))); near != "" && near != keys[0] {
		return fmt.Errorf("%s; the nearest key in the file is %q", message, near)
	}
	return errors.New(message)
}

func (o *object) truth(fallback bool, key string) bool {
	text := o.text(key)
	if text == "" {
		return fallback
	}
	truth, err := strconv.ParseBool(text)
	if err != nil {
		o.err = cmp.Or(o.err, fmt.Errorf("%s is %.60s: use true or false", key, text))
	}
	return truth
}
