package payload

import (
	"archive/tar"
	"bytes"
	"cmp"
	"errors"
	"io/fs"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"
	"unsafe"

	"github.com/mlior/mlior/internal/target/posix"

	"golang.org/x/sys/unix"

	"github.com/mlior/mlior/internal/native/aligned"
	"github.com/mlior/mlior/internal/testkit/testenv"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func anyUnique(_, _ uint64) bool { return true }

func unwatched(call func()) error { call(); return nil }

// recognized lets IOR's patterns count, with a signature if one is given.
func recognized(t *testing.T, path string, signature ...int32) bool {
	t.Helper()
	ours, err := Recognize(posix.Local(), path, Expected{Unique: anyUnique, IOR: true, Signature: cmp.Or(signature...)}, unwatched)
	if err != nil {
		t.Fatal(err)
	}
	return ours
}

// save makes a file of this size, with holes between the pieces.
func save(t *testing.T, path string, size int64, pieces map[int64][]byte) string {
	t.Helper()
	file := must(os.Create(path))
	for offset, piece := range pieces {
		must(file.WriteAt(piece, offset))
	}
	if err := errors.Join(file.Truncate(size), file.Close()); err != nil {
		t.Fatal(err)
	}
	return path
}

func saveWhole(t *testing.T, dir string, content []byte) string {
	t.Helper()
	return save(t, filepath.Join(dir, "file"), int64(len(content)), map[int64][]byte{0: content})
}

func words(count int, word func(i uint64) uint64) (data []byte) {
	for i := range uint64(count) {
		data = le.AppendUint64(data, word(i))
	}
	return data
}

func TestRecognizesAnyRunEvenHalfWritten(t *testing.T) {
	path, date := filepath.Join(t.TempDir(), "file"), time.Unix(1.8e9, 0)
	random := rand.New(rand.NewPCG(1, 2))
	for range 120 {
		kind, tasks := Kind(random.IntN(int(Unique)+1)), 1+random.IntN(3)
		signature := []int32{int32(date.Unix()) - 3, 1, 7, 8, -5, -1 << 30, 1e9}[random.IntN(7)]
		transfer := []int{64, 512, 1000, 4096, 4104, 4112, 47008, 65528, 65544}[random.IntN(9)]
		written := random.Perm(8)[random.IntN(8):]
		if kind == Unique {
			tasks = 1 // it depends on the file alone
		}
		pieces := map[int64][]byte{}
		for _, i := range written {
			pieces[int64(i*transfer)] = made(patternOf(kind, signature, i%tasks), int64(i*transfer), transfer)
		}
		var expected []int32 // few or tiny transfers of consecutive integers need a clue
		if kind <= Offset && (len(written) < 2 || transfer < shortestCycle) {
			expected = []int32{signature}
		}
		if err := os.Chtimes(save(t, path, int64((slices.Max(written)+1)*transfer), pieces), date, date); err != nil {
			t.Fatal(err)
		}
		if !recognized(t, path, expected...) {
			t.Errorf("not recognised: -l %v -G %d -t %d, %d tasks, transfers %v", kind, signature, transfer, tasks, written)
		}
	}
}

func TestRecognizesBenchmarkFiles(t *testing.T) {
	now := int32(time.Now().Unix())
	old := func(base uint64) []byte {
		return words(1024, func(i uint64) uint64 { return []uint64{1<<32 | 1600000000, base + 8*i}[i%2] })
	}
	for name, content := range map[string][]byte{
		"empty":             nil,
		"one transfer":      sharedFile(Timestamp, now, 1, 4096, 1),
		"8-byte transfers":  sharedFile(Timestamp, now, 2, 8, 64),
		"8 random bytes":    sharedFile(Random, 3, 2, 8, 64),
		"several windows":   sharedFile(Offset, 7, 2, 3<<20, 3),
		"rewritten in part": slices.Concat(sharedFile(Timestamp, now, 1, 1024, 2), sharedFile(Timestamp, now-5000, 2, 4096, 2)),
		"truncated":         sharedFile(Timestamp, 7, 1, 4096, 2)[:5003],
		"odd unique":        made(NewUnique(1, 2), 0, windowBytes+3),
		"prefill":           bytes.Repeat([]byte{0xff}, 8192),
		"over prefill":      slices.Concat(bytes.Repeat([]byte{0xff}, 8192), sharedFile(Timestamp, 7, 1, 4096, 2)),
		"IOR 3.3":           slices.Concat(old(0), old(8192), old(0)),
	} {
		if !recognized(t, saveWhole(t, t.TempDir(), content)) {
			t.Errorf("%s: not recognised", name)
		}
	}
}

func TestLeavesUsersFilesAlone(t *testing.T) {
	noise := make([]byte, 20000)
	must(rand.NewChaCha8([32]byte{}).Read(noise))
	now := uint64(time.Now().Unix()) - 6000
	text := bytes.Repeat([]byte("notes\n"), 100)
	ours := sharedFile(Timestamp, int32(time.Now().Unix()), 2, 4096, 4)
	var archive bytes.Buffer
	writer := tar.NewWriter(&archive)
	if err := writer.WriteHeader(&tar.Header{Name: "testFile", Size: int64(len(ours))}); err != nil {
		t.Fatal(err)
	}
	must(writer.Write(ours))
	for name, content := range map[string][]byte{
		"text":                text,
		"a word":              []byte("hi\n"),
		"one integer":         words(1, func(uint64) uint64 { return 42 }),
		"written zeros":       make([]byte, 20000),
		"noise":               noise,
		"archive":             archive.Bytes(),
		"arange":              words(5000, func(i uint64) uint64 { return i }),
		"arange from 1":       words(5000, func(i uint64) uint64 { return i + 1 }),
		"arange, tiled":       words(5000, func(i uint64) uint64 { return i % 1000 }),
		"months":              words(5000, func(i uint64) uint64 { return i%12 + 1 }),
		"ones":                words(5000, func(uint64) uint64 { return 1 }),
		"minus ones, zeros":   words(5000, func(i uint64) uint64 { return -(i / 2 % 2) }),
		"ids with gaps":       words(5000, func(i uint64) uint64 { return 1000 + i + i/700 }),
		"ids with repeats":    words(5000, func(i uint64) uint64 { return 1000 + i - i/700 }),
		"old times":           words(5000, func(i uint64) uint64 { return 1600000000 + i }),
		"times of events":     words(5000, func(i uint64) uint64 { return now + i*i/20000 }),
		"times with a gap":    words(5000, func(i uint64) uint64 { return now + i + i/3000*60 }),
		"three times":         words(3, func(i uint64) uint64 { return now - i*7 }),
		"multiples of 8":      words(5000, func(i uint64) uint64 { return 8 * i }),
		"floats":              words(5000, func(i uint64) uint64 { return math.Float64bits(float64(i)) }),
		"short tail":          slices.Concat(ours, []byte("mine\n")),
		"text tail":           slices.Concat(ours, text),
		"arange tail":         slices.Concat(ours, words(500, func(i uint64) uint64 { return i })),
		"text in the middle":  slices.Concat(ours, text, ours),
		"noise after unique":  slices.Concat(made(NewUnique(1, 2), 0, 8192), noise[:16]),
		"noise after random":  slices.Concat(sharedFile(Random, 1, 1, 4096, 2), noise[:8]),
		"tail of a long file": slices.Concat(made(NewUnique(1, 2), 0, windowBytes+12345), text),
	} {
		if recognized(t, saveWhole(t, t.TempDir(), content)) {
			t.Errorf("%s: taken for benchmark data", name)
		}
	}
}

func TestOneForeignWordAnywhereMakesAFileTheUsers(t *testing.T) {
	const size = 3 * windowBytes
	for _, ours := range [][]byte{made(NewUnique(1, 2), 0, size), sharedFile(Timestamp, 7, 1, 1<<20, size>>20)} {
		for _, at := range []int{0, windowBytes - 4, windowBytes + 123456, size - 8} {
			changed := slices.Clone(ours)
			copy(changed[at:], "my notes")
			if recognized(t, saveWhole(t, t.TempDir(), changed)) {
				t.Errorf("a word at %d was missed", at)
			}
		}
	}
}

func TestOnlyExpectedDataCounts(t *testing.T) {
	expected := Expected{Unique: func(seed, _ uint64) bool { return seed == 1 }}
	for name, c := range map[string]struct {
		content []byte
		want    bool
	}{
		"unique":       {made(NewUnique(1, 2), 0, 8192), true},
		"another seed": {slices.Concat(made(NewUnique(1, 2), 0, 8192), made(NewUnique(2, 2), 8192, 8192)), false},
		"moved":        {made(NewUnique(1, 2), 4096, 8192), false},
		"IOR's":        {sharedFile(Random, 3, 2, 4096, 4), false},
		"prefill":      {bytes.Repeat([]byte{0xff}, 8192), false},
	} {
		if got, err := Recognize(posix.Local(), saveWhole(t, t.TempDir(), c.content), expected, unwatched); got != c.want || err != nil {
			t.Errorf("%s: %v, %v", name, got, err)
		}
	}
}

func TestCluesSettleASingleTransfer(t *testing.T) {
	content := sharedFile(Timestamp, 7, 1, 4096, 1)
	path := saveWhole(t, t.TempDir(), content)
	named := save(t, path+".00000000", 4096, map[int64][]byte{0: content})
	if got := []bool{recognized(t, path), recognized(t, path, 8), recognized(t, path, 7), recognized(t, named)}; !slices.Equal(got, []bool{false, false, true, true}) {
		t.Errorf("got %v", got)
	}
}

func TestRecognizeSkipsTheHolesOfAHugeFile(t *testing.T) {
	const size, at = 1 << 40, 12345 << 20
	path := filepath.Join(t.TempDir(), "file")
	ours := made(NewUnique(1, 2), at, 4096)
	if recognized(t, save(t, path, size, nil)) {
		t.Error("a blank disk image was taken for benchmark data")
	}
	if !recognized(t, save(t, path, size, map[int64][]byte{at: ours})) {
		t.Error("one block was not recognised")
	}
	if recognized(t, save(t, path, size, map[int64][]byte{at: ours, size / 3: []byte("mine")})) {
		t.Error("four bytes of a user's were missed")
	}
}

func TestRecognizeLeavesThePageCacheCold(t *testing.T) {
	const size = 1 << 20
	path := saveWhole(t, t.TempDir(), made(NewUnique(1, 2), 0, size))
	file := must(os.Open(path))
	defer file.Close()
	mapping := must(unix.Mmap(int(file.Fd()), 0, size, unix.PROT_READ, unix.MAP_SHARED))
	defer aligned.Free(mapping)
	cached := func() (count int) {
		states := make([]byte, size/os.Getpagesize())
		if _, _, errno := unix.Syscall(unix.SYS_MINCORE, uintptr(unsafe.Pointer(&mapping[0])), size, uintptr(unsafe.Pointer(&states[0]))); errno != 0 {
			t.Fatal(errno)
		}
		return bytes.Count(states, []byte{1})
	}
	if err := errors.Join(file.Sync(), unix.Fadvise(int(file.Fd()), 0, 0, unix.FADV_DONTNEED)); err != nil || cached() > 0 {
		testenv.Skip(t, "a temporary folder on a disk")
	}
	if !recognized(t, path) || cached() > 0 {
		t.Errorf("%d pages are cached", cached())
	}
}

func TestOnlyFilesAreBenchmarkData(t *testing.T) {
	dir := t.TempDir()
	pipe := filepath.Join(dir, "pipe")
	if err := unix.Mkfifo(pipe, 0o600); err != nil {
		t.Fatal(err)
	}
	for _, path := range []string{dir, pipe, os.DevNull, "/proc/self/status"} {
		if ours, _ := Recognize(posix.Local(), path, Expected{}, unwatched); ours {
			t.Errorf("%s: taken for benchmark data", path)
		}
	}
	if _, err := Recognize(posix.Local(), filepath.Join(dir, "missing"), Expected{}, unwatched); !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("a missing file gave %v", err)
	}
}

// Whatever a file holds, text at its end makes it a user's.
func FuzzRecognize(f *testing.F) {
	for kind := Timestamp; kind <= Unique; kind++ {
		f.Add(sharedFile(kind, 7, 2, 512, 3))
	}
	dir := f.TempDir()
	f.Fuzz(func(t *testing.T, content []byte) {
		recognized(t, saveWhole(t, dir, content))
		if recognized(t, saveWhole(t, dir, append(content, "these are the notes of a user, who wants to keep them"...))) {
			t.Fatal("taken for benchmark data")
		}
	})
}
