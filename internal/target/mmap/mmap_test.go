package mmap_test

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime/debug"
	"runtime/metrics"
	"strings"
	"testing"
	"time"

	"github.com/mlior/mlior/internal/target"
	"github.com/mlior/mlior/internal/target/mmap"
)

func open(t *testing.T, request target.OpenRequest) target.File {
	t.Helper()
	backend, err := mmap.New(mmap.Options{})
	if err != nil {
		t.Fatal(err)
	}
	file, err := backend.Open(request)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		if err := errors.Join(file.Close(), backend.Close()); err != nil {
			t.Error(err)
		}
	})
	return file
}

func TestAFileCutUnderTheMappingEndsWithoutASignal(t *testing.T) {
	path := filepath.Join(t.TempDir(), "file")
	open(t, target.OpenRequest{Path: path, Size: 1 << 20})
	reader := open(t, target.OpenRequest{Path: path, Direction: target.Read})
	if err := os.Truncate(path, 1<<16); err != nil {
		t.Fatal(err)
	}
	if n, err := reader.ReadAt(make([]byte, 1<<17), 0); n != 1<<16 || err != nil {
		t.Errorf("got %d, %v", n, err)
	}
}

// mappedKiB returns how much of a file is in this process's page tables.
func mappedKiB(t *testing.T, path string) (kiB int) {
	t.Helper()
	maps, err := os.ReadFile("/proc/self/smaps")
	_, mapping, _ := strings.Cut(string(maps), path+"\n")
	_, resident, _ := strings.Cut(mapping, "Rss:")
	if _, scanErr := fmt.Sscan(resident, &kiB); scanErr != nil {
		t.Fatal(errors.Join(err, scanErr))
	}
	return kiB
}

func TestMemoryDoesNotGrowWithTheFile(t *testing.T) {
	const size, transfer = 96 << 20, 1 << 20
	path, buffer := filepath.Join(t.TempDir(), "file"), make([]byte, transfer)
	file := open(t, target.OpenRequest{Path: path, Size: size})
	for _, stride := range []int64{transfer, 37 * transfer} {
		for i := range int64(size / transfer) {
			if n, err := file.ReadAt(buffer, i*stride%size); n != transfer || err != nil {
				t.Fatalf("got %d, %v", n, err)
			}
		}
		// A fault can map a whole 2 MiB folio.
		if kiB := mappedKiB(t, path); kiB > 40<<10 {
			t.Errorf("with a stride of %d, %d KiB are mapped", stride, kiB)
		}
	}
}

func TestWritersOfUnknownSizeNeverShortenTheFile(t *testing.T) {
	path := filepath.Join(t.TempDir(), "file")
	first, second := open(t, target.OpenRequest{Path: path}), open(t, target.OpenRequest{Path: path})
	_, err1 := first.WriteAt([]byte("end"), 10000)
	_, err2 := second.WriteAt([]byte("start"), 0)
	got, err := os.ReadFile(path)
	if err := errors.Join(err1, err2, err); err != nil || len(got) != 10003 || !bytes.HasPrefix(got, []byte("start")) || !bytes.HasSuffix(got, []byte("end")) {
		t.Errorf("got %d bytes, %v", len(got), err)
	}
}

func metric(name string) int64 {
	samples := []metrics.Sample{{Name: name}}
	metrics.Read(samples)
	return int64(samples[0].Value.Uint64())
}

var garbage []byte

// With GOGC off the runtime starts no collection by the clock.
func TestOnlyGarbageStartsACollectionWhileAFileIsMapped(t *testing.T) {
	const percent, cycles = "/gc/gogc:percent", "/gc/cycles/total:gc-cycles"
	defer debug.SetGCPercent(debug.SetGCPercent(77))
	backend, err := mmap.New(mmap.Options{})
	if err != nil {
		t.Fatal(err)
	}
	file, err := backend.Open(target.OpenRequest{Path: filepath.Join(t.TempDir(), "file"), Size: 4096})
	if err := errors.Join(err, backend.Close()); err != nil { // as after a hung worker was left behind
		t.Fatal(err)
	}
	if got := metric(percent); got != -1 {
		t.Errorf("GOGC is %d with a file mapped", got)
	}
	before := metric(cycles)
	garbage = make([]byte, 64<<20)
	garbage = nil
	for began := time.Now(); metric(cycles) == before; time.Sleep(10 * time.Millisecond) {
		if time.Since(began) > time.Minute {
			t.Error("garbage is never collected")
			break
		}
	}
	if err := file.Close(); err != nil || metric(percent) != 77 {
		t.Errorf("GOGC is %d after the last close: %v", metric(percent), err)
	}
}
