package engine

import (
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/mlior/mlior/internal/base/exit"
	"github.com/mlior/mlior/internal/base/units"
	"github.com/mlior/mlior/internal/cluster"
	"github.com/mlior/mlior/internal/target"
	"github.com/mlior/mlior/internal/target/stripes"
	"github.com/mlior/mlior/result"
)

const (
	namesShown = 8
	// visibleWithin allows for clients that cache a folder's entries briefly.
	visibleWithin = time.Second
)

// Needs is what a run asks of a folder on the storage under test.
type Needs struct {
	// Shared says that every rank must see the same folder. It must be the same on all ranks.
	Shared bool
	// Bytes and Inodes are this rank's part of the space. Hint ends the refusal, and gets the share of
	// the whole that would fit. Without a Hint the space is not checked.
	Bytes, Inodes int64
	Hint          func(fits float64) string
}

// CheckFolder refuses a folder that does not meet the run's needs. It is collective.
func (g Group) CheckFolder(hosts *cluster.Hosts, dir string, needs Needs) (err error) {
	if needs.Shared {
		err = g.checkShared(hosts, dir)
	}
	if err != nil || needs.Hint == nil {
		return err
	}
	return g.checkSpace(hosts, dir, needs)
}

// InspectLayout reads back the striping of this rank's files into the run, and returns
// its warnings on rank 0.
func (s *Session) InspectLayout(asked *stripes.Request, paths []string, use stripes.Use) (warnings []result.Warning) {
	if s.Target.Has(target.LocalPaths) {
		s.Run.Layout, warnings = asked.Inspect(s.Comm, paths, use)
	}
	return warnings
}

// checkShared refuses a folder that is not the same one on every rank, and names the
// hosts that differ from rank 0.
func (g Group) checkShared(hosts *cluster.Hosts, dir string) error {
	apart := g.ranksApart(dir)
	var err error
	if len(apart) > 0 {
		var names []string
		for _, rank := range apart {
			if name := hosts.Name(hosts.Of(rank)); len(names) <= namesShown && !slices.Contains(names, name) {
				names = append(names, name)
			}
		}
		if len(names) > namesShown {
			names[namesShown] = "and more"
		}
		err = exit.Usagef("the folder %s is not shared: rank %d on %s does not see what rank 0 sees there (hosts that differ: %s); use a folder that every host mounts",
			dir, apart[0], names[0], strings.Join(names, ", "))
	}
	return cluster.Agree(g.Comm, err)
}

// Shared reports whether every rank sees the same folder. It is collective.
func (g Group) Shared(dir string) bool { return !cluster.Any(g.Comm, len(g.ranksApart(dir)) > 0) }

// ranksApart returns, on rank 0, the ranks that cannot see a file which it makes in
// dir. If it cannot make one, they need only see the folder.
func (g Group) ranksApart(dir string) []int {
	comm := g.Comm
	if comm.InProcess() || comm.Size() == 1 {
		return nil
	}
	var name string
	if comm.Rank() == 0 {
		name = ".mlior-probe-" + rand.Text()
		if g.Target.Create(filepath.Join(dir, name), 0o644) == nil {
			defer func() { _ = g.Target.Remove(filepath.Join(dir, name)) }()
		} else {
			name = "."
		}
	}
	name = cluster.Broadcast(comm, name)
	probe := filepath.Join(dir, name)
	_, err := g.Target.Stat(probe)
	if err != nil && name != "." {
		g.forgetAbsence(filepath.Clean(dir))
		_, err = g.Target.Stat(probe)
	}
	for began := time.Now(); err != nil && time.Since(began) < visibleWithin; _, err = g.Target.Stat(probe) {
		time.Sleep(visibleWithin / 10)
	}
	var apart []int
	sees := cluster.Gather(comm, err == nil)
	for rank := range sees {
		if sees[rank] != sees[0] {
			apart = append(apart, rank)
		}
	}
	return apart
}

// forgetAbsence makes this host look again for a folder, and those above it, that it found
// missing before rank 0 made them. NFS remembers a missing name for up to a minute, but an
// attempt to make the name always asks the server. It reports whether the folder is there.
func (g Group) forgetAbsence(dir string) bool {
	if _, err := g.Target.Stat(dir); !errors.Is(err, fs.ErrNotExist) {
		return true
	}
	if parent := filepath.Dir(dir); parent == dir || !g.forgetAbsence(parent) {
		return false
	}
	err := g.Target.MakeFolder(dir, 0o777)
	if err == nil { // It was really missing here. Rank 0's folder holds the probe, so it cannot be what goes.
		_ = g.Target.RemoveFolder(dir)
	}
	return errors.Is(err, fs.ErrExist)
}

// checkSpace fails if dir's file system has less room than the ranks need. Each passes
// its own bytes: they add up over all ranks in a shared folder, else host by host.
func (g Group) checkSpace(hosts *cluster.Hosts, dir string, needs Needs) error {
	comm := g.Comm
	sum, checks := func(own int64) int64 { return hosts.SumOnHost(comm, own) }, hosts.Leads(comm.Rank())
	if hosts.Count() > 1 && g.Shared(dir) {
		sum, checks = func(own int64) int64 { return cluster.Sum(comm, own) }, comm.Rank() == 0
	}
	bytes, inodes := sum(needs.Bytes), sum(needs.Inodes)
	if !checks || bytes+inodes == 0 {
		return cluster.Agree(comm, nil)
	}
	fileSystem, err := g.Target.Mount(dir)
	if err != nil || fileSystem == nil {
		return cluster.Agree(comm, err)
	}
	freeInodes := fileSystem.TotalInodes - fileSystem.UsedInodes
	switch ofBytes, ofInodes := fitting(bytes, fileSystem.FreeBytes, fileSystem.TotalBytes), fitting(inodes, freeInodes, fileSystem.TotalInodes); {
	case ofInodes < ofBytes:
		err = fmt.Errorf("%w in %s: the run needs %d inodes and %d are free; %s", exit.ErrNoRoom, dir, inodes, freeInodes, needs.Hint(ofInodes))
	case ofBytes < 1:
		err = fmt.Errorf("%w in %s: the run needs %s and %s is free; %s", exit.ErrNoRoom, dir, units.Bytes(bytes), units.Bytes(fileSystem.FreeBytes), needs.Hint(ofBytes))
	}
	return cluster.Agree(comm, err)
}

// fitting returns the share of a need that is free. Some FUSE file systems report no total at all,
// and those that make inodes on demand may report none.
func fitting(needed, free, total int64) float64 {
	if total <= 0 || free >= needed {
		return 1
	}
	return float64(free) / float64(needed)
}
