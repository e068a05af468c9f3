package engine

import (
	"cmp"
	"iter"
	"slices"
	"strings"

	"github.com/mlior/mlior/internal/cluster"

	"github.com/mlior/mlior/internal/target/pagecache"
	"github.com/mlior/mlior/result"
)

// ownCache is a file system's cache outside the page cache, which can be neither sampled nor evicted.
type ownCache struct {
	name         string
	directPasses bool // aligned direct reads are known to bypass it
}

// ZFS answers a direct read from its ARC if the data is there.
var ownCaches = map[string]ownCache{
	"gpfs":   {"GPFS's page pool", true},
	"beegfs": {"BeeGFS's client buffers", true},
	"zfs":    {"ZFS's ARC", false},
}

// cacheState is what one rank knows of its host's caches.
type cacheState struct {
	evicted     bool // Evict was called since the last phase
	evictFailed bool
	imageStays  bool // a loop device's image could not be evicted
	folderInRAM bool // known on the first rank of each host
	unflushed   bool // this rank has written data that no flush has confirmed
	readBefore  bool // a timed phase has read the data since it was written
}

func (c *cacheState) notePhase(spec Spec, own *counts) {
	c.evicted, c.evictFailed, c.imageStays = false, false, false
	c.unflushed = c.unflushed || own.unsynced > 0
	if !spec.Untimed {
		c.readBefore = spec.Reads != nil
	}
}

// ownCache is known on the first rank of each host.
func (s *Session) ownCache() (cache ownCache, exists bool) {
	if mount := s.Run.FileSystem; mount != nil {
		cache, exists = ownCaches[strings.TrimPrefix(mount.Type, "fuse.")]
	}
	return cache, exists
}

// NeedsDirectRereads reports whether only direct I/O can read what this host has written or
// read before. The first rank of each host knows; the others get false.
func (s *Session) NeedsDirectRereads() bool {
	cache, _ := s.ownCache()
	return cache.directPasses
}

// Evict flushes files and drops them from the caches of the ranks' hosts. Each rank
// names what it wrote and what it will read; one rank on a host is enough for a shared
// file. The next Measure checks that it worked, so a failure is an error only where it
// may mean that written data was lost.
func (s *Session) Evict(paths iter.Seq[string]) error {
	// Twice, since a page that another rank is still flushing cannot be dropped.
	for range 2 {
		if err := s.Agree(s.evictOnce(paths)); err != nil {
			return err
		}
	}
	s.cache.evicted = true
	return nil
}

func (s *Session) evictOnce(paths iter.Seq[string]) error {
	c := &s.cache
	var images []string
	for path := range paths {
		err := s.Watch("evict", path, func() error {
			if behind := s.Target.LoopImages(path); len(behind) > 0 && !slices.Contains(images, behind[0]) {
				images = append(images, behind...)
			}
			return s.Target.Evict(path, 0, 0)
		})
		if (err != nil && c.unflushed) || s.ctx.Err() != nil {
			return err
		}
		c.evictFailed = c.evictFailed || err != nil
	}
	for _, image := range images {
		err := s.Watch("evict", image, func() error { return pagecache.EvictImage(image) })
		c.imageStays = c.imageStays || err != nil
	}
	return nil
}

// Evict drops a part of a file from this host's caches, inside the phase's time, so that
// reading it again reaches the storage. A length of 0 reaches to the end of the file.
func (w *Worker) Evict(path string, offset, length int64) error {
	storage := w.Target()
	return w.Do(Update, path, func() error {
		err := storage.Evict(path, offset, length)
		for _, image := range storage.LoopImages(path) {
			err = cmp.Or(err, pagecache.EvictImage(image))
		}
		prober := storage.NewProber()
		defer prober.Close()
		if err != nil || prober.Probe(path, offset) == pagecache.Cached {
			w.counts.stayed++
		} else {
			w.counts.evicted++
		}
		return nil
	})
}

// Direct reports whether a phase with Reads.Repeats reads past every cache of its hosts.
func (w *Worker) Direct() bool { return w.task.bypasses }

// chooseDirect turns to direct reads where no eviction beforehand can give a true figure.
func (s *Session) chooseDirect(t *task, samples []sample) {
	reads := t.spec.Reads
	if reads == nil || t.spec.Untimed || t.traits.NoFiles {
		return
	}
	cache, hasOwn := s.ownCache()
	t.randomReads = looksRandom(t.spec, samples)
	shares := t.randomReads && s.sharesPages(t.spec, samples)
	may := t.traits.MayDirect && (reads.Aligned || shares || t.spec.Bytes == 0) && !slices.Contains(t.spec.Accepted, result.CachedRead)
	repeats, seen, cannot := reads.Repeats || shares, s.seenHere(t.spec), (!may && !t.traits.Direct) || (hasOwn && !cache.directPasses)
	cluster.AnyEach(s.Comm, &repeats, &hasOwn, &seen, &cannot)
	if needed := repeats || (hasOwn && seen); !needed || cannot {
		return
	}
	buffered := len(samples) > 0 && (!s.bypassed(samples[0]) || len(s.Target.LoopImages(samples[0].path)) > 0)
	t.bypasses = !cluster.Any(s.Comm, buffered)
	if t.turnedDirect = t.bypasses && !t.traits.Direct; t.turnedDirect {
		s.Note("Reads used direct I/O, since a cache that eviction cannot empty would otherwise have served them.")
	}
}

// seenHere reports whether this rank's host may have had the data in a cache, by writing or reading it.
func (s *Session) seenHere(spec Spec) bool {
	reads := spec.Reads
	return spec.Bytes > 0 && (!reads.WriterKnown || reads.SameHostBytes > 0 || reads.Repeats || s.cache.readBefore)
}

func (s *Session) bypassed(at sample) (passes bool) {
	s.Look("inspect", at.path, func() { passes = s.Target.Bypassed(at.path, at.offset) })
	return passes
}
