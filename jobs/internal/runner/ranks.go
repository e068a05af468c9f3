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
	"os"

	"github.com/mlior/mlior/internal/base/host"
	"github.com/mlior/mlior/internal/cluster"
	"github.com/mlior/mlior/internal/engine"
	"github.com/mlior/mlior/jobs/internal/sweep"
	"github.com/mlior/mlior/jobs/internal/workloads"
	"github.com/mlior/mlior/result"
)

// RankGroup is all the ranks of a launch, as rank 0 commands them.
type RankGroup struct {
	Hosts      []result.Host
	Allocation sweep.Allocation

	ctx     context.Context
	session *engine.Session // owns the job's folders, should the process have to end at once
}

type action int

const (
	dismiss action = iota
	claimFolder
	makeFolder
	removeFolder
	runWorkload
)

// order is one thing for the crew to do. It travels as JSON.
type order struct {
	Action    action
	Folder    []byte // a path need not be UTF-8
	Label     string
	Workload  result.Workload
	Options   workloads.Options
	Placement sweep.Placement
	Keep      bool
}

// Lead runs lead on rank 0, while the other ranks carry out its orders. It is collective,
// and returns the same error everywhere. shortHint ends each warning of a short phase.
func Lead(ctx context.Context, group engine.Group, shortHint string, lead func(*RankGroup) error) error {
	comm := group.Comm
	group.ShortHint = shortHint
	// The job records each point itself, with its place in the sweep.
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
		ranks.pass(order{Action: dismiss})
	} else {
		for next := ranks.pass(order{}); next.Action != dismiss; next = ranks.pass(order{}) {
			_, _ = ranks.carryOut(ranks.session.Group, next) // rank 0 gets the same error, and decides
		}
	}
	_, err = ranks.session.End(err)
	return err
}

// pass hands rank 0's order to every rank. They wait in the barrier, which sleeps.
func (c *RankGroup) pass(next order) order {
	c.session.Comm.Barrier()
	return cluster.Broadcast(c.session.Comm, next)
}

func (c *RankGroup) command(group engine.Group, next order) ([]result.Run, error) {
	return c.carryOut(group, c.pass(next))
}

func (c *RankGroup) folder(action action, path string, keep bool) error {
	_, err := c.command(c.session.Group, order{Action: action, Folder: []byte(path), Keep: keep})
	return err
}

func (c *RankGroup) carryOut(group engine.Group, next order) ([]result.Run, error) {
	path := string(next.Folder)
	switch next.Action {
	case runWorkload:
		runs, err := c.run(group, next)
		if err == nil && c.session.Comm.Rank() != 0 && runs == nil {
			err = context.Cause(c.ctx) // a signal may have reached an idle rank alone
		}
		return runs, cluster.Agree(c.session.Comm, err)
	case removeFolder:
		return nil, c.onEachHost("remove", path, os.RemoveAll)
	case claimFolder:
		if !next.Keep && c.session.Hosts.Leads(c.session.Comm.Rank()) {
			c.session.OwnTree(path)
		}
	}
	return nil, c.onEachHost("make the folder", path, func(path string) error {
		if err := os.Mkdir(path, 0o777); !errors.Is(err, fs.ErrExist) {
			return err
		}
		return nil
	})
}

// Reach looks at a plan's folders under the stall watch, so that a dead mount is reported
// before a check that is not watched meets it.
func (c *RankGroup) Reach(plan *Plan) {
	seen := map[string]bool{}
	for _, point := range plan.Points {
		if !seen[point.Dir] {
			seen[point.Dir] = true
			_ = c.session.Watch("inspect", point.Dir, func() error { // CheckStorage words the errors
				_, err := host.FileSystem(point.Dir)
				return err
			})
		}
	}
}

// onEachHost serves folders that hosts share and folders that they do not. Rank 0 goes
// first, which leaves the others nothing to fight over in a shared one.
func (c *RankGroup) onEachHost(verb, path string, call func(string) error) error {
	rank := c.session.Comm.Rank()
	for _, acts := range []bool{rank == 0, rank != 0 && c.session.Hosts.Leads(rank)} {
		var err error
		if acts {
			err = c.session.Watch(verb, path, func() error { return call(path) })
		}
		if err := cluster.Agree(c.session.Comm, err); err != nil {
			return err
		}
	}
	return nil
}

func (c *RankGroup) run(group engine.Group, next order) ([]result.Run, error) {
	place := c.Allocation.Place(next.Placement).Order(c.session.Comm.Rank())
	comm := c.session.Comm.Split(min(place, 0), max(place, 0))
	if comm == nil {
		return nil, nil
	}
	defer comm.Free()
	workload, err := workloads.New(next.Workload, next.Options, string(next.Folder), next.Keep)
	if err = cluster.Agree(comm, err); err != nil { // a model file may be missing on one host
		return nil, err
	}
	group.Label, group.Out = next.Label+": ", io.Discard
	return workload.RunOn(c.ctx, group.On(comm))
}
