package training

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"

	"github.com/mlior/mlior/internal/base/exit"
	"github.com/mlior/mlior/internal/cluster"
	"github.com/mlior/mlior/internal/engine"
	"github.com/mlior/mlior/internal/target/backends"
	"github.com/mlior/mlior/internal/workload/flagline"
	"github.com/mlior/mlior/training/internal/dataset"
	"github.com/mlior/mlior/training/internal/format"
	"github.com/mlior/mlior/training/internal/preset"
)

// absentError says that a folder holds no data set yet.
type absentError struct{ dir, state string }

func (e absentError) Error() string {
	return fmt.Sprintf("--dir %s %s; make the data set with mlior dataset, or add --generate", e.dir, e.state)
}

func (absentError) Is(target error) bool { return target == fs.ErrNotExist }

// expected returns the data set that a run would read, whether or not it exists yet.
func (t *Train) expected(r *recipe) (*dataset.Set, error) {
	described := t.workload != "" || flagline.FirstGiven(t.flags, shapeFlags...) != ""
	switch {
	case t.generate || (described && t.folder(r) == ""):
		return t.generated(r, defaultSeed)
	case t.folder(r) == "":
		return nil, errNoDir
	}
	set, err := t.find(context.Background(), r, "")
	if _, absent := errors.AsType[absentError](err); absent && described {
		return t.generated(r, defaultSeed)
	}
	return set, err
}

// shared gives every rank the data set that rank 0 finds. It is collective.
func (t *Train) shared(ctx context.Context, group engine.Group, r *recipe) (set *dataset.Set, err error) {
	comm := group.Comm
	if t.generate {
		return t.generated(r, defaultSeed)
	}
	if set = new(dataset.Set); comm.Rank() == 0 {
		set, err = t.find(ctx, r, group.ResultPath)
	}
	if err = cluster.Agree(comm, err); err != nil {
		return nil, err
	}
	set.Dir, set.Manifest = string(comm.Broadcast([]byte(set.Dir))), cluster.Broadcast(comm, set.Manifest)
	set.Repeats = cluster.Broadcast(comm, set.Repeats)
	set.Table.Share(comm.Broadcast)
	return set, nil
}

// find reads what the folder holds: a data set of mlior's, or the user's own files.
func (t *Train) find(ctx context.Context, r *recipe, resultPath string) (*dataset.Set, error) {
	dir := t.folder(r)
	switch info, err := backends.At(dir).Stat(dir); {
	case errors.Is(err, fs.ErrNotExist):
		return nil, exit.With(exit.Usage, absentError{dir, "does not exist"})
	case err != nil:
		return nil, exit.Usagef("--dir: %w", err)
	case !info.Mode.IsDir():
		return nil, exit.Usagef("--dir %s is a file; name a folder, or pack an archive with mlior dataset --from", dir)
	}
	manifest, err := dataset.ReadManifest(dir)
	if errors.Is(err, fs.ErrNotExist) {
		return t.findUsers(ctx, r, dir, resultPath)
	}
	if err == nil && !manifest.Complete {
		err = fmt.Errorf("the data set in %s is unfinished; run the command that began it again, and it resumes", dir)
	}
	set := &dataset.Set{Dir: dir, Manifest: manifest}
	if err == nil {
		err = t.checkMatch(r, set)
	}
	if err == nil && set.Origin == dataset.Packed {
		err = set.LoadIndexes()
	}
	return set, exit.With(exit.Usage, err)
}

func (t *Train) findUsers(ctx context.Context, r *recipe, dir, resultPath string) (*dataset.Set, error) {
	asked, err := t.askedFormat()
	if err != nil {
		return nil, err
	}
	if info, err := backends.At(dir).Stat(filepath.Join(dir, dataset.DataFolder)); err == nil && info.Mode.IsDir() && r.file != nil {
		dir = filepath.Join(dir, dataset.DataFolder) // as DLIO lays a data set out
	}
	set, err := dataset.ReadFolder(ctx, dir, asked, resultPath)
	switch flag := flagline.FirstGiven(t.flags, "files", "samples", "samples-per-file", "scale"); {
	case errors.Is(err, dataset.ErrEmpty):
		return nil, exit.With(exit.Usage, absentError{dir, "holds no samples"})
	case err != nil && exit.Code(err) != exit.Failed:
		return nil, err
	case err != nil:
		return nil, exit.Usagef("--dir %s: %w", dir, err)
	case flag != "":
		return nil, exit.Usagef("--%s describes a data set to make, but %s holds files that mlior did not make, and all are read; leave it out, or use --steps", flag, dir)
	case asked != "" && asked != set.Format && asked != format.NPZ:
		return nil, exit.Usagef("--format %s: %s has no %s, so it can be read as files, npz, tfrecord or tar only", asked, dir, dataset.ManifestName)
	}
	set.Workload = preset.Custom().Name
	return set, nil
}
