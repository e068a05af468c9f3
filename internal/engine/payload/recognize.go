package payload

import (
	"cmp"
	"os"
	"time"

	"github.com/mlior/mlior/internal/target"
)

// windowBytes are read at once.
const windowBytes = 4 << 20

// Expected says what a file may hold and still be benchmark data.
type Expected struct {
	// Unique says whether the unique data of a seed and a file number counts.
	Unique func(seed, file uint64) bool
	// IOR lets IOR's patterns count, although a user's table can equal them byte for byte.
	IOR bool
	// Signature, unless 0, is a value of -G. It settles what the bytes cannot: one transfer
	// of IOR's default pattern is also a list of consecutive integers.
	Signature int32
}

// Recognize reports whether the file or block device at path is empty, or holds expected data
// and beside it only zeros and IOR's prefill. It reads all of it, up to the first byte that is
// none of these, and leaves the page cache as it was. In doubt the answer is no.
//
// Each call on the storage is made inside watch, whose error ends the reading.
func Recognize(storage target.Target, path string, expected Expected, watch func(call func()) error) (benchmarkData bool, err error) {
	var info target.Info
	var source *source
	stopped := watch(func() {
		// Opening a pipe or a tape could block, or have effects.
		if info, err = storage.Stat(path); err == nil && (info.Mode.IsRegular() || info.Mode.Type() == os.ModeDevice) {
			source, err = openSource(storage, path)
		}
	})
	if source == nil {
		return false, cmp.Or(stopped, err)
	}
	defer source.close()
	if source.size == 0 {
		n, _ := source.file.ReadAt(source.buffer, 0) // files under /proc claim to be empty too
		return n == 0 && info.Mode.IsRegular(), stopped
	}
	clues := clues{Expected: expected, name: path, modified: info.Modified}
	if !info.Mode.IsRegular() {
		clues.modified = time.Now() // writing a device leaves no date
	}
	// Unique data goes first and alone, since a word of it may pass for one of IOR's.
	clues.IOR = false
	if benchmarkData, err = source.convinces(&survey{clues: clues}, watch); benchmarkData || err != nil || !expected.IOR {
		return benchmarkData, err
	}
	clues.IOR = true
	return source.convinces(&survey{clues: clues}, watch)
}

// convinces shows the survey all but the holes.
func (s *source) convinces(survey *survey, watch func(call func()) error) (bool, error) {
	for offset := int64(0); offset < s.size; {
		var window []byte
		err := watch(func() {
			if data, more := s.nextData(offset); more {
				offset = data &^ (wordBytes - 1)
				window = s.read(offset)
			}
		})
		if err = cmp.Or(err, s.err); err != nil || !survey.accept(window, offset) {
			return false, err
		}
		if len(window) == 0 {
			break
		}
		offset += int64(len(window))
	}
	return survey.convinced(), nil
}

const (
	// IdentifyBytes is the least unique data that tells where it belongs.
	IdentifyBytes = keyBytes
	// ProbeBytes is enough of a transfer to tell IOR's patterns apart: it reaches past the second stamp.
	ProbeBytes = 2 * blockBytes
)

// UniqueFile returns the file number that unique data was made with, whatever its seed.
// It is false for any other data, and for less than IdentifyBytes.
func UniqueFile(data []byte) (file uint64, ok bool) {
	found, ok := identify(data)
	return found.file, ok
}

// IORKind returns which of IOR's patterns a task wrote with this signature, given the
// start of its transfer at a file offset.
func IORKind(data []byte, offset int64, signature int32, task int) (kind Kind, ok bool) {
	for kind = Timestamp; kind < Unique && len(data) >= wordBytes; kind++ {
		if IOR(kind, signature, task).Check(data, offset) < 0 {
			return kind, true
		}
	}
	return Timestamp, false
}
