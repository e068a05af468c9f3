package dataset

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"
	"syscall"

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
	if asked == "" {
		asked, err = s.mainFormat()
		if _, sealed := errors.AsType[sealedError](err); sealed {
			return nil, fmt.Errorf("%w; to read each file whole as one sample, give --format files", err)
		} else if err != nil {
			return nil, err
		}
	}
	if asked == format.TFRecord || asked == format.Tar {
		return s.scanShards(ctx, asked)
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
