package runner

import (
	"github.com/mlior/mlior/internal/cluster"
	"github.com/mlior/mlior/internal/engine"
	"github.com/mlior/mlior/ior/internal/pattern"
	"github.com/mlior/mlior/mpi"
)

// prefillsBySegment reports whether a time limit may end the write before all is filled. A
// share that is dealt in several lists is not written segment by segment, so it cannot be.
func (t *test) prefillsBySegment() bool {
	return t.Prefill > 0 && t.Deadline > 0 && t.Segments > 1 && (!t.deals() || t.Block/t.Transfer <= pattern.ListLimit/2)
}

// prefilledTrip fills the task's blocks in order, uncounted, ahead of the random writes.
func (p *pass) prefilledTrip(w *engine.Worker, file *engine.File) (made int64, err error) {
	pieces, rounds := p.geometry, int64(1)
	pieces.Transfer = p.Prefill
	if p.prefillsBySegment() {
		rounds = p.geometry.Segments
	}
	fill := steps{walk: pieces.InOrder(p.rank), size: p.Prefill}
	for round, late := int64(0), false; round < rounds && !late; round++ {
		fill.left = pieces.TaskTransfers() / rounds
		err = w.Uncounted(func() error {
			_, err := w.Transfer(file, engine.Transfers{Plan: &fill, Pattern: allOnes{}, SingleAttempt: p.SingleAttempt})
			return err
		})
		if err == nil {
			err = w.Meet(nil) // or another task's fill could land on this one's data
		}
		if err != nil {
			return made, err
		}
		transfers := p.transfers()
		transfers.TimeLimit = p.timeLeft(w)
		if rounds > 1 {
			p.steps.left = min(p.steps.walk.Length()/rounds, p.limit-made)
		}
		count, err := w.Transfer(file, transfers)
		if made += count; err != nil || rounds == 1 {
			return made, err
		}
		if err := w.Meet(func(comm *mpi.Comm) { late = cluster.Any(comm, w.Elapsed()-p.moveBegan >= p.Deadline) }); err != nil {
			return made, err
		}
	}
	return made, nil
}

// allOnes is the data of a prefill, which is never read.
type allOnes struct{}

func (allOnes) Prime(buffer []byte) {
	for i := range buffer {
		buffer[i] = 0xff
	}
}

func (allOnes) Fill([]byte, int64)                {}
func (allOnes) Check([]byte, int64) int           { return -1 }
func (allOnes) Explain([]byte, int64, int) string { return "" }
func (allOnes) Constant() bool                    { return true }
