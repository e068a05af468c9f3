package checkpoint

import (
	"path/filepath"

	"github.com/mlior/mlior/checkpoint/internal/plan"
	"github.com/mlior/mlior/checkpoint/internal/store"
	"github.com/mlior/mlior/internal/engine"
	"github.com/mlior/mlior/internal/engine/payload"
	"github.com/mlior/mlior/internal/target"
)

// Shard is one rank's file in a checkpoint that another workload of mlior saves during a
// phase of its own, as training does.
type Shard struct {
	Target  target.Target
	Path    string // in a folder that exists and holds no earlier checkpoint
	Bytes   int64
	Pattern payload.Pattern
	// TransferBytes is the largest call. The worker's buffer must hold it.
	TransferBytes int64
	// Marker names the commit marker, which goes beside the file. One rank sets it.
	Marker string
}

// Save writes and commits the checkpoint as "mlior checkpoint" does, on the first worker of every
// rank. It returns once the marker is durable. The bytes do not count towards the phase's.
func (s Shard) Save(w *engine.Worker) error {
	var commit func() error
	if folder := filepath.Dir(s.Path); s.Marker != "" {
		marker := plan.Commit{Name: filepath.Join(filepath.Base(folder), s.Marker), Content: []byte("mlior checkpoint\n")}
		commit = func() error {
			return w.Do(engine.Sync, folder, func() error { return store.Commit(s.Target, filepath.Dir(folder), folder, marker) })
		}
	}
	if err := writeAndCommit(w, func() error { return s.write(w) }, commit); err != nil {
		return err
	}
	return w.Meet(nil)
}

func (s Shard) write(w *engine.Worker) error {
	if err := w.Do(engine.Create, s.Path, func() error { return s.Target.Stripe(s.Path) }); err != nil {
		return err
	}
	whole := &task{Part: plan.Part{To: s.Bytes}, pattern: s.Pattern}
	request := target.OpenRequest{Path: s.Path, Direction: target.Write, Size: s.Bytes}
	if err := w.Uncounted(func() error { return moveFile(w, s.Target, request, whole, s.TransferBytes) }); err != nil {
		return err
	}
	return checkStored(w, s.Target, s.Path, s.Bytes)
}
