package source

import (
	"bufio"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"os"
	"path/filepath"

	"github.com/klauspost/compress/flate"

	"github.com/mlior/mlior/internal/base/exit"
	"github.com/mlior/mlior/training/internal/format"
)

// Reader reads a source's samples for one worker. A tar.gz is quick only in rising order.
type Reader struct {
	source   *Source
	file     *os.File
	inflated *format.Inflater
	deflated *bufio.Reader
	flate    io.ReadCloser

	sample int64
	body   io.Reader
	left   int64
	sum    uint32
}

// NewReader returns a reader, which the caller closes.
func (s *Source) NewReader() *Reader { return &Reader{source: s} }

// Start turns the reader to a sample.
func (r *Reader) Start(sample int64) error {
	table := &r.source.Table
	r.sample, r.left, r.sum = sample, table.Sizes.At(sample), 0
	if err := r.open(); err != nil {
		return err
	}
	switch {
	case r.source.Kind == Folder:
		r.body = r.file
	case r.source.Kind == GzipTar:
		if r.inflated == nil {
			r.inflated = format.NewInflater(r.file, nil) // The listing has held it to the limit.
		}
		r.body = io.NewSectionReader(r.inflated, table.Offsets.At(sample), r.left)
	case r.source.Kind == Zip && table.Compressed.At(sample) > 0:
		return r.inflateMember(io.NewSectionReader(r.file, table.Offsets.At(sample), table.Compressed.At(sample)))
	default:
		r.body = io.NewSectionReader(r.file, table.Offsets.At(sample), r.left)
	}
	return nil
}

func (r *Reader) open() (err error) {
	location := r.source.Path
	if r.source.Kind == Folder {
		r.Close()
		location = filepath.Join(location, r.source.Table.Name(r.sample))
	}
	if r.file == nil {
		r.file, err = os.Open(location)
	}
	return err
}

func (r *Reader) inflateMember(member io.Reader) error {
	if r.flate == nil {
		r.deflated = bufio.NewReaderSize(nil, streamBuffer)
		r.flate = flate.NewReader(r.deflated)
	}
	r.deflated.Reset(member)
	r.body = r.flate
	return r.flate.(flate.Resetter).Reset(r.deflated, nil)
}

// Fill reads the next bytes of the sample. With the last ones, a zip's checksum is compared.
func (r *Reader) Fill(p []byte) error {
	_, err := io.ReadFull(r.body, p)
	if r.left -= int64(len(p)); err == nil && r.source.Kind == Zip {
		r.sum = crc32.Update(r.sum, crc32.IEEETable, p)
		if r.left == 0 && int64(r.sum) != r.source.Table.Checksums.At(r.sample) {
			err = exit.Corruptf("its data at offset %d does not match its CRC-32", r.source.Table.Offsets.At(r.sample))
		}
	}
	if _, damaged := errors.AsType[flate.CorruptInputError](err); damaged {
		err = exit.Corruptf("its compressed data at offset %d is damaged", r.source.Table.Offsets.At(r.sample))
	}
	if err != nil {
		return fmt.Errorf("reading %q from %s: %w", r.source.Table.Name(r.sample), r.source.Path, err)
	}
	return nil
}

// Close releases the open file.
func (r *Reader) Close() {
	if r.file != nil {
		_ = r.file.Close() // it was only read
		r.file, r.inflated = nil, nil
	}
}
