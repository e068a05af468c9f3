package dataset

import (
	"bufio"
	"bytes"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"strconv"

	"github.com/mlior/mlior/internal/base/units"
	"github.com/mlior/mlior/training/internal/catalog"
	"github.com/mlior/mlior/training/internal/format"
	"github.com/mlior/mlior/training/internal/source"
)

// Sizes of parts where the user names none.
const (
	shardBytes     = 256 * units.MiB
	stretchBytes   = 64 * units.MiB // of one file; LMDB holds this much in memory
	minParts       = 64
	maxInAutoShard = 100_000
)

// Grouping returns the samples per part that suit a format.
func Grouping(f format.Format, samples, mean int64) int64 {
	bytes := shardBytes
	switch {
	case f == format.Files:
		return 1
	case f == format.SquashFS:
		return samples
	case f.OneFile():
		bytes = stretchBytes
	}
	return max(1, min(bytes/max(1, mean), (samples+minParts-1)/minParts, maxInAutoShard))
}

// Pack plans a data set of a source's samples. Files and samplesPerFile are 0 unless the user chose one.
func Pack(from *source.Source, f format.Format, files, samplesPerFile int64) (*Set, error) {
	s := &Set{Table: from.Table, sourceAudience: from.Audience}
	s.Spec = Spec{Format: f, Origin: Packed, Samples: from.Table.Names()}
	digest := sha256.New()
	_, _ = fmt.Fprintln(digest, from.Changed, files, samplesPerFile)
	for sample := range s.Samples {
		size := s.Size(sample)
		if s.Bytes += size; size > LargestSample || s.Bytes > catalog.MaxValue {
			return nil, fmt.Errorf("entry %q has %s; a sample must be under 2 GiB, and all under 256 TiB", s.Name(sample), units.Bytes(size))
		}
		_, _ = fmt.Fprintf(digest, "%d %s\n", size, s.Table.NameBytes(sample))
	}
	s.SourceDigest = hex.EncodeToString(digest.Sum(nil))
	s.divide(s.fullness(files, samplesPerFile))
	for part := range s.Parts {
		if f == format.NPZ && s.Count(part) > MaxSamplesPerFile {
			return nil, fmt.Errorf("an npz file holds at most %d samples; ask for more files", MaxSamplesPerFile)
		}
	}
	return s, nil
}

// fullness returns the test of whether a part, with so many samples and bytes, should end.
func (s *Set) fullness(files, samplesPerFile int64) func(samples, bytes int64) bool {
	limit := min(max(s.Bytes/minParts, stretchBytes), shardBytes) // few, large files are the point of packing
	switch {
	case s.Format == format.SquashFS:
		return func(int64, int64) bool { return false }
	case s.Format.OneFile():
		limit = stretchBytes
	case samplesPerFile > 0:
		return func(samples, _ int64) bool { return samples >= samplesPerFile }
	case files > 0:
		return func(samples, _ int64) bool {
			parts := s.Table.Firsts.Len()
			return s.Table.Firsts.At(parts-1)+samples >= parts*s.Samples/files
		}
	}
	return func(samples, bytes int64) bool { return bytes >= limit || samples >= maxInAutoShard }
}

// divide cuts the samples into parts, but never between the members of a WebDataset sample.
func (s *Set) divide(full func(samples, bytes int64) bool) {
	joined := func(sample int64) bool {
		return s.Format == format.Tar && format.SampleKey(s.Name(sample)) == format.SampleKey(s.Name(sample-1))
	}
	var bytes, first, start int64
	for sample := range s.Samples {
		if sample == 0 || (full(sample-first, bytes-start) && !joined(sample)) {
			first, start = sample, bytes
			s.addPart(sample, bytes)
		}
		bytes += s.Size(sample)
	}
	s.endParts(s.Samples, bytes)
}

func (s *Set) addPart(first, start int64) {
	s.Table.Firsts.Add(first)
	s.Table.Starts.Add(start)
}

func (s *Set) endParts(samples, bytes int64) {
	s.Parts = s.Table.Firsts.Len()
	s.addPart(samples, bytes)
}

// IndexPath is the text file that lists the packed samples of a part.
func (s *Set) IndexPath(part int64) string {
	return filepath.Join(s.Dir, IndexFolder, string(appendPadded(nil, part, s.Parts))+".txt")
}

// AppendIndexLine adds "offset size crc32c name".
func AppendIndexLine(out []byte, offset, size int64, checksum uint32, name string) []byte {
	return fmt.Appendf(out, "%d %d %08x %s\n", offset, size, checksum, name)
}

// LoadIndexes reads the lists of a packed data set.
func (s *Set) LoadIndexes() error {
	var total int64
	for part := range s.Parts {
		s.addPart(s.Table.Sizes.Len(), total)
		file, err := s.Target().Peek(s.IndexPath(part))
		if err != nil {
			return err
		}
		added, err := s.loadIndex(file)
		if err = errors.Join(err, file.Close()); err != nil {
			return fmt.Errorf("%s: %w", s.IndexPath(part), err)
		}
		total += added
	}
	if s.Table.Sizes.Len() != s.Samples || total != s.Bytes {
		return fmt.Errorf("%s lists %d samples of %d bytes, and the manifest %d of %d",
			filepath.Join(s.Dir, IndexFolder), s.Table.Sizes.Len(), total, s.Samples, s.Bytes)
	}
	s.endParts(s.Samples, total)
	return nil
}

func (s *Set) loadIndex(index io.Reader) (total int64, err error) {
	lines := bufio.NewScanner(index)
	for number := 1; lines.Scan(); number++ {
		fields := bytes.SplitN(lines.Bytes(), []byte{' '}, 4)
		if len(fields) != 4 || s.Table.Sizes.Len() == s.Samples {
			return 0, fmt.Errorf("line %d is damaged, or one too many", number)
		}
		offset, badOffset := strconv.ParseUint(string(fields[0]), 10, 48)
		size, badSize := strconv.ParseUint(string(fields[1]), 10, 31)
		checksum, badChecksum := strconv.ParseUint(string(fields[2]), 16, 32)
		name, badName := source.SafeName(string(fields[3]))
		if errors.Join(badOffset, badSize, badChecksum, badName) != nil {
			return 0, fmt.Errorf("line %d is damaged", number)
		}
		s.Table.Offsets.Add(int64(offset))
		s.Table.Sizes.Add(int64(size))
		s.Table.Checksums.Add(int64(checksum))
		if s.Format == format.SquashFS { // the others are read without names
			s.Table.AddName(name)
		}
		total += int64(size)
	}
	return total, lines.Err()
}
