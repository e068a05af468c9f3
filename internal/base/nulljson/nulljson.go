// Package nulljson writes structs as JSON in which every key is present and whatever is
// undefined is null. encoding/json reads it back.
//
// It differs from json.MarshalIndent in these ways:
//   - Empty text, NaN and infinity are null, as is the zero of a field tagged zero:"null".
//   - A nil slice is [].
//   - A field tagged with:"Name" is the one exception: it is left out while the field Name is zero.
//   - A list of numbers stays on one line: a line for each would triple a result with many ranks.
package nulljson

import (
	"bytes"
	"encoding/json"
	"math"
	"reflect"
	"time"
)

// Marshal encodes a struct. Its fields, and theirs, must each be tagged with a bare key.
func Marshal[T any](value *T) ([]byte, error) {
	w := &writer{}
	w.leaves = json.NewEncoder(&w.Buffer)
	w.leaves.SetEscapeHTML(false)
	w.value(reflect.ValueOf(value), 0)
	w.WriteByte('\n')
	return w.Bytes(), w.err
}

type writer struct {
	bytes.Buffer
	leaves *json.Encoder
	err    error
}

func (w *writer) value(v reflect.Value, depth int) {
	switch kind := v.Kind(); {
	case undefined(v):
		w.WriteString("null")
	case kind == reflect.Pointer:
		w.value(v.Elem(), depth)
	case kind == reflect.Struct && v.Type() != reflect.TypeFor[time.Time]():
		fields := present(v)
		w.group("{}", len(fields), depth, func(i int) { w.field(v.Type().Field(fields[i]).Tag, v.Field(fields[i]), depth+1) })
	case kind == reflect.Slice && (v.Len() == 0 || !isNumber(v.Index(0))):
		w.group("[]", v.Len(), depth, func(i int) { w.value(v.Index(i), depth+1) })
	default:
		if err := w.leaves.Encode(v.Interface()); err != nil {
			w.err = err
			return
		}
		w.Truncate(w.Len() - len("\n"))
	}
}

// present returns the indexes of the fields of a struct that are written.
func present(v reflect.Value) []int {
	fields := make([]int, 0, v.NumField())
	for i := range v.NumField() {
		if with := v.Type().Field(i).Tag.Get("with"); with == "" || !v.FieldByName(with).IsZero() {
			fields = append(fields, i)
		}
	}
	return fields
}

func (w *writer) field(tag reflect.StructTag, v reflect.Value, depth int) {
	w.WriteString(`"` + tag.Get("json") + `": `)
	if tag.Get("zero") == "null" && v.IsZero() {
		w.WriteString("null")
		return
	}
	w.value(v, depth)
}

// group writes count members between a pair of brackets, a line each.
func (w *writer) group(brackets string, count, depth int, member func(i int)) {
	w.WriteByte(brackets[0])
	for i := range count {
		if i > 0 {
			w.WriteByte(',')
		}
		w.newline(depth + 1)
		member(i)
	}
	if count > 0 {
		w.newline(depth)
	}
	w.WriteByte(brackets[1])
}

func (w *writer) newline(depth int) {
	w.WriteByte('\n')
	for range depth {
		w.WriteByte(' ')
	}
}

func isNumber(v reflect.Value) bool { return v.CanInt() || v.CanFloat() }

func undefined(v reflect.Value) bool {
	if v.CanFloat() {
		return math.IsNaN(v.Float()) || math.IsInf(v.Float(), 0)
	}
	return (v.Kind() == reflect.Pointer || v.Kind() == reflect.String) && v.IsZero()
}
