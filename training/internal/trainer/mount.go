package trainer

import (
	"context"

	"github.com/mlior/mlior/internal/cluster"
	"github.com/mlior/mlior/training/internal/squashfs"
)

// mount is where a rank reads a squashfs. Goroutine ranks share the first one's.
type mount struct {
	own  *squashfs.Mount
	root string
}

func (m *mount) close() {
	if m.own != nil {
		m.own.Close()
		m.own = nil
	}
}

// remount is collective. A new mount is what empties the cache of the files inside the image.
func (t *training) remount(ctx context.Context) error {
	t.mount.close()
	t.comm.Barrier() // a mount that a neighbour still held would be shared, with its cache
	var err error
	if image := t.Set.Path(0); t.comm.Rank() == 0 || !t.comm.InProcess() {
		err = t.session.Watch("mount", image, func() (err error) {
			t.mount.own, err = squashfs.Open(ctx, image)
			return err
		})
	}
	if err = t.session.Agree(err); err != nil {
		return err
	}
	if t.mount.own != nil {
		t.mount.root = t.mount.own.Root()
		t.session.Note("the squashfs image was read through a " + t.mount.own.Driver + " mount")
	}
	if t.comm.InProcess() {
		t.mount.root = cluster.Broadcast(t.comm, t.mount.root)
	}
	return nil
}
