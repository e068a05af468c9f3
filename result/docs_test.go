package result

import (
	"os"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
)

// manual walks docs/results.md beside the types. A type has a section of its own name, or
// else its keys stand in the row of the first key that holds it.
type manual struct {
	sections map[string]string
	seen     map[reflect.Type]bool
}

func TestTheManualNamesExactlyTheKeys(t *testing.T) {
	text, err := os.ReadFile("../docs/results.md")
	if err != nil {
		t.Fatal(err)
	}
	m := manual{map[string]string{}, map[reflect.Type]bool{reflect.TypeFor[time.Time](): true}}
	for _, section := range strings.Split(string(text), "\n## ")[1:] {
		name, body, _ := strings.Cut(section, "\n")
		m.sections[name] = body
	}
	for pending := []reflect.Type{reflect.TypeFor[File]()}; len(pending) > 0; pending = pending[1:] {
		pending = append(pending, m.check(t, pending[0])...)
	}
}

// check compares one section with its type, and returns the types within that have sections.
func (m manual) check(t *testing.T, owner reflect.Type) (next []reflect.Type) {
	t.Helper()
	fields := map[string]reflect.Type{}
	var actual, listed []string
	for field := range owner.Fields() {
		fields[field.Tag.Get("json")], actual = field.Type, append(actual, field.Tag.Get("json"))
	}
	for _, row := range regexp.MustCompile("(?m)^\\| (`.*?) \\| (.*)$").FindAllStringSubmatch(m.sections[owner.Name()], -1) {
		var inner []string
		for _, key := range quotedKeys(row[1]) {
			if listed = append(listed, key); fields[key] != nil {
				inner = append(inner, m.keysWithin(fields[key], &next)...)
			}
		}
		expectKeys(t, owner.Name()+" "+row[1], quotedKeys(row[2]), inner)
	}
	expectKeys(t, owner.Name(), listed, actual)
	return next
}

func (m manual) keysWithin(holder reflect.Type, sections *[]reflect.Type) (keys []string) {
	for holder.Kind() == reflect.Pointer || holder.Kind() == reflect.Slice {
		holder = holder.Elem()
	}
	if holder.Kind() != reflect.Struct || m.seen[holder] {
		return nil
	}
	if m.seen[holder] = true; m.sections[holder.Name()] != "" {
		*sections = append(*sections, holder)
		return nil
	}
	for field := range holder.Fields() {
		keys = append(append(keys, field.Tag.Get("json")), m.keysWithin(field.Type, sections)...)
	}
	return keys
}

func quotedKeys(text string) (keys []string) {
	for _, match := range regexp.MustCompile("`([a-z][a-z0-9_]*)`").FindAllStringSubmatch(text, -1) {
		keys = append(keys, match[1])
	}
	return keys
}

func expectKeys(t *testing.T, where string, listed, actual []string) {
	t.Helper()
	slices.Sort(listed)
	slices.Sort(actual)
	if diff := cmp.Diff(listed, actual); diff != "" {
		t.Errorf("%s (-manual +types):\n%s", where, diff)
	}
}
