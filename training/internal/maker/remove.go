package maker

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"

	"github.com/mlior/mlior/internal/cluster"
	"github.com/mlior/mlior/internal/engine"
	"github.com/mlior/mlior/mpi"
	"github.com/mlior/mlior/result"
	"github.com/mlior/mlior/training/internal/dataset"
)

// beginUnrecorded starts a session that is no run of the result, for its stall watch and its clean-up.
func beginUnrecorded(ctx context.Context, group engine.Group) *engine.Session {
	return engine.Begin(ctx, group.Unrecorded(), result.Run{}, "")
}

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
func Remove(ctx context.Context, group engine.Group, set dataset.Set) error {
	comm := group.Comm
	session := beginUnrecorded(ctx, group)
	if set.Complete = false; comm.Rank() == 0 {
		_ = set.WriteManifest() // a full disk must not stop a removal
	}
	comm.Barrier()
	err := cluster.Agree(comm, removeFiles(session, &set))
	if err == nil && comm.Rank() == 0 {
		err = set.RemoveRest()
	}
	_, err = session.End(err)
	return err
}

// removeFiles removes this rank's share of the files.
func removeFiles(session *engine.Session, set *dataset.Set) error {
	for part := int64(session.Comm.Rank()); part < set.Parts; part += int64(session.Comm.Size()) {
		for _, path := range set.Written(part) {
			if err := session.Watch("remove", path, func() error { return dataset.Unlink(path) }); err != nil {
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
		_ = syscall.Rmdir(dir)
	}
}

// guard has a process that must end at once sweep a temporary data set, if all its places are new.
// Any other stays marked as temporary, and the next run replaces it. It is collective.
func (m *making) guard(ctx context.Context) {
	m.keeper = beginUnrecorded(ctx, m.session.Group)
	isNew := true
	for _, path := range m.places() {
		_, err := os.Lstat(path)
		isNew = isNew && errors.Is(err, fs.ErrNotExist)
	}
	if !cluster.Any(m.comm, !isNew) {
		for _, path := range m.places() {
			m.keeper.OwnTree(path)
		}
	}
}

func (m *making) places() []string {
	dir := m.Set.Dir
	return []string{filepath.Join(dir, dataset.DataFolder), filepath.Join(dir, dataset.ProgressFolder), filepath.Join(dir, dataset.ManifestName)}
}

// tidy removes a temporary data set that the run has taken on. It is collective.
func (m *making) tidy(ctx context.Context) error {
	if m.keeper == nil {
		return nil
	}
	err := Remove(ctx, m.session.Group, *m.Set)
	for _, path := range m.places() {
		m.keeper.Disown(path)
	}
	m.removeNewFolders()
	_, err = m.keeper.End(err)
	return err
}
