package runner

import (
	"github.com/mlior/mlior/internal/base/exit"
	"github.com/mlior/mlior/internal/cluster"
	"github.com/mlior/mlior/internal/target"
	"github.com/mlior/mlior/result"
)

func (r *repetition) write() error {
	if err := r.pause(); err != nil {
		return err
	}
	if err := r.clear(); err != nil {
		return err
	}
	p := r.newPass(target.Write, assignment{r.rank, r.transferLimit()}, r.walk(r.rank))
	p.content = r.pattern(r.rank)
	spec := p.spec(result.Write)
	spec.Prime, spec.BufferBytes = p.content, max(r.Transfer, r.Prefill)
	if r.Data.Reducible(*p.request().Geometry) {
		spec.Reducible = r.Data.String()
	}
	measured, err := p.measure(spec)
	if r.mark(err); err != nil {
		return err
	}
	if r.MayStopEarly() {
		r.wrote = cluster.Gather(r.comm, p.outcome.Reached)
		r.cutShort = cluster.Sum(r.comm, p.outcome.Reached*r.Transfer) < r.geometry.TotalBytes()
	}
	if err := p.checkStored(); err != nil {
		return err
	}
	if r.MayStopEarly() && r.leads {
		err = r.storeStatus(p.wornCount(r.wrote))
	}
	r.remember()
	p.warnOfRewrites(measured)
	return p.conclude(measured, nil, err)
}

// checkStored fails unless each file reaches as far as its writers did, and holds what they wrote.
func (p *pass) checkStored() error {
	end, filled := p.geometry.FileBytes(), p.geometry.FileBytes()
	if p.cutShort {
		if end, filled = p.furthestByte(), p.outcome.Reached*p.Transfer; p.geometry.Shared {
			end, filled = cluster.Max(p.comm, end), cluster.Sum(p.comm, filled)
		}
	}
	if !p.manages() {
		return p.session.Agree(nil)
	}
	return p.session.Agree(p.watch("check", p.name, func() error {
		if err := target.CheckStored(p.backend, p.name, end, false); err != nil {
			return err
		}
		return p.checkHoles(filled, filled == end && !p.backend.Traits().OwnFormat)
	}))
}

// checkHoles reports a hole as bad data if the test verifies, since its read would have found it. It is not collective.
func (p *pass) checkHoles(filled int64, dense bool) (err error) {
	if dense {
		err = target.CheckStored(p.backend, p.name, filled, true)
	} else {
		err = target.CheckFilled(p.backend, p.name, filled)
	}
	if err != nil && (p.CheckRead || p.CheckWrite) {
		return exit.With(exit.Corrupt, err)
	}
	return err
}

// furthestByte is the end of the highest transfer that this task made. It is not collective.
func (p *pass) furthestByte() (end int64) {
	p.steps.walk.Rewind()
	for range p.outcome.Reached {
		offset, _ := p.steps.walk.Next()
		end = max(end, offset+p.Transfer)
	}
	return end
}

// remember notes for later tests how the files were written. It is not collective.
func (r *repetition) remember() {
	switch first := r.names.File(0, r.number); {
	case r.deals() || !r.Keep:
		delete(r.suite.written, first)
	case r.RandomOffset > 0:
		r.suite.written[first] = earlierWrite{geometry: r.geometry}
	default:
		r.suite.written[first] = earlierWrite{r.geometry, r.wrote}
	}
}

// writtenTransfers returns how far each task got, or nil if that is unknown or all the way.
// It is for rank 0.
func (r *repetition) writtenTransfers() []int64 {
	if r.Write {
		return r.wrote
	}
	if earlier := r.suite.written[r.names.File(0, r.number)]; earlier.geometry == r.geometry && r.RandomOffset == 0 {
		return earlier.wrote
	}
	return nil
}
