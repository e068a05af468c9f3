package payload

import (
	"bytes"
	"os"
	"time"

	"github.com/mlior/mlior/internal/storage/pages"
)

const (
	windowBytes = 64 << 10
	// edgeBytes are read at each end. A device that was benchmarked and then formatted still
	// holds mostly benchmark data, and its labels may lie behind a megabyte of zeros.
	edgeBytes    = 2 << 20
	wholeBytes   = 2 * edgeBytes // so a file up to this size is read whole
	innerWindows = 30            // between the edges of a larger one
)

// Recognize reports whether mlior or IOR evidently wrote the file or block device at
// path, so that it may be replaced. In doubt the answer is no. It follows symbolic
// links, reads only samples of a large file, and leaves the page cache as it was.
//
// The signatures are values of -G that the caller expects. They settle what the bytes
// cannot: one transfer of IOR's default pattern is also a list of consecutive integers.
func Recognize(path string, signatures ...int32) (benchmarkData bool, err error) {
	info, err := os.Stat(path)
	if err != nil {
		return false, err
	}
	if !info.Mode().IsRegular() && info.Mode().Type() != os.ModeDevice {
		return false, nil // opening a pipe or a tape could block, or have effects
	}
	source, err := openSource(path)
	if err != nil {
		return false, err
	}
	defer source.close()
	clues := clues{name: path, modified: info.ModTime(), signatures: signatures}
	if !info.Mode().IsRegular() {
		clues.modified = time.Now() // writing a device leaves no date
	}
	benchmarkData = (info.Mode().IsRegular() && source.holdsNothing()) || source.holdsBenchmarkData(clues)
	return benchmarkData && source.err == nil, source.err
}

// holdsNothing reports an empty file, or one that was sized and never written.
func (s *source) holdsNothing() bool {
	if s.size == 0 {
		n, _ := s.file.ReadAt(s.buffer, 0) // files under /proc claim to be empty too
		return n == 0
	}
	if _, hasData := s.nextData(0); hasData {
		return false
	}
	// A file that was moved to tape can look like a hole.
	head := s.read(0, windowBytes)
	return bytes.Count(head, []byte{0}) == len(head)
}

func (s *source) holdsBenchmarkData(clues clues) bool {
	if bytes.HasPrefix(s.read(0, superblockBytes), hdf5Signature) {
		return s.isIORsHDF5(clues)
	}
	survey := survey{clues: clues}
	return s.sample(&survey, 0, s.size, 0) && survey.convinced()
}

// sample shows the survey windows of a range, which lies at base in the benchmark's
// layout, and reports whether it accepted them all.
func (s *source) sample(survey *survey, start, length, base int64) bool {
	survey.sampled = survey.sampled || length > wholeBytes
	seen := int64(0)
	for _, from := range windowStarts(length) {
		data, ok := s.nextData(start + max(from, seen))
		if !ok || data >= start+length {
			break
		}
		from = (data - start) &^ (wordBytes - 1)
		window := s.read(start+from, length-from)
		if !survey.accept(window, base+from) {
			return false
		}
		seen = from + int64(len(window))
	}
	return true
}

// windowStarts covers both edges of a range with windows, and spreads more between them.
func windowStarts(length int64) []int64 {
	var starts []int64
	cover := func(from, to int64) {
		for ; from < to; from += windowBytes {
			starts = append(starts, from)
		}
	}
	if length <= wholeBytes {
		cover(0, length)
		return starts
	}
	tail := pages.RoundUp(length - edgeBytes)
	cover(0, edgeBytes)
	for i := range int64(innerWindows) {
		starts = append(starts, pages.RoundUp(edgeBytes+(tail-edgeBytes)/(innerWindows+1)*(i+1)))
	}
	cover(tail, length)
	return starts
}
