package format

import (
	"bytes"
	"errors"
	"io"
	"slices"
	"strings"
)

// Hidden reports whether a path has a name that starts with a dot, as the ._ and .DS_Store
// files of macOS do. Such a file is no sample, in a folder, an archive or a shard.
func Hidden(path string) bool {
	return slices.ContainsFunc(strings.Split(path, "/"), func(name string) bool {
		return strings.HasPrefix(name, ".") && name != "." && name != ".."
	})
}

// Shard says how a user's file holds samples.
type Shard struct {
	Format     Format // TFRecord or Tar; Files if the file is no shard
	Compressed bool
	SealedBy   string // a compressor that mlior cannot undo, so that the file may or may not be a shard
}

// otherCompressors holds how the files of each compressor that mlior cannot undo begin.
var otherCompressors = map[string]string{"zstd": "\x28\xb5\x2f\xfd", "xz": "\xfd7zXZ\x00", "bzip2": "BZh", "lz4": "\x04\x22\x4d\x18"}

func sealedBy(head []byte) string {
	for name, signature := range otherCompressors {
		if bytes.HasPrefix(head, []byte(signature)) {
			return name
		}
	}
	return ""
}

// Identify knows a shard by the checksum of its first header, whatever its name.
func Identify(file io.ReaderAt) (Shard, error) {
	var head [tarBlock]byte
	n, err := file.ReadAt(head[:], 0)
	if err != nil && !errors.Is(err, io.EOF) {
		return Shard{}, err
	}
	const zlibDeflate = 0x78
	if f := formatOf(&head, n); f != Files {
		return Shard{Format: f}, nil
	}
	if !Gzipped(head[:n]) && head[0] != zlibDeflate {
		return Shard{Format: Files, SealedBy: sealedBy(head[:n])}, nil
	}
	n, err = NewInflater(file, nil).ReadAt(head[:], 0)
	if _, other := errors.AsType[*CorruptError](err); err != nil && !other && !errors.Is(err, io.EOF) {
		return Shard{}, err
	}
	return Shard{Format: formatOf(&head, n), Compressed: true}, nil
}

func formatOf(head *[tarBlock]byte, n int) Format {
	if _, err := parseRecordHeader(head[:recordHeader], 0); n >= recordHeader && err == nil {
		return TFRecord
	}
	if n == tarBlock && soundHeader(head) {
		return Tar
	}
	return Files
}

// Scan finds the samples in a user's shard. In a compressed one, offsets count inflated bytes.
func (s Shard) Scan(file io.ReaderAt, size int64, expansion *Expansion, found func(offset, size int64) error) error {
	if !s.Compressed {
		return s.Format.Scan(file, size, found)
	}
	inflater := NewInflater(file, expansion)
	if err := s.Format.Scan(inflater, UnknownSize, found); err != nil {
		return err
	}
	_, err := io.Copy(io.Discard, inflater) // The checksum stands at the end.
	return err
}
