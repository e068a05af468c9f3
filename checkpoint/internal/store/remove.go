package store

import (
	"cmp"
	"errors"
	"fmt"
	"path/filepath"

	"github.com/mlior/mlior/internal/target"
)

// A marker always goes before its files, so that a committed checkpoint is a whole one.

// RemoveIncomplete removes the steps after the last committed one.
func (f *Folder) RemoveIncomplete() error {
	newest, err := f.newestStep()
	if err != nil {
		return err
	}
	steps, err := f.steps()
	for _, step := range steps {
		if step > newest {
			err = cmp.Or(err, f.RemoveStep(step))
		}
	}
	return err
}

// RemoveStep removes one checkpoint. It removes by name, so that a file
// that someone else put there stays.
func (f *Folder) RemoveStep(step int) error {
	var first error
	remove := func(name string) {
		first = cmp.Or(first, target.IgnoreMissing(f.Target.RemoveBelow(f.Path, name)))
	}
	if commit := f.Plan.Commit(step); !commit.Tracker {
		remove(commit.Name)
		remove(commit.Name + temporary)
	}
	folder := f.Plan.Format.Folder(step)
	for shard := range f.Plan.Shards {
		files := f.Plan.ShardFiles(shard)
		for _, file := range files {
			remove(filepath.Join(folder, file.Name))
		}
		if own := filepath.Dir(files[0].Name); own != "." {
			remove(filepath.Join(folder, own))
		}
	}
	remove(folder)
	if first != nil {
		return fmt.Errorf("cannot remove all of %s: %w", f.StepPath(step), first)
	}
	return f.Target.FlushFolder(f.Path) // so that the next save does not pay for this
}

// removeAll removes every checkpoint, the manifest and the folder.
func (f *Folder) removeAll() error {
	f.Release() // NFS keeps an open file under another name
	remove := func(name string) error {
		return target.IgnoreMissing(target.RemoveFileOrFolder(f.Target, filepath.Join(f.Path, name)))
	}
	steps, err := f.steps()
	if commit := f.Plan.Commit(1); commit.Tracker {
		err = cmp.Or(err, remove(commit.Name))
	}
	for _, step := range steps {
		err = cmp.Or(err, f.RemoveStep(step))
	}
	return cmp.Or(err, remove(manifestName+temporary), remove(manifestName), remove("."))
}

// Reclaim removes what killed runs left under dir and would have removed themselves,
// and says what it did. Locks need not reach other hosts or mounts, so it judges only runs
// whose lock it is certain to see.
func Reclaim(t target.Target, dir, host string) (notes []string) {
	entries, _ := target.ReadFolder(t, dir) // one that cannot be listed holds nothing to reclaim
	folders, _ := list(t, dir, entries)
	for _, folder := range folders {
		m := &folder.Manifest
		if _, err := folder.newestStep(); m.Keep || m.Saves != nil || (m.SaveOnly && !errors.Is(err, errIncomplete)) {
			continue
		}
		if m.Hosts[0] != host || !folder.seesLock() {
			notes = append(notes, fmt.Sprintf("%s belongs to a run on %s that may still be at work; remove it if that run has ended", folder.Path, m.Hosts[0]))
		} else if folder.claim.Take(t, folder.manifestPath(), true) == nil {
			notes = append(notes, folder.reclaim())
		}
		folder.Release()
	}
	return notes
}

// reclaim removes a killed run's folder, unless a file in it was changed, and says what it did.
func (f *Folder) reclaim() string {
	if err := f.checkUnchanged(); err != nil {
		return fmt.Sprintf("kept %s, which a killed run left: %v; remove the folder if nothing in it is needed", f.Path, err)
	}
	if err := f.removeAll(); err != nil {
		return err.Error()
	}
	return fmt.Sprintf("removed %s, which a killed run left", f.Path)
}
