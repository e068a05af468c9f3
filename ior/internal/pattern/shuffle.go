package pattern

import "github.com/mlior/mlior/internal/base/shuffle"

// ListLimit is the most offsets that a task holds at once: 8 MiB of them.
const ListLimit = 1 << 20

// Shuffle says how a task's transfers are put in random order.
type Shuffle struct {
	Seed int32
	// Deal hands each transfer of a shared file to a random task, as IOR does. Otherwise
	// a task keeps its own blocks.
	Deal bool
	// SegmentsInOrder finishes one segment before the next, as IOR does. Otherwise
	// the transfers of all segments are mixed.
	SegmentsInOrder bool
}

// Shuffled walks a task's transfers in random order, each once. Up to ListLimit transfers
// per task and segment, the order within a segment is IOR's.
func (g Geometry) Shuffled(task int, how Shuffle) Walk {
	return g.shuffled(task, how, ListLimit)
}

func (g Geometry) shuffled(task int, how Shuffle, listLimit int64) Walk {
	key := uint64(uint32(how.Seed))<<32 | uint64(task)
	inOrder := how.SegmentsInOrder || g.Segments == 1
	dealt := g.Shared && how.Deal
	if !dealt && (g.Shared || !inOrder || g.blockTransfers() == 1 || g.blockTransfers() > listLimit) {
		mixed := g.TaskTransfers()
		if inOrder {
			mixed = g.blockTransfers()
		}
		return &permuted{Geometry: g, start: g.blockStart(task), order: shuffle.New(mixed, key)}
	}
	walk := &listed{Geometry: g, task: task, seed: how.Seed, key: key, inOrder: inOrder, limit: int(listLimit)}
	if !g.Shared {
		walk.task, walk.seed = 0, how.Seed+int32(task)
	}
	share := g.blockTransfers()
	walk.list = make([]int64, 0, min(listLimit, share+share/8+64))
	walk.Rewind()
	return walk
}

// permuted visits a task's own transfers through a permutation, of all or of each segment's.
type permuted struct {
	Geometry
	start int64
	order shuffle.Permutation
	done  int64
}

func (w *permuted) Rewind() { w.done = 0 }

func (w *permuted) Length() int64 { return w.TaskTransfers() }

func (w *permuted) Sample(index int64) int64 {
	within := index % w.order.Size()
	return w.offsetOf(w.start, index-within+w.order.At(within))
}

func (w *permuted) Next() (int64, bool) {
	if w.done == w.TaskTransfers() {
		return 0, false
	}
	w.done++
	return w.Sample(w.done - 1), true
}

// listed holds a task's offsets within a segment in a shuffled list, and applies the list
// to every segment. A share that exceeds the limit is taken a listful at a time.
type listed struct {
	Geometry
	task    int
	seed    int32
	key     uint64
	inOrder bool
	limit   int

	dealer libcRandom
	dealt  int64 // bytes of the segment that have been handed out
	list   []int64
	lists  int // filled since the start
	order  shuffle.Permutation
	done   int64 // of the list's transfers over all segments
}

func (w *listed) Rewind() {
	w.done = 0
	if w.lists != 1 {
		w.dealer, w.dealt, w.lists = newLibcRandom(w.seed), 0, 0
		w.fill()
	}
}

func (w *listed) fill() {
	w.list = w.list[:0]
	for end := w.segmentBytes(); w.dealt < end && len(w.list) < w.limit; w.dealt += w.Transfer {
		if !w.Shared || w.dealer.below(w.Tasks) == w.task {
			w.list = append(w.list, w.dealt)
		}
	}
	shuffler := w.dealer // a copy: every task must deal the rest of the segment alike
	for i := range w.list {
		j := shuffler.below(len(w.list))
		w.list[i], w.list[j] = w.list[j], w.list[i]
	}
	w.lists++
	w.order, w.done = shuffle.New(int64(len(w.list))*w.Segments, w.key), 0
}

func (w *listed) Next() (int64, bool) {
	for w.done == w.order.Size() {
		if w.dealt == w.segmentBytes() || w.Segments == 0 {
			return 0, false
		}
		w.fill()
	}
	w.done++
	return w.at(w.done - 1), true
}

func (w *listed) Length() int64 {
	if w.lists == 1 && w.dealt == w.segmentBytes() {
		return w.order.Size()
	}
	return w.TaskTransfers()
}

func (w *listed) Sample(index int64) int64 { return w.at(index % w.order.Size()) }

func (w *listed) at(index int64) int64 {
	if !w.inOrder {
		index = w.order.At(index)
	}
	length := int64(len(w.list))
	return index/length*w.segmentBytes() + w.list[index%length]
}
