package payload

import (
	"errors"
	"fmt"
	"io"

	"github.com/mlior/mlior/internal/base/oserror"
	"github.com/mlior/mlior/internal/target"

	"golang.org/x/sys/unix"

	"github.com/mlior/mlior/internal/native/aligned"
)

// source reads a file around the page cache. It keeps the first error.
type source struct {
	file   target.Reader
	path   string
	direct bool
	size   int64
	buffer []byte
	err    error
}

func openSource(storage target.Target, path string) (*source, error) {
	s := &source{path: path}
	var err error
	if s.file, err = storage.Peek(path); err != nil {
		return nil, err
	}
	if s.size, err = s.file.Seek(0, io.SeekEnd); err == nil {
		s.buffer, err = aligned.Allocate(windowBytes + 2*aligned.Alignment)
	}
	if err != nil {
		return nil, errors.Join(err, s.file.Close())
	}
	s.setDirect(true)
	target.NoReadAhead(s.file)
	return s, nil
}

func (s *source) close() {
	aligned.Free(s.buffer)
	_ = s.file.Close()
}

// descriptor is -1 on storage that the kernel does not know, where calls on it fail harmlessly.
func (s *source) descriptor() int {
	if local, ok := s.file.(interface{ Fd() uintptr }); ok {
		return int(local.Fd())
	}
	return -1
}

func (s *source) setDirect(direct bool) {
	flags := 0
	if direct {
		flags = unix.O_DIRECT
	}
	_, err := unix.FcntlInt(uintptr(s.descriptor()), unix.F_SETFL, flags)
	s.direct = direct && err == nil
}

// read returns up to a window of bytes, which stay valid until the next read.
func (s *source) read(offset int64) []byte {
	if s.err != nil || offset >= s.size {
		return nil
	}
	skip := offset % aligned.Alignment
	length := min(windowBytes, s.size-offset)
	span := s.buffer[:aligned.RoundUp(skip+length)]
	n, err := s.file.ReadAt(span, offset-skip)
	if int64(n) < skip+length && s.direct && errors.Is(err, unix.EINVAL) {
		s.setDirect(false)
		n, err = s.file.ReadAt(span, offset-skip)
	}
	if int64(n) < skip+length {
		s.err = fmt.Errorf("read %s: %w", s.path, oserror.Cause(err))
		return nil
	}
	if !s.direct {
		_ = unix.Fadvise(s.descriptor(), offset-skip, int64(len(span)), unix.FADV_DONTNEED) // only advice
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
