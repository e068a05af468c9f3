package checkpoint

import (
	"cmp"
	"os"
	"path/filepath"
	"sync"
	"time"

	"github.com/mlior/mlior/checkpoint/internal/plan"
	"github.com/mlior/mlior/internal/engine"
	"github.com/mlior/mlior/internal/target"
	"github.com/mlior/mlior/result"
)

// save writes and commits one checkpoint. It returns how long training would have gone
// on meanwhile.
func (r *runner) save(a *assignment, step int) (background time.Duration, err error) {
	r.aim(a, step)
	r.planCreation(a)
	spec := engine.Spec{Name: result.Save, Repetition: step - 1, Backend: r.backend, Bytes: a.bytes, Workers: len(a.lanes), Hints: r.hints()}
	var copySeconds float64
	if !r.async() {
		spec.BufferBytes = a.bufferBytes(r.transfer)
	} else if copySeconds, err = r.copyToStaging(a); err != nil {
		return 0, err
	}
	measured, err := r.session.Measure(spec, func(w *engine.Worker) error { return r.saveBody(w, a, step) })
	if err != nil {
		return 0, err
	}
	r.noteCommitted(step)
	if step == 1 {
		r.inspectStriping(step, measured)
	}

	pass := r.passOf(a, step, measured)
	stall := measured.Seconds
	if r.async() {
		background = time.Duration(measured.Seconds * float64(time.Second))
		stall = asyncStall(copySeconds, measured.Seconds, r.Interval)
		pass.CopySeconds, pass.Seconds = &copySeconds, copySeconds+measured.Seconds
	}
	if !measured.Withheld() {
		pass.StallSeconds = &stall
	}
	return background, r.record(measured, pass)
}

// saveBody is all that the clock covers: the step's folder, every file with its flush,
// the check that the files are whole, and the commit.
func (r *runner) saveBody(w *engine.Worker, a *assignment, step int) error {
	leads := r.first() && !r.traits.NoFiles
	folder := r.folder.StepPath(step)
	if leads {
		if err := w.Call(engine.Metadata, folder, func() error { return r.beginStep(step) }); err != nil {
			return err
		}
	}
	if err := w.Meet(nil); err != nil {
		return err
	}
	if err := r.move(w, a, step, target.Write); err != nil {
		return err
	}
	if err := r.checkOwnFiles(w, a); err != nil {
		return err
	}
	if err := w.Meet(nil); err != nil || !leads {
		return err
	}
	if r.plan.Format == plan.Shared {
		if err := r.checkStored(w, r.sharedPath(step), r.plan.Bytes); err != nil {
			return err
		}
	}
	return w.Call(engine.Syncing, r.folder.MarkerPath(step), func() error { return r.folder.Commit(step) })
}

// checkOwnFiles checks the files that this rank alone has written, once all its threads have closed them.
func (r *runner) checkOwnFiles(w *engine.Worker, a *assignment) error {
	if r.traits.NoFiles || r.plan.Format == plan.Shared {
		return nil
	}
	return w.Parallel(func(number int, w *engine.Worker) error {
		for _, t := range a.lane(number) {
			if !t.IsFirst() {
				continue
			}
			if err := r.checkStored(w, t.path, t.Bytes); err != nil {
				return err
			}
		}
		return nil
	})
}

func (r *runner) checkStored(w *engine.Worker, path string, bytes int64) error {
	var short error // names the file itself, which Call's error would do again
	err := w.Call(engine.Metadata, path, func() error {
		if r.traits.OwnFormat {
			short = engine.CheckFilled(path, bytes)
		} else {
			short = engine.CheckStored(path, bytes, true)
		}
		return nil
	})
	return cmp.Or(err, short)
}

func (r *runner) beginStep(step int) error {
	err := os.MkdirAll(r.folder.StepPath(step), 0o777)
	if err == nil && r.plan.Format == plan.Shared {
		return r.config.stripe.Create(r.sharedPath(step))
	}
	return err
}

// planCreation has whichever thread comes first make a file's folder and set its striping.
func (r *runner) planCreation(a *assignment) {
	stripe := &r.config.stripe
	once := map[string]func() error{}
	for t := range a.tasks {
		nested := r.hasOwnFolder(t)
		if r.plan.Format == plan.Shared || (!nested && !stripe.Asked()) {
			continue
		}
		if once[t.path] == nil {
			once[t.path] = untilDone(func() error {
				if nested {
					if err := os.MkdirAll(filepath.Dir(t.path), 0o777); err != nil {
						return err
					}
				}
				return stripe.Create(t.path)
			})
		}
		t.prepare = once[t.path]
	}
}

// untilDone is sync.OnceValue, except that a failed call can be tried again.
func untilDone(call func() error) func() error {
	var mutex sync.Mutex
	done := false
	return func() (err error) {
		mutex.Lock()
		defer mutex.Unlock()
		if !done {
			err = call()
			done = err == nil
		}
		return err
	}
}
