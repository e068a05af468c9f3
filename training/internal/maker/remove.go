package maker

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"path/filepath"

	"github.com/mlior/mlior/internal/cluster"
	"github.com/mlior/mlior/internal/engine"
	"github.com/mlior/mlior/mpi"
	"github.com/mlior/mlior/training/internal/dataset"
)

// CheckUnchanged refuses a complete data set in which a file is no longer the one that mlior
// wrote. In an unfinished one, the manifest has reserved the names. It is collective.
func CheckUnchanged(ctx context.Context, comm *mpi.Comm, set *dataset.Set) error {
	if !set.Complete {
		return nil
	}
	prover, err := dataset.NewProver(*set)
	for file := int64(comm.Rank()); file < set.Files() && err == nil; file += int64(comm.Size()) {
		err = cmp.Or(context.Cause(ctx), prover.Prove(file))
	}
	return cluster.Agree(comm, err)
}

// Remove deletes a data set that mlior made, and nothing else in its folder.
// It is collective, and runs to its end even in a run that was interrupted.
func Remove(group engine.Group, set dataset.Set) error {
	comm := group.Comm
	set.Opened = group.Target
	if set.Complete = false; comm.Rank() == 0 {
		_ = set.WriteManifest() // a full disk must not stop a removal
	}
	comm.Barrier()
	err := cluster.Agree(comm, removeFiles(group, &set))
	if err == nil && comm.Rank() == 0 {
		err = set.RemoveRest()
	}
	return cluster.Agree(comm, err)
}

// removeFiles removes this rank's share of the files.
func removeFiles(group engine.Group, set *dataset.Set) error {
	for part := int64(group.Comm.Rank()); part < set.Parts; part += int64(group.Comm.Size()) {
		for _, path := range set.Written(part) {
			if err := group.Watch("remove", path, func() error { return set.Unlink(path) }); err != nil {
				return err
			}
		}
	}
	return nil
}

// removeNewFolders removes the data set's folder and its parents, as far as this run made them and they are empty.
func (m *making) removeNewFolders() {
	if m.comm.Rank() != 0 || m.busy {
		return
	}
	for dir := m.Set.Dir; dir != m.found.Nearest && dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		_ = m.session.Target.RemoveFolder(dir)
	}
}

// guard has a process that must end at once sweep a temporary data set, if all its places are new.
// Any other stays marked as temporary, and the next run replaces it. It is collective.
func (m *making) guard() {
	m.temporary = m.session.NewTestFiles()
	isNew := true
	if m.comm.Rank() == 0 { // An NFS client that looks for an absent name remembers its absence.
		for _, path := range m.places() {
			_, err := m.session.Target.Lstat(path)
			isNew = isNew && errors.Is(err, fs.ErrNotExist)
		}
	}
	if !cluster.Any(m.comm, !isNew) {
		for _, path := range m.places() {
			m.temporary.OwnTree(path)
		}
	}
}

func (m *making) places() []string {
	dir := m.Set.Dir
	return []string{filepath.Join(dir, dataset.DataFolder), filepath.Join(dir, dataset.ProgressFolder), filepath.Join(dir, dataset.ManifestName)}
}

// tidy removes a temporary data set that the run has taken on. It is collective.
func (m *making) tidy() error {
	if m.temporary == nil {
		return nil
	}
	err := Remove(m.session.Group, *m.Set)
	m.temporary.Forget()
	m.removeNewFolders()
	return cluster.Agree(m.comm, err)
}
