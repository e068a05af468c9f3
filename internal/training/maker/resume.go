package maker

import (
	"archive/zip"
	"context"
	"os"

	"github.com/mlior/mlior/internal/cluster"
	"github.com/mlior/mlior/internal/liblmdb"
	"github.com/mlior/mlior/internal/training/dataset"
	"github.com/mlior/mlior/internal/training/format"
)

// backlog is what is left to write.
type backlog struct {
	wanted         []bool // for each of this rank's parts
	ownBytes       int64
	parts, samples int64 // over all ranks
}

// findBacklog finds the parts that were not finished, or have since been lost. It is collective.
func (m *making) findBacklog(ctx context.Context) (left backlog, err error) {
	set := m.Set
	finished, err := m.readProgress()
	if err != nil {
		return left, err
	}
	if m.resumes && m.sharesFile() { // a file that has lost its end cannot be patched
		m.resumes = cluster.Broadcast(m.comm, m.comm.Rank() == 0 && m.reachesLast(finished))
	}
	for part := m.first; part < set.Parts && ctx.Err() == nil; part += m.stride {
		wanted := !m.resumes || !finished(part) || !m.isWhole(part)
		if left.wanted = append(left.wanted, wanted); wanted {
			left.parts++
			left.samples += set.Count(part)
			left.ownBytes += set.PartBytes(part)
		}
	}
	left.parts, left.samples = cluster.Sum(m.comm, left.parts), cluster.Sum(m.comm, left.samples)
	return left, m.session.Agree(nil)
}

// readProgress returns the test of whether an earlier run finished a part. It is collective.
func (m *making) readProgress() (func(part int64) bool, error) {
	if !m.resumes || m.found.Old.Complete {
		return func(int64) bool { return m.resumes }, nil
	}
	var done dataset.Done
	if err := m.onFirst(func() (err error) { done, err = m.Set.ReadJournals(); return err }); err != nil {
		return nil, err
	}
	return dataset.Done(m.comm.Broadcast(done)).Has, nil
}

// reachesLast reports whether any part was finished, and the last such is whole.
func (m *making) reachesLast(finished func(part int64) bool) bool {
	for part := m.Set.Parts - 1; part >= 0; part-- {
		if finished(part) {
			return m.isWhole(part)
		}
	}
	return false
}

// isWhole reports whether a part's files are there and not cut short. It reads no sample.
func (m *making) isWhole(part int64) (whole bool) {
	set, path := m.Set, m.Set.Path(part)
	_ = m.session.Watch("inspect", path, func() error {
		whole = holdsSamples(set, part, path) && (set.Origin != dataset.Packed || reaches(set.IndexPath(part), 1))
		return nil
	})
	return whole
}

func holdsSamples(set *dataset.Set, part int64, path string) bool {
	switch set.Format {
	case format.Indexed:
		entries := set.First(part+1) * dataset.IndexedEntryBytes
		return reaches(path, set.Start(part+1)) && reaches(set.OffsetsPath(), entries) && reaches(set.SizesPath(), entries)
	case format.LMDB:
		db, err := liblmdb.Open(path) // which compares the file's size with its last page
		if err == nil {
			db.Close()
		}
		return err == nil && reaches(path, set.Start(part+1))
	case format.HDF5:
		records, err := format.FindHDF5Records(path)
		return err == nil && reaches(path, records+set.PartBytes(part))
	case format.NPZ:
		archive, err := zip.OpenReader(path) // its directory ends it
		return err == nil && archive.Close() == nil
	default:
		return reaches(path, framedBytes(set, part))
	}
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

func reaches(path string, bytes int64) bool {
	info, err := os.Stat(path)
	return err == nil && info.Mode().IsRegular() && info.Size() >= bytes
}
