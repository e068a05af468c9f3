package option

import (
	"math"

	"github.com/mlior/mlior/ior/internal/pattern"
	"github.com/mlior/mlior/result"
)

// FileCount is the number of file names that the test uses over all repetitions.
func (t *Test) FileCount(ranks int) int64 {
	if !t.TouchesFiles() {
		return 0
	}
	files := int64(t.Geometry(ranks).Files())
	if t.MultiFile {
		files *= int64(t.Repetitions)
	}
	return files
}

// BufferBytes is the memory that one task needs for its transfers and their order.
func (t *Test) BufferBytes() int64 {
	bytes := max(t.Transfer, t.Prefill) * int64(max(t.Traits().QueueDepth, 1))
	if t.RandomOffset == Shuffled {
		bytes += min(t.Block/t.Transfer, pattern.ListLimit) * wordBytes
	}
	return bytes
}

// Planned describes the test before it runs. CheckSize must have passed.
func (t *Test) Planned(ranks int) result.Run {
	geometry, traits := t.Geometry(ranks), t.Traits()
	plan := result.Plan{
		Bytes: geometry.TotalBytes(), Files: t.FileCount(ranks), Scale: 1,
		MemoryBytes: t.BufferBytes() + min(t.MemoryPerTask, math.MaxInt64/2),
	}
	if t.Write && t.TouchesFiles() {
		plan.SpaceBytes = plan.Bytes
		if copies := int64(t.Repetitions); t.MultiFile && t.Keep {
			plan.SpaceBytes = min(plan.Bytes, math.MaxInt64/copies) * copies
		}
	}
	return result.Run{
		Workload: result.WorkloadIOR, Ranks: geometry.Tasks, Plan: plan, Options: t.Options(), Notes: t.idleNotes(),
		Command: t.Command(), IORCommand: t.IORCommand(geometry.Tasks),
		Access: result.Access{
			API: traits.Name, CallPath: traits.CallPath, SharedFile: geometry.Shared, Collective: t.CallsCollectively(),
			Direct: traits.Direct, Random: t.RandomOffset > 0, TransferBytes: t.Transfer, BlockBytes: t.Block,
			Segments: t.Segments, Threads: 1, QueueDepth: max(traits.QueueDepth, 1), Data: t.Data.String(),
		},
		Phases: []result.Phase{}, Summaries: []result.Summary{},
	}
}

// CallsCollectively reports whether -c has an effect: other back ends only print it.
func (t *Test) CallsCollectively() bool { return t.Collective && t.Traits().UsesMPI }
