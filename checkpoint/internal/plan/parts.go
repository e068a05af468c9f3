package plan

import "slices"

// leastPart keeps threads from sharing a page, and small files whole.
const leastPart = 64 << 10

// Part is the range of a file that one worker moves.
type Part struct {
	File
	From, To int64 // offsets in the file
}

// IsFirst reports that the part begins its file.
func (p *Part) IsFirst() bool { return p.From == 0 }

// Split divides a shard's files among so many threads. Under DCP each thread has files of
// its own; otherwise each takes a range of every file. With an alignment above 1, every
// part begins on a multiple of it, and only the end of a file can be unaligned.
func (p *Plan) Split(files []File, threads int, alignment int64) [][]Part {
	parts := make([][]Part, threads)
	next := 0
	for _, file := range files {
		from, to := file.Offset, file.Offset+file.Bytes
		if alignment > 1 {
			file.Calls = nil
			from -= from % alignment
			if p.Layout == Shared && to < p.Bytes {
				to -= to % alignment
			}
		}
		length := to - from
		if threads > 1 && (p.Layout != DCP || len(files) < threads) {
			unit := max(leastPart, alignment)
			length = (length + unit*int64(threads) - 1) / (unit * int64(threads)) * unit
		}
		for ; from < to; from += length {
			parts[next%threads] = append(parts[next%threads], Part{file, from, min(from+length, to)})
			next++
		}
	}
	return slices.DeleteFunc(parts, func(own []Part) bool { return own == nil })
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
