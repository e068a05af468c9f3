package runner

import (
	"encoding/binary"

	"github.com/mlior/mlior/internal/cluster"
	"github.com/mlior/mlior/internal/engine/payload"
	"github.com/mlior/mlior/ior/internal/option"
	"github.com/mlior/mlior/ior/internal/pattern"
)

// walk is the order in which a task's data is written. It is not collective.
func (r *repetition) walk(task int) pattern.Walk {
	if r.RandomOffset == 0 {
		return r.geometry.InOrder(task)
	}
	// A test that stops early tends to name far more segments than it reaches, and IOR must
	// find them filled from the front.
	inOrder := r.MayStopEarly() && r.Block > r.Transfer
	return r.geometry.Shuffled(task, pattern.Shuffle{Seed: r.seeds.Offsets, Deal: r.deals(), SegmentsInOrder: inOrder})
}

// deals reports whether -z hands out a shared file's transfers as IOR does. IOR's patterns hold
// the writer's number, so the bytes on disk depend on it. It costs time in a large file, and
// gives tasks unequal shares. DUMMY stores no bytes, so it needs none of that unless --classic asks.
func (t *test) deals() bool {
	if !t.geometry.Shared || t.RandomOffset != option.Shuffled || t.Block == t.Transfer || t.Data == payload.Unique || (!t.TouchesFiles() && !t.Classic) {
		return false
	}
	partWritten := t.WearOutTransfers > 0 || t.StatusFile != ""
	return t.Write || t.CheckWrite || t.CheckRead || partWritten || t.Block/t.Transfer <= pattern.ListLimit
}

// pattern is the content of a task's data. It is not collective.
func (r *repetition) pattern(task int) payload.Pattern {
	if r.Data != payload.Unique {
		return payload.IOR(r.Data, r.seeds.Signature, r.origin.Task+task)
	}
	file := r.origin.File
	if !r.geometry.Shared {
		file = uint64(task) + 1
	}
	if r.MultiFile {
		file |= uint64(r.number) << 32
	}
	return payload.NewUnique(uint64(uint32(r.seeds.Signature)), file)
}

// anyBlock checks transfers from all over a shared file against the task that wrote each.
type anyBlock struct {
	payload.Pattern // for the methods that only a write uses
	repetition      *repetition
	tasks           map[int]payload.Pattern
}

func (a *anyBlock) writerOf(offset int64) payload.Pattern {
	task := a.repetition.geometry.BlockOwner(offset)
	if a.tasks[task] == nil {
		a.tasks[task] = a.repetition.pattern(task)
	}
	return a.tasks[task]
}

func (a *anyBlock) Check(buffer []byte, offset int64) int {
	return a.writerOf(offset).Check(buffer, offset)
}

func (a *anyBlock) Explain(buffer []byte, offset int64, index int) string {
	return a.writerOf(offset).Explain(buffer, offset, index)
}

// sources says whose data each task reads, and whose it checks after the write. They are
// nil but on rank 0. It is not collective.
func (r *repetition) sources() (read, check pattern.Sources) {
	if !r.leads {
		return nil, nil
	}
	placement := make(pattern.Placement, r.comm.Size())
	for task := range placement {
		placement[task] = r.session.Hosts.Of(task)
	}
	seed := int32(r.ReorderSeed)
	if seed < 0 {
		seed = -seed + int32(r.number)
	}
	switch {
	case r.ShiftsByDefault && r.Reorder:
		return placement.Constant(r.NodeOffset, 0)
	case r.Reorder:
		return placement.Constant(r.NodeOffset, r.statedTasksPerNode())
	case r.ReorderRandom == option.ShuffledTasks:
		return placement.Shuffled(seed), placement.Own()
	case r.ReorderRandom > 0:
		return placement.Random(r.NodeOffset, seed), placement.Own()
	}
	return placement.Own(), placement.Own()
}

// assignment is one task's part in a read or a check.
type assignment struct {
	source int
	limit  int64 // transfers
}

// assign tells each task what to read: its source's data, as far as that was written.
// The sources count, and all assignments are returned, on rank 0.
func (r *repetition) assign(sources pattern.Sources) (own assignment, all []assignment, err error) {
	const entryBytes = 16
	var table []byte
	if r.leads {
		limit := r.transferLimit()
		if !r.Write {
			limit, err = r.loadStatus(limit)
		}
		wrote := r.writtenTransfers()
		for _, source := range sources {
			task := assignment{source, limit}
			if wrote != nil {
				task.limit = min(limit, wrote[source])
			}
			all = append(all, task)
			table = binary.LittleEndian.AppendUint64(binary.LittleEndian.AppendUint64(table, uint64(source)), uint64(task.limit))
		}
	}
	entry := r.comm.Broadcast(table)[r.rank*entryBytes:]
	own = assignment{int(binary.LittleEndian.Uint64(entry)), int64(binary.LittleEndian.Uint64(entry[entryBytes/2:]))}
	return own, all, cluster.Agree(r.comm, err)
}
