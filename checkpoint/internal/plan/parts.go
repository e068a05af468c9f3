package plan

import "slices"

// minPart keeps threads from sharing a page, and small files whole.
const minPart = 64 << 10

// Part is the range of a file that one worker moves.
type Part struct {
	File
	From, To int64 // offsets in the file
	Tail     bool  // the unaligned end of a file, which direct I/O cannot move
}

// IsFirst reports that the part begins its file.
func (p *Part) IsFirst() bool { return p.From == 0 }

// Split divides a shard's files among so many threads. Under DCP each thread has files of
// its own; otherwise each takes a range of every file. With an alignment above 1, every
// part begins on a multiple of it, and all but a Tail end on one.
func (p *Plan) Split(files []File, threads int, alignment int64) [][]Part {
	parts := make([][]Part, threads)
	next := 0
	for _, file := range files {
		from, to := file.Offset, file.Offset+file.Bytes
		if alignment > 1 {
			file.Calls = nil
			from -= from % alignment
			if p.Format == Shared && to < p.Bytes {
				to -= to % alignment
			}
		}
		length := to - from
		if threads > 1 && (p.Format != DCP || len(files) < threads) {
			unit := max(minPart, alignment)
			length = (length + unit*int64(threads) - 1) / (unit * int64(threads)) * unit
		}
		for ; from < to; from += length {
			parts[next%threads] = appendAligned(parts[next%threads], Part{File: file, From: from, To: min(from+length, to)}, alignment)
			next++
		}
	}
	return slices.DeleteFunc(parts, func(own []Part) bool { return own == nil })
}

func appendAligned(parts []Part, part Part, alignment int64) []Part {
	tail := Part{File: part.File, From: part.To - part.To%max(alignment, 1), To: part.To, Tail: true}
	if part.To = tail.From; part.From < part.To {
		parts = append(parts, part)
	}
	if tail.From < tail.To {
		parts = append(parts, tail)
	}
	return parts
}

// Walk is the sequence of calls that moves a part.
type Walk struct {
	at, end, most int64
	calls         []int64 // that begin after callEnd
	callEnd       int64
}

// Walk returns the part's calls, each of most bytes at most.
func (p *Part) Walk(most int64) Walk {
	if p.Calls == nil {
		return Walk{at: p.From, end: p.To, most: most, callEnd: p.To}
	}
	return Walk{at: p.From, end: p.To, most: most, calls: p.Calls}
}

// Next returns the next call. It does not allocate.
func (w *Walk) Next() (offset, size int64, ok bool) {
	if w.at >= w.end {
		return 0, 0, false
	}
	for w.callEnd <= w.at {
		w.callEnd, w.calls = w.callEnd+w.calls[0], w.calls[1:]
	}
	offset, size = w.at, min(w.most, w.callEnd-w.at, w.end-w.at)
	w.at += size
	return offset, size, true
}
