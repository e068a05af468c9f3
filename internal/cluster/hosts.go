// Package cluster lets ranks act as one: where they run, what they can all see, and
// which error they report. Every function that takes a communicator is collective.
package cluster

import (
	"slices"
	"sync"

	"github.com/mlior/mlior/internal/base/exit"
	"github.com/mlior/mlior/internal/base/host"
	"github.com/mlior/mlior/internal/base/units"
	"github.com/mlior/mlior/mpi"
	"github.com/mlior/mlior/result"
)

// Hosts says which rank runs where. Hosts are numbered in the order of their first ranks.
type Hosts struct {
	names  []string
	ranks  [][]int // of each host, in order
	hostOf []int
	ring   []int // all ranks, host by host
	place  []int // of each rank in ring
	most   int   // ranks on the fullest host
}

// NewHosts builds the map from each rank's host name.
func NewHosts(names []string) *Hosts {
	identities := make([]identity, len(names))
	for rank, name := range names {
		identities[rank].Name = name
	}
	return newHosts(placementOf(identities))
}

// identity tells apart machines that share a name.
type identity struct{ Name, Clock string }

type placement struct {
	Names  []string
	HostOf []int
}

func placementOf(identities []identity) placement {
	var where placement
	numbers := map[identity]int{}
	for _, id := range identities {
		if _, seen := numbers[id]; !seen {
			numbers[id] = len(where.Names)
			where.Names = append(where.Names, id.Name)
		}
		where.HostOf = append(where.HostOf, numbers[id])
	}
	return where
}

func newHosts(where placement) *Hosts {
	hosts := &Hosts{names: where.Names, hostOf: where.HostOf, ranks: make([][]int, len(where.Names)), place: make([]int, len(where.HostOf))}
	for rank, number := range where.HostOf {
		hosts.ranks[number] = append(hosts.ranks[number], rank)
		hosts.most = max(hosts.most, len(hosts.ranks[number]))
	}
	hosts.ring = slices.Concat(hosts.ranks...)
	for place, rank := range hosts.ring {
		hosts.place[rank] = place
	}
	return hosts
}

// Goroutine ranks share one map: a copy each would grow with the square of their number.
var local struct {
	sync.Mutex
	hosts *Hosts
}

// Locate finds out where the ranks run.
func Locate(comm *mpi.Comm) *Hosts {
	if comm.InProcess() {
		local.Lock()
		defer local.Unlock()
		if local.hosts == nil || len(local.hosts.hostOf) != comm.Size() {
			local.hosts = NewHosts(slices.Repeat([]string{comm.Host()}, comm.Size()))
		}
		return local.hosts
	}
	identities := Gather(comm, identity{comm.Host(), host.ClockID()})
	return newHosts(Broadcast(comm, placementOf(identities)))
}

// Count returns the number of hosts.
func (h *Hosts) Count() int { return len(h.names) }

// Name returns a host's name.
func (h *Hosts) Name(number int) string { return h.names[number] }

// Ranks returns a host's ranks in order. The caller must not change them.
func (h *Hosts) Ranks(number int) []int { return h.ranks[number] }

// Of returns the number of a rank's host.
func (h *Hosts) Of(rank int) int { return h.hostOf[rank] }

// Together reports whether two ranks share a host.
func (h *Hosts) Together(a, b int) bool { return h.hostOf[a] == h.hostOf[b] }

// Leads reports whether a rank is the first on its host.
func (h *Hosts) Leads(rank int) bool { return h.ranks[h.hostOf[rank]][0] == rank }

// Shifted returns the rank, so many hosts further on, whose data this rank should read.
// It is a permutation however ranks are placed. At distance 1 it pairs as few ranks
// on one host as any permutation can; with a single host it returns rank.
func (h *Hosts) Shifted(rank, distance int) int {
	size := len(h.ring)
	shift := (distance%size + size) % size * h.most
	return h.ring[(h.place[rank]+shift)%size]
}

// Describe returns each host's facts on rank 0, and nil elsewhere.
func (h *Hosts) Describe(comm *mpi.Comm) []result.Host {
	type report struct {
		Host *result.Host
		CPUs []int
	}
	var own report
	if h.Leads(comm.Rank()) || !comm.InProcess() {
		own.CPUs = host.Affinity()
	}
	if h.Leads(comm.Rank()) {
		own.Host = &result.Host{Kernel: host.Kernel(), CPU: host.CPU(), Affinity: host.CPUList(own.CPUs), MemoryBytes: host.MemoryBytes()}
	}
	reports := Gather(comm, own)
	if comm.Rank() != 0 {
		return nil
	}
	described := make([]result.Host, h.Count())
	for number, ranks := range h.ranks {
		cpus := map[int]bool{}
		for _, rank := range ranks {
			for _, cpu := range reports[rank].CPUs {
				cpus[cpu] = true
			}
		}
		described[number] = *reports[ranks[0]].Host
		described[number].Name, described[number].Ranks, described[number].Cores = h.names[number], len(ranks), len(cpus)
	}
	return described
}

// CheckMemory refuses a run whose ranks, each passing its own bytes, need more memory
// than their host has available. The hint ends the message.
func (h *Hosts) CheckMemory(comm *mpi.Comm, bytes int64, hint string) error {
	needed := h.SumOnHost(comm, min(bytes, 1<<62/int64(comm.Size())))
	var err error
	if h.Leads(comm.Rank()) {
		if available := host.AvailableBytes(); available > 0 && needed > available {
			err = exit.Usagef("not enough memory on %s: its ranks need %s and %s is available; %s",
				comm.Host(), units.Bytes(needed), units.Bytes(available), hint)
		}
	}
	return Agree(comm, err)
}

// SumOnHost returns the total of a value over the ranks of this rank's host. It is collective.
func (h *Hosts) SumOnHost(comm *mpi.Comm, value int64) int64 {
	sums := make([]int64, h.Count())
	sums[h.Of(comm.Rank())] = value
	comm.Allreduce(mpi.Sum, sums)
	return sums[h.Of(comm.Rank())]
}
