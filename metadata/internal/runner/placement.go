package runner

import (
	"cmp"
	"slices"
	"strings"

	"github.com/mlior/mlior/internal/cluster"
	"github.com/mlior/mlior/internal/target"
	"github.com/mlior/mlior/result"
)

// placement decides whose items a rank works on in each phase, and knows which ranks share a cache.
type placement struct {
	hosts *cluster.Hosts
	ranks int
	// stride is mdtest's shift for each phase, in ranks.
	stride int
	// shifts says that phases go to other hosts, and apart that hosts do not share the roots.
	shifts, apart bool
	// mounts names each host's mount. Containers on one machine may have the same one, and with
	// it one cache. It is nil for a single host.
	mounts []string
}

func (t *test) newPlacement(apart bool) placement {
	hosts := t.session.Hosts
	p := placement{hosts: hosts, ranks: t.comm.Size(), stride: t.Stride % t.comm.Size(), apart: apart}
	if hosts.Count() == 1 {
		return p
	}
	if p.shifts = t.Stride > 0 || t.ShiftsByDefault && !apart; hosts.Together(0, 1) {
		p.stride = p.stride * len(hosts.Ranks(0)) % p.ranks
	}
	var scope string
	if hosts.Leads(t.rank) {
		t.session.Look("inspect", t.root(t.rank), func() { scope = target.LockScope(t.storage, t.root(t.rank)) })
	}
	scopes := cluster.Gather(t.comm, scope)
	for number := 0; t.rank == 0 && number < hosts.Count(); number++ {
		p.mounts = append(p.mounts, scopes[hosts.Ranks(number)[0]])
	}
	p.mounts = cluster.Broadcast(t.comm, p.mounts)
	return p
}

// shift gives, for each rank, the rank whose items it works on. It is always a permutation.
type shift func(rank int) (owner int)

// shift returns that of the phase so many steps after the creation. It keeps mdtest's where that
// takes every rank to another host, and else follows the hosts as they are. It never returns to the
// host that made the items, so with two hosts the phases after the first stay where they are.
func (p *placement) shift(step int) shift {
	byStride := func(rank int) int { return (rank + step*p.stride) % p.ranks }
	if step == 0 || !p.shifts {
		return byStride
	}
	largest, remote := 0, true
	for rank := range p.ranks {
		largest, remote = max(largest, len(p.hosts.Ranks(p.hosts.Of(rank)))), remote && !p.hosts.Together(rank, byStride(rank))
	}
	if remote {
		return byStride
	}
	distance := 1 + (step-1)%max(p.ranks/largest-1, 1)
	return func(rank int) int { return p.hosts.Shifted(rank, distance) }
}

// shareCache reports whether what one rank has seen may be cached for the other.
func (p *placement) shareCache(a, b int) bool {
	if p.hosts.Together(a, b) {
		return true
	}
	mount := p.mounts[p.hosts.Of(a)]
	return mount != "" && mount == p.mounts[p.hosts.Of(b)]
}

// saw reports whether a rank's cache met an owner's items in any of these phases.
func (p *placement) saw(rank, owner int, phases []shift) bool {
	if p.hosts.Count() == 1 {
		return len(phases) > 0
	}
	for other := range p.ranks {
		if p.shareCache(rank, other) && slices.ContainsFunc(phases, func(s shift) bool { return s(other) == owner }) {
			return true
		}
	}
	return false
}

// mount is how the file systems under all the roots behave.
type mount struct {
	// revalidates says that a stat with AT_STATX_FORCE_SYNC goes to the server.
	revalidates bool
	// flushesByName says that syncfs stops short of the storage, so files and folders need a flush each.
	flushesByName bool
}

// Lustre and GPFS keep their caches right with locks, and ignore the request to ask the server.
var revalidating = []string{"nfs", "nfs4", "cifs", "smb3", "ceph", "virtiofs", "fuse"}

// cachingDaemons are FUSE file systems whose process on this host answers from a cache of its own.
var cachingDaemons = []string{"sshfs", "gcsfuse", "s3fs", "rclone", "mountpoint-s3", "blobfuse2", "juicefs", "glusterfs", "ceph-fuse", "fuse-overlayfs", "mergerfs", "bindfs"}

func (t *test) inspectMounts() (m mount) {
	var cached bool
	if root := t.root(t.rank); t.keeper || t.session.Hosts.Leads(t.rank) {
		t.session.Look("inspect", root, func() {
			fileSystem, _ := t.storage.Mount(root) // One that is unknown is trusted with nothing.
			kind, daemon, _ := strings.Cut(cmp.Or(fileSystem, &result.FileSystem{}).Type, ".")
			cached, m.flushesByName = !slices.Contains(revalidating, kind) || slices.Contains(cachingDaemons, daemon), strings.HasPrefix(kind, "fuse")
		})
	}
	cluster.AnyEach(t.comm, &cached, &m.flushesByName)
	m.revalidates = !cached
	return m
}
