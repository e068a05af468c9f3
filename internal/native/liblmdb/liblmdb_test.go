package liblmdb

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"github.com/mlior/mlior/internal/testkit/testenv"
)

const entries = 300

func keyFor(i int) []byte   { return fmt.Appendf(nil, "%010d", i) }
func valueFor(i int) []byte { return bytes.Repeat(keyFor(i), 1+i%7*i%5*100) } // some fit a page, some do not

func database(t testing.TB) (path string, content []byte) {
	t.Helper()
	if Load() != nil {
		testenv.Skip(t, "liblmdb0")
	}
	path = filepath.Join(t.TempDir(), "data.mdb")
	db, err := Update(path, 1<<30)
	if err != nil {
		t.Fatal(err)
	}
	defer db.Close()
	for i := range entries {
		value, err := db.Reserve(keyFor(i), int64(len(valueFor(i))))
		if err != nil {
			t.Fatal(err)
		}
		copy(value, valueFor(i))
	}
	if err = db.Commit(); err == nil {
		content, err = os.ReadFile(path)
	}
	if err != nil {
		t.Fatal(err)
	}
	return path, content
}

func TestValuesComeWithTheirOffsets(t *testing.T) {
	path, content := database(t)
	db, err := Open(path)
	if err != nil {
		t.Fatal(err)
	}
	defer db.Close()
	for i := range entries {
		value, offset, err := db.Get(keyFor(i))
		if err != nil || !bytes.Equal(value, valueFor(i)) || !bytes.HasPrefix(content[offset:], value) {
			t.Fatalf("entry %d at offset %d differs: %v", i, offset, err)
		}
	}
}

// Without the check of each path, the library crashes the process on many of these.
func FuzzDamage(f *testing.F) {
	path, content := database(f)
	for page := range uint32(8) {
		f.Add(page*4096+12, bytes.Repeat([]byte{0xf0}, 20))
		f.Add(page*4096+4070, bytes.Repeat([]byte{0x7f}, 8))
	}
	f.Fuzz(func(t *testing.T, at uint32, damage []byte) {
		damaged := bytes.Clone(content)
		copy(damaged[int(at)%len(damaged):], damage)
		if err := os.WriteFile(path, damaged, 0o600); err != nil {
			t.Fatal(err)
		}
		db, err := Open(path)
		if err != nil {
			return
		}
		defer db.Close()
		for i := range entries {
			if value, offset, err := db.Get(keyFor(i)); err == nil && !bytes.HasPrefix(damaged[offset:], value) {
				t.Fatalf("entry %d is not at offset %d", i, offset)
			}
		}
	})
}
