package tree

import (
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
)

var sameDocument = map[string]string{
	"job.yaml":   "Name: a\nsteps:\n  - options: {posix.odirect: true, scale: 0.000001}\n    ranks: [8, \"8\"]\n",
	"latin.yaml": "# caf\xe9\nname: a\nsteps: [{ranks: [8, 8], options: {posix.odirect: true, scale: 0.000001}}]\n",
	"merge.yaml": "---\nname: a\nsteps:\n  - <<: {ranks: 1, options: {posix.odirect: true, scale: 0.000001}}\n    ranks: [&n 8, *n]\n---\n",
	"job.JSON":   "{\n\t\"NAME\": \"a\", \"steps\": [{\"ranks\": [8, \"8\"], \"options\": {\"posix.odirect\": true, \"scale\": 0.000001}}]}",
	"job.toml":   "name = 'a'\n[[steps]]\nranks = [8, 8.0]\noptions = {\"posix.odirect\" = true, scale = 1e-6}\n",
}

func TestFormatsReadAlike(t *testing.T) {
	want := Node{Kind: Map, Items: []Node{
		{Key: "name", Text: "a"},
		{Key: "steps", Kind: List, Items: []Node{{Kind: Map, Items: []Node{
			{Key: "options", Kind: Map, Items: []Node{{Key: "posix.odirect", Text: "true"}, {Key: "scale", Text: "0.000001"}}},
			{Key: "ranks", Kind: List, Items: []Node{{Text: "8"}, {Text: "8"}}},
		}}}},
	}}
	for name, text := range sameDocument {
		for _, name := range []string{name, "no-extension"} {
			got, err := Read(name, []byte(text))
			if diff := cmp.Diff(want, got, cmpopts.IgnoreFields(Node{}, "Line")); err != nil || diff != "" {
				t.Errorf("%s: %v\n%s\n%s", name, err, text, diff)
			}
		}
	}
}

func TestYAMLValuesStayAsTyped(t *testing.T) {
	for _, text := range []string{"010", "1.10", "no", "2026-01-02", "1e3", "0x10"} {
		if got, err := Read("a.yaml", []byte("key: "+text)); err != nil || got.Items[0].Text != text {
			t.Errorf("%s read as %+v, %v", text, got, err)
		}
	}
}

func TestJSONValuesStayAsTyped(t *testing.T) {
	got, err := Read("job", []byte(`{"name": "\ud83e\udd17", "seed": 18446744073709551615}`))
	if err != nil || got.Items[0].Text != "\U0001f917" || got.Items[1].Text != "18446744073709551615" {
		t.Errorf("got %+v, %v", got, err)
	}
}

func TestRefusals(t *testing.T) {
	laughs := "a: &a [x,x,x,x,x,x,x,x,x,x,x,x,x,x,x,x]\n"
	for _, name := range "bcdefg" {
		laughs += string(name) + ": &" + string(name) + " [" + strings.Repeat("*"+string(name-1)+",", 16) + "]\n"
	}
	deep := strings.Repeat("[", 5000) + strings.Repeat("]", 5000)
	for _, test := range []struct{ name, text, want string }{
		{"a.yaml", "size-total: 1\nSize_Total: 2", `line 2: the key "Size_Total" is given twice`},
		{"a.json", "{\"a\": {\"b\": 1,\n\"b\": 2}}", `line 2: the key "b" is given twice`},
		{"a.yaml", "a:\n\tb: 1", "line 2: found character that cannot start any token; indent with spaces"},
		{"a.yaml", "a: 1\ndir: /caf\xe9", "line 2: \"/caf\ufffd\" is not UTF-8"},
		{"a.txt", "a = 1", "in a .toml file"},
		{"a.toml", "a = 1\nA = 2", "given twice"},
		{"a.yaml", "a: 1\n b: [", "not valid YAML: line 2"},
		{"a.json", "{\n\"a\": 1,\n}", "not valid JSON: line 3"},
		{"a.toml", "a = 1\nb = 4M", "not valid TOML: line 2"},
		{"a.yaml", "a: 1\n---\nb: 2", "a second document"},
		{"a.yaml", "- a", "holds no keys"},
		{"a.yaml", "a: &a [*a]", "nests deeper"},
		{"a.yaml", laughs, "more than the limit"},
		{"a.yaml", "a: " + deep, "nests deeper"},
		{"a.json", `{"a": ` + deep + "}", "nests deeper"},
		{"a.toml", "a = " + deep, "nests deeper"},
		{"a.toml", "a = " + strings.Repeat("[", 200_000), "more than the limit"},
		{"a.yaml", strings.Repeat("#", int(MaxBytes)+1), "larger than the limit of 256 KiB"},
	} {
		if _, err := Read(test.name, []byte(test.text)); err == nil || !strings.Contains(err.Error(), test.want) {
			t.Errorf("%s %.40q: got %v, want %q", test.name, test.text, err, test.want)
		}
	}
}

func FuzzRead(f *testing.F) {
	for name, text := range sameDocument {
		f.Add(name, []byte(text))
	}
	f.Fuzz(func(t *testing.T, name string, data []byte) {
		if root, err := Read(name, data); err == nil && root.Kind != Map {
			t.Errorf("the top is not a map: %+v", root)
		}
	})
}
