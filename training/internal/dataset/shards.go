package dataset

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/mlior/mlior/internal/base/exit"
	"github.com/mlior/mlior/internal/base/units"
	"github.com/mlior/mlior/training/internal/catalog"
	"github.com/mlior/mlior/training/internal/format"
	"github.com/mlior/mlior/training/internal/source"
)

// probes is how many places, evenly spread over a folder's bytes, decide whether it holds shards.
const probes = 63

// HoldsShards returns the format of the shards that have most of a source folder's bytes, or format.Files.
func HoldsShards(from *source.Source) (format.Format, error) {
	if from.Kind != source.Folder {
		return format.Files, nil
	}
	s := &Set{Dir: from.Path, Table: from.Table}
	s.Spec = Spec{Origin: Folder, Parts: from.Table.Names()}
	for file := range s.Parts {
		s.Bytes += s.Size(file)
	}
	f, err := s.mainFormat()
	// Packing has no flag that says "these are plain files", so here only a shard's name is cause to refuse.
	if sealed, found := errors.AsType[sealedError](err); found && !namedAs(format.Tar, sealed.name) && !namedAs(format.TFRecord, sealed.name) {
		return format.Files, nil
	}
	return f, err
}

// sealedError refuses a folder of files that may each hold many samples, for all that mlior can see.
type sealedError struct{ name, compressor string }

func (e sealedError) Error() string {
	return fmt.Sprintf("its files, such as %q, are compressed with %s, and mlior cannot look for samples in those; decompress them or use gzip", e.name, e.compressor)
}

// mainFormat returns the format of the shards that have most of the files' bytes, or format.Files.
func (s *Set) mainFormat() (format.Format, error) {
	votes := map[format.Shard]int{}
	var end float64
	probe := 0
	for file := range s.Parts {
		end += float64(s.Size(file))
		first := probe
		for probe < probes && (float64(probe)+0.5)/probes*float64(s.Bytes) < end {
			probe++
		}
		if probe == first {
			continue
		}
		shard, err := s.identify(file)
		if err != nil {
			return "", err
		}
		shard.Compressed = false // Plain and gzipped shards are read together.
		if votes[shard] += probe - first; votes[shard] <= probes/2 {
			continue
		}
		if shard.SealedBy != "" {
			return "", sealedError{s.Table.Name(file), shard.SealedBy}
		}
		return shard.Format, nil
	}
	return format.Files, nil
}

func (s *Set) identify(file int64) (format.Shard, error) {
	opened, err := s.Target().Peek(s.Path(file))
	if err != nil {
		return format.Shard{}, err
	}
	defer opened.Close()
	return format.Identify(opened)
}

// namedAs reports whether a file's name says that it is a shard of the format.
func namedAs(f format.Format, name string) bool {
	name = strings.ToLower(name)
	if last := filepath.Ext(name); slices.Contains([]string{".gz", ".zst", ".zstd", ".xz", ".bz2", ".lz4"}, last) {
		name = strings.TrimSuffix(name, last)
	}
	return slices.Contains([]string{f.Extension(), f.Extension() + "s"}, filepath.Ext(name))
}

// scanShards turns a list of files into a list of the samples in those that are shards.
func (s *Set) scanShards(ctx context.Context, f format.Format) (*Set, error) {
	shards := &Set{Dir: s.Dir, Manifest: s.Manifest, Repeats: s.Repeats}
	shards.Spec = Spec{Format: f, Origin: Folder}
	var expansion format.Expansion
	var others int64
	var example string
	for file := range s.Parts {
		name := s.Table.Name(file)
		shard, err := s.identify(file)
		switch {
		case err != nil:
		case shard.Format == f:
			err = shards.scan(ctx, name, s.Size(file), shard, &expansion)
		case namedAs(f, name) && s.Size(file) > emptyShardBytes:
			err = fmt.Errorf("it does not begin as a %s file does, plain or gzipped; move it away, or give --format files", f)
		default:
			others, example = others+1, name
		}
		if _, bad := errors.AsType[*format.CorruptError](err); bad {
			return nil, exit.Corruptf("%s: %w; to read each file whole as one sample, give --format files", s.Path(file), err)
		} else if err != nil {
			return nil, fmt.Errorf("%s: %w", name, err)
		}
	}
	if shards.Samples == 0 {
		return nil, fmt.Errorf("no file there holds %s samples, plain or gzipped; to read each file whole as one sample, give --format files", f)
	}
	shards.endParts(shards.Samples, shards.Bytes)
	if others > 0 {
		shards.Notes = append(shards.Notes, fmt.Sprintf("%s without %s samples left out, such as %q", units.Plural(others, "file"), f, example))
	}
	if shards.HasCompressed() {
		shards.Notes = append(shards.Notes, "the shards are compressed: the readers inflate them, and rates count the stored bytes")
	}
	return shards, nil
}

// emptyShardBytes is the most that a shard without samples takes: tar pads its end to this size.
const emptyShardBytes = 10240

// scan adds a shard as the next part.
func (s *Set) scan(ctx context.Context, name string, size int64, shard format.Shard, expansion *format.Expansion) error {
	s.Table.AddName(name)
	s.addPart(s.Samples, s.Bytes)
	file, err := s.Target().Peek(s.Path(s.Table.Names() - 1))
	if err != nil {
		return err
	}
	defer file.Close()
	if shard.Compressed {
		s.Table.Compressed.Add(size)
	} else {
		s.Table.Compressed.Add(0)
	}
	return shard.Scan(file, size, expansion, func(offset, size int64) error {
		if s.Samples++; s.Samples > catalog.MaxEntries {
			return catalog.ErrFull
		}
		s.Table.Offsets.Add(offset)
		s.Table.Sizes.Add(size)
		s.Bytes += size
		return context.Cause(ctx)
	})
}

// CompressedBytes is the stored size of a user's compressed shard, and 0 for any other part.
func (s *Set) CompressedBytes(part int64) int64 {
	if s.Origin != Folder || s.Table.Compressed.Len() == 0 {
		return 0
	}
	return s.Table.Compressed.At(part)
}

// HasCompressed reports whether any part is a user's compressed shard.
func (s *Set) HasCompressed() bool {
	return s.Origin == Folder && slices.ContainsFunc(s.Table.Compressed, func(b byte) bool { return b != 0 })
}
