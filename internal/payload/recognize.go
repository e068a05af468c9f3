package payload

import (
	"bytes"
	"cmp"
	"errors"
	"io"
	"os"
	"time"

	"golang.org/x/sys/unix"

	"github.com/mlior/mlior/internal/storage/pages"
)

const (
	windowBytes = 64 << 10
	wholeBytes  = 4 << 20 // a file up to this size is read whole
	windowCount = 32      // of a larger one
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

// source reads a file around the page cache. It keeps the first error.
type source struct {
	file   *os.File
	direct bool
	size   int64
	buffer []byte
	err    error
}

func openSource(path string) (*source, error) {
	s := &source{}
	var err error
	if s.file, err = os.Open(path); err != nil {
		return nil, err
	}
	if s.size, err = s.file.Seek(0, io.SeekEnd); err == nil {
		s.buffer, err = pages.Allocate(windowBytes + 2*pages.Alignment)
	}
	if err != nil {
		return nil, errors.Join(err, s.file.Close())
	}
	s.setDirect(true)
	_ = unix.Fadvise(int(s.file.Fd()), 0, 0, unix.FADV_RANDOM) // only advice: no read-ahead
	return s, nil
}

func (s *source) close() {
	pages.Free(s.buffer)
	_ = s.file.Close()
}

func (s *source) setDirect(direct bool) {
	flags := 0
	if direct {
		flags = unix.O_DIRECT
	}
	_, err := unix.FcntlInt(s.file.Fd(), unix.F_SETFL, flags)
	s.direct = direct && err == nil
}

// read returns up to length bytes, at most a window, which stay valid until the next read.
func (s *source) read(offset, length int64) []byte {
	if s.err != nil || offset < 0 || offset >= s.size {
		return nil
	}
	fd, skip := int(s.file.Fd()), offset%pages.Alignment
	length = min(length, windowBytes, s.size-offset)
	span := s.buffer[:pages.RoundUp(skip+length)]
	for done := int64(0); done < skip+length; {
		n, err := unix.Pread(fd, span[done:], offset-skip+done)
		switch {
		case errors.Is(err, unix.EINTR):
		case errors.Is(err, unix.EINVAL) && s.direct:
			s.setDirect(false)
		case err != nil || n == 0:
			s.err = &os.PathError{Op: "read", Path: s.file.Name(), Err: cmp.Or(err, io.ErrUnexpectedEOF)}
			return nil
		default:
			done += int64(n)
		}
	}
	if !s.direct {
		_ = unix.Fadvise(fd, offset-skip, int64(len(span)), unix.FADV_DONTNEED) // only advice
	}
	return span[skip : skip+length]
}

// nextData skips a hole. Where the file system cannot tell, everything is data.
func (s *source) nextData(offset int64) (int64, bool) {
	next, err := s.file.Seek(offset, unix.SEEK_DATA)
	if err != nil {
		return offset, !errors.Is(err, unix.ENXIO)
	}
	return next, true
}

// sample shows the survey windows of a range, which lies at base in the benchmark's
// layout, and reports whether it accepted them all.
func (s *source) sample(survey *survey, start, length, base int64) bool {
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

// windowStarts spreads windows over a range, with the first and last at its ends.
func windowStarts(length int64) []int64 {
	var starts []int64
	if length <= wholeBytes {
		for from := int64(0); from < length; from += windowBytes {
			starts = append(starts, from)
		}
		return starts
	}
	last := pages.RoundUp(length - windowBytes)
	for i := range int64(windowCount - 1) {
		starts = append(starts, last/(windowCount-1)*i&^(pages.Alignment-1))
	}
	return append(starts, last)
}
