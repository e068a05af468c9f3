package pagecache

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/mlior/mlior/internal/testkit/testfs"
)

func TestProbeSeesWritesHolesAndEviction(t *testing.T) {
	const dataAt, size = 16 << 20, 32 << 20
	path := filepath.Join(testfs.Disk(t), "data")
	file, err := os.Create(path)
	if err != nil {
		t.Fatal(err)
	}
	defer file.Close()
	if _, err := file.WriteAt(make([]byte, size-dataAt), dataAt); err != nil {
		t.Fatal(err)
	}
	var prober Prober
	defer prober.Close()
	expect := func(when string, offset int64, want State) {
		t.Helper()
		if got := prober.Probe(path, offset); got != want {
			t.Errorf("%s, at %d: state %d, want %d", when, offset, got, want)
		}
	}
	expect("written", 5, Hole)
	expect("written", dataAt+5, Cached)
	expect("written", size, Absent)
	if err := Evict(path); err != nil {
		t.Fatal(err)
	}
	expect("evicted", dataAt+5, OnDisk)
	expect("probed", dataAt+5, OnDisk) // looking must not fetch it

	if _, err := file.ReadAt(make([]byte, 1), dataAt); err != nil {
		t.Fatal(err)
	}
	prober.mincore = false // as for another user's file
	if got := prober.Probe(path, dataAt); got != Cached && got != Unknown {
		t.Errorf("read, and not the owner: state %d", got)
	}
}
