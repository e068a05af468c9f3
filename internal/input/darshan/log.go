// Package darshan reads the text of darshan-parser, says what the job did, and derives
// a benchmark that does the same.
//
// It works from the counters alone. The command line in the log is shown to the user and never read.
package darshan

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/mlior/mlior/internal/base/units"
)

// layer is one of the Darshan modules that count transfers. Data that passes through
// MPI-IO is counted again in POSIX.
type layer int

const (
	posix layer = iota
	mpiio
	stdio
	layerCount
)

var layerNames = [layerCount]string{"POSIX", "MPI-IO", "STDIO"}

func (l layer) String() string { return layerNames[l] }

// allRanks is the rank of a record that Darshan has summed over the whole job.
const allRanks = -1

// Log is what a job did, summed by file and by rank.
type Log struct {
	// Gaps says why the counts are only lower bounds. It is empty for a complete log.
	Gaps []string

	command, jobID string
	began          time.Time
	seconds        float64
	ranks          int64
	files          []*file // in order of appearance
	rankLoads      [layerCount]map[int64]*load
	anonymous      bool
}

// Anonymous returns the log as others may see it: with numbers for its paths, and no command.
func (l *Log) Anonymous() *Log {
	anonymous := *l
	anonymous.command, anonymous.anonymous = "", true
	return &anonymous
}

// shown returns a path as a report or job may show it. Every path must pass through it.
func (l *Log) shown(path, noun string, number int) string {
	if l.anonymous {
		return fmt.Sprint(noun, " ", number)
	}
	return path
}

func (l *Log) fileName(f *file) string { return l.shown(f.name, "File", f.number) }

type file struct {
	number int // from 1, in order of appearance
	name   string
	layers [layerCount]*usage // nil where the layer never saw the file
}

// load is one rank's work.
type load struct {
	rank, bytes int64
	seconds     float64
}

// usage is the counters of one file in one layer.
type usage struct {
	read, write         flow
	opens, seeks, stats int64
	syncs               int64
	metadataSeconds     float64
	sizes, gaps         tally // reads and writes together
	rank                int64 // of the first record that moved data
	fastest, slowest    load  // only where rank is allRanks
}

// flow is the counters of one direction.
type flow struct {
	bytes, calls         int64
	collective           int64 // calls
	consecutive, forward int64 // calls that began at the end of the one before; at or past it
	lastByte             int64
	ranks                int64 // that moved data; for allRanks, that may have
	seconds, began       float64
	bins                 [len(bins)]int64
}

// bins name the ranges of access size that units.SizeBinTops divides.
var bins = [len(units.SizeBinTops) + 1]struct{ counter, label string }{
	{"0_100", "0 to 100 B"},
	{"100_1K", "100 B to 1 KiB"},
	{"1K_10K", "1 to 10 KiB"},
	{"10K_100K", "10 to 100 KiB"},
	{"100K_1M", "100 KiB to 1 MiB"},
	{"1M_4M", "1 to 4 MiB"},
	{"4M_10M", "4 to 10 MiB"},
	{"10M_100M", "10 to 100 MiB"},
	{"100M_1G", "100 MiB to 1 GiB"},
	{"1G_PLUS", "over 1 GiB"},
}

func binOf(size int64) int {
	bin, _ := slices.BinarySearch(units.SizeBinTops[:], size)
	return bin
}

// tally holds the commonest values, as Darshan does: the commonest first.
type tally [4]struct{ value, count int64 }

func (t *tally) add(other tally) {
	for _, entry := range other {
		slot := len(t) - 1
		for i := range t {
			if t[i].value == entry.value {
				slot, entry.count = i, plus(entry.count, t[i].count)
				break
			}
		}
		if entry.value > 0 && entry.count > t[slot].count {
			t[slot] = entry
			slices.SortStableFunc(t[:], func(a, b struct{ value, count int64 }) int { return cmp.Compare(b.count, a.count) })
		}
	}
}

// plus adds counts, which are never negative, without wrapping round.
func plus(a, b int64) int64 { return a + min(b, math.MaxInt64-a) }

func (u *usage) bytes() int64     { return plus(u.read.bytes, u.write.bytes) }
func (u *usage) calls() int64     { return plus(u.read.calls, u.write.calls) }
func (u *usage) seconds() float64 { return u.read.seconds + u.write.seconds + u.metadataSeconds }

func (u *usage) add(other *usage) {
	if u.bytes() == 0 {
		u.rank, u.fastest, u.slowest = other.rank, other.fastest, other.slowest
	}
	u.read.add(&other.read)
	u.write.add(&other.write)
	u.opens, u.seeks, u.stats = plus(u.opens, other.opens), plus(u.seeks, other.seeks), plus(u.stats, other.stats)
	u.syncs = plus(u.syncs, other.syncs)
	u.metadataSeconds += other.metadataSeconds
	u.sizes.add(other.sizes)
	u.gaps.add(other.gaps)
}

func (f *flow) add(other *flow) {
	if other.bytes > 0 && (f.bytes == 0 || other.began < f.began) {
		f.began = other.began
	}
	f.bytes, f.calls = plus(f.bytes, other.bytes), plus(f.calls, other.calls)
	f.collective = plus(f.collective, other.collective)
	f.consecutive, f.forward = plus(f.consecutive, other.consecutive), plus(f.forward, other.forward)
	f.lastByte = max(f.lastByte, other.lastByte)
	f.ranks = plus(f.ranks, other.ranks)
	f.seconds += other.seconds
	for i, calls := range other.bins {
		f.bins[i] = plus(f.bins[i], calls)
	}
}

// top returns the layer that the program itself used for most of the file's data.
func (f *file) top() (layer, *usage) {
	best, found := posix, &usage{}
	for l, u := range f.layers {
		if u != nil && (u.bytes() > found.bytes() || (layer(l) == mpiio && u.bytes() > 0)) {
			best, found = layer(l), u
		}
		if best == mpiio {
			break
		}
	}
	return best, found
}
