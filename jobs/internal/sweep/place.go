package sweep

import (
	"slices"

	"github.com/mlior/mlior/internal/base/lists"
	"github.com/mlior/mlior/result"
)

// Allocation is the ranks of one launch, by host. Rank 0 is the first rank of the first host.
type Allocation []Host

// Host is one machine of an Allocation.
type Host struct {
	Ranks       []int // in the launch, rising
	MemoryBytes int64
}

// FromHosts makes an allocation to plan for, with the ranks numbered host by host.
func FromHosts(hosts []result.Host) Allocation {
	allocation, next := make(Allocation, len(hosts)), 0
	for i, host := range hosts {
		allocation[i] = Host{make([]int, host.Ranks), host.MemoryBytes}
		for j := range allocation[i].Ranks {
			allocation[i].Ranks[j] = next
			next++
		}
	}
	return allocation
}

// Ranks counts the ranks on all hosts.
func (a Allocation) Ranks() int {
	return lists.Sum(a, func(host Host) int { return len(host.Ranks) })
}

func (a Allocation) minRanks() int {
	return slices.Min(lists.Map(a, func(host Host) int { return len(host.Ranks) }))
}

// Placement is the part of an allocation that a point runs on. It always includes rank 0.
// It is a few numbers and not a list, so that a point costs the same on any machine.
type Placement struct {
	Hosts   int // the first so many are eligible
	PerHost int // and on each the first so many ranks; 0 for all
	Ranks   int
	Spread  bool
}

// eligible is the hosts and ranks that a placement chooses from.
func (a Allocation) eligible(placement Placement) Allocation {
	eligible := append(Allocation{}, a[:placement.Hosts]...)
	for i := 0; placement.PerHost > 0 && i < len(eligible); i++ {
		eligible[i].Ranks = eligible[i].Ranks[:placement.PerHost]
	}
	return eligible
}

// Place gives the hosts and ranks that take part. Packed ranks fill one host before the
// next; spread ranks are dealt to the hosts in turn.
func (a Allocation) Place(placement Placement) Allocation {
	eligible := a.eligible(placement)
	taken := make([]int, len(eligible))
	for left := placement.Ranks; left > 0; {
		deal := left
		if placement.Spread {
			deal = max(1, left/len(eligible))
		}
		for i, host := range eligible {
			share := min(deal, left, len(host.Ranks)-taken[i])
			taken[i] += share
			left -= share
		}
	}
	var placed Allocation
	for i, host := range eligible {
		if taken[i] > 0 {
			placed = append(placed, Host{host.Ranks[:taken[i]], host.MemoryBytes})
		}
	}
	return placed
}

// Order gives a launch's rank its place in the allocation, counting host by host as IOR's
// users expect, or -1 if it is not there.
func (a Allocation) Order(rank int) int {
	order := 0
	for _, host := range a {
		for _, own := range host.Ranks {
			if own == rank {
				return order
			}
			order++
		}
	}
	return -1
}
