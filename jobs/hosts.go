package jobs

import (
	"fmt"
	"slices"

	"github.com/mlior/mlior/internal/base/exit"
	"github.com/mlior/mlior/internal/base/host"
	"github.com/mlior/mlior/internal/base/lists"
	"github.com/mlior/mlior/internal/base/units"
	"github.com/mlior/mlior/jobs/internal/sweep"
	"github.com/mlior/mlior/result"
)

// maxPlannedRanks bounds the memory of a plan.
const maxPlannedRanks = 1 << 22

// HostsLikeThis deals ranks evenly to so many hosts with this one's RAM, to plan for.
func HostsLikeThis(count, ranks int) []result.Host {
	hosts, memory := make([]result.Host, count), host.MemoryBytes()
	for i := range hosts {
		hosts[i] = result.Host{Name: fmt.Sprint("host", i), Ranks: (ranks + count - 1 - i) / count, MemoryBytes: memory}
	}
	return hosts
}

func allocationOf(hosts []result.Host) (sweep.Allocation, error) {
	ranks := lists.Sum(hosts, func(host result.Host) int { return host.Ranks })
	if ranks < 1 || ranks > maxPlannedRanks || slices.ContainsFunc(hosts, func(h result.Host) bool { return h.Ranks < 1 }) {
		return nil, exit.Usagef("cannot plan for %d ranks on %s: give each host a rank, and at most %d in all",
			ranks, units.Plural(len(hosts), "host"), maxPlannedRanks)
	}
	return sweep.FromHosts(hosts), nil
}
