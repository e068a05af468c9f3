package checkpoint

import (
	"encoding/binary"
	"fmt"

	"github.com/mlior/mlior/internal/checkpoint/plan"
	"github.com/mlior/mlior/internal/cluster"
	"github.com/mlior/mlior/result"
)

// repeatLimit is the share of reads that may come from the cache, as for any phase.
const repeatLimit = 0.05

// table holds a number for each shard. Ranks in one process share its bytes, where a
// list each would grow with the square of their number.
type table []byte

const entryBytes = 4

// share sends rank 0's numbers to all ranks.
func (r *runner) share(numbers []int) table {
	var encoded []byte
	for _, number := range numbers {
		encoded = binary.LittleEndian.AppendUint32(encoded, uint32(number))
	}
	return r.comm.Broadcast(encoded)
}

func (t table) at(shard int) int { return int(int32(binary.LittleEndian.Uint32(t[entryBytes*shard:]))) }

func (r *runner) hostOf() []int {
	hostOf := make([]int, r.ranks)
	for rank := range hostOf {
		hostOf[rank] = r.session.Hosts.Of(rank)
	}
	return hostOf
}

func (r *runner) planSave() *assignment {
	var dealt []int
	if r.first() {
		dealt = plan.Deal(r.plan.Shards, r.hostOf(), nil)
	}
	a, writers := &assignment{}, r.share(dealt)
	for shard := range r.plan.Shards {
		if writers.at(shard) == r.comm.Rank() {
			a.add(r.schedule, shard, r.plan.ShardFiles(shard))
		}
	}
	r.countSharedParts(a)
	return a
}

func (r *runner) planLoad() *assignment {
	a := &assignment{}
	var hosts, chosen []int
	if r.first() {
		hosts = r.writerHosts()
		chosen = r.chooseReaders(hosts)
		a.repeats = r.repeatedReads(chosen, r.hostOf())
	}
	wroteOn, readers, here := r.share(hosts), r.share(chosen), r.session.Hosts.Of(r.comm.Rank())
	for shard := range r.LoadShards {
		if readers.at(shard) != r.comm.Rank() {
			continue
		}
		var files []plan.File
		for source, end := r.plan.Sources(shard, r.LoadShards); source < end; source++ {
			for _, file := range r.plan.ShardFiles(source) {
				if files = append(files, file); wroteOn.at(source) == here {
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

// repeatedReads warns where a resharding load has one host read a shard more than once,
// which no look at the cache beforehand can show.
func (r *runner) repeatedReads(readers, hostOf []int) *result.Warning {
	if r.traits.Direct || r.traits.NoFiles {
		return nil
	}
	type read struct{ host, source int }
	distinct, all := map[read]bool{}, 0
	for shard, rank := range readers {
		for source, end := r.plan.Sources(shard, len(readers)); source < end; source++ {
			distinct[read{hostOf[rank], source}] = true
			all++
		}
	}
	if repeats := all - len(distinct); float64(repeats) > repeatLimit*float64(all) {
		return &result.Warning{Code: result.CachedRead, Message: fmt.Sprintf(
			"%d of the %d shard reads of this resharding load repeat another on the same host, so the page cache serves them; add --direct", repeats, all)}
	}
	return nil
}
