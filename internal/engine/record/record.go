// Package record keeps the result file current while work proceeds.
package record

import (
	"errors"
	"fmt"
	"os"
	"slices"
	"strconv"
	"sync"
	"time"

	"github.com/mlior/mlior/internal/base/atomicfile"
	"github.com/mlior/mlior/internal/base/exit"
	"github.com/mlior/mlior/internal/base/lock"
	"github.com/mlior/mlior/internal/base/nulljson"
	"github.com/mlior/mlior/internal/base/units"
	"github.com/mlior/mlior/result"
)

// The file is written whole, so saving each of thousands of phases would cost quadratic
// time. A save is skipped while the bytes written are above an allowance, which an
// ordinary run never reaches. No timer catches up, as it would write during a timed phase.
const (
	allowanceAtStart   = 32 * units.MiB
	allowancePerSecond = 4 * units.MiB
)

// Recorder owns one result. It lives on rank 0, and any goroutine may use it.
type Recorder struct {
	mutex   sync.Mutex
	path    string // empty: the result stays in memory
	file    result.File
	places  map[*result.Run]int
	opened  time.Time
	written int64 // bytes, over all saves
	lock    *lock.Lock
	earlier *result.File // what stood at path, if anything
	stopped bool         // see StoppedWork
}

// ErrNotSaved is in the error of every save that failed.
var ErrNotSaved = errors.New("cannot write the result")

// InMemory returns a recorder that writes no file, and so never fails.
func InMemory(context result.Context) *Recorder {
	return &Recorder{opened: time.Now(), places: map[*result.Run]int{}, file: result.File{
		Format: result.Format, Version: result.Version, Status: result.Running,
		Began: time.Now(), Context: context,
	}}
}

// New checks that the target can take a result, and locks it until Finish or Close. It writes
// no result yet. It replaces only an earlier result that it can read, or an empty file.
func New(target Target, context result.Context) (*Recorder, error) {
	path, recorder := target.Path, InMemory(context)
	recorder.path = path
	if path == "" {
		return recorder, nil
	}
	if err := atomicfile.Check(path); err != nil {
		return nil, exit.Usagef("cannot write the result to %s: %w; name a file in a writable folder", path, err)
	}
	var err error
	if recorder.lock, err = lock.Take(lock.Beside(atomicfile.Target(path)), target.Force); err != nil {
		return nil, exit.Usagef("the result %s %w", path, err)
	}
	if recorder.earlier, err = target.earlier(); err != nil {
		recorder.Close()
		return nil, err
	}
	return recorder, nil
}

// Close lets another run have the result. It saves nothing.
func (r *Recorder) Close() { r.lock.Release() }

// Record stores a copy of the run, in place of any earlier copy of it, as an Update.
// While a run is running, the phases that it has may not change.
func (r *Recorder) Record(run *result.Run) error {
	return r.update(run.Error == nil, func(file *result.File) {
		place, known := r.places[run]
		if !known {
			place = len(file.Runs)
			r.places[run] = place
			file.Runs = append(file.Runs, result.Run{})
		}
		stored := &file.Runs[place]
		phases := stored.Phases
		if run.Status != result.Running {
			phases = nil
		}
		phases = append(phases, run.Phases[len(phases):]...)
		*stored = *run
		stored.Phases = phases
		stored.Checkpoint, stored.Dataset, stored.Training = clone(run.Checkpoint), clone(run.Dataset), clone(run.Training)
	})
}

func clone[T any](value *T) *T {
	if value == nil {
		return nil
	}
	return new(*value)
}

// Update changes the result, and saves it if the allowance permits. A change must not
// move a run that is under way. The caller must end its work with any error.
func (r *Recorder) Update(change func(*result.File)) error { return r.update(true, change) }

// StoppedWork reports whether the last save failed and so became the error of the work.
// It did not if the run that was being saved had an error of its own.
func (r *Recorder) StoppedWork() bool {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	return r.stopped
}

func (r *Recorder) update(failureStops bool, change func(*result.File)) error {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	change(&r.file)
	if float64(r.written-allowanceAtStart) > float64(allowancePerSecond)*time.Since(r.opened).Seconds() {
		return nil
	}
	err := r.save(false)
	r.stopped = err != nil && (failureStops || r.stopped)
	return err
}

// File returns a copy of the result as it stands.
func (r *Recorder) File() *result.File {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	file := r.file
	file.Runs = slices.Clone(file.Runs)
	return &file
}

// Interrupt marks a result that is still running as ended by a signal, in case the
// process is killed before it can call Finish.
func (r *Recorder) Interrupt(cause error) {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	if r.file.Status == result.Running {
		conclude(&r.file, cause)
		_ = r.save(false) // Finish reports a failure, if the process lives to call it.
	}
}

// Finish marks the result as ended by cause, which may be nil, and saves it durably.
// A run that was refused leaves no result of its own.
func (r *Recorder) Finish(cause error) error {
	defer r.Close()
	r.mutex.Lock()
	defer r.mutex.Unlock()
	conclude(&r.file, cause)
	switch {
	case !exit.Refused(cause) || Measured(&r.file):
	case r.written == 0:
		return nil
	case r.earlier == nil: // A job is saved as it starts, before its points can be refused.
		return os.Remove(atomicfile.Target(r.path))
	default:
		return r.earlier.Save(r.path)
	}
	return r.save(true)
}

// Spared returns the path of an earlier result that stays because nothing has been measured, or "".
func (r *Recorder) Spared() string {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	if r.worthSaving(true) {
		return ""
	}
	return r.path
}

// Measured reports whether a result holds a phase.
func Measured(file *result.File) bool {
	return file != nil && slices.ContainsFunc(file.Runs, func(run result.Run) bool { return len(run.Phases) > 0 })
}

func (r *Recorder) save(final bool) error {
	if r.path == "" || !r.worthSaving(final) {
		return nil
	}
	data, err := nulljson.Marshal(&r.file)
	if err == nil {
		err = atomicfile.Write(r.path, data, final)
	}
	if err != nil {
		return fmt.Errorf("%w to %s: %w", ErrNotSaved, r.path, err)
	}
	r.written += int64(len(data))
	return nil
}

// worthSaving keeps earlier measurements until there are new ones. Before the end, a run that
// failed with nothing measured may yet turn out to have been refused.
func (r *Recorder) worthSaving(final bool) bool {
	switch {
	case Measured(&r.file) || r.file.DryRun:
		return true
	case Measured(r.earlier): // A run that found its data set complete has succeeded with nothing to measure.
		return final && r.file.Status == result.OK && len(r.file.Runs) > 0
	}
	return final || slices.ContainsFunc(r.file.Runs, func(run result.Run) bool { return run.Status != result.Failed })
}

// Outcome turns the error that ended some work into what the result stores.
// Work that only missed a requirement is done, so it is ok.
func Outcome(cause error) (result.Status, *result.Failure) {
	if cause == nil {
		return result.OK, nil
	}
	failure := &result.Failure{ExitCode: exit.Code(cause), Message: cause.Error()}
	switch {
	case failure.ExitCode == exit.Unmet:
		return result.OK, failure
	case exit.Interrupted(cause):
		return result.Interrupted, failure
	default:
		return result.Failed, failure
	}
}

func conclude(file *result.File, cause error) {
	file.Status, file.Error = Outcome(cause)
	file.Finished = new(time.Now())
	for i := range file.Runs {
		if run := &file.Runs[i]; run.Status == result.Running {
			run.Status, run.Error = file.Status, file.Error
		}
	}
}

// FinishFromOtherRank is Finish for another rank that must abort the job while rank 0 is
// stuck. It acts only if it can see the very result that began then.
func FinishFromOtherRank(path string, began time.Time, cause error) {
	if file, err := result.ReadFile(path); err == nil && file.Began.Equal(began) && file.Status == result.Running {
		conclude(file, cause)
		_ = file.Save(path)                                 // The job is ending with a better message than this one.
		_ = os.Remove(lock.Beside(atomicfile.Target(path))) // Rank 0 gets no time to release it.
	}
}

// SetRanks gives a planned run its rank count, and puts that in its command too. With no
// launcher the command then starts so many ranks, and under one it refuses any other number.
func SetRanks(run *result.Run, ranks int) {
	if run.Ranks = ranks; run.Command != "" {
		run.Command += " --np " + strconv.Itoa(ranks)
	}
}
