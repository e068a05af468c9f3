package checkpoint

import (
	"encoding/binary"
	"os"

	"github.com/mlior/mlior/checkpoint/internal/plan"
	"github.com/mlior/mlior/internal/cluster"
)

// shardTable holds a number for each shard. Ranks in one process share its bytes, where a
// list each would grow with the square of their number.
type shardTable []byte

const entryBytes = 4

// share sends rank 0's numbers to all ranks.
func (r *runner) share(numbers []int) shardTable {
	var encoded []byte
	for _, number := range numbers {
		encoded = binary.LittleEndian.AppendUint32(encoded, uint32(number))
	}
	return r.comm.Broadcast(encoded)
}

func (t shardTable) at(shard int) int {
	return int(int32(binary.LittleEndian.Uint32(t[entryBytes*shard:])))
}

func (r *runner) hostOf() []int {
	hostOf := make([]int, r.ranks)
	for rank := range hostOf {
		hostOf[rank] = r.session.Hosts.Of(rank)
	}
	return hostOf
}

// planSave returns the files that this rank writes. It is collective.
func (r *runner) planSave() *assignment {
	var dealt []int
	if r.first() {
		dealt = plan.Deal(r.plan.Shards, r.hostOf(), nil)
	}
	a, writers := &assignment{alignment: r.traits.Alignment}, r.share(dealt)
	for shard := range r.plan.Shards {
		if writers.at(shard) == r.comm.Rank() {
			a.add(r.schedule, shard, r.plan.ShardFiles(shard))
		}
	}
	r.countSharedParts(a)
	return a
}

// planLoad returns the files that this rank reads, which another host wrote where possible. It is collective.
func (r *runner) planLoad() *assignment {
	var hosts, chosen []int
	var repeats, rereads bool
	if r.first() {
		hosts = r.writerHosts()
		chosen = r.chooseReaders(hosts)
		repeats, rereads = r.overlaps(chosen, hosts)
	}
	a := &assignment{alignment: r.traits.Alignment, repeats: cluster.Any(r.comm, repeats)}
	// Where only direct reads can give a true figure, calls must be whole pages instead of tensors.
	needsDirect := cluster.Any(r.comm, repeats || ((rereads || r.Loads > 1) && r.session.NeedsDirectRereads()))
	if page := int64(os.Getpagesize()); needsDirect && r.traits.MayDirect && !r.traits.Direct && r.transfer%page == 0 {
		a.alignment = page
	}
	wroteOn, readers, here := r.share(hosts), r.share(chosen), r.session.Hosts.Of(r.comm.Rank())
	for shard := range r.LoadShards {
		if readers.at(shard) != r.comm.Rank() {
			continue
		}
		var files []plan.File
		for source, end := r.plan.Sources(shard, r.LoadShards); source < end; source++ {
			for _, file := range r.plan.ShardFiles(source) {
				files = append(files, file)
				if wroteOn.at(source) == here {
					a.sameHostBytes += file.Bytes
				}
			}
		}
		a.add(r.schedule, shard, files)
	}
	r.countSharedParts(a)
	return a
}

// chooseReaders keeps each shard of the load off the host that wrote the middle of its data.
func (r *runner) chooseReaders(wroteOn []int) []int {
	avoid := make([]int, r.LoadShards)
	for shard := range avoid {
		first, end := r.plan.Sources(shard, r.LoadShards)
		avoid[shard] = wroteOn[(first+end-1)/2]
	}
	return plan.Readers(avoid, r.hostOf())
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

// overlaps reports whether a host reads some shard more than once, as in a resharding load,
// and whether a host reads a shard that it wrote.
func (r *runner) overlaps(readers, wroteOn []int) (repeats, rereads bool) {
	type read struct{ host, source int }
	seen := map[read]bool{}
	for shard, rank := range readers {
		host := r.session.Hosts.Of(rank)
		for source, end := r.plan.Sources(shard, len(readers)); source < end; source++ {
			repeats = repeats || seen[read{host, source}]
			rereads = rereads || wroteOn[source] == host
			seen[read{host, source}] = true
		}
	}
	return repeats, rereads
}
