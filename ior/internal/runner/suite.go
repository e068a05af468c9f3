// Package runner runs IOR's tests over the shared timed loop.
package runner

import (
	"cmp"
	"context"
	"fmt"
	"hash/fnv"
	"io"

	"github.com/mlior/mlior/internal/base/exit"
	"github.com/mlior/mlior/internal/cluster"
	"github.com/mlior/mlior/internal/engine"
	"github.com/mlior/mlior/ior/internal/guard"
	"github.com/mlior/mlior/ior/internal/option"
	"github.com/mlior/mlior/ior/internal/pattern"
)

// suite is one rank's state across all tests.
type suite struct {
	*option.Suite
	ctx   context.Context
	guard *guard.Guard
	group engine.Group
	// peerLocks are the lock files of rank 0, which this rank removes if it must abort the run.
	peerLocks *engine.TestFiles
	output    *output
	// launched holds all ranks, as IOR counts hosts and tasks on a host before -N leaves some out.
	launched *cluster.Hosts

	checked map[string]bool         // back ends and shared folders that need no second look
	written map[string]earlierWrite // by the name of task 0's file
	// touched says that a file has changed, or in the checks, that one will have by then.
	touched bool
	// These let the run go on to its summary, and then decide its exit code.
	corrupt, unmet error
}

// earlierWrite describes files that a test wrote block by block and kept, for later tests.
type earlierWrite struct {
	geometry pattern.Geometry
	wrote    []int64 // on rank 0, if it was in order and may have stopped early
}

// Run checks every test and then runs them. It is collective.
func Run(ctx context.Context, group engine.Group, tests *option.Suite, args []string) error {
	world := group.Comm
	if err := tests.CheckSize(world.Size()); err != nil {
		return err
	}
	s := &suite{
		Suite: tests, ctx: ctx, output: newOutput(group, world.Rank() == 0, tests, args),
		group: group, launched: cluster.Locate(world), peerLocks: group.NewTestFiles(),
		checked: map[string]bool{}, written: map[string]earlierWrite{},
	}

	err := s.checkAlike()
	if err == nil {
		s.guard, err = guard.New(tests, group.ResultPath, s.watch, s.log())
	}
	if err == nil {
		defer s.unlock()
	}
	if err = cluster.Agree(world, err); err == nil {
		err = s.eachTest((*test).check)
	}
	if s.touched = false; err == nil {
		err = s.eachTest((*test).run)
	}
	err = cmp.Or(err, s.output.finish(err), s.corrupt, s.unmet)
	return cluster.Agree(world, err)
}

func (s *suite) unlock() {
	s.peerLocks.Forget()
	s.guard.Release()
}

// watch is the guard's Watch.
func (s *suite) watch(name string, call func()) error {
	s.group.Look("inspect", name, call)
	return context.Cause(s.ctx)
}

// log is nil but on rank 0, so that thousands of ranks do not each say the same.
func (s *suite) log() io.Writer {
	if s.group.Comm.Rank() != 0 {
		return nil
	}
	return s.group.Log
}

// checkAlike catches ranks that read different scripts, which would otherwise hang.
func (s *suite) checkAlike() error {
	if s.group.Comm.InProcess() {
		return nil
	}
	hash := fnv.New32a()
	for i := range s.Tests {
		fmt.Fprintln(hash, s.Tests[i].Settings)
	}
	if own := hash.Sum32(); cluster.Broadcast(s.group.Comm, own) != own {
		return exit.Usagef("its options differ from those of rank 0: give every rank the same flags and the same script")
	}
	return nil
}

// eachTest takes one step for each test, on the ranks that take part in it.
func (s *suite) eachTest(step func(*test) error) error {
	for id := range s.Tests {
		if err := cluster.Agree(s.group.Comm, s.onTasks(id, step)); err != nil {
			return err
		}
	}
	return nil
}

func (s *suite) onTasks(id int, step func(*test) error) error {
	tasks := s.Tests[id].TaskCount(s.group.Comm.Size())
	return s.group.OnFirst(tasks, func(group engine.Group) error { return step(newTest(s, id, group.Comm)) })
}
