package checkpoint

import (
	"slices"
	"time"

	"github.com/mlior/mlior/checkpoint/internal/plan"
	"github.com/mlior/mlior/internal/cluster"
	"github.com/mlior/mlior/internal/payload"
	"github.com/mlior/mlior/internal/storage/pages"
	"github.com/mlior/mlior/result"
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
	streams       int
	bytes         int64
	sameHostBytes int64
	largest       int64 // task
	lastCalls     []int64
	// sharedParts is the most tasks that any rank has in a file shared through MPI.
	sharedParts int
	repeats     *result.Warning // on rank 0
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
	for _, parts := range s.plan.Split(files, s.config.threads, s.traits.Alignment) {
		if len(a.lanes) < s.workers {
			a.lanes = append(a.lanes, nil)
		}
		lane := &a.lanes[a.streams%s.workers]
		a.streams++
		for _, part := range parts {
			*lane = append(*lane, task{Part: part, shard: shard})
			a.bytes += part.To - part.From
			a.largest = max(a.largest, part.To-part.From)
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
	return min(transfer, pages.RoundUp(a.largest))
}

func (r *runner) planSave() *assignment {
	a := &assignment{}
	for shard, rank := range plan.Deal(r.plan.Shards, r.hostOf(), nil) {
		if rank == r.comm.Rank() {
			a.add(r.schedule, shard, r.plan.ShardFiles(shard))
		}
	}
	r.countSharedParts(a)
	return a
}

func (r *runner) planLoad() *assignment {
	wroteOn := r.writerHosts()
	mainWriters := make([]int, r.LoadShards)
	for shard := range mainWriters {
		first, end := r.plan.Sources(shard, r.LoadShards)
		mainWriters[shard] = wroteOn[(first+end-1)/2]
	}
	a, hostOf := &assignment{}, r.hostOf()
	readers := plan.Readers(mainWriters, hostOf)
	for shard, rank := range readers {
		if rank != r.comm.Rank() {
			continue
		}
		var files []plan.File
		for source, end := r.plan.Sources(shard, r.LoadShards); source < end; source++ {
			for _, file := range r.plan.ShardFiles(source) {
				if files = append(files, file); wroteOn[source] == hostOf[rank] {
					a.sameHostBytes += file.Bytes
				}
			}
		}
		a.add(r.schedule, shard, files)
	}
	if r.first() {
		a.repeats = r.repeatedReads(readers, hostOf)
	}
	r.countSharedParts(a)
	return a
}

// writerHosts returns each saved shard's host as this run numbers them, or -1.
func (r *runner) writerHosts() []int {
	hosts, m := r.session.Hosts, &r.folder.Manifest
	numbers := map[string]int{}
	for number := range hosts.Count() {
		numbers[hosts.Name(number)] = number
	}
	wroteOn := make([]int, len(m.Writers))
	for shard, saved := range m.Writers {
		if number, present := numbers[m.Hosts[saved]]; !present {
			wroteOn[shard] = -1
		} else if r.config.loadOnly {
			wroteOn[shard] = number
		} else {
			wroteOn[shard] = saved // exact even where hosts share a name
		}
	}
	return wroteOn
}

func (r *runner) countSharedParts(a *assignment) {
	if r.sharesThroughMPI() {
		a.sharedParts = int(cluster.Max(r.comm, int64(len(a.lane(0)))))
	}
}
