package runner

import (
	"slices"

	"github.com/mlior/mlior/internal/cluster"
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
	p := r.newPass(storage.Write, assignment{r.rank, r.transferLimit()}, r.walk(r.rank))
	p.content = r.pattern(r.rank)
	spec := p.spec(result.Write)
	spec.Prime, spec.BufferBytes = p.content, max(r.Transfer, r.Prefill)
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
