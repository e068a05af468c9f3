package maker

import (
	"context"
	"io/fs"

	"github.com/mlior/mlior/internal/cluster"
	"github.com/mlior/mlior/internal/target"
	"github.com/mlior/mlior/training/internal/dataset"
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
func (m *making) isWhole(part int64) bool {
	set := m.Set
	dense := !m.found.Old.Complete && !set.Format.OneFile() // the run that wrote it never checked it
	return m.session.Watch("inspect", set.Path(part), func() error {
		if info, err := set.Target().Stat(set.Path(part)); err != nil || !info.Mode.IsRegular() {
			return fs.ErrNotExist
		}
		if set.Origin == dataset.Packed && target.CheckStored(set.Target(), set.IndexPath(part), 1, false) != nil {
			return fs.ErrNotExist
		}
		return checkPart(set, part, dense)
	}) == nil
}
