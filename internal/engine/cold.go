package engine

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/mlior/mlior/internal/cluster"

	"github.com/mlior/mlior/internal/base/host"
	"github.com/mlior/mlior/internal/base/units"
	"github.com/mlior/mlior/internal/figures"
	"github.com/mlior/mlior/internal/target/pagecache"
	"github.com/mlior/mlior/result"
)

const (
	formatHolesLimit = 0.05 // a format such as HDF5 leaves gaps that are never read
	// beyondRAM is how many times its RAM a host must read for a cache that nobody can see not to matter.
	beyondRAM = 5
)

// readFacts describe a read over all ranks.
type readFacts struct {
	onDisk, cached, holes, unknown int64 // bytes, by sampling
	again                          int64 // bytes read more than once, with nothing done about the cache
	sameHost, writerKnown          int64 // bytes
	evicted, stayed                int64 // evictions inside the phase

	direct      bool // and not seen to be buffered all the same
	evictFailed bool
	imageStays  bool
	seen        bool // some host may have had its data in a cache
}

func (s *Session) poolReadFacts(e evidence) readFacts {
	read, planned, reads := e.own.bytes, e.spec.Bytes, e.spec.Reads
	states := bytesByState(e.samples, read)
	f := readFacts{
		onDisk: states[pagecache.OnDisk], cached: states[pagecache.Cached], holes: states[pagecache.Hole], unknown: states[pagecache.Unknown],
		evicted: e.own.evicted, stayed: e.own.stayed,
		evictFailed: s.cache.evictFailed, imageStays: s.cache.imageStays, seen: s.seenHere(e.spec),
	}
	if planned > 0 && !e.bypasses && f.evicted+f.stayed == 0 {
		f.again = max(read-planned, 0)
	}
	if reads.WriterKnown && planned > 0 {
		f.sameHost, f.writerKnown = int64(float64(read)*(float64(reads.SameHostBytes)/float64(planned))), read
	}
	direct := e.traits.Direct || e.turnedDirect
	if len(e.samples) > 0 && (!s.cache.evicted || f.again > 0) {
		f.imageStays = f.imageStays || len(s.Target.LoopImages(e.samples[0].path)) > 0
	}
	// Whether O_DIRECT is honoured matters only if a cache held something. The probe evicts, so it follows the phase.
	if at := slices.IndexFunc(e.samples, func(at sample) bool { return at.state == pagecache.Cached || f.again > 0 }); direct && at >= 0 {
		direct = s.bypassed(e.samples[at])
	}

	cluster.SumEach(s.Comm, &f.onDisk, &f.cached, &f.holes, &f.unknown, &f.again, &f.sameHost, &f.writerKnown, &f.evicted, &f.stayed)
	buffered := !direct
	cluster.AnyEach(s.Comm, &buffered, &f.evictFailed, &f.imageStays, &f.seen)
	f.direct = !buffered
	return f
}

// judgeRead decides whether the storage served a read.
func (s *Session) judgeRead(phase *result.Phase, e evidence) {
	facts, spec := s.poolReadFacts(e), e.spec
	if s.Comm.Rank() != 0 || phase.Bytes == 0 {
		return
	}
	if e.inMemory() { // memory is what was asked for, and its own warning labels it
		spec.Accepted = append(slices.Clip(spec.Accepted), result.CachedRead, result.SameHostRead)
	}
	if slices.Contains(spec.Accepted, result.CachedRead) {
		spec.Accepted = append(slices.Clip(spec.Accepted), result.UncheckedCache)
	}
	if sampled := facts.onDisk + facts.cached + facts.holes + facts.unknown; sampled > 0 {
		holes := float64(facts.holes) / float64(sampled)
		phase.HoleShare = &holes
		if holes > formatHolesLimit || (holes > 0 && !e.traits.OwnFormat) {
			spec.Disqualify(phase, result.SparseRead, withHint(units.Percent(holes)+" of what was read is holes, which cost the storage nothing", spec.Hints.Sparse))
		}
	}
	cold := s.judgePageCache(phase, spec, facts)
	cache, hasOwn := s.ownCache()
	phase.Evicted = new(s.cache.evicted && cold && !hasOwn && !facts.imageStays)
	switch passed := facts.direct && cache.directPasses; {
	case facts.imageStays && !e.inMemory():
		spec.Disqualify(phase, result.UncheckedCache, "the files lie on a loop device whose image was not evicted; run as a user who may read the image, or attach it with losetup --direct-io")
	case hasOwn && facts.seen && !passed && !readBeyondRAM(phase, facts):
		hint := fmt.Sprintf("read at least %d times each host's RAM", beyondRAM)
		if cache.directPasses {
			hint += ", or on another host than the writer, or with POSIX in whole pages, which mlior reads directly"
		}
		spec.Disqualify(phase, result.UncheckedCache, cache.name+" may have served it, and cannot be evicted; "+hint)
	}
	if facts.writerKnown > 0 {
		share := float64(facts.sameHost) / float64(facts.writerKnown)
		phase.SameHostShare = &share
		if share > 0 && !facts.direct && (!s.cache.evicted || !cold) {
			// The cache warnings above decide about the rate.
			warn(phase, result.SameHostRead, withHint(units.Percent(share)+" of the data was read on the host that wrote it", spec.Hints.SameHost))
		}
	}
}

// readBeyondRAM takes every host to have as much RAM as this one.
func readBeyondRAM(phase *result.Phase, facts readFacts) bool {
	needed := beyondRAM * host.MemoryBytes()
	return facts.again+facts.evicted+facts.stayed == 0 &&
		!slices.ContainsFunc(phase.PerHost, func(h result.HostWork) bool { return h.Bytes > 0 && h.Bytes < needed })
}

// judgePageCache reports whether the read began with its data out of the page cache, or went past it.
func (s *Session) judgePageCache(phase *result.Phase, spec Spec, facts readFacts) (cold bool) {
	known := facts.onDisk + facts.cached + facts.holes
	if known == 0 || float64(facts.unknown) > figures.CachedLimit*float64(known) {
		const message = "the kernel would not say whether the data was cached; read with direct I/O, or as the files' owner"
		switch {
		case facts.direct:
		case s.cache.evicted && !facts.evictFailed && facts.again == 0: // the eviction still vouches for the rate
			warn(phase, result.UncheckedCache, message)
		default:
			spec.Disqualify(phase, result.UncheckedCache, message)
		}
		return facts.direct
	}
	share, again := float64(facts.cached)/float64(known), float64(facts.again)/float64(phase.Bytes)
	if facts.direct {
		share, again = 0, 0
	}
	if _, hasOwn := s.ownCache(); !hasOwn || share > figures.CachedLimit {
		phase.CachedShare = &share
	}
	const otherwise = "read with direct I/O where the file system honours it"
	switch {
	case share > figures.CachedLimit && s.cache.evicted:
		spec.Disqualify(phase, result.CachedRead, units.Percent(share)+" of the data was still in the reader's page cache after eviction; "+otherwise+", or from another host")
	case share > figures.CachedLimit:
		spec.Disqualify(phase, result.CachedRead, units.Percent(share)+" of the data was in the reader's page cache; "+cmp.Or(spec.Hints.Cached, otherwise))
	case again > figures.CachedLimit:
		spec.Disqualify(phase, result.CachedRead, units.Percent(again)+" of the reads went over data that this phase had already brought into the page cache; read more data once, or "+otherwise)
	case facts.stayed > facts.evicted: // another rank may fetch a page again at once, so a few prove nothing
		spec.Disqualify(phase, result.CachedRead, "data that was read again could not be evicted in between; read more data once, or "+otherwise)
	}
	return share <= figures.CachedLimit
}
