package cluster

import (
	"crypto/rand"
	"fmt"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/mlior/mlior/internal/base/exit"
	"github.com/mlior/mlior/internal/base/host"
	"github.com/mlior/mlior/internal/base/units"
	"github.com/mlior/mlior/mpi"
	"github.com/mlior/mlior/result"
)

const (
	namesShown = 8
	// visibleWithin allows for clients that cache a folder's entries briefly.
	visibleWithin = time.Second
)

// Storage is what these checks need of the storage under test. A target.Target has all but Sees.
type Storage interface {
	Create(name string, mode fs.FileMode) error
	Remove(name string) error
	Sees(name string) bool
	Mount(folder string) (*result.FileSystem, error)
}

// CheckShared refuses a folder that is not the same one on every rank, and names the
// hosts that differ from rank 0.
func (h *Hosts) CheckShared(comm *mpi.Comm, storage Storage, dir string) error {
	apart := h.ranksApart(comm, storage, dir)
	var err error
	if len(apart) > 0 {
		var names []string
		for _, rank := range apart {
			if name := h.names[h.hostOf[rank]]; len(names) <= namesShown && !slices.Contains(names, name) {
				names = append(names, name)
			}
		}
		if len(names) > namesShown {
			names[namesShown] = "and more"
		}
		err = exit.Usagef("the folder %s is not shared: rank %d on %s does not see what rank 0 sees there (hosts that differ: %s); use a folder that every host mounts",
			dir, apart[0], names[0], strings.Join(names, ", "))
	}
	return Agree(comm, err)
}

// Shared reports whether every rank sees the same folder.
func (h *Hosts) Shared(comm *mpi.Comm, storage Storage, dir string) bool {
	return !Any(comm, len(h.ranksApart(comm, storage, dir)) > 0)
}

// ranksApart returns, on rank 0, the ranks that cannot see a file which it makes in
// dir. If it cannot make one, they need only see the folder.
func (h *Hosts) ranksApart(comm *mpi.Comm, storage Storage, dir string) []int {
	if comm.InProcess() || comm.Size() == 1 {
		return nil
	}
	var name string
	if comm.Rank() == 0 {
		name = ".mlior-probe-" + rand.Text()
		if storage.Create(filepath.Join(dir, name), 0o644) == nil {
			defer func() { _ = storage.Remove(filepath.Join(dir, name)) }()
		} else {
			name = "."
		}
	}
	probe := filepath.Join(dir, Broadcast(comm, name))
	seen := storage.Sees(probe)
	for began := time.Now(); !seen && time.Since(began) < visibleWithin; seen = storage.Sees(probe) {
		time.Sleep(visibleWithin / 10)
	}
	var apart []int
	sees := Gather(comm, seen)
	for rank := range sees {
		if sees[rank] != sees[0] {
			apart = append(apart, rank)
		}
	}
	return apart
}

// CheckSpace fails if dir's file system has less room than the ranks need. Each passes
// its own bytes: they add up over all ranks in a shared folder, else host by host.
// The hint ends the message, and gets the share of the need that would fit.
func (h *Hosts) CheckSpace(comm *mpi.Comm, storage Storage, dir string, bytes int64, hint func(fits float64) string) error {
	needed, checks := h.sumOnHost(comm, bytes), h.Leads(comm.Rank())
	if h.Count() > 1 && h.Shared(comm, storage, dir) {
		needed, checks = Sum(comm, bytes), comm.Rank() == 0
	}
	if !checks || needed == 0 {
		return Agree(comm, nil)
	}
	fileSystem, err := storage.Mount(dir)
	// Some FUSE file systems report no size at all.
	if err == nil && fileSystem != nil && fileSystem.TotalBytes > 0 && fileSystem.FreeBytes < needed {
		err = fmt.Errorf("%w in %s: the run needs %s and %s is free; %s", exit.ErrNoRoom, dir,
			units.Bytes(needed), units.Bytes(fileSystem.FreeBytes), hint(float64(fileSystem.FreeBytes)/float64(needed)))
	}
	return Agree(comm, err)
}

// CheckMemory refuses a run whose ranks, each passing its own bytes, need more memory
// than their host has available. The hint ends the message.
func (h *Hosts) CheckMemory(comm *mpi.Comm, bytes int64, hint string) error {
	needed := h.sumOnHost(comm, min(bytes, 1<<62/int64(comm.Size())))
	var err error
	if h.Leads(comm.Rank()) {
		if available := host.AvailableBytes(); available > 0 && needed > available {
			err = exit.Usagef("not enough memory on %s: its ranks need %s and %s is available; %s",
				comm.Host(), units.Bytes(needed), units.Bytes(available), hint)
		}
	}
	return Agree(comm, err)
}

func (h *Hosts) sumOnHost(comm *mpi.Comm, value int64) int64 {
	sums := make([]int64, h.Count())
	sums[h.Of(comm.Rank())] = value
	comm.Allreduce(mpi.Sum, sums)
	return sums[h.Of(comm.Rank())]
}
