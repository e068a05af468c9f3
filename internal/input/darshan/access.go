package darshan

import (
	"math"

	"github.com/mlior/mlior/internal/base/units"
)

// order is how successive calls of one rank move through a file.
type order string

const (
	sequential order = "sequential"
	strided    order = "strided"
	random     order = "random"
	unknown    order = "order unknown"
)

// access is how one file was read, or written, as far as its counters tell.
type access struct {
	bytes, calls int64
	began        float64
	extent       int64 // bytes up to the highest offset
	ranks        int64 // that moved the data
	passes       int64 // over the same offsets
	transfer     int64 // the size of the calls that moved most of the data
	segments     int64 // runs of consecutive calls in one pass of one rank, if strided
	order        order
	collective   bool
}

// profile is a file as the program saw it.
type profile struct {
	*file
	layer       layer
	usage       *usage
	read, write access // zero if no data moved that way
}

func profileOf(f *file) *profile {
	p := &profile{file: f}
	p.layer, p.usage = f.top()
	below := p.usage // MPI-IO records no offsets, but the POSIX calls beneath it do.
	if p.layer == mpiio {
		if below = f.layers[posix]; below == nil {
			below = &usage{}
		}
	}
	p.write = p.accessOf(&p.usage.write, &below.write, below.gaps, true)
	// A file that was read back as it was written had as many readers as writers.
	p.read = p.accessOf(&p.usage.read, &below.read, below.gaps, p.usage.read.bytes == p.usage.write.bytes)
	return p
}

// accessOf reads a direction's counters. oncePerPass says that a byte was touched by one
// rank in each pass, rather than by every rank.
func (p *profile) accessOf(f, below *flow, gaps tally, oncePerPass bool) access {
	if f.bytes == 0 {
		return access{}
	}
	a := access{
		bytes: f.bytes, calls: f.calls, began: f.began, extent: f.bytes, ranks: min(f.ranks, f.calls), passes: 1, segments: 1,
		transfer: typicalTransfer(f, p.usage.sizes), order: unknown,
	}
	a.collective = movedCollectively(f, a.transfer)
	if below.bytes > 0 {
		a.extent = plus(below.lastByte, 1)
		a.passes = min(max(1, divide(a.bytes, a.extent)), a.calls)
	}
	// Offsets describe the program's own calls only if no layer has merged or split them.
	if p.layer == stdio || a.collective || math.Abs(float64(below.calls-f.calls)) > 0.1*float64(f.calls) {
		return a
	}
	runs := max(1, below.calls-below.consecutive)
	if p.usage.rank == allRanks { // All ranks opened the file, but only those that moved data began a run of calls.
		if oncePerPass {
			a.ranks = min(a.ranks, max(1, runs/a.passes))
		}
		a.ranks = min(a.ranks, runs)
	}
	a.order = orderOf(below, a, oncePerPass)
	if a.order == strided {
		a.segments = segmentsOf(a, runs, gaps[0].value)
	}
	return a
}

// movedCollectively reports whether the calls that moved most of the data were collective. Darshan
// counts only calls by kind, and small ones, such as HDF5's for its metadata, may outnumber those.
func movedCollectively(f *flow, transfer int64) bool {
	bulk, independent := min(f.calls, f.bytes/transfer), f.calls-f.collective
	switch {
	case f.collective <= bulk/2:
		return false
	case independent <= bulk/2:
		return true
	default: // Either kind could have, so take the one whose count is nearer.
		return math.Abs(float64(f.collective-bulk)) <= math.Abs(float64(independent-bulk))
	}
}

func orderOf(f *flow, a access, oncePerPass bool) order {
	firsts := float64(a.ranks) * float64(a.passes) // The first call of each pass follows no other.
	if !oncePerPass {
		firsts = max(float64(a.ranks), float64(a.passes))
	}
	jumps := float64(f.calls-f.consecutive) - firsts
	// The first call of a pass counts as forward unless it is at offset 0.
	forwardJumps := float64(f.forward-f.consecutive) - (firsts - float64(a.passes))
	switch {
	case jumps < float64(a.ranks):
		return sequential
	case forwardJumps >= 0.85*jumps && (a.ranks > 1 || jumps > 0.1*float64(f.calls)):
		return strided
	case jumps > 0.5*float64(f.calls):
		return random // About half of random jumps go forward.
	default:
		return sequential
	}
}

// segmentsOf trusts the commonest gap if it is the other ranks' blocks, and else counts runs.
func segmentsOf(a access, runs, gap int64) int64 {
	perRank := a.bytes / a.passes / a.ranks
	if a.ranks > 1 && gap%(a.ranks-1) == 0 {
		if block := gap / (a.ranks - 1); block >= a.transfer && perRank >= block && perRank%block == 0 {
			return perRank / block
		}
	}
	return max(1, divide(runs/a.passes, a.ranks))
}

// typicalTransfer picks among the common sizes, which mix reads and writes, the one that
// moved most of this direction's data. Failing that it takes the mean.
func typicalTransfer(f *flow, sizes tally) int64 {
	var best int64
	bestBytes := float64(f.bytes) / 2
	for _, size := range sizes {
		if size.value == 0 || size.value > f.bytes {
			continue
		}
		if f.bytes%f.calls == 0 && size.value == f.bytes/f.calls {
			return size.value
		}
		if moved := float64(size.value) * float64(min(size.count, f.bins[binOf(size.value)])); moved > bestBytes {
			best, bestBytes = size.value, moved
		}
	}
	if best > 0 {
		return best
	}
	calls := f.calls
	if tiny := f.bins[0]; tiny < calls && f.bytes/calls > 100*units.SizeBinTops[0] {
		calls -= tiny // Leave out calls such as the empty read that finds the end of a file.
	}
	return max(1, f.bytes/calls)
}

// divide rounds to the nearest whole number.
func divide(a, b int64) int64 {
	if a%b >= b-a%b {
		return a/b + 1
	}
	return a / b
}
