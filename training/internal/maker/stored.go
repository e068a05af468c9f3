package maker

import (
	"cmp"
	"context"
	"fmt"

	"github.com/mlior/mlior/internal/engine"
	"github.com/mlior/mlior/internal/native/liblmdb"
	"github.com/mlior/mlior/internal/target"
	"github.com/mlior/mlior/training/internal/dataset"
	"github.com/mlior/mlior/training/internal/format"
	"github.com/mlior/mlior/training/internal/squashfs"
)

// checkArrived fails unless what this rank wrote is on the storage. It is collective, and
// follows the clock. A file that falls short is removed, so that the next run writes it again.
func (m *making) checkArrived(ctx context.Context, wanted []bool, lengths []engine.Extent) error {
	var first error
	check := func(path string, test func() error) {
		var lost error
		_ = m.session.Watch("inspect", path, func() error { // the test's error names the file
			if ctx.Err() == nil {
				if lost = test(); lost != nil {
					_ = m.Set.Unlink(path)
				}
			}
			return nil
		})
		first = cmp.Or(first, lost)
	}
	set := m.Set
	for _, file := range lengths {
		check(file.Path, func() error { return target.CheckStored(set.Target(), file.Path, file.Length, false) })
	}
	for turn, written := range wanted {
		// The last part of a single file stands for all of it.
		part := m.first + int64(turn)*m.stride
		if set.Format.OneFile() {
			written = part == set.Parts-1
		}
		if written {
			check(set.Path(part), func() error { return checkPart(set, part, true) })
		}
	}
	return m.session.Agree(first)
}

// checkPart fails if a part's files are cut short or, where dense is asked, have a hole. It reads no sample.
func checkPart(set *dataset.Set, part int64, dense bool) (err error) {
	// A file system that compresses may keep a user's zeros as holes.
	path, bytes, dense := set.Path(part), framedBytes(set, part), dense && set.Origin == dataset.Generated
	switch set.Format {
	case format.Indexed:
		entries := set.First(part+1) * dataset.IndexedEntryBytes
		return cmp.Or(target.CheckStored(set.Target(), path, set.Start(part+1), dense),
			target.CheckStored(set.Target(), set.OffsetsPath(), entries, false), target.CheckStored(set.Target(), set.SizesPath(), entries, dense))
	case format.LMDB:
		var db *liblmdb.DB
		if db, err = liblmdb.Open(path); err == nil { // which compares the file's size with its last page
			db.Close()
		}
		bytes, dense = set.Start(part+1), false // the library may skip pages that it has freed
	case format.HDF5:
		var records int64
		records, err = format.FindHDF5Records(path)
		bytes += records
	case format.NPZ:
		err = format.CheckNPZ(path)
	case format.SquashFS:
		bytes, err = squashfs.Length(path)
	default:
	}
	if err != nil {
		return fmt.Errorf("%s is not whole after the write: %w", path, err)
	}
	return target.CheckStored(set.Target(), path, bytes, dense)
}

// framedBytes is the least that a part's samples take in their file.
func framedBytes(set *dataset.Set, part int64) (bytes int64) {
	framed := func(size int64) int64 {
		head, tail := set.Format.Frame(size)
		return head + size + tail
	}
	if set.Origin == dataset.Generated && set.SampleStdev == 0 {
		return set.Count(part) * framed(set.Mean())
	}
	for sample := set.First(part); sample < set.First(part+1); sample++ {
		bytes += framed(set.Size(sample))
	}
	return bytes
}
