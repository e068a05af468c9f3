package runner

import (
	"fmt"
	"math"

	"github.com/mlior/mlior/internal/cluster"
	"github.com/mlior/mlior/internal/engine"
	"github.com/mlior/mlior/internal/figures"
	"github.com/mlior/mlior/internal/target"
	"github.com/mlior/mlior/mpi"
	"github.com/mlior/mlior/result"
)

// This file keeps the page cache out of phases that go over data more than once:
// minTimeDuration, and the random blocks of -z -z.

// flushesEarly reports whether a write is also flushed between trips and at the stonewall, which IOR's -e is not.
func (p *pass) flushesEarly() bool { return p.direction == target.Write && p.Fsync && !p.Classic }

func (p *pass) flushEarly(w *engine.Worker, file *engine.File) error {
	if !p.flushesEarly() {
		return nil
	}
	if p.inStep() { // a task that has failed would not join a collective flush
		if err := w.Meet(nil); err != nil {
			return err
		}
	}
	return w.Sync(file)
}

// evictsAsItGoes reports whether a read must drop what it may read again.
func (p *pass) evictsAsItGoes(w *engine.Worker) bool {
	return p.direction == target.Read && p.timed && p.Evict && !p.Classic && p.TouchesFiles() && !w.Direct()
}

// repeat goes over the data again until minTimeDuration has gone, or the time limit.
func (p *pass) repeat(w *engine.Worker, file *engine.File) error {
	for {
		if err := p.flushEarly(w, file); err != nil {
			return err
		}
		spent := w.Elapsed() - p.moveBegan
		again := p.outcome.Reached > 0 && spent < p.MinDuration && (p.Deadline == 0 || spent < p.Deadline)
		if p.inStep() {
			if err := w.Meet(func(comm *mpi.Comm) { again = cluster.Any(comm, again) }); err != nil {
				return err
			}
		}
		if !again {
			return nil
		}
		if p.evictsAsItGoes(w) {
			if err := w.Evict(p.path, p.evictionStart(), 0); err != nil {
				return err
			}
		}
		p.steps.walk.Rewind()
		p.steps.left, p.repeated = p.limit, true
		made, err := p.trip(w, file)
		if err != nil {
			return err
		}
		p.outcome.AtWall += made
	}
}

// evictionStart is where this task's data begins, so that the eviction is checked there.
func (p *pass) evictionStart() int64 {
	if p.RandomOffset > 0 || p.backend.Traits().OwnFormat {
		return 0
	}
	return p.steps.walk.Sample(0)
}

// trip goes through the walk once, or until the time limit.
func (p *pass) trip(w *engine.Worker, file *engine.File) (made int64, err error) {
	transfers := p.transfers()
	byBlock := p.picksBlocks() && p.evictsAsItGoes(w)
	if byBlock {
		transfers.Limit = p.Block / p.Transfer
	}
	for {
		transfers.TimeLimit = p.timeLeft(w)
		count, err := w.Transfer(file, transfers)
		if made += count; err != nil || !byBlock || count < transfers.Limit {
			return made, err
		}
		if err := w.Evict(p.path, p.steps.last/p.Block*p.Block, p.Block); err != nil {
			return made, err
		}
		if p.Deadline > 0 && w.Elapsed()-p.moveBegan >= p.Deadline {
			return made, nil
		}
	}
}

// warnOfRewrites covers minTimeDuration with IOR's -e: each trip counts, but one flush at the
// end takes only the last to the storage.
func (p *pass) warnOfRewrites(measured *result.Phase) {
	if p.MinDuration == 0 || p.FsyncPerWrite || p.flushesEarly() || p.backend.Traits().NoFiles {
		return
	}
	distinct := cluster.Sum(p.comm, p.outcome.Reached*p.Transfer)
	if !p.leads || measured.Bytes == 0 || measured.Has(result.UnsyncedWrite) {
		return
	}
	if share := 1 - float64(distinct)/float64(measured.Bytes); share > figures.CachedLimit {
		measured.Flushed = new(false)
		p.spec(result.Write).Disqualify(measured, result.UnsyncedWrite, fmt.Sprintf(
			"%.0f%% of the bytes were written over again before the flush, so may never have left a cache; raise -b or -s in place of minTimeDuration, add -Y, or leave out --classic", 100*share))
	}
}

// warnOfRepeats covers what a look at the cache beforehand cannot: random blocks that a host
// picks more than once. It is for rank 0.
func (p *pass) warnOfRepeats(measured *result.Phase) {
	if !p.picksBlocks() || p.direct || p.backend.Traits().NoFiles || measured.Bytes == 0 || measured.Has(result.CachedRead) {
		return
	}
	readers := p.comm.Size() // that have a cache of their own for a file
	if p.geometry.Shared {
		readers = p.session.Hosts.Count()
	}
	blocks, picks := float64(p.fileBytes/p.Block), float64(measured.Bytes)/float64(p.Block)/float64(readers)
	if p.Evict && !p.Classic { // each block is dropped once read, so only those in hand at once can meet
		picks = float64(p.comm.Size()) / float64(readers)
	}
	distinct := blocks * (1 - math.Pow(1-1/blocks, picks))
	if repeats := 1 - distinct/picks; repeats > figures.CachedLimit && !measured.Has(result.MemoryFS) {
		p.spec(result.Read).Disqualify(measured, result.CachedRead, fmt.Sprintf(
			"about %.0f%% of the random blocks were repeats, served by the page cache; use a single -z, a larger file or --direct", 100*repeats))
	}
}
