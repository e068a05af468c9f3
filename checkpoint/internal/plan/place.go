package plan

import (
	"cmp"
	"slices"
)

// Deal returns the rank that does each of so many shards, given each rank's host.
// Full rounds go in rank order, as in a training job. The rest go round the hosts,
// beginning with those that are least busy.
func Deal(shards int, hostOf []int, busy map[int]int) []int {
	ranks := len(hostOf)
	owners := make([]int, shards)
	full := shards - shards%ranks
	for shard := range full {
		owners[shard] = shard % ranks
	}
	if full == shards {
		return owners
	}
	order, turn, seen := make([]int, ranks), make([]int, ranks), map[int]int{}
	for rank, host := range hostOf {
		order[rank], turn[rank] = rank, seen[host]
		seen[host]++
	}
	slices.SortStableFunc(order, func(a, b int) int {
		return cmp.Or(cmp.Compare(turn[a], turn[b]), cmp.Compare(busy[hostOf[a]], busy[hostOf[b]]))
	})
	copy(owners[full:], order)
	return owners
}

// Readers returns the rank that does each shard of a load. Ranks get even shares, and
// as few shards as possible go to the host that wrote their data. A writer's host that
// takes no part in the load is negative.
func Readers(writerHosts, hostOf []int) []int {
	wrote := map[int]int{}
	for _, host := range writerHosts {
		wrote[host]++
	}
	readers := Deal(len(writerHosts), hostOf, wrote)
	// Even on one host, another process should read.
	readers = append(readers[1:], readers[0])
	// A shard that cannot trade with a host's shard now never can, so each host scans once.
	scanned := map[int]int{}
	for shard, host := range writerHosts {
		for ; hostOf[readers[shard]] == host && scanned[host] < len(readers); scanned[host]++ {
			if other := scanned[host]; hostOf[readers[other]] != host && writerHosts[other] != host {
				readers[shard], readers[other] = readers[other], readers[shard]
			}
		}
	}
	return readers
}
