package mmap

import (
	"slices"

	"golang.org/x/sys/unix"
)

const (
	// Mapped pages count as the process's memory, so they are let go after this many
	// bytes. They stay in the page cache, dirty or not.
	residentLimit = 16 << 20
	faultAround   = 64 << 10 // what the kernel maps for a read of one page
	regionBytes   = 8 << 20  // pages are let go in multiples of this, to keep the calls few
)

type span struct{ from, to int64 }

// resident knows which parts of a mapping were touched since pages were last let go.
//
// To let go of the whole mapping would be simpler. But most kernels keep its empty page
// tables and walk them all each time, so a transfer would cost more the larger the file.
type resident struct {
	bytes   int64
	regions []span
}

func newResident() resident {
	return resident{regions: make([]span, 0, residentLimit/faultAround+residentLimit/regionBytes+2)}
}

func (r *resident) full() bool { return r.bytes >= residentLimit }

// add notes a transfer, given the end of the one before.
func (r *resident) add(transfer span, previousEnd int64) {
	r.bytes += transfer.to - transfer.from
	if transfer.from != previousEnd {
		r.bytes += faultAround
	}
	from, to := max(transfer.from-faultAround, 0), transfer.to+faultAround
	if !slices.ContainsFunc(r.regions, func(known span) bool { return known.from <= from && to <= known.to }) {
		r.regions = append(r.regions, span{from &^ (regionBytes - 1), (to + regionBytes - 1) &^ (regionBytes - 1)})
	}
}

// release unmaps the pages. The mapping may have grown since they were touched.
func (r *resident) release(memory []byte) {
	for _, region := range r.regions {
		_ = unix.Madvise(memory[region.from:min(region.to, int64(len(memory)))], unix.MADV_DONTNEED) // a refusal only costs memory
	}
	r.bytes, r.regions = 0, r.regions[:0]
}
