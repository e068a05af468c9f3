package engine

import (
	"github.com/mlior/mlior/internal/cluster"
	"github.com/mlior/mlior/internal/target"
	"github.com/mlior/mlior/internal/target/stripes"
	"github.com/mlior/mlior/result"
)

// Needs is what a run asks of a folder on the storage under test.
type Needs struct {
	// Shared says that every rank must see the same folder. It must be the same on all ranks.
	Shared bool
	// Bytes is this rank's part of the space. Hint ends the refusal, and gets the share of
	// the whole that would fit. Without a Hint the space is not checked.
	Bytes int64
	Hint  func(fits float64) string
}

// CheckFolder refuses a folder that does not meet the run's needs. It is collective.
func (g Group) CheckFolder(hosts *cluster.Hosts, dir string, needs Needs) (err error) {
	if needs.Shared {
		err = hosts.CheckShared(g.Comm, visible{g.Target}, dir)
	}
	if err != nil || needs.Hint == nil {
		return err
	}
	return hosts.CheckSpace(g.Comm, visible{g.Target}, dir, needs.Bytes, needs.Hint)
}

// Shared reports whether every rank sees the same folder.
func (s *Session) Shared(dir string) bool { return s.Hosts.Shared(s.Comm, visible{s.Target}, dir) }

// visible makes a target a cluster.Storage.
type visible struct{ target.Target }

func (v visible) Sees(name string) bool {
	_, err := v.Stat(name)
	return err == nil
}

// InspectLayout reads back the striping of this rank's files into the run, and returns
// its warnings on rank 0.
func (s *Session) InspectLayout(asked *stripes.Request, paths []string, use stripes.Use) (warnings []result.Warning) {
	if s.Target.Has(target.LocalPaths) {
		s.Run.Layout, warnings = asked.Inspect(s.Comm, paths, use)
	}
	return warnings
}
