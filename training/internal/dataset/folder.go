package dataset

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"github.com/mlior/mlior/internal/base/exit"
	"github.com/mlior/mlior/internal/figures"
	"github.com/mlior/mlior/training/internal/catalog"
	"github.com/mlior/mlior/training/internal/format"
	"github.com/mlior/mlior/training/internal/source"
)

// ErrEmpty means that a folder has no files to read.
var ErrEmpty = errors.New("it holds no samples")

// ReadFolder lists a user's own files, each one a sample. TFRecord and tar shards are
// searched for their samples, if that format is asked for, or if none is and they hold
// most of the bytes. The file at resultPath, if it is among them, is left out.
func ReadFolder(ctx context.Context, dir string, asked format.Format, resultPath string) (*Set, error) {
	resultFile, _ := os.Stat(resultPath)
	s := &Set{Dir: dir}
	s.Manifest = Manifest{Complete: true, Scale: 1, Spec: Spec{Format: format.Files, Origin: Folder, SamplesPerPart: 1}}
	shardBytes := map[format.Format]int64{}
	var files []identity
	err := source.Walk(ctx, dir, source.Visible, func(name string, info fs.FileInfo) error {
		if os.SameFile(info, resultFile) {
			return nil
		}
		if s.Parts++; s.Parts > catalog.MaxEntries {
			return catalog.ErrFull
		}
		s.Table.AddName(name)
		s.Table.Sizes.Add(info.Size())
		s.Bytes += info.Size()
		shardBytes[formatOf(name)] += info.Size()
		if stat, known := info.Sys().(*syscall.Stat_t); known {
			files = append(files, identity{hash(stat.Dev, stat.Ino), info.Size()})
		}
		return nil
	})
	if s.Samples = s.Parts; err == nil && s.Samples == 0 {
		err = ErrEmpty
	}
	if err != nil {
		return nil, err
	}
	s.Repeats = float64(repeatedBytes(files)) > figures.CachedLimit*float64(s.Bytes)
	for _, f := range []format.Format{format.TFRecord, format.Tar} {
		if asked == f || (asked == "" && shardBytes[f] > s.Bytes/2) {
			return s.scanShards(ctx, f, shardBytes[f] > 0)
		}
	}
	return s, nil
}

// identity is the same for all links to one file.
type identity struct {
	inode uint64 // hashed with its device
	bytes int64
}

// repeatedBytes is how much of the files is a second or later name of one. It reorders them.
func repeatedBytes(files []identity) (bytes int64) {
	slices.SortFunc(files, func(a, b identity) int { return cmp.Compare(a.inode, b.inode) })
	for i := 1; i < len(files); i++ {
		if files[i] == files[i-1] {
			bytes += files[i].bytes
		}
	}
	return bytes
}

func formatOf(name string) format.Format {
	switch extension := strings.ToLower(filepath.Ext(name)); {
	case strings.HasPrefix(extension, ".tfrec"): // also .tfrecord-00001-of-00100
		return format.TFRecord
	case extension == ".tar":
		return format.Tar
	default:
		return format.Files
	}
}

func (s *Set) scanShards(ctx context.Context, f format.Format, byName bool) (*Set, error) {
	shards := &Set{Dir: s.Dir, Manifest: s.Manifest, Repeats: s.Repeats}
	shards.Spec = Spec{Format: f, Origin: Folder}
	for file := range s.Parts {
		name := s.Table.Name(file)
		if byName && formatOf(name) != f {
			continue
		}
		shards.Table.AddName(name)
		shards.addPart(shards.Samples, shards.Bytes)
		if err := shards.scan(ctx, s.Path(file), s.Size(file)); err != nil {
			if _, bad := errors.AsType[*format.CorruptError](err); bad {
				return nil, exit.Corruptf("%s: %w; to read each file whole as one sample, give --format files", s.Path(file), err)
			}
			return nil, fmt.Errorf("%s: %w", name, err)
		}
	}
	if shards.Samples == 0 {
		return nil, ErrEmpty
	}
	shards.endParts(shards.Samples, shards.Bytes)
	return shards, nil
}

func (s *Set) scan(ctx context.Context, location string, size int64) error {
	file, err := s.Target().Peek(location)
	if err != nil {
		return err
	}
	defer file.Close()
	return s.Format.Scan(file, size, func(offset, size int64) error {
		if s.Samples++; s.Samples > catalog.MaxEntries {
			return catalog.ErrFull
		}
		s.Table.Offsets.Add(offset)
		s.Table.Sizes.Add(size)
		s.Bytes += size
		return context.Cause(ctx)
	})
}
