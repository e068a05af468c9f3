package payload

import (
	"cmp"
	"errors"
	"io"
	"os"

	"golang.org/x/sys/unix"

	"github.com/mlior/mlior/internal/native/aligned"
)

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
		s.buffer, err = aligned.Allocate(windowBytes + 2*aligned.Alignment)
	}
	if err != nil {
		return nil, errors.Join(err, s.file.Close())
	}
	s.setDirect(true)
	_ = unix.Fadvise(int(s.file.Fd()), 0, 0, unix.FADV_RANDOM) // only advice: no read-ahead
	return s, nil
}

func (s *source) close() {
	aligned.Free(s.buffer)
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

// read returns up to a window of bytes, which stay valid until the next read.
func (s *source) read(offset int64) []byte {
	if s.err != nil || offset >= s.size {
		return nil
	}
	fd, skip := int(s.file.Fd()), offset%aligned.Alignment
	length := min(windowBytes, s.size-offset)
	span := s.buffer[:aligned.RoundUp(skip+length)]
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
