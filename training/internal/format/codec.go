package format

import (
	"archive/tar"
	"archive/zip"
	"io"
)

// Sample is what an Encoder needs to know before it sees a sample's bytes.
type Sample struct {
	Name string // a relative path
	Size int64
	// Private keeps a tar's or a squashfs's member to its owner, once that is unpacked or mounted.
	Private bool
}

// Encoder writes the samples of one file.
type Encoder interface {
	// Begin writes what stands before a sample. Exactly its bytes must then go to body.
	Begin(Sample) (body io.Writer, err error)
	// End writes what follows the sample.
	End() error
	// Close ends the file, but not the writer under it.
	Close() error
}

// NewEncoder returns an encoder for a file of this many samples. SquashFS is encoded as
// the tar stream that its tool takes, and HDF5 as the bytes of its records.
func (f Format) NewEncoder(w io.Writer, samples int64) Encoder {
	switch f {
	case NPZ:
		return &npzEncoder{archive: zip.NewWriter(w), lone: samples == 1}
	case TFRecord:
		return &recordEncoder{w: w}
	case Tar, SquashFS:
		return tarEncoder{tar.NewWriter(w)}
	default:
		return rawEncoder{w}
	}
}

type rawEncoder struct{ w io.Writer }

func (e rawEncoder) Begin(Sample) (io.Writer, error) { return e.w, nil }
func (rawEncoder) End() error                        { return nil }
func (rawEncoder) Close() error                      { return nil }

// Record places a sample in its file.
type Record struct {
	Index  int64 // among the file's samples
	Offset int64 // of the sample's own first byte; unused in NPZ, which has a directory
	Size   int64
}

// Sink takes samples into memory.
type Sink interface {
	// Take reads exactly the record's bytes from body.
	Take(body io.Reader, record Record) error
}

// Decoder reads the samples of one file at a time, in any order.
type Decoder interface {
	// Reset tells the decoder that its window shows another file.
	Reset()
	Decode(Record, Sink) error
}

// Decoding says how to read.
type Decoding struct {
	Verify bool // compare the format's own checksums
	// Foreign records are taken whole, since nothing is known of what they hold.
	Foreign bool
}

// NewDecoder returns a decoder over the window, and sets the window's read-ahead as
// the format's usual loader has it.
func (f Format) NewDecoder(window *Window, how Decoding) Decoder {
	switch f {
	case NPZ:
		window.readAhead = npzReadAhead
		return &npzDecoder{window: window}
	case TFRecord:
		window.readAhead = window.transfer
		return &recordDecoder{window: window, how: how}
	case Tar:
		window.readAhead = window.transfer
		return &tarDecoder{window: window, verify: how.Verify}
	default:
		return rawDecoder{window}
	}
}

type rawDecoder struct{ window *Window }

func (rawDecoder) Reset() {}

func (d rawDecoder) Decode(record Record, sink Sink) error {
	d.window.position = record.Offset
	return sink.Take(d.window, record)
}

// Scan finds the samples in a user's TFRecord or tar file.
func (f Format) Scan(file io.ReaderAt, size int64, found func(offset, size int64) error) error {
	if f == Tar {
		return scanTar(file, size, found)
	}
	return scanRecords(file, size, found)
}
