package format

import (
	"archive/tar"
	"bytes"
	"errors"
	"fmt"
	"io"
	"path"
	"strconv"
	"strings"
	"time"
)

const (
	tarBlock = 512
	// Where a header keeps its checksum.
	tarSumStart, tarSumEnd = 148, 156
)

// memberTime is fixed so that the same samples give the same bytes.
var memberTime = time.Date(2020, 1, 1, 0, 0, 0, 0, time.UTC)

type tarEncoder struct{ archive *tar.Writer }

func (e tarEncoder) Begin(sample Sample) (io.Writer, error) {
	header := tar.Header{Typeflag: tar.TypeReg, Name: sample.Name, Size: sample.Size, Mode: 0o444, ModTime: memberTime}
	if sample.Private {
		header.Mode = 0o400
	}
	return e.archive, e.archive.WriteHeader(&header)
}

func (e tarEncoder) End() error   { return e.archive.Flush() }
func (e tarEncoder) Close() error { return e.archive.Close() }

type tarDecoder struct {
	window *Window
	verify bool
	header [tarBlock]byte
}

func (*tarDecoder) Reset() {}

func (d *tarDecoder) Decode(record Record, sink Sink) error {
	start := record.Offset - tarBlock
	d.window.position = start
	if _, err := d.window.Read(d.header[:]); err != nil {
		return err
	}
	if d.verify && !soundHeader(&d.header) {
		return corrupt(start, "its tar header does not match its checksum")
	}
	return from(start, sink.Take(d.window, record))
}

// soundHeader compares the sum of a header's bytes, the sum's own place counting as blanks.
func soundHeader(header *[tarBlock]byte) bool {
	sum := int64(' ' * (tarSumEnd - tarSumStart))
	signed := sum // as old tools add up
	for i, b := range header {
		if i < tarSumStart || i >= tarSumEnd {
			sum, signed = sum+int64(b), signed+int64(int8(b))
		}
	}
	stored, err := strconv.ParseInt(string(bytes.Trim(header[tarSumStart:tarSumEnd], " \x00")), 8, 32)
	return err == nil && (stored == sum || stored == signed)
}

// SampleKey is WebDataset's: neighbours that agree up to the first dot of the base name are one sample.
func SampleKey(name string) string {
	folder, base := path.Split(name)
	stem, _, _ := strings.Cut(base, ".")
	return name[:len(folder)+len(stem)]
}

// Sparse reports whether a member's holes are left out of its archive.
func Sparse(header *tar.Header) bool {
	for key := range header.PAXRecords {
		if strings.HasPrefix(key, "GNU.sparse.") {
			return true
		}
	}
	return header.Typeflag == tar.TypeGNUSparse
}

// nextMember returns the next member that belongs to a sample. End is where the last one ended.
func nextMember(archive *tar.Reader, end int64) (*tar.Header, error) {
	for {
		header, err := archive.Next()
		switch {
		case errors.Is(err, tar.ErrHeader) || errors.Is(err, io.ErrUnexpectedEOF):
			return nil, corrupt(end+(-end&(tarBlock-1)), "%v", err)
		case err != nil:
			return nil, err
		case Sparse(header):
			return nil, fmt.Errorf("its member %q is sparse; make the shard again without --sparse", header.Name)
		case header.Typeflag == tar.TypeReg && !Hidden(header.Name):
			return header, nil
		}
	}
}

// scanTar reports each WebDataset sample as the span from its first member's data to the end of its last.
func scanTar(file io.ReaderAt, size int64, found func(offset, size int64) error) error {
	section := io.NewSectionReader(file, 0, size)
	archive := tar.NewReader(section)
	var key string
	var start, end int64
	for {
		header, err := nextMember(archive, end)
		last := errors.Is(err, io.EOF)
		if err != nil && !last {
			return err
		}
		if start > 0 && (last || SampleKey(header.Name) != key) {
			if err := found(start, end-start); err != nil {
				return err
			}
			start = 0
		}
		if last {
			return nil
		}
		offset, _ := section.Seek(0, io.SeekCurrent)
		if header.Size > size-offset {
			return corrupt(offset-tarBlock, "the file ends inside it")
		}
		if start == 0 {
			key, start = SampleKey(header.Name), offset
		}
		end = offset + header.Size
	}
}
