package engine

import (
	"sort"
	"time"

	"github.com/mlior/mlior/internal/base/units"
	"github.com/mlior/mlior/internal/engine/histogram"
)

// span runs from the first start to the last end of some calls, on the host's clock.
// The zero span is empty.
type span struct{ First, Last time.Duration }

func (s *span) cover(other span) {
	if other.Last == 0 {
		return
	}
	if s.Last == 0 || other.First < s.First {
		s.First = other.First
	}
	s.Last = max(s.Last, other.Last)
}

// counts are private to a worker until the clock stops.
type counts struct {
	bytes, opens int64
	done         int64 // bytes, or the operations of a phase that counts them
	calls        [verbs]int64
	callLatency  [verbs]*histogram.Histogram // nil for a verb that has none
	latency      histogram.Histogram
	sizes        [len(units.SizeBinTops) + 1]int64
	spent        [Create + 1]time.Duration // with all metadata under Create; transfers aside, which latency holds
	data         time.Duration             // making and checking it
	active       time.Duration             // the worker's whole life
	waited       time.Duration             // of that: waiting for other ranks
	coreWait     time.Duration
	overlap      time.Duration // by which the latencies of queued transfers exceed the time spent on them
	hidden       time.Duration // of data: while the storage had a queue to work on
	scatter      scatter

	open, transfer, close span

	written, unsynced int64
	doneFlushed       int64 // what done was at the last NoteFlushed
	cannotSync        bool
	evicted, stayed   int64 // calls of Worker.Evict that dropped their data, and that did not
	compared          int64 // transfers
	bad               int64
	mismatch          *mismatch

	lastSize int64 // saves looking up the bin of one size again and again
	lastBin  int
}

func (c *counts) addSize(size int64) {
	if size != c.lastSize {
		c.lastSize, c.lastBin = size, sort.Search(len(units.SizeBinTops), func(i int) bool { return size <= units.SizeBinTops[i] })
	}
	c.sizes[c.lastBin]++
}

func (c *counts) merge(other *counts) {
	c.bytes += other.bytes
	c.opens += other.opens
	c.latency.Merge(&other.latency)
	for bin, count := range other.sizes {
		c.sizes[bin] += count
	}
	for verb, spent := range other.spent {
		c.spent[verb] += spent
	}
	for verb := range verbs {
		c.calls[verb] += other.calls[verb]
		if latency := other.callLatency[verb]; latency != nil {
			c.latencyOf(verb).Merge(latency)
		}
	}
	c.done += other.done
	c.data += other.data
	c.active += other.active
	c.waited += other.waited
	c.coreWait += other.coreWait
	c.overlap += other.overlap
	c.hidden += other.hidden
	c.scatter.merge(other.scatter)
	c.open.cover(other.open)
	c.transfer.cover(other.transfer)
	c.close.cover(other.close)
	c.written += other.written
	c.unsynced += other.unsynced
	c.doneFlushed += other.doneFlushed
	c.cannotSync = c.cannotSync || other.cannotSync
	c.evicted += other.evicted
	c.stayed += other.stayed
	c.compared += other.compared
	c.bad += other.bad
	if c.mismatch == nil {
		c.mismatch = other.mismatch
	}
}

// tally merges the workers' counts into the first one's.
func (t *task) tally() *counts {
	total := &t.workers[0].counts
	for _, worker := range t.workers[1:] {
		total.merge(&worker.counts)
	}
	return total
}
