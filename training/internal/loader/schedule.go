// Package loader runs one epoch on one rank: readers that keep batches ready, and an
// accelerator that takes one for each step.
package loader

import (
	"cmp"

	"github.com/mlior/mlior/internal/native/aligned"
	"github.com/mlior/mlior/training/internal/dataset"
	"github.com/mlior/mlior/training/internal/format"
)

// Schedule says which samples a rank reads in an epoch. Ranks take equal stretches of
// the epoch's order, and so do their readers, which give the steps their batches in turn.
type Schedule struct {
	Set          *dataset.Set
	Order        dataset.Order // at its start
	Rank         int
	Readers      int
	Steps, Batch int64
}

// Samples is how many the rank reads.
func (s *Schedule) Samples() int64 { return s.Steps * s.Batch }

func (s *Schedule) rankOrder() dataset.Order {
	order := s.Order
	order.Skip(int64(s.Rank) * s.Samples())
	return order
}

// share is a reader's work.
type share struct {
	order   dataset.Order
	batches int64
	last    int64 // sample
}

func (s *Schedule) shares() []share {
	shares := make([]share, s.Readers)
	order, readers := s.rankOrder(), int64(s.Readers)
	for reader := range readers {
		share := &shares[reader]
		if share.order, share.batches = order, (s.Steps-reader+readers-1)/readers; share.batches > 0 {
			order.Skip(share.batches*s.Batch - 1)
			share.last = order.Next()
		}
	}
	return shares
}

// MaxBytes is about what the rank will read, framing included, erring high.
func (s *Schedule) MaxBytes() int64 {
	const npzMember, npzFile = 512, 3 * aligned.Alignment
	set := s.Set
	bytes := s.Samples() * set.Mean()
	if set.Origin != dataset.Generated || set.SampleStdev > 0 {
		bytes = 0
		order := s.rankOrder()
		for range s.Samples() {
			bytes += set.Size(order.Next())
		}
	}
	head, tail := set.Format.Frame(set.Mean())
	files := s.Samples()/(set.Samples/set.Parts) + 2*int64(s.Readers)
	switch {
	case set.Format == format.NPZ:
		return bytes + s.Samples()*npzMember + files*npzFile
	case set.Format == format.Tar && (set.Origin != dataset.Generated || set.SampleStdev > 0):
		head *= 4 // padding, and extended headers
	case !set.Format.Streamed():
		return bytes
	}
	if set.Format == format.Tar {
		bytes += files * 2 * head // the end of the archive
	}
	return bytes + s.Samples()*(head+tail)
}

// Places returns a function that says about where a position of the rank's reading, out
// of total, is stored. Positions must rise.
func (s *Schedule) Places(total int64) func(position int64) (path string, offset int64) {
	set, order := s.Set, s.rankOrder()
	var taken, sample int64
	return func(position int64) (string, int64) {
		exact := float64(position) / float64(total) * float64(s.Samples())
		number := min(int64(exact), s.Samples()-1)
		if number >= taken {
			order.Skip(number - taken)
			sample, taken = order.Next(), number+1
		}
		part := set.PartOf(sample)
		first, count, bytes := set.First(part), set.Count(part), set.PartBytes(part)
		if set.Format.OneFile() {
			first, count, bytes = 0, set.Samples, set.Bytes
		}
		bytes = cmp.Or(set.CompressedBytes(part), bytes)
		return set.Path(part), int64((float64(sample-first) + exact - float64(number)) / float64(count) * float64(bytes))
	}
}
