// Package format writes and reads the files that data sets are stored in.
package format

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"slices"
)

// Format is the name of a way to store samples.
type Format string

// The formats.
const (
	Files    Format = "files"
	NPZ      Format = "npz"
	TFRecord Format = "tfrecord"
	Tar      Format = "tar"
	Indexed  Format = "indexed"
	HDF5     Format = "hdf5"
	LMDB     Format = "lmdb"
	SquashFS Format = "squashfs"
)

// Names lists the formats.
func Names() []string {
	return []string{"files", "npz", "tfrecord", "tar", "indexed", "hdf5", "lmdb", "squashfs"}
}

// Known reports whether f is one of the formats.
func (f Format) Known() bool { return slices.Contains(Names(), string(f)) }

// Extension ends the names of the format's files.
func (f Format) Extension() string {
	switch f {
	case Files, Indexed:
		return ".bin"
	case HDF5:
		return ".h5"
	case LMDB:
		return ".mdb"
	case SquashFS:
		return ".sqfs"
	default:
		return "." + string(f)
	}
}

// OneFile reports whether all samples lie in a single file.
func (f Format) OneFile() bool { return f == Indexed || f == LMDB || f == SquashFS }

// OneWriter reports whether the format's library or tool allows a single writer.
func (f Format) OneWriter() bool { return f == LMDB || f == SquashFS }

// Streamed reports whether loaders shuffle the files and read each from start to end.
// In the other formats they shuffle the samples.
func (f Format) Streamed() bool { return f == NPZ || f == TFRecord || f == Tar }

// Frame returns the bytes that stand before and after a sample with a short name,
// in the formats where a sample's offset follows from the sizes before it.
func (f Format) Frame(size int64) (head, tail int64) {
	switch f {
	case TFRecord:
		var scratch [exampleRoom]byte
		return recordHeader + int64(len(exampleHead(scratch[:0], size))), int64(len(sizeFeature(scratch[:0], size))) + checksumBytes
	case Tar:
		return tarBlock, -size & (tarBlock - 1)
	default:
		return 0, 0
	}
}

// Begins reports whether a file has the signature of a format that needs all of a file to read any of it.
func (f Format) Begins(file io.ReaderAt) bool {
	var head [28]byte
	n, _ := file.ReadAt(head[:], 0) // a shorter file may still have the signature
	signature, has := map[Format]string{NPZ: "PK\x03\x04", HDF5: "\x89HDF", LMDB: "\xde\xc0\xef\xbe", SquashFS: "hsqs"}[f]
	return has && bytes.Contains(head[:n], []byte(signature))
}

// CorruptError is a record that is not as it was written.
type CorruptError struct {
	Offset int64 // of the record in its file
	Reason string
}

func (e *CorruptError) Error() string {
	return fmt.Sprintf("corrupt record at offset %d: %s", e.Offset, e.Reason)
}

func corrupt(offset int64, reason string, args ...any) error {
	return &CorruptError{offset, fmt.Sprintf(reason, args...)}
}

// from moves a sink's report of corruption from the sample to the start of its record.
func from(start int64, err error) error {
	if bad, is := errors.AsType[*CorruptError](err); is {
		bad.Offset = start
	}
	return err
}

// AppendLMDBKey adds a sample's key: its number in ten digits or more.
func AppendLMDBKey(out []byte, sample int64) []byte { return fmt.Appendf(out, "%010d", sample) }
