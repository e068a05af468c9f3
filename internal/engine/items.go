package engine

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/mlior/mlior/internal/base/lists"
	"github.com/mlior/mlior/internal/base/units"
	"github.com/mlior/mlior/internal/cluster"
	"github.com/mlior/mlior/internal/figures"
	"github.com/mlior/mlior/internal/target"
	"github.com/mlior/mlior/result"
)

// This file is for phases that count operations on many small items.

// CachedOpens is the note for a read of cold data by names that were not.
const CachedOpens = "Files were read on a host that had met them before. Their data came from the storage, but its cache may have answered the opens."

// Lookups says what a rank's host may know of the items that it is about to look up. No call
// can sample or evict that cache, so only the history of the items shows who answers.
type Lookups struct {
	// Seen says that the host made the items, or has met them since.
	Seen bool
	// Unknown says that an earlier run made them, so any host may have met them. It must be the same on all ranks.
	Unknown bool
	// Revalidates says that each operation makes the file system ask its server.
	Revalidates bool
}

// WholeFile opens a file, moves all of data at its start, flushes it if asked, and closes it. It
// is for a call of Do, which times all that as one operation. It allocates nothing with a back end
// that heeds OpenRequest.Reuse. A read that finds too little returns io.ErrUnexpectedEOF.
func (w *Worker) WholeFile(path string, direction target.Direction, data []byte, sync bool) error {
	file, err := w.task.spec.Backend.Open(target.OpenRequest{Path: path, Direction: direction, Direct: w.task.turnedDirect && direction == target.Read, Reuse: w.closed})
	if err != nil {
		return err
	}
	if len(data) > 0 {
		f := File{direction: direction, file: file}
		var moved int
		if moved, err = f.attempt(data, 0); moved < len(data) || err != nil {
			_, err = f.retry(data, 0, len(data), moved, err)
		}
	}
	if sync && err == nil {
		err = file.Sync()
	}
	w.closed = file
	if err = cmp.Or(err, file.Close()); err != nil || w.uncounted {
		return err
	}
	c, bytes := &w.counts, int64(len(data))
	if c.opens++; bytes > 0 {
		c.bytes += bytes
		c.addSize(bytes)
	}
	if direction == target.Write {
		c.written += bytes
	}
	if direction == target.Write && !sync {
		c.unsynced += bytes
	}
	return nil
}

// judgeChanges says whether what a phase did to names was durable when the clock stopped.
func judgeChanges(phase *result.Phase, e evidence) {
	if !e.spec.Changes || phase.Has(result.UnsyncedWrite) {
		return
	}
	unflushed := lists.Sum(e.ranks, func(rank rankReport) int64 { return rank.Done - rank.DoneFlushed })
	if phase.Flushed = new(unflushed == 0); unflushed > 0 {
		e.spec.Disqualify(phase, result.UnsyncedWrite, withHint(fmt.Sprintf("the clock stopped before the %s was flushed", phase.Name), e.spec.Hints.Unsynced))
	}
}

// judgeLookups decides whether the storage answered for the items of a phase.
func (s *Session) judgeLookups(phase *result.Phase, e evidence) {
	own, spec := e.spec.Lookups, e.spec
	var seen, cached, asked int64 // operations
	if own.Seen {
		seen = e.own.done
	}
	if own.Revalidates {
		asked = e.own.done
	} else {
		cached = seen
	}
	cluster.SumEach(s.Comm, &seen, &cached, &asked)
	if s.Comm.Rank() != 0 || phase.Operations == 0 {
		return
	}
	share := float64(cached) / float64(phase.Operations)
	phase.Revalidated = new(asked > 0 && cached == 0)
	if spec.Reads != nil { // The data decides about the rate.
		if share > figures.CachedLimit && !e.inMemory() && !phase.Has(result.CachedRead) {
			s.Note(CachedOpens)
		}
		return
	}
	if !own.Unknown {
		phase.SameHostShare = new(float64(seen) / float64(phase.Operations))
	}
	if e.inMemory() { // Memory is what was asked for, and its own warning labels it.
		spec.Accepted = append(slices.Clip(spec.Accepted), result.CachedMetadata)
	}
	switch {
	case share > figures.CachedLimit:
		spec.Disqualify(phase, result.CachedMetadata, withHint(units.Percent(share)+" of the items were looked up on a host that had made or met them, whose cache can answer", spec.Hints.Seen))
	case own.Unknown && asked < phase.Operations:
		warn(phase, result.CachedMetadata, "an earlier run made the items, so a host that looked them up may have met them before; create them in the same run")
	}
}
