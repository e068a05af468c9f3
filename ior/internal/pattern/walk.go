package pattern

import "github.com/mlior/mlior/internal/base/shuffle"

// Walk yields the file offsets of one task's transfers. It does not allocate.
type Walk interface {
	Next() (offset int64, ok bool)
	// Rewind starts the same walk again.
	Rewind()
	// Length is the number of transfers. It is an estimate for a share dealt in several lists.
	Length() int64
	// Sample returns the offset of a transfer, for rising indexes below Length, without moving
	// the walk. Where that would take long it returns the offset of an earlier one.
	Sample(index int64) int64
}

// InOrder walks a task's blocks from the first byte to the last.
func (g Geometry) InOrder(task int) Walk {
	walk := &inOrder{Geometry: g, start: g.blockStart(task)}
	walk.Rewind()
	return walk
}

type inOrder struct {
	Geometry
	start            int64
	offset, blockEnd int64
	left             int64
}

func (w *inOrder) Rewind() {
	w.offset, w.blockEnd, w.left = w.start, w.start+w.Block, w.TaskTransfers()
}

func (w *inOrder) Length() int64 { return w.TaskTransfers() }

func (w *inOrder) Sample(index int64) int64 { return w.offsetOf(w.start, index) }

func (w *inOrder) Next() (int64, bool) {
	if w.left == 0 {
		return 0, false
	}
	if w.offset == w.blockEnd {
		w.blockEnd += w.segmentBytes()
		w.offset = w.blockEnd - w.Block
	}
	offset := w.offset
	w.offset += w.Transfer
	w.left--
	return offset, true
}

// RandomBlocks reads as many blocks as the task has segments, each picked at random from
// the whole of a file that holds at least one.
func (g Geometry) RandomBlocks(task int, seed int32, fileBytes int64) Walk {
	start := int64(seed)
	if !g.Shared {
		start += int64(task)
	}
	low := uint64(start * int64(task+1))
	if low == 0 { // the generator would pick block 0 for ever
		low = shuffle.Mix(uint64(task)+1) | 1
	}
	walk := &randomBlocks{Geometry: g, seed: low, blocks: uint64(fileBytes / g.Block)}
	walk.Rewind()
	return walk
}

type randomBlocks struct {
	Geometry
	seed, blocks     uint64
	random           blockRandom
	sampler          blockRandom
	sampled          int64 // blocks that sampler stands for
	offset, blockEnd int64
	left             int64
}

func (w *randomBlocks) Rewind() {
	w.random, w.sampler, w.sampled = blockRandom{low: w.seed}, blockRandom{low: w.seed}, 0
	w.offset, w.blockEnd, w.left = 0, 0, w.TaskTransfers()
}

func (w *randomBlocks) Length() int64 { return w.TaskTransfers() }

func (w *randomBlocks) Sample(index int64) int64 {
	const maxDraws = 1 << 16
	wanted := index/w.blockTransfers() + 1
	for range min(wanted-w.sampled, maxDraws) {
		w.sampler.draw()
	}
	w.sampled = wanted
	return int64(w.sampler.high%w.blocks)*w.Block + index%w.blockTransfers()*w.Transfer
}

func (w *randomBlocks) Next() (int64, bool) {
	if w.left == 0 {
		return 0, false
	}
	if w.offset == w.blockEnd {
		w.offset = int64(w.random.draw()%w.blocks) * w.Block
		w.blockEnd = w.offset + w.Block
	}
	offset := w.offset
	w.offset += w.Transfer
	w.left--
	return offset, true
}
