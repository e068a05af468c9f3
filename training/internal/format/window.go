package format

import (
	"fmt"
	"io"
	"math"
)

// File is an open file.
type File interface {
	// ReadAt may read less than asked. At the end of the file it returns 0, nil.
	ReadAt(buffer []byte, offset int64) (int, error)
	Size() (int64, error)
}

// Window turns a decoder's reads into transfers: none above the transfer size, small
// ones joined by read-ahead, and all aligned where direct I/O needs that.
type Window struct {
	file      File
	transfer  int64
	alignment int64 // 1 for none
	readAhead int64
	buffer    []byte // holds the file from start
	start     int64
	position  int64 // of the next Read
	limit     int64 // of read-ahead
}

// WindowBytes is the size of the buffer that a window needs.
func WindowBytes(transfer, alignment int64) int64 { return max(transfer, alignment) }

// NewWindow takes a buffer of WindowBytes, aligned in memory. An alignment of 0 is none.
func NewWindow(buffer []byte, transfer, alignment int64) *Window {
	return &Window{buffer: buffer[:0], transfer: transfer, alignment: max(1, alignment)}
}

// Show turns the window to a file, and forgets what it held.
func (w *Window) Show(file File) {
	w.file, w.buffer, w.position, w.limit = file, w.buffer[:0], 0, math.MaxInt64
}

// StopAt keeps read-ahead in this file from passing an offset, beyond which another reader takes over.
func (w *Window) StopAt(offset int64) { w.limit = offset }

// Read fills p. The file's end is an error, since decoders know what must be there.
func (w *Window) Read(p []byte) (int, error) {
	n, err := w.ReadAt(p, w.position)
	w.position += int64(n)
	if err == io.EOF { //nolint:errorlint // ReadAt returns it bare, as io.ReaderAt must
		err = fmt.Errorf("the file is truncated: there is no data at offset %d", w.position)
	}
	return n, err
}

// ReadAt implements io.ReaderAt.
func (w *Window) ReadAt(p []byte, offset int64) (int, error) {
	if offset < 0 {
		return 0, corrupt(0, "it points before the start of the file")
	}
	done := 0
	for done < len(p) {
		n, err := w.readSome(p[done:], offset+int64(done))
		done += n
		if err != nil {
			return done, err
		}
		if n == 0 {
			return done, io.EOF
		}
	}
	return done, nil
}

func (w *Window) readSome(p []byte, offset int64) (int, error) {
	if offset >= w.start && offset-w.start < int64(len(w.buffer)) {
		return copy(p, w.buffer[offset-w.start:]), nil
	}
	wanted := min(int64(len(p)), w.transfer)
	if w.alignment == 1 && wanted >= min(w.readAhead, w.transfer) {
		return w.file.ReadAt(p[:wanted], offset)
	}
	skip := offset % w.alignment
	length := skip + max(wanted, min(w.readAhead, w.limit-offset))
	length = min(length+(w.alignment-length%w.alignment)%w.alignment, max(w.alignment, w.transfer-w.transfer%w.alignment))
	n, err := w.file.ReadAt(w.buffer[:length], offset-skip)
	w.start, w.buffer = offset-skip, w.buffer[:n]
	if err != nil || int64(n) <= skip {
		return 0, err
	}
	return copy(p, w.buffer[skip:]), nil
}
