// Package engine is the timed loop that every workload shares.
//
// A workload begins a Session, calls Measure for each phase with a body that moves data
// through a Worker, adds the phases that it wants kept, and ends the Session:
//
//	session := engine.Begin(ctx, group.Using(storage), plan, dir)
//	session.Own(path)
//	written, err := session.Measure(spec, func(w *engine.Worker) error {
//		file, err := w.Open(request)
//		if err != nil {
//			return err
//		}
//		_, err = w.Transfer(file, engine.Transfers{Plan: plan, Pattern: pattern})
//		return w.Finish(file, true, err)
//	})
//	if err == nil {
//		err = session.Add(written)
//	}
//	return session.End(err)
//
// Session methods are collective unless they say otherwise, and return the same error
// on every rank. Figures are complete on rank 0 only.
package engine

import (
	"context"
	"slices"
	"time"

	"github.com/mlior/mlior/internal/base/clock"
	"github.com/mlior/mlior/internal/cluster"
	"github.com/mlior/mlior/internal/engine/record"
	"github.com/mlior/mlior/internal/figures"
	"github.com/mlior/mlior/mpi"
	"github.com/mlior/mlior/result"
)

// Session is one rank's part in one run. Its Group watches untimed calls for stalls, and End
// removes its TestFiles.
type Session struct {
	Group
	*TestFiles
	Hosts *cluster.Hosts
	// Run is the result so far. The workload fills in its own parts on rank 0.
	Run *result.Run
	// Stages holds each rank's times in the last phase, on rank 0.
	Stages []Stages
	// Calls holds the calls of the last phase that moved no bytes, over all ranks.
	Calls Calls

	ctx context.Context
	// pulseComm keeps the pulse, whose rounds start at any moment, from being matched
	// with the collectives of a body or a back end.
	pulseComm    *mpi.Comm
	neighbours   []*neighbour
	stopWatching func()
	cache        cacheState
	stuck        bool // a worker was left behind in a call
	recorded     bool
}

// Begin starts a run from its plan. Dir is an existing folder on the storage under
// test, or "" for none. Begin touches nothing.
func Begin(ctx context.Context, group Group, plan result.Run, dir string) *Session {
	comm := group.Comm
	session := &Session{Group: group, TestFiles: group.NewTestFiles(), Hosts: cluster.Locate(comm), Run: &plan, ctx: ctx}
	session.pulseComm = comm.Split(0, comm.Rank())
	session.stopWatching = session.watchRanks()
	record.SetRanks(&plan, comm.Size())
	plan.Status, plan.Hosts = result.Running, session.Hosts.Count()
	plan.Phases, plan.Summaries = []result.Phase{}, []result.Summary{}
	if dir != "" && session.Hosts.Leads(comm.Rank()) {
		session.Look("inspect", dir, func() {
			plan.FileSystem, _ = group.Target.Mount(dir) // The workload reports a missing folder in its own terms.
			session.cache.folderInRAM = group.Target.InMemory(dir)
		})
	}
	return session
}

// Agree is cluster.Agree, but also fails once the context is cancelled. Call it after
// each step that may fail on some ranks only.
func (s *Session) Agree(err error) error {
	if err == nil {
		err = context.Cause(s.ctx)
	}
	return cluster.Agree(s.Comm, err)
}

// Note adds a sentence that the user must see beside the numbers, once. It counts on
// rank 0 only, and is not collective.
func (s *Session) Note(sentence string) {
	if !slices.Contains(s.Run.Notes, sentence) {
		s.Run.Notes = append(slices.Clip(s.Run.Notes), sentence)
	}
}

// Sleep pauses outside any phase, and ends early if the run is interrupted.
func (s *Session) Sleep(length time.Duration) error {
	select {
	case <-s.ctx.Done():
	case <-time.After(length):
	}
	return s.Agree(nil)
}

// Add appends a measured phase to the run, and saves the result.
func (s *Session) Add(phase *result.Phase) error {
	if s.Comm.Rank() == 0 {
		s.Run.Phases = append(s.Run.Phases, *phase)
		s.Run.Summaries = figures.Including(s.Run.Summaries, phase)
	}
	return s.Save()
}

// Save stores Run as it stands.
func (s *Session) Save() error { return cluster.Agree(s.Comm, s.record()) }

func (s *Session) record() error {
	s.recorded = true
	if s.Comm.Rank() != 0 {
		return nil
	}
	return s.Record(s.Run)
}

// End removes what the run owns, and saves it with its status. Cause is nil or an
// error of this rank's or of all. The run is whole on rank 0 only.
func (s *Session) End(cause error) (result.Run, error) {
	cause = cluster.Agree(s.Comm, cause)
	var err error
	if s.stuck {
		clock.Within(sweepLimit, func() { _ = s.remove() })
	} else {
		err = s.Watch("remove", "the test files", s.remove)
	}
	s.Forget()
	defer s.stopWatching()
	s.pulseComm.Free()
	if err = cluster.Agree(s.Comm, err); cause == nil {
		cause = err
	}

	s.Run.Status, s.Run.Error = record.Outcome(cause)
	figures.WarnIfNoisy(s.Run.Phases)
	if err := s.Save(); cause == nil {
		cause = err
	}
	return *s.Run, cause
}
