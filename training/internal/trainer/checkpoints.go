package trainer

import (
	"cmp"
	"math/rand/v2"
	"os"
	"path/filepath"

	"github.com/mlior/mlior/internal/base/units"
	"github.com/mlior/mlior/internal/cluster"
	"github.com/mlior/mlior/internal/engine"
	"github.com/mlior/mlior/internal/engine/payload"
	"github.com/mlior/mlior/internal/target"
	"github.com/mlior/mlior/internal/target/backends"
	"github.com/mlior/mlior/internal/target/stripes"
	"github.com/mlior/mlior/result"
	"github.com/mlior/mlior/training/internal/dataset"
)

const checkpointTransfer = 4 * units.MiB

// checkpointDue says whether a checkpoint follows a step, which counts from 1, of an epoch, which counts from 0.
func (j *Trainer) checkpointDue(epoch int, step, steps int64) bool {
	when := j.Workload.Checkpoints
	if when.EverySteps > 0 {
		return (int64(epoch)*steps+step)%when.EverySteps == 0
	}
	since := epoch + 1 - when.AfterEpoch
	return step == steps && since >= 0 && since%max(1, when.EveryEpochs) == 0
}

func (j *Trainer) savesCheckpoint(steps int64) bool {
	when := j.Workload.Checkpoints
	if when.EverySteps > 0 {
		return int64(j.Workload.Epochs)*steps >= when.EverySteps
	}
	return j.Workload.Epochs >= when.AfterEpoch
}

// checkpointer writes one rank's equal share of each checkpoint, in place of the last.
type checkpointer struct {
	stripe     stripes.Request
	backend    target.Backend // buffered, however the data set is read
	path       string
	seed       uint64
	own, whole int64
	saved      []result.TrainingCheckpoint
}

// newCheckpointer is collective. It returns nil for a run without checkpoints.
func (t *training) newCheckpointer() (*checkpointer, error) {
	if t.CheckpointDir == "" {
		return nil, nil
	}
	rank, ranks, whole := int64(t.comm.Rank()), int64(t.comm.Size()), t.Workload.Checkpoints.Bytes
	c := &checkpointer{stripe: t.Stripe, seed: rand.Uint64(), own: (whole + ranks - 1 - rank) / ranks, whole: whole}
	// A name of its own means that nothing can be overwritten.
	c.path = dataset.CheckpointPath(t.CheckpointDir, cluster.Broadcast(t.comm, uint32(c.seed)), int(rank))
	folder := filepath.Dir(c.path)
	backend, err := backends.New("POSIX", backends.Defaults(), t.comm)
	if err == nil && rank == 0 {
		err = t.Stripe.Check(t.CheckpointDir)
	}
	if err = t.session.Agree(err); err != nil {
		return nil, err
	}
	c.backend = t.Stripe.Wrap(backend)
	t.Stripe.Prepare(t.CheckpointDir)
	for missing := folder; !exists(missing) && missing != filepath.Dir(missing); missing = filepath.Dir(missing) {
		t.session.Own(missing)
	}
	t.session.OwnTree(folder)
	t.comm.Barrier() // no rank makes a folder before all have seen which are new
	if err := t.session.Agree(os.MkdirAll(folder, 0o777)); err != nil {
		return nil, err
	}
	return c, t.session.Hosts.CheckSpace(t.comm, folder, c.own, func(float64) string { return "lower --checkpoint-size, or use another --checkpoint-dir" })
}

func exists(path string) bool {
	_, err := os.Lstat(path)
	return !os.IsNotExist(err)
}

// save returns once every rank's share is durable.
func (c *checkpointer) save(w *engine.Worker, epoch int, step int64) error {
	if len(c.saved) > 0 {
		if err := w.Call(engine.Metadata, c.path, func() error { return os.Remove(c.path) }); err != nil {
			return err
		}
		if err := w.Meet(nil); err != nil {
			return err
		}
	}
	began := w.Elapsed()
	err := w.Uncounted(func() error { return c.write(w) })
	if err == nil {
		err = w.Meet(nil)
	}
	took := w.Elapsed() - began
	if err == nil {
		err = w.Call(engine.Metadata, c.path, c.check)
	}
	if err == nil {
		err = w.Meet(nil)
	}
	if err == nil {
		c.saved = append(c.saved, result.TrainingCheckpoint{Epoch: epoch, Step: step, Bytes: c.whole, Seconds: took.Seconds()})
	}
	return err
}

// check fails if the share did not arrive, or if the file system refuses to flush it, which a worker forgives.
func (c *checkpointer) check() error {
	if err := engine.CheckStored(c.path, c.own, true); err != nil {
		return err
	}
	file, err := os.Open(c.path)
	if err != nil {
		return err
	}
	return cmp.Or(file.Sync(), file.Close())
}

func (c *checkpointer) write(w *engine.Worker) error {
	if err := w.Call(engine.Metadata, c.path, func() error { return c.stripe.Create(c.path) }); err != nil {
		return err
	}
	file, err := w.OpenThrough(c.backend, target.OpenRequest{Path: c.path, Direction: target.Write, Size: c.own})
	if err != nil {
		return err
	}
	pattern := payload.NewUnique(c.seed, uint64(len(c.saved)))
	for done := int64(0); done < c.own && err == nil; done += checkpointTransfer {
		buffer := w.Buffer()[:min(checkpointTransfer, c.own-done)]
		pattern.Fill(buffer, done)
		err = w.Exchange(file, buffer, done)
	}
	return w.Finish(file, true, err)
}
