package runner

import (
	"slices"

	"github.com/mlior/mlior/internal/cluster"
	"github.com/mlior/mlior/internal/phase"
	"github.com/mlior/mlior/internal/storage"
	"github.com/mlior/mlior/result"
)

func (r *repetition) write() error {
	if err := r.pause(); err != nil {
		return err
	}
	if err := r.clear(); err != nil {
		return err
	}
	if r.Prefill > 0 {
		if err := r.prefill(); err != nil {
			return err
		}
	}
	p := r.newPass(storage.Write, assignment{r.rank, r.transferLimit()}, r.walk(r.rank))
	p.content = r.pattern(r.rank)
	spec := p.spec(result.Write)
	spec.Prime = p.content
	if r.Data.Reducible() {
		spec.Reducible = r.Data.String()
	}
	measured, err := p.measure(spec)
	if err != nil {
		return err
	}
	if first := r.names.File(0, r.number); r.deals() {
		delete(r.suite.written, first)
	} else if r.Keep {
		r.suite.written[first] = r.geometry
	}
	if r.MayStopEarly() {
		r.wrote = cluster.Gather(r.comm, p.outcome.Reached)
		r.cutShort = cluster.Sum(r.comm, p.outcome.Reached*r.Transfer) < r.geometry.TotalBytes()
		if r.leads {
			err = r.storeStatus(slices.Max(r.wrote))
		}
	}
	return p.conclude(measured, nil, err)
}

// prefill writes the task's blocks in order before a random write, off the clock. Under a
// time limit it fills whole segments for that long, and the write keeps to those.
func (r *repetition) prefill() error {
	pieces := r.geometry
	pieces.Transfer = r.Prefill
	p := r.newPass(storage.Write, assignment{r.rank, unlimited}, pieces.InOrder(r.rank))
	p.steps.size = r.Prefill
	spec := p.spec("prefill")
	spec.Untimed = true
	var filled int64
	_, err := r.session.Measure(spec, func(w *phase.Worker) error {
		file, err := p.open(w)
		if err != nil {
			return err
		}
		segment := phase.Transfers{Plan: &p.steps, Pattern: allOnes{}, Limit: r.Block / r.Prefill}
		for ; err == nil && filled < r.Segments && (filled == 0 || r.Deadline == 0 || w.Elapsed() < r.Deadline); filled++ {
			_, err = w.Transfer(file, segment)
		}
		return w.Finish(file, true, err)
	})
	if err == nil {
		r.segments = cluster.Min(r.comm, filled)
	}
	return err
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
