package format

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"math"

	"github.com/klauspost/compress/flate"
	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zlib"

	"github.com/mlior/mlior/internal/base/units"
)

// Compressed input may expand to freeExpansion, and beyond that to maxExpansion times its own size.
const (
	maxExpansion  = 200
	freeExpansion = 16 * units.MiB
)

// ErrExpands refuses input that would cost far more time and memory than its size suggests.
var ErrExpands = fmt.Errorf("it expands to over %d times its size, which is mlior's limit; decompress it first", maxExpansion)

// Expansion holds the compressed files of one input to the limit together.
type Expansion struct{ stored, expanded float64 }

// Add counts bytes, and returns ErrExpands once they are past the limit.
func (e *Expansion) Add(stored, expanded int64) error {
	e.stored, e.expanded = e.stored+float64(stored), e.expanded+float64(expanded)
	if e.expanded > float64(freeExpansion)+maxExpansion*e.stored {
		return ErrExpands
	}
	return nil
}

// UnknownSize stands for the size of what an Inflater holds.
const UnknownSize = math.MaxInt64

const inflateBuffer = 64 << 10

// Gzipped reports whether a file that begins so is a gzip stream.
func Gzipped(head []byte) bool { return len(head) >= 2 && head[0] == 0x1f && head[1] == 0x8b }

// Inflater reads what a gzip or zlib file holds. It is quick only at rising offsets, since
// going back starts again. Damage is a CorruptError, and an offset past the end io.ErrUnexpectedEOF.
type Inflater struct {
	file      io.ReaderAt
	expansion *Expansion // nil for no limit

	stored   *io.SectionReader
	buffered *bufio.Reader
	stream   io.Reader // nil before each of the streams, which a file may have many of
	position int64
	counted  int64 // stored bytes that expansion has heard of
}

// NewInflater returns an inflater at the start of a file. A nil expansion sets no limit.
func NewInflater(file io.ReaderAt, expansion *Expansion) *Inflater {
	i := &Inflater{file: file, expansion: expansion, buffered: bufio.NewReaderSize(nil, inflateBuffer)}
	i.rewind()
	return i
}

func (i *Inflater) rewind() {
	i.stored, i.stream, i.position, i.counted = io.NewSectionReader(i.file, 0, UnknownSize), nil, 0, 0
	i.buffered.Reset(i.stored)
}

// ReadAt implements io.ReaderAt, for one goroutine at a time.
func (i *Inflater) ReadAt(p []byte, offset int64) (n int, err error) {
	if offset < i.position {
		i.rewind()
	}
	if offset > i.position {
		if _, err := io.CopyN(io.Discard, i, offset-i.position); errors.Is(err, io.EOF) {
			return 0, io.ErrUnexpectedEOF
		} else if err != nil {
			return 0, err
		}
	}
	for n < len(p) && err == nil {
		var more int
		more, err = i.Read(p[n:])
		n += more
	}
	return n, err
}

// Read goes on from the last byte that was read. It compares each stream's checksum at its end.
func (i *Inflater) Read(p []byte) (n int, err error) {
	if i.stream == nil {
		if err := i.open(); err != nil {
			return 0, i.blame(err)
		}
	}
	if n, err = i.stream.Read(p); errors.Is(err, io.EOF) {
		i.stream, err = nil, nil
	}
	if i.position += int64(n); i.expansion != nil && err == nil {
		read, _ := i.stored.Seek(0, io.SeekCurrent)
		err = i.expansion.Add(read-i.counted, int64(n))
		i.counted = read
	}
	return n, i.blame(err)
}

func (i *Inflater) open() error {
	switch head, err := i.buffered.Peek(2); {
	case len(head) == 0 || (err != nil && !errors.Is(err, io.EOF)):
		return err
	case head[0] == 0: // Some tools pad a file with zeros.
		return io.EOF
	case Gzipped(head):
		stream, err := gzip.NewReader(i.buffered)
		if err == nil {
			stream.Multistream(false)
			i.stream = stream
		}
		return err
	}
	stream, err := zlib.NewReader(i.buffered)
	if err == nil {
		i.stream = stream
	}
	return err
}

// blame tells damage from a failure of the storage.
func (i *Inflater) blame(err error) error {
	_, damaged := errors.AsType[flate.CorruptInputError](err)
	for _, kind := range []error{io.ErrUnexpectedEOF, gzip.ErrChecksum, gzip.ErrHeader, zlib.ErrChecksum, zlib.ErrHeader, zlib.ErrDictionary} {
		damaged = damaged || errors.Is(err, kind)
	}
	if damaged {
		return corrupt(i.position, "its compressed data is damaged or cut off (%v)", err)
	}
	return err
}
