package maker

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"math/rand/v2"
	"path/filepath"
	"slices"

	"github.com/mlior/mlior/internal/base/exit"
	"github.com/mlior/mlior/internal/engine"
	"github.com/mlior/mlior/internal/target/workdir"
	"github.com/mlior/mlior/training/internal/dataset"
)

// survey is what rank 0 found in the folder.
type survey struct {
	Old     *dataset.Manifest // nil if there is none
	Resumes bool              // Old is this very data set, whole or in part, and is kept
	Shared  bool              // with no Old, the data set's folders hold other files
	Salt    uint64            // for the data set that will be in the folder
	Nearest string            // the folder, or its nearest parent that exists
}

// look refuses a folder that is not the run's to use. It touches nothing.
func (m *Maker) look(resultPath string) (found survey, err error) {
	dir := m.Set.Dir
	found.Nearest = workdir.Nearest(dir)
	if err := cmp.Or(workdir.Check(found.Nearest), m.checkOverlaps(resultPath), m.Claim.ToChange(dir)); err != nil {
		return found, err
	}
	switch old, err := dataset.ReadManifest(dir); {
	case err == nil:
		found.Old = &old
		if found.Resumes, err = m.keeps(&dataset.Set{Dir: dir, Manifest: old}); err != nil {
			return found, err
		}
	case !errors.Is(err, fs.ErrNotExist):
		return found, exit.Usagef("%w; without it mlior cannot tell which files are its own, so use another --dir, or clear this one yourself", err)
	default:
		for _, name := range []string{dataset.DataFolder, dataset.IndexFolder} {
			folder := filepath.Join(dir, name)
			if found.Shared = found.Shared || m.occupied(folder); found.Shared && !m.Force {
				return found, exit.Usagef("%s is not empty and mlior did not make it; use another --dir, or add --force to write among its files", folder)
			}
		}
	}
	if found.Resumes {
		found.Salt = found.Old.Salt
	} else if m.Source == nil && !m.Seeded {
		found.Salt = rand.Uint64()
	}
	return found, m.Stripe.Check(dir)
}

// keeps reports whether the data set in the folder is resumed. Otherwise it is replaced, or refused.
func (m *Maker) keeps(old *dataset.Set) (bool, error) {
	if err := m.Claim.CheckEnded(old, m.Force); err != nil {
		return false, err
	}
	// Where --force is needed to say that a run on another host has ended, it must not cost that run's work.
	takesOver := !old.Complete && m.Claim.CheckEnded(old, false) != nil
	same := old.Spec == m.Set.Spec && (!m.Seeded || old.Salt == 0)
	if !same && !old.Temporary && !m.Force {
		return false, exit.Usagef("--dir %s holds another data set (%s); use another folder, or add --force to replace it", old.Dir, old.Describe())
	}
	return same && (!m.Force || takesOver), nil
}

func (m *Maker) occupied(folder string) bool {
	for _, err := range m.Set.Target().List(folder) {
		return !errors.Is(err, fs.ErrNotExist)
	}
	return false
}

// checkOverlaps keeps the data set, its source and the result file apart.
func (m *Maker) checkOverlaps(resultPath string) error {
	var from string
	if m.Source != nil {
		from = m.Source.Path
	}
	if workdir.Holds(from, m.Set.Dir) || workdir.Holds(from, resultPath) {
		return exit.Usagef("--from %s is only read, so neither --dir nor --result may lie inside it", from)
	}
	for _, name := range []string{dataset.DataFolder, dataset.IndexFolder, dataset.ProgressFolder, dataset.ManifestName} {
		if own := filepath.Join(m.Set.Dir, name); workdir.Holds(own, from) || workdir.Holds(own, resultPath) {
			return exit.Usagef("%s is the data set's own place, so neither --from nor --result may lie there; use another --dir", own)
		}
	}
	return nil
}

// makeFolder also claims a folder that look did not find, unless another run got there first.
func (m *Maker) makeFolder() error {
	dir := m.Set.Dir
	if err := m.Set.MakeFolder(dir); err != nil || m.Claim.Found() {
		return err
	}
	if err := m.Claim.ToChange(dir); err != nil {
		return err
	}
	if _, err := dataset.ReadManifest(dir); err == nil && m.Claim.Found() {
		return dataset.Busy(dir)
	}
	return nil
}

// old returns the data set that was in the folder, or nil.
func (m *making) old() *dataset.Set {
	if m.found.Old == nil {
		return nil
	}
	return &dataset.Set{Manifest: *m.found.Old, Dir: m.Set.Dir}
}

// checkNamesFree refuses, for this rank's parts, a name that someone else's file has, as those
// of a data set that DLIO made do. Once the manifest is written, its names count as mlior's.
func (m *making) checkNamesFree(ctx context.Context) error {
	old := m.old()
	if m.resumes || (old == nil && !m.found.Shared) {
		return nil
	}
	for part := m.first; part < m.Set.Parts && ctx.Err() == nil; part += m.stride {
		for _, path := range m.Set.Written(part) {
			if old != nil && old.HasPath(part, path) {
				continue
			}
			err := m.session.Watch("inspect", path, func() error { _, err := m.session.Target.Lstat(path); return err })
			if err == nil {
				return exit.Usagef("%s is in the way, and mlior did not make it; move it, or use another --dir", path)
			} else if !errors.Is(err, fs.ErrNotExist) {
				return exit.With(exit.Usage, err)
			}
		}
	}
	return nil
}

// checkRoom looks for the space and the inodes that so many samples need. It is collective.
func (m *making) checkRoom(samples int64) error {
	set, old := m.Set, m.found.Old
	need := int64(float64(set.SpaceBytes()) * float64(samples) / float64(set.Samples))
	switch {
	case m.comm.Rank() != 0:
		need = 0 // the folder is shared, so one rank asks for all
	case old == nil && m.Force:
		need = 0 // but never at the price of a data set
	case old != nil && old.Complete && !m.resumes:
		need = max(0, need-old.Bytes)
	}
	err := m.session.CheckFolder(m.session.Hosts, set.Dir, engine.Needs{Bytes: need, Hint: func(fits float64) string {
		if scale := workdir.ScaleThatFits(set.Scale, fits); scale != "" && m.Source == nil {
			return "--scale " + scale + " would fit"
		}
		return "free some space, or use another --dir"
	}})
	if err != nil {
		return err
	}
	return m.onFirst(m.checkInodes)
}

func (m *making) checkInodes() error {
	mount := m.session.Run.FileSystem
	if mount == nil || mount.TotalInodes == 0 || m.found.Old != nil {
		return nil
	}
	if free := mount.TotalInodes - mount.UsedInodes; mount.TotalInodes > 0 && free < m.Set.Files() {
		return fmt.Errorf("%s has room for %d more files, and the data set has %d; use --scale, or a format with many samples in a file",
			m.Set.Dir, free, m.Set.Files())
	}
	return nil
}

// open readies the folder for writing, on rank 0.
func (m *making) open() error {
	set := m.Set
	if now, err := dataset.ReadManifest(set.Dir); err == nil && (!m.found.Resumes || now != *m.found.Old) {
		return dataset.Busy(set.Dir) // a run on another host has begun since look
	}
	if !m.resumes {
		if err := set.RemoveJournals(); err != nil { // of a data set that was deleted by hand
			return err
		}
	}
	set.Owner = m.Claim.Owner()
	if err := set.WriteManifest(); err != nil {
		return err
	}
	for _, folder := range slices.Backward(set.Folders()) {
		if err := set.MakeFolder(folder); err != nil {
			return err
		}
	}
	if !m.sharesFile() {
		return nil
	}
	if err := m.session.Target.Stripe(set.Path(0)); err != nil {
		return fmt.Errorf("creating %s: %w", set.Path(0), err)
	}
	for _, path := range set.Written(0) {
		if set.Audience().Everyone {
			break // The back end creates them.
		}
		if err := set.Create(path); err != nil {
			return err
		}
	}
	return nil
}

// restrictKept holds what an earlier run left to the source's audience, which may have shrunk since. It is collective.
func (m *making) restrictKept() (err error) {
	set := m.Set
	if set.Audience().Everyone || !m.found.Resumes {
		return nil
	}
	var paths []string
	if m.comm.Rank() == 0 {
		paths = append(m.places(), filepath.Join(set.Dir, dataset.IndexFolder))
	}
	for part := m.first; part < set.Parts; part += m.stride {
		paths = append(paths, set.Written(part)...)
	}
	for _, path := range paths {
		err = cmp.Or(err, set.Audience().Restrict(path))
	}
	return m.session.Agree(err)
}
