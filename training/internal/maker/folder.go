package maker

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"

	"github.com/mlior/mlior/internal/cluster"
	"github.com/mlior/mlior/internal/exit"
	"github.com/mlior/mlior/internal/phase"
	"github.com/mlior/mlior/mpi"
	"github.com/mlior/mlior/result"
	"github.com/mlior/mlior/training/internal/dataset"
	"github.com/mlior/mlior/training/internal/source"
)

// survey is what rank 0 found in the folder.
type survey struct {
	Old      *dataset.Manifest // nil if there is none
	Occupied bool              // files that may have the data set's names are there
	Nearest  string            // the folder, or its nearest parent that exists
}

// resumes reports whether the folder holds this very data set, whole or in part.
func (s *survey) resumes(j *Job) bool { return s.Old != nil && s.Old.Spec == j.Set.Spec && !j.Force }

// look refuses a folder in which the job would destroy something. It touches nothing.
func (j *Job) look(resultPath string) (found survey, err error) {
	dir := j.Set.Dir
	if found.Nearest, err = nearestFolder(dir); err != nil {
		return found, err
	}
	if err := cmp.Or(j.checkOverlaps(resultPath), j.Claim.ToChange(dir)); err != nil {
		return found, err
	}
	switch old, err := dataset.ReadManifest(dir); {
	case err == nil:
		found.Old, found.Occupied = &old, true
		if !found.resumes(j) && !old.Temporary && !j.Force {
			return found, exit.Usagef("--dir %s holds another data set (%s); use another folder, or add --force to replace it", dir, old.Describe())
		}
	case !errors.Is(err, fs.ErrNotExist) && !j.Force:
		return found, exit.Usagef("%w; use another --dir, or add --force to replace it", err)
	default:
		for _, name := range []string{dataset.DataFolder, dataset.IndexFolder} {
			folder := filepath.Join(dir, name)
			if found.Occupied = found.Occupied || occupied(folder); found.Occupied && !j.Force {
				return found, exit.Usagef("%s is not empty and mlior did not make it; use another --dir, or add --force to write among its files", folder)
			}
		}
	}
	return found, j.Stripe.Check(dir)
}

// makeFolder also claims a folder that look did not find, unless another run got there first.
func (j *Job) makeFolder() error {
	dir := j.Set.Dir
	if err := os.MkdirAll(dir, 0o777); err != nil || j.Claim.Held() {
		return err
	}
	if err := j.Claim.ToChange(dir); err != nil {
		return err
	}
	if _, err := dataset.ReadManifest(dir); err == nil && j.Claim.Held() {
		return dataset.Busy(dir)
	}
	return nil
}

func nearestFolder(dir string) (string, error) {
	for folder := dir; ; folder = filepath.Dir(folder) {
		info, err := os.Stat(folder)
		switch {
		case err == nil && info.IsDir():
			return folder, nil
		case err == nil:
			return "", exit.Usagef("--dir %s: %s is a file; name a folder", dir, folder)
		case folder == filepath.Dir(folder) || (!errors.Is(err, fs.ErrNotExist) && !errors.Is(err, syscall.ENOTDIR)):
			return "", err
		}
	}
}

func occupied(path string) bool {
	folder, err := os.OpenFile(path, os.O_RDONLY|syscall.O_DIRECTORY, 0)
	if err != nil {
		return !errors.Is(err, fs.ErrNotExist)
	}
	defer folder.Close()
	names, _ := folder.Readdirnames(1)
	return len(names) > 0
}

// checkOverlaps keeps the data set, its source and the result file apart.
func (j *Job) checkOverlaps(resultPath string) error {
	within := func(folder, path string) bool {
		outer, _ := source.Resolve(folder)
		inner, _ := source.Resolve(path)
		return path != "" && outer != "" && source.Within(outer, inner)
	}
	var from string
	if j.Source != nil {
		from = j.Source.Path
		if within(from, j.Set.Dir) || within(from, resultPath) {
			return exit.Usagef("--from %s is only read, so neither --dir nor --result may lie inside it", from)
		}
	}
	for _, name := range []string{dataset.DataFolder, dataset.IndexFolder, dataset.ProgressFolder, dataset.ManifestName} {
		if own := filepath.Join(j.Set.Dir, name); within(own, from) || within(own, resultPath) {
			return exit.Usagef("%s is the data set's own place, so neither --from nor --result may lie there; use another --dir", own)
		}
	}
	return nil
}

// Remove deletes a data set that mlior made, and nothing else in its folder.
// It is collective, and runs to its end even in a run that was interrupted.
func Remove(ctx context.Context, comm *mpi.Comm, set *dataset.Set) error {
	session := phase.Begin(ctx, comm, result.Run{}, "") // for its stall watch
	if comm.Rank() == 0 {
		unfinished := set.Manifest
		unfinished.Complete = false
		_ = unfinished.Write(set.Dir) // a full disk must not stop a removal
	}
	comm.Barrier()
	var err error
	for part := int64(comm.Rank()); part < set.Parts && err == nil; part += int64(comm.Size()) {
		for _, path := range set.Written(part) {
			if err == nil {
				err = session.Watch("remove", path, func() error { return dataset.Unlink(path) })
			}
		}
	}
	if err = cluster.Agree(comm, err); err == nil && comm.Rank() == 0 {
		err = set.RemoveRest()
	}
	return cluster.Agree(comm, err)
}

// removeNewFolders removes dir and its parents below nearest, as far as they are empty.
func removeNewFolders(dir, nearest string) {
	for ; dir != nearest && dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		_ = syscall.Rmdir(dir)
	}
}

// open readies the folder for writing, on rank 0.
func (j *Job) open() error {
	set := j.Set
	if err := set.Write(set.Dir); err != nil {
		return err
	}
	for _, folder := range set.Folders() {
		if err := os.MkdirAll(folder, 0o777); err != nil {
			return err
		}
	}
	if j.sharesFile() {
		if err := j.Stripe.Create(set.Path(0)); err != nil {
			return fmt.Errorf("creating %s: %w", set.Path(0), err)
		}
	}
	return nil
}
