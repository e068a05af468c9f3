package runner

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strings"
	"syscall"

	"github.com/mlior/mlior/internal/base/exit"
	"github.com/mlior/mlior/internal/base/oserror"
	"github.com/mlior/mlior/internal/cluster"
	"github.com/mlior/mlior/internal/engine"
	"github.com/mlior/mlior/internal/target"
	"github.com/mlior/mlior/metadata/internal/tree"
)

const (
	folderMode = 0o775
	// foldersChecked bounds the look for earlier trees. A tree beyond it fails the run when its turn comes.
	foldersChecked = 1000
)

// makeRoot makes this rank's root, if it should and the run creates anything. Only the last part of
// the path may be missing, as a longer gap is more likely a file system that is not mounted. It is not collective.
func (t *test) makeRoot(group engine.Group, should bool) (made bool, err error) {
	root := t.root(t.rank)
	if !should || t.Traits.NoFiles {
		return false, nil
	}
	group.Look("inspect", root, func() {
		var info target.Info
		if info, err = t.storage.Stat(root); err == nil && !info.Mode.IsDir() {
			err = syscall.ENOTDIR
		} else if errors.Is(err, fs.ErrNotExist) && t.Create {
			err = t.storage.MakeFolder(root, folderMode)
			made = err == nil
		}
	})
	switch {
	case err == nil || errors.Is(err, fs.ErrExist): // Another path of -d may lead to the same folder.
		return made, nil
	case errors.Is(err, fs.ErrNotExist) && t.Create:
		return false, exit.Usagef("cannot work in %s: neither it nor the folder above it exists; create it, or mount the file system", root)
	case errors.Is(err, fs.ErrNotExist): // The first operation says what is missing.
		return false, nil
	case errors.Is(err, syscall.ENOTDIR):
		return false, exit.Usagef("cannot work in %s: it is a file; name a folder", root)
	}
	return false, fmt.Errorf("cannot work in %s: %w", root, oserror.Cause(err))
}

// prepareRoots finds out which hosts share the roots, and refuses roots that the test cannot use.
func (t *test) prepareRoots(madeRoot bool) error {
	s, root := t.session, t.root(t.rank)
	t.keeper = t.rank < len(t.Roots)
	if madeRoot {
		s.Own(root)
	}
	if t.Traits.NoFiles {
		t.placement = t.newPlacement(false)
		return nil
	}
	var apart bool
	for _, other := range t.Roots {
		apart = !s.Shared(other) || apart
	}
	if apart {
		if err := s.CheckFolder(s.Hosts, t.Roots[0], engine.Needs{Shared: !t.Unique || t.Stride > 0 || t.Collective}); err != nil {
			return err
		}
		neighbours := s.Hosts.Ranks(s.Hosts.Of(t.rank))
		t.keeper = neighbours[slices.IndexFunc(neighbours, func(rank int) bool { return t.root(rank) == root })] == t.rank
		made, err := t.makeRoot(s.Group, t.keeper && !madeRoot)
		if madeRoot = madeRoot || made; made {
			s.Own(root)
		}
		if err := s.Agree(err); err != nil {
			return err
		}
	}
	// After a failure the root can go only once it is empty, so every rank tries as it finishes.
	if !cluster.Any(t.comm, t.keeper && !madeRoot) {
		s.Own(root)
	}
	t.placement, t.mount = t.newPlacement(apart), t.inspectMounts()
	var err error
	if t.keeper && t.Create {
		s.Look("inspect", root, func() { err = cmp.Or(t.checkNoTrees(), t.Layout.Check(root)) })
	}
	if err = s.Agree(err); err != nil || t.Force {
		return err
	}
	return t.checkRoom()
}

// checkNoTrees refuses test folders that hold trees. Creating items that exist would measure
// nothing, and they would not be this run's to remove. It is not collective.
func (t *test) checkNoTrees() error {
	for i := range min(int64(t.Iterations)*t.Shape.Loops, foldersChecked) {
		folder := t.place(int(i/t.Shape.Loops), t.rank).TestFolder(i % t.Shape.Loops)
		for entry, err := range t.storage.List(folder) {
			if errors.Is(err, syscall.ENOTDIR) {
				return exit.Usagef("%s is a file, and the test needs that name for a folder: name another -d", folder)
			}
			if err == nil && strings.HasPrefix(entry.Name(), tree.FolderPrefix) {
				return exit.Usagef("%s/%s exists, from an earlier run or one under way: remove it once no run needs it, or name another -d", folder, entry.Name())
			}
		}
	}
	return nil
}

// checkRoom refuses a test that needs more inodes or bytes than a root has free. Under a time limit
// -n is only a ceiling, which it lowers instead.
func (t *test) checkRoom() error {
	const spare = 0.1
	fitting := t.ceiling
	hint := func(fits float64) string {
		fitting = min(fitting, int64((1-spare)*fits*float64(t.Shape.Items())))
		return fmt.Sprintf("use at most %d items for each task, or give --force if the file system grows as needed", fitting)
	}
	for i, root := range t.Roots {
		needs := engine.Needs{Hint: hint}
		if t.rank%len(t.Roots) == i {
			needs.Inodes, needs.Bytes = t.RankNeeds(t.keeper)
		}
		err := t.session.CheckFolder(t.session.Hosts, root, needs)
		if errors.Is(err, exit.ErrNoRoom) && t.TimeLimit > 0 {
			if t.ceiling = cluster.Min(t.comm, fitting); t.ceiling > 0 {
				continue
			}
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// makeTestFolders makes the folders that hold an iteration's trees, and reports whether they are
// the run's to remove. One that the user made beforehand, say with a layout, is used and stays.
func (t *test) makeTestFolders(iteration int) (own bool, err error) {
	if t.Traits.NoFiles || !t.Create {
		return !t.Traits.NoFiles, nil
	}
	var existed bool
	place := t.place(iteration, t.rank)
	for loop := int64(0); t.keeper && loop < t.Shape.Loops && err == nil && t.ctx.Err() == nil; loop++ {
		folder := place.TestFolder(loop)
		t.session.Look("mkdir", folder, func() { err = t.storage.MakeFolder(folder, folderMode) })
		if errors.Is(err, fs.ErrExist) {
			existed, err = true, nil
		} else if err != nil {
			err = fmt.Errorf("mkdir %s: %w", folder, oserror.Cause(err))
		}
	}
	if own = !cluster.Any(t.comm, existed); own {
		t.made.add(func() error { return t.removeTestFolders(iteration) })
	}
	return own, t.session.Agree(err)
}

// removeTestFolders leaves any that holds something else. It is not collective.
func (t *test) removeTestFolders(iteration int) error {
	return removeEach(t.Shape.Loops, t.place(iteration, t.rank).TestFolder, t.storage.RemoveFolder)
}
