package format

import (
	"archive/zip"
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
)

const (
	npyMagic     = "\x93NUMPY\x01\x00"
	npyHeader    = 128  // enough for any one-dimensional array, and a multiple of 64 as NumPy wants
	npzReadAhead = 4096 // Python's buffer
)

func appendNPYHeader(out []byte, elementType string, elements int64) []byte {
	out = binary.LittleEndian.AppendUint16(append(out, npyMagic...), uint16(npyHeader-len(npyMagic)-2))
	out = fmt.Appendf(out, "{'descr': '%s', 'fortran_order': False, 'shape': (%d,), }", elementType, elements)
	for len(out) < npyHeader-1 {
		out = append(out, ' ')
	}
	return append(out, '\n')
}

// npzEncoder stores an array of bytes per sample, under the sample's name. A lone
// sample is x, with a label y, as DLIO's readers expect.
type npzEncoder struct {
	archive *zip.Writer
	lone    bool
	header  [npyHeader]byte
}

func (e *npzEncoder) array(name, elementType string, elements int64) (io.Writer, error) {
	member, err := e.archive.CreateHeader(&zip.FileHeader{Name: name + ".npy", Method: zip.Store, Modified: memberTime})
	if err == nil {
		_, err = member.Write(appendNPYHeader(e.header[:0], elementType, elements))
	}
	return member, err
}

func (e *npzEncoder) Begin(sample Sample) (io.Writer, error) {
	if e.lone {
		sample.Name = "x"
	}
	return e.array(sample.Name, "|u1", sample.Size)
}

func (e *npzEncoder) End() error {
	if !e.lone {
		return nil
	}
	label, err := e.array("y", "<i8", 1)
	if err == nil {
		_, err = label.Write(make([]byte, 8))
	}
	return err
}

func (e *npzEncoder) Close() error { return e.archive.Close() }

// CheckNPZ fails unless the directory that ends a file is whole.
func CheckNPZ(path string) error {
	archive, err := zip.OpenReader(path)
	if err != nil {
		return err
	}
	return archive.Close()
}

// npzDecoder reads as NumPy does: the directory at the end, then a member in order.
type npzDecoder struct {
	window    *Window
	archive   *zip.Reader
	failure   error // of the storage, which must not pass for corruption
	got, want [npyHeader]byte
}

func (d *npzDecoder) Reset() { d.archive = nil }

func (d *npzDecoder) ReadAt(p []byte, offset int64) (int, error) {
	n, err := d.window.ReadAt(p, offset)
	if err != nil && !errors.Is(err, io.EOF) {
		d.failure = err
	}
	return n, err
}

func (d *npzDecoder) blame(offset int64, err error) error {
	if d.failure != nil {
		return d.failure
	}
	if _, named := errors.AsType[*CorruptError](err); named || err == nil {
		return err
	}
	return corrupt(offset, "%v", err)
}

func (d *npzDecoder) Decode(record Record, sink Sink) error {
	if d.archive == nil {
		size, err := d.window.file.Size()
		if err != nil {
			return err
		}
		if d.archive, err = zip.NewReader(d, size); err != nil {
			d.archive = nil
			return d.blame(size, fmt.Errorf("the directory that ends the file is damaged or cut off: %w", err))
		}
	}
	if record.Index >= int64(len(d.archive.File)) {
		return corrupt(0, "the file has %d members, and no sample %d", len(d.archive.File), record.Index)
	}
	member := d.archive.File[record.Index]
	start, err := member.DataOffset()
	if err == nil {
		record.Offset = start + npyHeader
		err = d.read(member, record, sink)
	}
	return d.blame(start, from(start, err))
}

func (d *npzDecoder) read(member *zip.File, record Record, sink Sink) error {
	body, err := member.Open()
	if err != nil {
		return err
	}
	defer body.Close()
	if _, err := io.ReadFull(body, d.got[:]); err != nil {
		return err
	}
	if !bytes.Equal(d.got[:], appendNPYHeader(d.want[:0], "|u1", record.Size)) {
		return fmt.Errorf("%s is not an array of %d bytes", member.Name, record.Size)
	}
	if err := sink.Take(body, record); err != nil {
		return err
	}
	// The member's CRC-32 is compared when its end is read.
	switch n, err := body.Read(d.got[:1]); {
	case n > 0:
		return fmt.Errorf("%s is longer than its array", member.Name)
	case errors.Is(err, io.EOF):
		return nil
	default:
		return err
	}
}
