package training

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"

	"github.com/mlior/mlior/internal/base/exit"
	"github.com/mlior/mlior/internal/base/plain"
	"github.com/mlior/mlior/internal/cluster"
	"github.com/mlior/mlior/internal/engine"
	"github.com/mlior/mlior/internal/target/backends"
	"github.com/mlior/mlior/training/internal/dataset"
	"github.com/mlior/mlior/training/internal/maker"
)

// removable returns the data set that --remove means. Flags that describe another one show a wrong --dir.
func (d *Dataset) removable(r *recipe) (set *dataset.Set, err error) {
	if set = (&dataset.Set{Dir: d.folder(r)}); set.Dir == "" {
		return nil, errNoDir
	}
	switch set.Manifest, err = dataset.ReadManifest(set.Dir); {
	case errors.Is(err, fs.ErrNotExist):
		err = fmt.Errorf("--remove: %s has no %s, so mlior made no data set there", set.Dir, dataset.ManifestName)
	case err == nil:
		err = d.checkMatch(r, set)
	}
	return set, exit.With(exit.Usage, err)
}

func (d *Dataset) describeRemoval(w io.Writer) error {
	r, _, err := d.resolve()
	if err != nil {
		return err
	}
	set, err := d.removable(r)
	if err == nil {
		fmt.Fprintf(w, "Would remove the data set in %s (%s)\n", plain.Line(set.Dir), set.Describe())
	}
	return err
}

// removeSet is collective. It reads the manifest only once no other run can change it.
func (d *Dataset) removeSet(ctx context.Context, group engine.Group, r *recipe, claim *dataset.Claim) (err error) {
	comm := group.Comm
	dir, set := d.folder(r), new(dataset.Set)
	if comm.Rank() == 0 {
		if err = claim.ToChange(dir); err == nil {
			set, err = d.removable(r)
		}
		if err == nil {
			err = claim.CheckEnded(set, d.force)
		}
	}
	if err = cluster.Agree(comm, err); err != nil {
		return err
	}
	storage, err := backends.Open(comm, backends.Request{Location: dir, Options: backends.Defaults()})
	if err != nil {
		return err
	}
	defer storage.Close()
	group, set.Opened = group.Using(storage), storage
	if err = group.CheckFolder(cluster.Locate(comm), dir, engine.Needs{Shared: true}); err != nil {
		return err
	}
	set.Dir, set.Manifest = dir, cluster.Broadcast(comm, set.Manifest)
	if !d.force {
		err = maker.CheckUnchanged(ctx, comm, set)
	}
	if err == nil {
		err = maker.Remove(group, *set)
	}
	if err == nil && comm.Rank() == 0 {
		fmt.Fprintf(group.Out, "Removed the data set in %s (%s)\n", plain.Line(dir), set.Describe())
	}
	return err
}
