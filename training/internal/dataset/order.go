package dataset

import (
	"github.com/mlior/mlior/training/internal/format"
)

// Order is the sequence in which one epoch takes every sample. Ranks and their readers
// each take a stretch of it.
type Order struct {
	set      *Set
	byPart   bool // files are shuffled, and each is taken from start to end
	shuffled permutation

	position  int64 // in the shuffled samples or parts
	next, end int64 // the samples that the current part has left
}

// NewOrder returns the order of an epoch, at its start.
func (s *Set) NewOrder(shuffled bool, seed uint64, epoch int) Order {
	order := Order{set: s, byPart: s.Format.Streamed() && s.SamplesPerPart != 1}
	if shuffled && order.byPart {
		order.shuffled = newPermutation(s.Parts, seed, epoch)
	} else if shuffled {
		order.shuffled = newPermutation(s.Samples, seed, epoch)
	}
	return order
}

// Skip passes over samples, of which there must be that many left.
func (o *Order) Skip(samples int64) {
	if !o.byPart {
		o.position += samples
		return
	}
	for samples > o.end-o.next {
		samples -= o.end - o.next
		o.nextPart()
	}
	o.next += samples
}

func (o *Order) nextPart() {
	part := o.shuffled.at(o.position)
	o.position++
	o.next, o.end = o.set.First(part), o.set.First(part+1)
}

// Next returns the next sample, of which there must be one.
func (o *Order) Next() int64 {
	if !o.byPart {
		o.position++
		return o.shuffled.at(o.position - 1)
	}
	for o.next == o.end {
		o.nextPart()
	}
	o.next++
	return o.next - 1
}

// Locator finds samples in their files, quickest when each follows the last.
type Locator struct {
	Set   *Set
	next  int64 // the sample after the last one found
	start int64 // of its record, if it is in the same file
}

// Locate returns a sample's part and its place. In HDF5 the offset counts from the start of the records.
func (l *Locator) Locate(sample int64) (part int64, record format.Record) {
	s := l.Set
	part = s.PartOf(sample)
	first := s.First(part)
	record = format.Record{Index: sample - first, Size: s.Size(sample)}
	switch {
	case s.Table.Offsets.Len() > 0:
		record.Offset = s.Table.Offsets.At(sample)
	case s.Origin == Folder:
	case s.Format == format.Indexed:
		record.Offset = s.bytesBefore(sample)
	case s.Format == format.HDF5:
		record.Offset = s.bytesBefore(sample) - s.bytesBefore(first)
	case s.Format == format.TFRecord || s.Format == format.Tar:
		record.Offset = l.framed(first, sample, record.Size)
	}
	return part, record
}

func (l *Locator) framed(first, sample, size int64) int64 {
	head, tail := l.Set.Format.Frame(size)
	if l.Set.SampleStdev == 0 {
		return (sample-first)*(head+size+tail) + head
	}
	if l.next <= first || l.next > sample {
		l.next, l.start = first, 0
	}
	for ; l.next < sample; l.next++ {
		skipped := l.Set.Size(l.next)
		before, after := l.Set.Format.Frame(skipped)
		l.start += before + skipped + after
	}
	offset := l.start + head
	l.next, l.start = sample+1, offset+size+tail
	return offset
}
