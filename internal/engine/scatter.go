package engine

import (
	"os"
	"slices"

	"github.com/mlior/mlior/internal/base/units"
	"github.com/mlior/mlior/internal/cluster"
	"github.com/mlior/mlior/internal/figures"
	"github.com/mlior/mlior/internal/target"
	"github.com/mlior/mlior/internal/target/pagecache"
	"github.com/mlior/mlior/result"
)

// This file deals with random access, where the page cache turns many calls into one request.
// Access counts as random if it often goes backwards. Strides do not.

// largeRead is the size from which read-ahead no longer decides the rate of random reads.
const largeRead = units.MiB

var pageBytes = int64(os.Getpagesize())

// scatter counts a worker's transfers that went backwards in their file.
type scatter struct {
	buffered int64 // a cache may have merged them with others, or served them
	passing  int64 // they went past the file's own cache, if the file system did as it was asked
	// One of those that were passing:
	path   string
	offset int64
	direct bool
}

func (s *scatter) merge(other scatter) {
	if s.passing == 0 {
		s.path, s.offset, s.direct = other.path, other.offset, other.direct
	}
	s.buffered, s.passing = s.buffered+other.buffered, s.passing+other.passing
}

// follow sees each transfer before it is made.
func (l *loop) follow(offset, size int64) {
	if offset < l.previous {
		l.stepBack(offset, size)
	}
	l.previous = offset
}

func (l *loop) stepBack(offset, size int64) {
	w, f, reads := l.worker, l.file, l.verb == Read
	if w.uncounted || (reads && size >= largeRead) || (!reads && l.SyncEach) {
		return
	}
	if reads {
		l.stopReadAhead()
	}
	ownPage := size >= 2*pageBytes || (offset|size)&(pageBytes-1) == 0 // No other read fetches all that it needs.
	if s := &w.counts.scatter; !f.direct && (!f.noReadAhead || !ownPage) {
		s.buffered++
	} else if s.passing++; s.passing == 1 {
		s.path, s.offset, s.direct = f.path, offset, f.direct
	}
}

// stopReadAhead leaves alone a read that the user asked to be cached.
func (l *loop) stopReadAhead() {
	if f := l.file; !f.direct && !f.advised {
		f.advised = true
		f.noReadAhead = !slices.Contains(l.worker.task.spec.Accepted, result.CachedRead) && target.AdviseRandom(f.file)
	}
}

// judgeScatter warns of random transfers that may not have reached the storage one by one.
func (s *Session) judgeScatter(phase *result.Phase, e evidence) {
	own := e.own.scatter
	var beneath int64 // were cached all the same
	if own.passing > 0 && ((own.direct && !s.bypassed(sample{path: own.path, offset: own.offset})) || s.keptBeneath(own.path)) {
		beneath = own.passing
	}
	cluster.SumEach(s.Comm, &own.buffered, &beneath)
	if s.Comm.Rank() != 0 || float64(own.buffered+beneath) <= figures.CachedLimit*float64(phase.Transfers) || e.inMemory() {
		return
	}
	hint := "use --direct, with a back end that has it"
	if beneath > own.buffered {
		hint = "use a file system that honours direct I/O, and attach any loop device with losetup --direct-io"
	}
	if e.spec.Reads == nil {
		warn(phase, result.MergedWrites, "the page cache may have merged these random writes, so their count and latency are not the storage's; "+hint+", or flush after each write")
	} else if !phase.Has(result.CachedRead) {
		e.spec.Disqualify(phase, result.CachedRead, "pages that earlier random reads had fetched may have served later ones; "+hint)
	}
}

// keptBeneath reports whether the page cache holds the image of a loop device under a file.
func (s *Session) keptBeneath(path string) (kept bool) {
	s.Look("inspect", path, func() { kept = slices.ContainsFunc(s.Target.LoopImages(path), pagecache.KeepsImage) })
	return kept
}

// looksRandom reports whether the samples show small random reads, before the first is made.
func looksRandom(spec Spec, samples []sample) bool {
	var backwards float64
	for i := 1; i < len(samples); i++ {
		if samples[i].path == samples[i-1].path && samples[i].offset < samples[i-1].offset {
			backwards++
		}
	}
	return spec.BufferBytes < largeRead && backwards > figures.CachedLimit*float64(len(samples))
}

// sharesPages reports whether the samples show reads of one size that is too small for each
// to have a page of its own, and that the file system can read directly.
func (s *Session) sharesPages(spec Spec, samples []sample) (shares bool) {
	size, path := spec.BufferBytes, samples[0].path
	if size%pageBytes == 0 || size >= 2*pageBytes || spec.Bytes%size != 0 ||
		slices.ContainsFunc(samples, func(at sample) bool { return (at.offset-at.position)%size != 0 || at.path != path }) {
		return false
	}
	s.Look("inspect", path, func() { shares = size%s.Target.DirectAlignment(path) == 0 })
	return shares
}
