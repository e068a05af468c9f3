package checkpoint

import (
	"cmp"
	"os"
	"time"

	"github.com/mlior/mlior/internal/engine"
	"github.com/mlior/mlior/internal/native/aligned"
)

// stage gives every task host memory for its bytes. It is touched beforehand, like the
// pinned buffers that frameworks keep from one save to the next.
func (r *runner) stage(a *assignment) (release func(), err error) {
	var total int64
	for t := range a.tasks {
		total += aligned.RoundUp(t.To - t.From)
	}
	if err := r.session.Hosts.CheckMemory(r.comm, total, "--async holds the whole checkpoint in memory: use --scale, more hosts, or no --async"); err != nil {
		return nil, err
	}
	memory, err := aligned.Allocate(int(max(total, 1)))
	release = func() { aligned.Free(memory) }
	if err := r.session.Agree(err); err != nil {
		release()
		return nil, err
	}
	for at, page := 0, os.Getpagesize(); at < len(memory); at += page {
		memory[at] = 1
	}
	rest := memory
	for t := range a.tasks {
		t.staging, rest = rest[:t.To-t.From], rest[aligned.RoundUp(t.To-t.From):]
	}
	return release, nil
}

// copyToStaging makes the step's data in host memory. That stands for the copy from the
// accelerators, and like it is bound by memory bandwidth.
func (r *runner) copyToStaging(a *assignment) (seconds float64, err error) {
	spec := engine.Spec{Name: "copy", Backend: r.backend, Workers: len(a.lanes), Untimed: true}
	copied, err := r.session.Measure(spec, func(w *engine.Worker) error {
		return w.Parallel(func(number int, w *engine.Worker) error {
			for _, t := range a.lane(number) {
				for at := int64(0); at < int64(len(t.staging)) && w.Stopped() == nil; at += tensorTransfer {
					t.pattern.Fill(t.staging[at:min(at+tensorTransfer, int64(len(t.staging)))], t.From+at)
				}
			}
			return nil
		})
	})
	if err != nil {
		return 0, err
	}
	return copied.Seconds, nil
}

// asyncStall is the copy, plus the next save's wait for this one. With no interval
// given, saves are taken to be far enough apart that none waits.
func asyncStall(copySeconds, writeSeconds float64, interval time.Duration) float64 {
	return copySeconds + max(0, writeSeconds-cmp.Or(interval.Seconds(), writeSeconds))
}
