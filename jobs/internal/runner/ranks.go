// Package runner runs a job's points in one launch.
//
// Rank 0 leads: it alone plans, decides and keeps the result. The other ranks sleep until
// it sends an order, so nothing can make them disagree about what runs next.
package runner

import (
	"context"
	"errors"
	"io"
	"io/fs"

	"github.com/mlior/mlior/internal/cluster"
	"github.com/mlior/mlior/internal/engine"
	"github.com/mlior/mlior/jobs/internal/sweep"
	"github.com/mlior/mlior/result"
)

// RankGroup is all the ranks of a launch. Rank 0 uses it to give the others their orders.
type RankGroup struct {
	Hosts      []result.Host
	Allocation sweep.Allocation

	mounts  map[string]*result.FileSystem // of the plan's folders, as rank 0 sees them
	ctx     context.Context
	session *engine.Session // owns the job's folders, should the process have to end at once
}

type action int

const (
	finish action = iota // lets the other ranks return from Lead
	claimFolder
	makeFolder
	removeFolder
	runWorkload
)

// order is one thing for all ranks to do. It travels as JSON.
type order struct {
	Action action
	// The paths are bytes because they need not be UTF-8. A run names ShownFolder in its result.
	Folder, ShownFolder []byte
	Keep                bool
	Label               string // starts each progress line
	Work                sweep.Work
}

// Lead runs lead on rank 0, while the other ranks carry out its orders. It is collective,
// and returns the same error everywhere. shortHint ends each warning of a short phase.
func Lead(ctx context.Context, group engine.Group, shortHint string, lead func(*RankGroup) error) error {
	comm := group.Comm
	group.ShortHint = shortHint
	// This session is no run of the result. It serves for the stall watch and the clean-up.
	ranks := &RankGroup{ctx: ctx, session: engine.Begin(ctx, group.Unrecorded(), result.Run{}, "")}
	hosts := ranks.session.Hosts
	ranks.Hosts = hosts.Describe(comm)
	for number := range hosts.Count() {
		ranks.Allocation = append(ranks.Allocation, sweep.Host{Ranks: hosts.Ranks(number)})
	}
	var err error
	if comm.Rank() == 0 {
		for number, host := range ranks.Hosts {
			ranks.Allocation[number].MemoryBytes = host.MemoryBytes
		}
		err = lead(ranks)
		ranks.broadcast(order{Action: finish})
	} else {
		for next := ranks.broadcast(order{}); next.Action != finish; next = ranks.broadcast(order{}) {
			_ = ranks.carryOut(ranks.session.Group, next) // Rank 0 gets the same error, and decides.
		}
	}
	_, err = ranks.session.End(err)
	return err
}

// broadcast hands rank 0's order to every rank. They wait in the barrier, which sleeps.
func (g *RankGroup) broadcast(next order) order {
	g.session.Comm.Barrier()
	return cluster.Broadcast(g.session.Comm, next)
}

// command has every rank carry out an order. Only rank 0 calls it, and its runs go to group.Record.
func (g *RankGroup) command(group engine.Group, next order) error {
	return g.carryOut(group, g.broadcast(next))
}

func (g *RankGroup) folder(action action, path string, keep bool) error {
	return g.command(g.session.Group, order{Action: action, Folder: []byte(path), Keep: keep})
}

func (g *RankGroup) carryOut(group engine.Group, next order) error {
	path := string(next.Folder)
	switch next.Action {
	case runWorkload:
		return cluster.Agree(g.session.Comm, g.run(group, next))
	case removeFolder:
		return g.onEachHost("remove", path, g.session.Target.RemoveTree)
	case claimFolder:
		if !next.Keep && g.session.Hosts.Leads(g.session.Comm.Rank()) {
			g.session.OwnTree(path)
		}
	}
	return g.onEachHost("make the folder", path, func(path string) error {
		if err := g.session.Target.MakeFolder(path, 0o777); !errors.Is(err, fs.ErrExist) {
			return err
		}
		return nil
	})
}

// InspectDirs looks at a plan's folders under the stall watch, so that a dead mount is reported
// before a check that is not watched meets it.
func (g *RankGroup) InspectDirs(plan *Plan) {
	g.mounts = map[string]*result.FileSystem{}
	for _, dir := range plan.dirs() {
		g.session.Look("inspect", dir, func() { g.mounts[dir], _ = g.session.Target.Mount(dir) }) // CheckStorage reports a bad folder.
	}
}

// onEachHost serves folders that hosts share and folders that they do not. Rank 0 goes
// first, which leaves the others nothing to fight over in a shared one.
func (g *RankGroup) onEachHost(verb, path string, call func(string) error) error {
	rank := g.session.Comm.Rank()
	for _, acts := range []bool{rank == 0, rank != 0 && g.session.Hosts.Leads(rank)} {
		var err error
		if acts {
			err = g.session.Watch(verb, path, func() error { return call(path) })
		}
		if err := cluster.Agree(g.session.Comm, err); err != nil {
			return err
		}
	}
	return nil
}

// run runs a workload on the ranks that its placement chooses. The others stay idle.
func (g *RankGroup) run(group engine.Group, next order) error {
	place := g.Allocation.Place(next.Work.Placement).Order(g.session.Comm.Rank())
	comm := g.session.Comm.Split(min(place, 0), max(place, 0))
	if comm == nil {
		return context.Cause(g.ctx) // A signal may have reached an idle rank alone.
	}
	defer comm.Free()
	config, err := next.Work.Configure(string(next.Folder), string(next.ShownFolder), next.Keep)
	if err = cluster.Agree(comm, err); err != nil {
		return err
	}
	group.Label, group.Out = next.Label+": ", io.Discard
	return config.RunOn(g.ctx, group.On(comm))
}
