package phase

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/mlior/mlior/internal/pagecache"
	"github.com/mlior/mlior/internal/record"
	"github.com/mlior/mlior/internal/storage"
	"github.com/mlior/mlior/internal/units"
	"github.com/mlior/mlior/mpi"
	"github.com/mlior/mlior/result"
)

const (
	cachedLimit      = 0.05
	shortSeconds     = 3
	toolLimit        = 0.2
	noiseLimit       = 0.05
	formatHolesLimit = 0.05 // a format such as HDF5 leaves gaps that are never read
)

// evidence is what the warnings of one phase rest on.
type evidence struct {
	spec    Spec
	traits  storage.Traits
	own     *counts
	ranks   []rankReport // rank 0 only
	samples []sample
	evicted bool
}

// judge adds the warnings, on rank 0.
func (s *Session) judge(phase *result.Phase, e evidence) {
	if e.spec.Reads != nil && !e.traits.NoFiles {
		s.judgeRead(phase, e)
	}
	if s.Comm.Rank() != 0 {
		return
	}
	if !e.traits.NoFiles {
		judgeWrite(phase, e)
		if slices.ContainsFunc(e.ranks, func(rank rankReport) bool { return rank.InMemory }) {
			warn(phase, result.MemoryFS, "the files are in RAM (tmpfs or ramfs), so this measures memory", "use a folder on the storage under test")
		}
	}
	if phase.Seconds < shortSeconds {
		warn(phase, result.ShortPhase, fmt.Sprintf("the %s took %s, under the %d s that a steady rate needs", phase.Name, units.Seconds(phase.Seconds), shortSeconds), cmp.Or(s.Env.ShortCure, e.spec.Cures.Short))
	}
	judgeStragglers(phase, e.ranks)
	judgeTool(phase, e.ranks)
}

func warn(phase *result.Phase, code result.WarningCode, evidence, cure string) {
	if cure != "" {
		evidence += "; " + cure
	}
	phase.Warnings = append(phase.Warnings, result.Warning{Code: code, Message: evidence})
}

// percent never rounds something to nothing.
func percent(share float64) string {
	if share > 0 && share < 0.005 {
		return "under 1%"
	}
	return fmt.Sprintf("%.0f%%", 100*share)
}

// readFacts are bytes over all ranks.
type readFacts struct {
	onDisk, cached, holes, unknown int64 // by sampling
	again                          int64 // read more than once
	sameHost, writerKnown          int64
}

func (s *Session) poolReadFacts(e evidence) readFacts {
	read, planned, reads := e.own.bytes, e.spec.Bytes, e.spec.Reads
	states := bytesByState(e.samples, read)
	sums := []int64{states[pagecache.OnDisk], states[pagecache.Cached], states[pagecache.Hole], states[pagecache.Unknown], 0, 0, 0}
	if planned > 0 {
		sums[4] = max(read-planned, 0)
	}
	if reads.WriterKnown && planned > 0 {
		sums[5], sums[6] = int64(float64(read)*(float64(reads.SameHostBytes)/float64(planned))), read
	}
	s.Comm.Allreduce(mpi.Sum, sums)
	return readFacts{sums[0], sums[1], sums[2], sums[3], sums[4], sums[5], sums[6]}
}

func (s *Session) judgeRead(phase *result.Phase, e evidence) {
	facts := s.poolReadFacts(e)
	if s.Comm.Rank() != 0 || phase.Bytes == 0 {
		return
	}
	if seen := facts.onDisk + facts.cached + facts.holes + facts.unknown; seen > 0 {
		holes := float64(facts.holes) / float64(seen)
		phase.HoleShare = &holes
		if holes > formatHolesLimit || (holes > 0 && !e.traits.OwnFormat) {
			warn(phase, result.SparseRead, percent(holes)+" of what was read is holes, which cost the storage nothing", e.spec.Cures.Sparse)
		}
	}
	cold := e.traits.Direct || judgeCache(phase, e, facts)
	phase.Evicted = new(e.evicted && cold)
	if facts.writerKnown > 0 {
		share := float64(facts.sameHost) / float64(facts.writerKnown)
		phase.SameHostShare = &share
		if share > 0 && !e.traits.Direct && !*phase.Evicted {
			warn(phase, result.SameHostRead, percent(share)+" of the data was read on the host that wrote it", e.spec.Cures.SameHost)
		}
	}
}

// judgeCache reports whether the data was seen to be out of the cache.
func judgeCache(phase *result.Phase, e evidence, facts readFacts) (cold bool) {
	seen := facts.onDisk + facts.cached + facts.holes
	if seen == 0 || float64(facts.unknown) > cachedLimit*float64(seen) {
		warn(phase, result.UncheckedCache, "the kernel would not say whether the data was cached", "read with direct I/O, or as the files' owner")
		return false
	}
	share := float64(facts.cached) / float64(seen)
	phase.CachedShare = &share
	again := float64(facts.again) / float64(phase.Bytes)
	switch {
	case share > cachedLimit && e.evicted:
		warn(phase, result.CachedRead, percent(share)+" of the data was still in the reader's page cache after eviction", "read with direct I/O, or from another host")
	case share > cachedLimit:
		warn(phase, result.CachedRead, percent(share)+" of the data was in the reader's page cache", e.spec.Cures.Cached)
	case again > cachedLimit:
		warn(phase, result.CachedRead, percent(again)+" of the reads went over data that this phase had already brought into the page cache", "read more data once, or with direct I/O")
	}
	return share <= cachedLimit
}

func judgeWrite(phase *result.Phase, e evidence) {
	var written, unsynced int64
	for _, rank := range e.ranks {
		written += rank.Written
		unsynced += rank.NotFlushed
	}
	if written == 0 {
		return
	}
	phase.Flushed = new(unsynced == 0)
	if unsynced > 0 {
		warn(phase, result.UnsyncedWrite, "the clock stopped before "+units.Bytes(unsynced)+" of "+units.Bytes(written)+" was flushed", e.spec.Cures.Unsynced)
	}
	if e.spec.Reducible != "" {
		warn(phase, result.ReducibleData, "the "+e.spec.Reducible+" pattern compresses or deduplicates, so the storage may keep far less than was written", e.spec.Cures.Reducible)
	}
}

// judgeTool weighs mlior's own work, and its wait for a core, against all the workers' time.
func judgeTool(phase *result.Phase, ranks []rankReport) {
	var active, noCore float64
	for _, rank := range ranks {
		active += rank.Active.Seconds()
		noCore += rank.NoCore.Seconds()
	}
	if active == 0 {
		return
	}
	data, starved := phase.TimeSplit.DataSeconds/active, min(noCore/active, 1)
	if starved > toolLimit {
		warn(phase, result.ToolBound, "workers spent "+percent(starved)+" of the "+string(phase.Name)+" waiting for a core", "use fewer ranks or threads on a host, or launch with --bind-to none")
	} else if data > toolLimit {
		warn(phase, result.ToolBound, "making or checking data took "+percent(data)+" of the "+string(phase.Name), "use more ranks or threads")
	}
}

// WarnIfNoisy marks the last phase of each kind whose repetitions disagree. A first
// epoch is left out, as it is meant to differ. Calling it again changes nothing.
func WarnIfNoisy(phases []result.Phase) {
	alike := slices.DeleteFunc(slices.Clone(phases), func(p result.Phase) bool { return p.Name == result.Epoch && p.Repetition == 0 })
	for _, summary := range record.Summarize(alike) {
		warning, noisy := Noise(summary)
		for i := len(phases) - 1; noisy && i >= 0; i-- {
			if phase := &phases[i]; phase.Name == summary.Name {
				if !phase.Has(result.Noisy) {
					phase.Warnings = append(slices.Clip(phase.Warnings), warning)
				}
				break
			}
		}
	}
}

// Noise returns the warning for repetitions whose rates span more than 5% of their mean.
func Noise(summary result.Summary) (result.Warning, bool) {
	spread := (summary.MaxBytesPerSecond - summary.MinBytesPerSecond) / cmp.Or(summary.MeanBytesPerSecond, 1)
	return result.Warning{Code: result.Noisy, Message: fmt.Sprintf(
		"%d repetitions of the %s ran at %s to %s, %s apart; run longer phases, or on a quieter system",
		summary.Repetitions, summary.Name, units.Rate(summary.MinBytesPerSecond), units.Rate(summary.MaxBytesPerSecond), percent(spread))}, spread > noiseLimit
}
