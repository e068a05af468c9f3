// Package pattern works out which task touches which bytes of which file, and in what
// order. It does no I/O, and its memory does not grow with the size of a test.
package pattern

// Geometry is how IOR arranges data: a file is a row of segments, a segment holds one block of
// each task that shares the file, and a block is moved in transfers.
type Geometry struct {
	Tasks    int
	Shared   bool  // one file for all tasks, rather than one each
	Block    int64 // bytes, a multiple of Transfer
	Transfer int64 // bytes
	Segments int64
}

// TasksPerFile is the number of blocks in a segment.
func (g Geometry) TasksPerFile() int {
	if g.Shared {
		return g.Tasks
	}
	return 1
}

// Files is the number of files that all tasks use together.
func (g Geometry) Files() int { return g.Tasks / g.TasksPerFile() }

// TaskTransfers is the number of transfers in one task's blocks.
func (g Geometry) TaskTransfers() int64 { return g.blockTransfers() * g.Segments }

// FileBytes is the size of one file once it is written in full.
func (g Geometry) FileBytes() int64 { return g.segmentBytes() * g.Segments }

// TotalBytes is the size of all files together.
func (g Geometry) TotalBytes() int64 { return int64(g.Tasks) * g.Block * g.Segments }

// BlockOwner returns the task whose block holds this offset of a shared file.
func (g Geometry) BlockOwner(offset int64) int { return int(offset / g.Block % int64(g.Tasks)) }

func (g Geometry) blockTransfers() int64 { return g.Block / g.Transfer }

func (g Geometry) segmentBytes() int64 { return int64(g.TasksPerFile()) * g.Block }

// offsetOf places a task's transfers, counted in order, given its blockStart.
func (g Geometry) offsetOf(blockStart, index int64) int64 {
	position := index * g.Transfer
	return position/g.Block*g.segmentBytes() + blockStart + position%g.Block
}

// blockStart is the offset of a task's block within a segment.
func (g Geometry) blockStart(task int) int64 {
	if g.Shared {
		return int64(task) * g.Block
	}
	return 0
}
