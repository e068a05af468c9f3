package result

import (
	"encoding/json"
	"os"
	"path/filepath"
	"testing"

	"github.com/mlior/mlior/internal/base/nulljson"
)

// The samples were written by the release that introduced their version. Never remake them.
func TestStoredVersionsOpenWhole(t *testing.T) {
	paths, _ := filepath.Glob("testdata/v*.json")
	if len(paths) == 0 {
		t.Fatal("no samples")
	}
	for _, path := range paths {
		file, err := ReadFile(path)
		if err != nil {
			t.Fatal(err)
		}
		stored, _ := os.ReadFile(path)
		again, _ := nulljson.Marshal(file)
		var before, after any
		if json.Unmarshal(stored, &before) != nil || json.Unmarshal(again, &after) != nil {
			t.Fatalf("%s is not JSON", path)
		}
		expectKept(t, path, before, after)
	}
}

// expectKept allows keys to be added, but not lost or changed.
func expectKept(t *testing.T, where string, before, after any) {
	t.Helper()
	switch before := before.(type) {
	case map[string]any:
		object, _ := after.(map[string]any)
		for key, value := range before {
			if _, kept := object[key]; !kept {
				t.Errorf("%s.%s is lost", where, key)
			}
			expectKept(t, where+"."+key, value, object[key])
		}
	case []any:
		list, _ := after.([]any)
		if len(list) != len(before) {
			t.Fatalf("%s has %d entries, and had %d", where, len(list), len(before))
		}
		for i := range before {
			expectKept(t, where+"[]", before[i], list[i])
		}
	default:
		if before != after {
			t.Errorf("%s is %v, and was %v", where, after, before)
		}
	}
}
