package cluster

import (
	"github.com/mlior/mlior/internal/base/exit"
	"github.com/mlior/mlior/internal/base/host"
	"github.com/mlior/mlior/internal/base/units"
	"github.com/mlior/mlior/mpi"
)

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
