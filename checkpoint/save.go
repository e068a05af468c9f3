package checkpoint

import (
	"cmp"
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
	r.selectStep(a, step)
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
		r.inspectLayout(step, measured)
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

// saveBody is all that the clock covers.
func (r *runner) saveBody(w *engine.Worker, a *assignment, step int) error {
	shared := r.plan.Format == plan.Shared
	own := func() error {
		if err := r.move(w, a, step, target.Write); err != nil || shared {
			return err
		}
		return r.checkOwnFiles(w, a)
	}
	if !r.first() {
		return writeAndCommit(w, own, nil)
	}
	if err := w.Do(engine.MakeFolder, r.folder.StepPath(step), func() error { return r.beginStep(step) }); err != nil {
		return err
	}
	return writeAndCommit(w, own, func() error {
		if shared {
			if err := checkStored(w, r.backend, r.sharedPath(step), r.plan.Bytes); err != nil {
				return err
			}
		}
		return w.Do(engine.Sync, r.folder.MarkerPath(step), func() error { return r.folder.Commit(step) })
	})
}

// writeAndCommit is the order of every save. All ranks begin together, and each writes, flushes
// and checks its own files. Only then does one rank commit; the others pass a nil commit.
func writeAndCommit(w *engine.Worker, write, commit func() error) error {
	if err := w.Meet(nil); err != nil {
		return err
	}
	if err := write(); err != nil {
		return err
	}
	if err := w.Meet(nil); err != nil || commit == nil {
		return err
	}
	return commit()
}

// checkOwnFiles checks the files that this rank alone has written, once all its threads have closed them.
func (r *runner) checkOwnFiles(w *engine.Worker, a *assignment) error {
	return w.Parallel(func(number int, w *engine.Worker) error {
		for _, t := range a.lane(number) {
			if !t.IsFirst() {
				continue
			}
			if err := checkStored(w, r.backend, t.path, t.Bytes); err != nil {
				return err
			}
		}
		return nil
	})
}

func checkStored(w *engine.Worker, storage target.Target, path string, bytes int64) error {
	var short error // names the file itself, which Do's error would do again
	err := w.Do(engine.Stat, path, func() error {
		if storage.Traits().OwnFormat {
			short = target.CheckFilled(storage, path, bytes)
		} else {
			short = target.CheckStored(storage, path, bytes, true)
		}
		return nil
	})
	return cmp.Or(err, short)
}

func (r *runner) beginStep(step int) error {
	err := target.MakeFolders(r.backend, r.folder.StepPath(step), 0o777)
	if err == nil && r.plan.Format == plan.Shared {
		return r.backend.Stripe(r.sharedPath(step))
	}
	return err
}

// planCreation has whichever thread comes first make a file's folder and set its striping.
func (r *runner) planCreation(a *assignment) {
	once := map[string]func() error{}
	for t := range a.tasks {
		nested := t.hasOwnFolder()
		if r.plan.Format == plan.Shared || (!nested && !r.config.stripe.Asked()) {
			continue
		}
		if once[t.path] == nil {
			once[t.path] = untilDone(func() error {
				if nested {
					if err := target.MakeFolders(r.backend, filepath.Dir(t.path), 0o777); err != nil {
						return err
					}
				}
				return r.backend.Stripe(t.path)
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
