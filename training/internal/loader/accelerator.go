package loader

import (
	"math/rand/v2"
	"sync"
	"time"

	"github.com/mlior/mlior/internal/engine"
	"github.com/mlior/mlior/internal/target/pagecache"
)

// pollInterval is how often an accelerator that waits for a batch checks whether another rank has failed.
const pollInterval = 25 * time.Millisecond

// timetable says when steps begin and end, as if sleeping and barriers cost nothing.
//
// A step begins when its batch is whole and every rank has ended the step before. A
// thread that wakes late sleeps that much less in the next step, so the lateness does
// not add up; but it can never make up for a late batch, and the epoch is timed by the
// real clock.
type timetable struct {
	free time.Duration // when the accelerator may begin its next step
}

// step returns the wait for a batch, and when the compute after it ends.
func (t *timetable) step(ready, compute time.Duration) (wait, end time.Duration) {
	wait = max(0, ready-t.free)
	return wait, t.free + wait + compute
}

// join follows a barrier that ended now. Least is what a step takes on every rank, and
// beyond is what all ranks together took more, which is no less than the slowest did.
func (t *timetable) join(least, beyond, now time.Duration) {
	t.free = min(t.free+least+beyond, now)
}

// accelerate takes the steps.
func (e *Epoch) accelerate(w *engine.Worker) error {
	random := rand.NewPCG(e.Seed, uint64(e.Rank)<<32)
	ticker := time.NewTicker(pollInterval)
	defer ticker.Stop()
	var times timetable
	for step := range e.Steps {
		queue := e.queues[step%int64(e.Readers)]
		ready, err := await(w, queue.ready, ticker.C)
		if err != nil {
			return err
		}
		if !e.Synchronous {
			queue.free <- struct{}{}
		}
		compute := draw(e.Compute, random)
		wait, end := times.step(ready, compute)
		e.Waits.Add(wait)
		if step == 0 {
			e.Timing.First = end
		} else {
			e.Timing.Compute += compute
		}
		if err := e.finishStep(w, &times, step, end, compute); err != nil {
			return err
		}
		if e.Synchronous {
			queue.free <- struct{}{}
		}
	}
	e.Timing.Samples, e.Timing.Total = e.Samples(), w.Elapsed()-e.Checkpoints
	return nil
}

// instantSteps is an accelerator with no compute, barrier or checkpoint to wait for. The
// readers take its steps, since waking a thread for each would cost more than the step.
type instantSteps struct {
	sync.Mutex
	times timetable
	taken int64
}

// takeReadySteps takes steps until one lacks its batch.
func (e *Epoch) takeReadySteps(w *engine.Worker) {
	steps := e.instant
	steps.Lock()
	defer steps.Unlock()
	for ; steps.taken < e.Steps; steps.taken++ {
		queue := e.queues[steps.taken%int64(e.Readers)]
		if len(queue.ready) == 0 {
			return
		}
		wait, end := steps.times.step(<-queue.ready, 0)
		steps.times.free = end
		e.Waits.Add(wait)
		e.Timing.Samples, e.Timing.Total = e.Timing.Samples+e.Batch, w.Elapsed()
		queue.free <- struct{}{}
	}
}

// await takes from a channel, and meanwhile exchanges failures and progress with the other ranks.
func await(w *engine.Worker, from <-chan time.Duration, ticks <-chan time.Time) (time.Duration, error) {
	for {
		select {
		case ready := <-from:
			return ready, nil
		case <-w.Stopping():
			return 0, engine.ErrStopped
		case <-ticks:
			_ = w.Sleep(time.Microsecond) // in which the worker exchanges failures and progress
		}
	}
}

// finishStep computes until end, meets the other ranks, and saves a checkpoint if one is due.
func (e *Epoch) finishStep(w *engine.Worker, times *timetable, step int64, end, compute time.Duration) error {
	if left := end - w.Elapsed(); left > 0 {
		if err := w.Sleep(left); err != nil {
			return err
		}
	}
	least := compute
	if e.Compute.StdDev > 0 {
		least = 0
	}
	beyond, err := e.barrier(w, end-times.free-least)
	if err != nil {
		return err
	}
	times.join(least, beyond, w.Elapsed())
	if e.CheckpointDue == nil || !e.CheckpointDue(step+1) {
		return nil
	}
	return e.checkpoint(w, times, step+1)
}

// checkpoint waits until no reader of any rank is at work, and then saves outside the epoch's time.
func (e *Epoch) checkpoint(w *engine.Worker, times *timetable, steps int64) error {
	idle, saved := make(chan time.Duration, 1), make(chan struct{})
	defer close(saved)
	go func() { // a reader may hang, and this worker must still hear of a stop
		e.reading.Lock()
		defer e.reading.Unlock()
		idle <- 0
		<-saved
	}()
	ticker := time.NewTicker(pollInterval)
	defer ticker.Stop()
	if _, err := await(w, idle, ticker.C); err != nil {
		return err
	}
	if err := w.Meet(nil); err != nil {
		return err
	}
	began := w.Elapsed()
	err := e.Checkpoint(w, steps)
	if err == nil && e.Cold && steps < e.Steps {
		err = e.dropReadAhead(w)
	}
	paused := w.Elapsed() - began
	e.Checkpoints, times.free = e.Checkpoints+paused, times.free+paused
	return err
}

// dropReadAhead evicts the files that the readers are in. The kernel went on reading those
// ahead while the readers stood still, and that data would otherwise cost the epoch no time.
func (e *Epoch) dropReadAhead(w *engine.Worker) error {
	paths := map[string]bool{}
	for _, sample := range e.latest {
		paths[e.Set.Path(e.Set.PartOf(sample))] = true
	}
	for path := range paths {
		err := w.Do(engine.Update, path, func() error {
			// Where eviction fails, the samples at the start of the epoch have shown it.
			_ = w.Target().Evict(path, 0, 0)
			for _, image := range w.Target().LoopImages(path) {
				_ = pagecache.EvictImage(image)
			}
			return nil
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// barrier stands in for the allreduce of gradients, and adds up a time over all ranks.
func (e *Epoch) barrier(w *engine.Worker, own time.Duration) (time.Duration, error) {
	if e.Ranks == 1 {
		return own, nil
	}
	if e.Compute.Mean == 0 {
		return time.Hour, w.Meet(nil) // no utilisation is measured, so the real clock will do
	}
	total, err := w.MeetAdding(int64(own))
	return time.Duration(total), err
}
