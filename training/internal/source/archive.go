package source

import (
	"archive/tar"
	"archive/zip"
	"bytes"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"math"
	"strings"

	"github.com/mlior/mlior/training/internal/catalog"
	"github.com/mlior/mlior/training/internal/format"
)

const (
	encryptedFlag = 1
	streamBuffer  = 1 << 20
)

func notAFile(name string) error {
	return fmt.Errorf("entry %q is a link, a device or a sparse file, which could escape the target; "+
		"make the archive again from regular files (tar has --dereference and --hard-dereference)", name)
}

// zip64Entries returns the count of entries that a zip64 states at its end, or 0 for another file.
// Package zip tells it only once it holds every entry in memory.
func zip64Entries(file io.ReaderAt, size int64) uint64 {
	const (
		recordBytes, countOffset = 56, 32
		tailBytes                = recordBytes + 20 + 22 + math.MaxUint16 // with the locator, the old record and a comment
	)
	tail := make([]byte, min(size, tailBytes))
	_, _ = file.ReadAt(tail, size-int64(len(tail))) // Package zip reports a failure to read.
	at := bytes.LastIndex(tail, []byte("PK\x06\x06"))
	if at < 0 || !bytes.HasPrefix(tail[min(at+recordBytes, len(tail)):], []byte("PK\x06\x07")) {
		return 0
	}
	return binary.LittleEndian.Uint64(tail[at+countOffset:])
}

func (s *Source) listZip(ctx context.Context, file io.ReaderAt, size int64) error {
	if zip64Entries(file, size) > catalog.MaxEntries {
		return catalog.ErrFull
	}
	archive, err := zip.NewReader(file, size)
	if err != nil && !errors.Is(err, zip.ErrInsecurePath) {
		return fmt.Errorf("the zip is damaged or cut off: %w", err)
	}
	var expansion format.Expansion
	_ = expansion.Add(size, 0) // The whole file counts once, since members may overlap.
	for _, member := range archive.File {
		if err := expansion.Add(0, int64(min(member.UncompressedSize64, catalog.MaxValue))); err != nil {
			return err
		}
		if ctx.Err() != nil {
			return context.Cause(ctx)
		}
		if err := s.addMember(member, size); err != nil {
			return err
		}
	}
	return nil
}

func (s *Source) addMember(member *zip.File, archiveSize int64) error {
	name := member.Name
	if madeOnDOS := member.CreatorVersion>>8 == 0; madeOnDOS {
		name = strings.ReplaceAll(name, `\`, "/")
	}
	switch {
	case member.Mode().IsDir() || strings.HasSuffix(name, "/") || format.Hidden(name):
		return escapes(name)
	case !member.Mode().IsRegular():
		return notAFile(name)
	case member.Flags&encryptedFlag != 0 || (member.Method != zip.Store && member.Method != zip.Deflate):
		return fmt.Errorf("entry %q is encrypted, or compressed other than by deflate; make the zip again", name)
	}
	offset, err := member.DataOffset()
	if err != nil || offset > archiveSize || member.CompressedSize64 > uint64(archiveSize-offset) {
		return fmt.Errorf("the zip is damaged at entry %q", name)
	}
	compressed := int64(0)
	if member.Method == zip.Deflate {
		compressed = int64(member.CompressedSize64)
	}
	s.Table.Offsets.Add(offset)
	s.Table.Compressed.Add(compressed)
	s.Table.Checksums.Add(int64(member.CRC32))
	return s.add(name, int64(member.UncompressedSize64))
}

func (s *Source) listTar(ctx context.Context, file io.ReaderAt, size int64) error {
	if s.Kind == GzipTar {
		file, size = format.NewInflater(file, new(format.Expansion)), format.UnknownSize
	}
	stream := io.NewSectionReader(file, 0, size)
	archive := tar.NewReader(stream)
	for ctx.Err() == nil {
		header, err := archive.Next()
		if errors.Is(err, io.EOF) {
			if s.Kind != GzipTar {
				return nil
			}
			if _, err = io.Copy(io.Discard, stream); err == nil { // gzip's checksum stands at its end
				return nil
			}
		}
		position, _ := stream.Seek(0, io.SeekCurrent)
		if errors.Is(err, format.ErrExpands) {
			return err
		} else if err != nil && !errors.Is(err, tar.ErrInsecurePath) {
			return fmt.Errorf("it is not a whole zip, tar or tar.gz: %w near offset %d", err, position)
		}
		if err := s.addHeader(header, position); err != nil {
			return err
		}
	}
	return context.Cause(ctx)
}

func (s *Source) addHeader(header *tar.Header, offset int64) error {
	if header.Typeflag == tar.TypeXGlobalHeader {
		return nil
	}
	if header.Typeflag == tar.TypeDir || format.Hidden(header.Name) {
		return escapes(header.Name)
	}
	if header.Typeflag != tar.TypeReg || format.Sparse(header) {
		return notAFile(header.Name)
	}
	s.Table.Offsets.Add(offset)
	return s.add(header.Name, header.Size)
}
