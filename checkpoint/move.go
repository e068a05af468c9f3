package checkpoint

import (
	"cmp"
	"errors"
	"io"
	"path/filepath"

	"github.com/mlior/mlior/checkpoint/internal/plan"
	"github.com/mlior/mlior/internal/base/exit"
	"github.com/mlior/mlior/internal/engine"
	"github.com/mlior/mlior/internal/target"
)

// selectStep points an assignment at one step's files, before the clock starts.
func (r *runner) selectStep(a *assignment, step int) {
	folder := r.folder.StepPath(step)
	for t := range a.tasks {
		t.path = filepath.Join(folder, t.Name)
		t.pattern = r.folder.Manifest.Pattern(step, &t.File)
	}
}

// move runs every lane of this rank.
func (r *runner) move(w *engine.Worker, a *assignment, step int, direction target.Direction) error {
	if r.sharesThroughMPI() {
		return r.moveTogether(w, a, step, direction)
	}
	return w.Parallel(func(number int, w *engine.Worker) error {
		lane := a.lane(number)
		for i := range lane {
			if err := r.moveAlone(w, &lane[i], direction); err != nil {
				return err
			}
			lane[i].done = w.Elapsed()
		}
		return nil
	})
}

func (r *runner) moveAlone(w *engine.Worker, t *task, direction target.Direction) (err error) {
	if t.prepare != nil {
		if err := w.Do(engine.Update, t.path, t.prepare); err != nil {
			return err
		}
	}
	request := target.OpenRequest{Path: t.path, Direction: direction, Size: r.fileBytes(&t.File)}
	var backend target.Backend
	if t.Tail {
		backend = cmp.Or(r.buffered, r.backend)
	}
	err = moveFile(w, backend, request, t, r.transfer)
	if err == nil && direction == target.Write && t.IsFirst() && t.hasOwnFolder() {
		folder := filepath.Dir(t.path)
		return w.Do(engine.Sync, folder, func() error { return r.backend.FlushFolder(folder) })
	}
	return err
}

// moveFile opens a file, moves a task's part of it, flushes a write, and closes it. A nil
// back end stands for the phase's own.
func moveFile(w *engine.Worker, backend target.Backend, request target.OpenRequest, t *task, transfer int64) (err error) {
	var file *engine.File
	if backend != nil {
		file, err = w.OpenThrough(backend, request)
	} else {
		file, err = w.Open(request)
	}
	if err != nil {
		return err
	}
	return w.Finish(file, request.Direction == target.Write, t.move(w, file, transfer))
}

// moveTogether has all ranks open the shared file at once, and make equally many calls.
func (r *runner) moveTogether(w *engine.Worker, a *assignment, step int, direction target.Direction) error {
	file, err := w.Open(target.OpenRequest{
		Path: r.sharedPath(step), Direction: direction, Shared: r.comm, Collective: r.collective, Size: r.plan.Bytes,
	})
	if err != nil {
		return err
	}
	lane := a.lane(0)
	for i := 0; i < a.sharedParts && err == nil; i++ {
		t := &task{}
		if i < len(lane) {
			t = &lane[i]
		}
		err = t.move(w, file, r.transfer)
		t.done = w.Elapsed()
	}
	err = w.Finish(file, direction == target.Write, err)
	if len(lane) > 0 {
		lane[len(lane)-1].done = w.Elapsed()
	}
	return err
}

func (t *task) move(w *engine.Worker, file *engine.File, transfer int64) error {
	walk := t.Walk(transfer)
	transfers := engine.Transfers{Plan: &walk, Pattern: t.pattern}
	if t.staging != nil {
		transfers.Memory = func(offset, size int64) []byte { return t.staging[offset-t.From:][:size] }
	}
	_, err := w.Transfer(file, transfers)
	if errors.Is(err, io.ErrUnexpectedEOF) {
		return exit.With(exit.Corrupt, err)
	}
	return err
}

// fileBytes is the size of the whole file that a shard's file is, or is part of.
func (r *runner) fileBytes(file *plan.File) int64 {
	if r.plan.Format == plan.Shared {
		return r.plan.Bytes
	}
	return file.Bytes
}

func (r *runner) sharedPath(step int) string {
	return filepath.Join(r.folder.StepPath(step), plan.SharedName)
}

// hasOwnFolder reports that a task's file is in a folder below the step's.
func (t *task) hasOwnFolder() bool { return filepath.Dir(t.Name) != "." }
