package trainer

import (
	"cmp"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"

	"github.com/mlior/mlior/internal/cluster"
	"github.com/mlior/mlior/internal/layout"
	"github.com/mlior/mlior/internal/payload"
	"github.com/mlior/mlior/internal/phase"
	"github.com/mlior/mlior/internal/units"
	"github.com/mlior/mlior/result"
	"github.com/mlior/mlior/training/internal/loader"
)

const (
	checkpointTransfer = 4 * units.MiB
	touchEveryBytes    = 16 * checkpointTransfer
)

// checkpointDue says whether a checkpoint follows a step, which counts from 1, of an epoch, which counts from 0.
func (j *Job) checkpointDue(epoch int, step, steps int64) bool {
	when := j.Workload.Checkpoints
	if when.EverySteps > 0 {
		return (int64(epoch)*steps+step)%when.EverySteps == 0
	}
	since := epoch + 1 - when.AfterEpoch
	return step == steps && since >= 0 && since%max(1, when.EveryEpochs) == 0
}

func (j *Job) savesCheckpoint(steps int64) bool {
	when := j.Workload.Checkpoints
	if when.EverySteps > 0 {
		return int64(j.Workload.Epochs)*steps >= when.EverySteps
	}
	return j.Workload.Epochs >= when.AfterEpoch
}

// checkpointer writes one rank's equal share of each checkpoint, in place of the last.
// Its bytes are not the epoch's, so they do not go through the worker's own calls.
type checkpointer struct {
	stripe     layout.Request
	path       string
	seed       uint64
	own, whole int64
	saved      []result.TrainingCheckpoint
}

// newCheckpointer is collective. It returns nil for a run without checkpoints.
func (t *training) newCheckpointer() (*checkpointer, error) {
	if t.CheckpointDir == "" {
		return nil, nil //nolint:nilnil // no checkpoints is no error
	}
	rank, ranks, whole := int64(t.comm.Rank()), int64(t.comm.Size()), t.Workload.Checkpoints.Bytes
	c := &checkpointer{stripe: t.Stripe, seed: rand.Uint64(), own: (whole + ranks - 1 - rank) / ranks, whole: whole}
	// A name of its own means that nothing can be overwritten.
	folder := filepath.Join(t.CheckpointDir, cluster.Broadcast(t.comm, fmt.Sprintf("mlior-checkpoints-%08x", uint32(c.seed))))
	c.path = filepath.Join(folder, fmt.Sprintf("rank_%d.pt", rank))
	if err := t.session.Agree(t.Stripe.Check(t.CheckpointDir)); err != nil {
		return nil, err
	}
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
func (c *checkpointer) save(w *phase.Worker, epoch int, step int64) error {
	if len(c.saved) > 0 {
		if err := w.Call(phase.Metadata, c.path, func() error { return os.Remove(c.path) }); err != nil {
			return err
		}
		if err := w.Meet(nil); err != nil {
			return err
		}
	}
	began := w.Elapsed()
	var file *os.File
	err := w.Call(phase.Writing, c.path, func() (err error) {
		if err = c.stripe.Create(c.path); err == nil {
			file, err = os.OpenFile(c.path, os.O_WRONLY|os.O_CREATE, 0o664)
		}
		return err
	})
	if err != nil {
		return err
	}
	if err = cmp.Or(c.write(w, file), w.Call(phase.Writing, c.path, file.Close)); err == nil {
		err = w.Meet(nil)
	}
	c.saved = append(c.saved, result.TrainingCheckpoint{Epoch: epoch, Step: step, Bytes: c.whole, Seconds: (w.Elapsed() - began).Seconds()})
	return err
}

func (c *checkpointer) write(w *phase.Worker, file *os.File) error {
	pattern := payload.NewUnique(c.seed, uint64(len(c.saved)))
	for done := int64(0); done < c.own; done += checkpointTransfer {
		buffer := w.Buffer()[:min(checkpointTransfer, c.own-done)]
		pattern.Fill(buffer, done)
		if done%touchEveryBytes == 0 {
			loader.KeepInTouch(w)
		}
		err := w.Call(phase.Writing, c.path, func() error { _, err := file.Write(buffer); return err })
		if err = cmp.Or(err, w.Stopped()); err != nil {
			return err
		}
	}
	return w.Call(phase.Writing, c.path, file.Sync)
}
