package trainer

import (
	"context"

	"github.com/mlior/mlior/internal/cluster"
	"github.com/mlior/mlior/training/internal/squashfs"
)

// unmount ends the mount that this rank made, if it made one.
func (t *training) unmount() {
	if t.mount != nil {
		t.mount.Close()
		t.mount = nil
	}
}

// remount is collective. A new mount is what empties the cache of the files inside the image.
func (t *training) remount(ctx context.Context) error {
	t.unmount()
	t.comm.Barrier() // a mount that a neighbour still held would be shared, with its cache
	var err error
	if image := t.Set.Path(0); t.comm.Rank() == 0 || !t.comm.InProcess() {
		err = t.session.Watch("mount", image, func() (err error) {
			t.mount, err = squashfs.Open(ctx, image)
			return err
		})
	}
	if err = t.session.Agree(err); err != nil {
		return err
	}
	if t.mount != nil {
		t.mountRoot = t.mount.Root()
		t.session.Note("the squashfs image was read through a " + t.mount.Driver + " mount")
	}
	if t.comm.InProcess() {
		t.mountRoot = cluster.Broadcast(t.comm, t.mountRoot)
	}
	return nil
}
