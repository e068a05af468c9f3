package trainer

import (
	"errors"
	"io/fs"
	"math/rand/v2"
	"path/filepath"

	"github.com/mlior/mlior/checkpoint"
	"github.com/mlior/mlior/internal/base/units"
	"github.com/mlior/mlior/internal/cluster"
	"github.com/mlior/mlior/internal/engine"
	"github.com/mlior/mlior/internal/engine/payload"
	"github.com/mlior/mlior/internal/target"
	"github.com/mlior/mlior/internal/target/backends"
	"github.com/mlior/mlior/result"
	"github.com/mlior/mlior/training/internal/dataset"
)

const checkpointTransfer = 4 * units.MiB

// checkpointDue says whether a checkpoint follows a step, which counts from 1, of an epoch, which counts from 0.
func (t *Trainer) checkpointDue(epoch int, step, steps int64) bool {
	when := t.Workload.Checkpoints
	if when.EverySteps > 0 {
		return (int64(epoch)*steps+step)%when.EverySteps == 0
	}
	since := epoch + 1 - when.AfterEpoch
	return step == steps && since >= 0 && since%max(1, when.EveryEpochs) == 0
}

func (t *Trainer) savesCheckpoint(steps int64) bool {
	when := t.Workload.Checkpoints
	if when.EverySteps > 0 {
		return int64(t.Workload.Epochs)*steps >= when.EverySteps
	}
	return t.Workload.Epochs >= when.AfterEpoch
}

// checkpointer saves one rank's equal share of each checkpoint, in place of the last.
type checkpointer struct {
	shard checkpoint.Shard // Its target is buffered, however the data set is read.
	seed  uint64
	whole int64
	saved []result.TrainingCheckpoint
}

// openCheckpoints is collective. It does nothing in a run without checkpoints.
func (t *training) openCheckpoints() error {
	if t.CheckpointDir == "" {
		return nil
	}
	storage, err := backends.Open(t.comm, backends.Request{Location: t.CheckpointDir, Options: backends.Defaults(), Stripe: t.Stripe})
	if err != nil {
		return err
	}
	rank, ranks, whole, seed := t.comm.Rank(), int64(t.comm.Size()), t.Workload.Checkpoints.Bytes, rand.Uint64()
	// A name of its own means that nothing can be overwritten.
	path := dataset.CheckpointPath(t.CheckpointDir, cluster.Broadcast(t.comm, uint32(seed)), rank)
	shard := checkpoint.Shard{Target: storage, Path: path, Bytes: (whole + ranks - 1 - int64(rank)) / ranks, TransferBytes: checkpointTransfer}
	if rank == 0 {
		shard.Marker, err = dataset.CheckpointMarker, t.Stripe.Check(t.CheckpointDir)
	}
	t.checkpoints = &checkpointer{shard: shard, seed: seed, whole: whole}
	if err = t.session.Agree(err); err != nil {
		return err
	}
	folder := filepath.Dir(path)
	for missing := folder; missing != filepath.Dir(missing); missing = filepath.Dir(missing) {
		if _, err := storage.Lstat(missing); !errors.Is(err, fs.ErrNotExist) {
			break
		}
		t.session.Own(missing)
	}
	t.session.OwnTree(folder)
	t.comm.Barrier() // No rank makes a folder before all have seen which are new.
	if err := t.session.Agree(target.MakeFolders(storage, folder, 0o777)); err != nil {
		return err
	}
	hint := func(float64) string { return "lower --checkpoint-size, or use another --checkpoint-dir" }
	return t.session.Using(storage).CheckFolder(t.session.Hosts, folder, engine.Needs{Bytes: shard.Bytes, Hint: hint})
}

// save returns once the checkpoint is committed.
func (c *checkpointer) save(w *engine.Worker, epoch int, step int64) error {
	if len(c.saved) > 0 {
		if err := c.removeLast(w); err != nil {
			return err
		}
	}
	c.shard.Pattern = payload.NewUnique(c.seed, uint64(len(c.saved)))
	began := w.Elapsed()
	if err := c.shard.Save(w); err != nil {
		return err
	}
	took := w.Elapsed() - began
	// A worker forgives a file system that refuses to flush, but such a save has no true time.
	if err := w.Do(engine.Update, c.shard.Path, func() error { return c.shard.Target.Flush(c.shard.Path) }); err != nil {
		return err
	}
	c.saved = append(c.saved, result.TrainingCheckpoint{Epoch: epoch, Step: step, Bytes: c.whole, Seconds: took.Seconds()})
	return w.Meet(nil)
}

// removeLast removes the marker before any file, so that a committed checkpoint is a whole one.
func (c *checkpointer) removeLast(w *engine.Worker) error {
	for _, name := range []string{c.shard.Marker, filepath.Base(c.shard.Path)} {
		if path := filepath.Join(filepath.Dir(c.shard.Path), name); name != "" {
			if err := w.Do(engine.Remove, path, func() error { return c.shard.Target.Remove(path) }); err != nil {
				return err
			}
		}
		if err := w.Meet(nil); err != nil {
			return err
		}
	}
	return nil
}
