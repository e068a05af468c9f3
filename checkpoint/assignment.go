package checkpoint

import (
	"slices"
	"time"

	"github.com/mlior/mlior/checkpoint/internal/plan"
	"github.com/mlior/mlior/internal/engine/payload"
	"github.com/mlior/mlior/internal/native/aligned"
)

// task is a part of a file that one worker moves for one shard.
type task struct {
	plan.Part
	shard   int
	staging []byte // the part's bytes, in an asynchronous save

	// These are set for each pass.
	path    string
	pattern payload.Pattern
	prepare func() error // makes what the file needs before its first open; may be nil
	done    time.Duration
}

// assignment is what one rank does in every save, or in every load.
type assignment struct {
	lanes         [][]task // one for each worker
	streams       int      // dealt to the lanes so far
	bytes         int64
	sameHostBytes int64
	largest       int64   // the bytes of the largest task
	lastCalls     []int64 // a list of call sizes that later files may share
	// sharedParts is the most tasks that any rank has in a file shared through MPI.
	sharedParts int
	// alignment, if above 0, is that of every call but those of tails.
	alignment int64
	tailBytes int64
	repeats   bool // some host reads a shard more than once
}

// add gives a shard's files to the next workers.
func (a *assignment) add(s *schedule, shard int, files []plan.File) {
	for i := range files { // neighbours are mostly alike, and long lists add up
		if slices.Equal(files[i].Calls, a.lastCalls) {
			files[i].Calls = a.lastCalls
		} else if len(files[i].Calls) > len(a.lastCalls)/2 {
			a.lastCalls = files[i].Calls
		}
	}
	for _, parts := range s.plan.Split(files, s.config.threads, a.alignment) {
		if len(a.lanes) < s.workers {
			a.lanes = append(a.lanes, nil)
		}
		lane := &a.lanes[a.streams%s.workers]
		a.streams++
		for _, part := range parts {
			*lane = append(*lane, task{Part: part, shard: shard})
			a.bytes += part.To - part.From
			a.largest = max(a.largest, part.To-part.From)
			if part.Tail {
				a.tailBytes += part.To - part.From
			}
		}
	}
}

func (a *assignment) tasks(yield func(*task) bool) {
	for _, lane := range a.lanes {
		for i := range lane {
			if !yield(&lane[i]) {
				return
			}
		}
	}
}

// names lists the files, each once.
func (a *assignment) names() []string {
	var names []string
	for t := range a.tasks {
		names = append(names, t.Name)
	}
	slices.Sort(names)
	return slices.Compact(names)
}

func (a *assignment) lane(worker int) []task {
	if worker < len(a.lanes) {
		return a.lanes[worker]
	}
	return nil
}

func (a *assignment) bufferBytes(transfer int64) int64 {
	return min(transfer, aligned.RoundUp(a.largest))
}
