package runner

import (
	"fmt"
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
	if r.Data.Reducible(*p.request().Geometry) {
		spec.Reducible = r.Data.String()
	}
	measured, err := p.measure(spec)
	if err != nil {
		return err
	}
	if r.MayStopEarly() {
		r.wrote = cluster.Gather(r.comm, p.outcome.Reached)
		r.cutShort = cluster.Sum(r.comm, p.outcome.Reached*r.Transfer) < r.geometry.TotalBytes()
		if r.leads {
			err = r.storeStatus(slices.Max(r.wrote))
		}
	}
	r.remember()
	p.warnOfRewrites(measured)
	return p.conclude(measured, nil, err)
}

// warnOfRewrites covers minTimeDuration: each trip counts, but one flush at the end takes
// only the last to the storage.
func (p *pass) warnOfRewrites(measured *result.Phase) {
	if traits := p.backend.Traits(); p.MinDuration == 0 || p.FsyncPerWrite || traits.Direct || traits.NoFiles {
		return
	}
	distinct := cluster.Sum(p.comm, p.outcome.Reached*p.Transfer)
	if !p.leads || measured.Bytes == 0 || measured.Has(result.UnsyncedWrite) {
		return
	}
	if share := 1 - float64(distinct)/float64(measured.Bytes); share > repeatLimit {
		measured.Flushed = new(false)
		measured.Warnings = append(measured.Warnings, result.Warning{Code: result.UnsyncedWrite, Message: fmt.Sprintf(
			"%.0f%% of the bytes were written over again before the flush, so may never have left the page cache; raise -b or -s in place of minTimeDuration, or add -Y or --posix.odirect", 100*share)})
	}
}

// remember is not collective.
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
