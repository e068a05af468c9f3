// Package maker writes data sets, in parallel, as a timed phase that can be resumed.
package maker

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync/atomic"

	"github.com/mlior/mlior/internal/base/exit"
	"github.com/mlior/mlior/internal/base/lock"
	"github.com/mlior/mlior/internal/cluster"
	"github.com/mlior/mlior/internal/engine"
	"github.com/mlior/mlior/internal/target/backends"
	"github.com/mlior/mlior/internal/target/stripes"
	"github.com/mlior/mlior/mpi"
	"github.com/mlior/mlior/result"
	"github.com/mlior/mlior/training/internal/dataset"
	"github.com/mlior/mlior/training/internal/format"
	"github.com/mlior/mlior/training/internal/source"
	"github.com/mlior/mlior/training/internal/squashfs"
)

// Maker holds one rank's settings for making a data set.
type Maker struct {
	Set           *dataset.Set
	Source        *source.Source // nil for generated samples
	Threads       int
	TransferBytes int64
	Stripe        stripes.Request
	Force         bool
	Seeded        bool // the user chose the seed, so it alone decides the bytes
	// Claim is taken by Make on rank 0, and is the caller's to release.
	Claim dataset.Claim
}

// BufferBytes is what each thread needs.
func (m *Maker) BufferBytes() int64 { return chunkBytes + m.TransferBytes }

// sharesFile reports whether parts are written into a file that outlasts them.
func (m *Maker) sharesFile() bool { return m.Set.Format.OneFile() && m.Set.Format != format.SquashFS }

// making is a Maker under way.
type making struct {
	*Maker
	comm      *mpi.Comm
	session   *engine.Session
	temporary *engine.TestFiles // outlasts session; nil unless there is a temporary data set to remove
	found     survey
	resumes   bool // what an earlier run finished is kept
	busy      bool // on rank 0: the folder is another run's

	first, stride int64 // this rank's parts are first, first+stride, and so on
}

// Make writes what is missing of the data set. It is collective. Tidy, also collective,
// removes a temporary data set; call it whether or not Make failed.
func (m *Maker) Make(ctx context.Context, group engine.Group, plan result.Run) (run result.Run, tidy func() error, err error) {
	comm := group.Comm
	storage, err := backends.Open(comm, backends.Request{Location: m.Set.Dir, Options: backends.Defaults(), Stripe: m.Stripe})
	if err != nil {
		return plan, func() error { return nil }, err
	}
	group, m.Set.Opened = group.Using(storage), storage
	active := &making{Maker: m, comm: comm, first: int64(comm.Rank()), stride: int64(comm.Size())}
	if m.Set.Format.OneWriter() {
		active.first, active.stride = int64(comm.Rank())*m.Set.Parts, 1
	}
	err = active.survey(group.ResultPath)
	active.session = engine.Begin(ctx, group, plan, active.found.Nearest)
	if err == nil {
		if err = active.make(ctx); err != nil {
			err = active.offerResume(err)
			active.removeNewFolders()
		}
	}
	run, err = active.session.End(err)
	return run, func() error { return cmp.Or(active.tidy(), storage.Close()) }, err
}

// survey tells every rank what the folder holds, and finds a host that lacks what the format needs.
func (m *making) survey(resultPath string) (err error) {
	if m.comm.Rank() == 0 {
		m.found, err = m.look(resultPath)
		if err == nil && m.Set.Format == format.SquashFS {
			err = exit.With(exit.Usage, squashfs.CheckMaker())
		}
	}
	err = cluster.Agree(m.comm, cmp.Or(err, m.Set.CheckLibrary()))
	m.found = cluster.Broadcast(m.comm, m.found)
	m.Set.Salt = m.found.Salt
	if m.resumes = m.found.Resumes; m.resumes && !m.found.Old.Temporary {
		m.Set.Temporary = false // it was there before, so it stays
	}
	return err
}

// offerResume frees an unfinished data set for a run on any host, and adds what to do with it
// to the first rank's error, which is the one reported.
func (m *making) offerResume(err error) error {
	if m.comm.Rank() != 0 || m.busy {
		return err
	}
	left, unread := dataset.ReadManifest(m.Set.Dir)
	if unread != nil || left.Spec != m.Set.Spec || left.Complete || left.Temporary {
		return err
	}
	if left.Owner == m.Claim.Owner() {
		m.Set.Complete, m.Set.Owner = false, lock.Owner{}
		_ = m.session.Watch("write", m.Set.Dir, m.Set.WriteManifest) // without it, another host needs --force
	}
	return fmt.Errorf("%w; the same command resumes the data set, and --remove deletes it", err)
}

// onFirst runs work on rank 0, and gives every rank its error.
func (m *making) onFirst(work func() error) error {
	var err error
	if m.comm.Rank() == 0 {
		err = work()
		m.busy = errors.Is(err, dataset.ErrBusy)
	}
	return m.session.Agree(err)
}

func (m *making) make(ctx context.Context) error {
	if err := m.session.Agree(m.session.CheckThreads(m.Threads, 0)); err != nil {
		return err
	}
	if err := m.onFirst(m.makeFolder); err != nil {
		return err
	}
	if err := m.session.CheckFolder(m.session.Hosts, m.Set.Dir, engine.Needs{Shared: true}); err != nil {
		return err
	}
	left, err := m.findBacklog(ctx)
	if err != nil {
		return err
	}
	ready := left.parts == 0 && m.found.Old.Complete && !m.found.Old.Temporary
	if old := m.old(); old != nil && !ready && !m.Force {
		err = CheckUnchanged(ctx, m.comm, old)
	}
	if err == nil && left.parts > 0 {
		err = m.makeRoom(ctx, left.samples)
	}
	if err == nil {
		err = m.restrictKept()
	}
	if err != nil {
		return err
	}
	if m.Set.Temporary {
		m.guard()
	}
	if left.parts > 0 {
		err = m.write(ctx, left)
	} else {
		for _, warning := range m.Set.InspectLayout(m.session, &m.Stripe) {
			m.session.Note(warning.Message) // there is no phase to carry it
		}
	}
	if err != nil || ready {
		return err
	}
	return m.onFirst(m.complete)
}

// complete records the data set as made, on rank 0. A temporary one stays this run's.
func (m *making) complete() error {
	set := m.Set
	if now, err := dataset.ReadManifest(set.Dir); err == nil && set.Owner != (lock.Owner{}) && now.Owner != set.Owner {
		return dataset.Busy(set.Dir) // a run on another host has written the same files
	}
	if set.Complete, set.Owner = true, (lock.Owner{}); set.Temporary {
		set.Owner = m.Claim.Owner()
	}
	if err := set.WriteManifest(); err != nil {
		return err
	}
	return set.RemoveJournals()
}

// makeRoom makes every check, and only then removes a data set that is to be replaced.
func (m *making) makeRoom(ctx context.Context, samples int64) error {
	if err := m.checkRoom(samples); err != nil {
		return err
	}
	if err := m.session.Agree(m.checkNamesFree(ctx)); err != nil {
		return err
	}
	if old := m.old(); old != nil && !m.resumes {
		return Remove(m.session.Group, *old)
	}
	return nil
}

func (m *making) write(ctx context.Context, left backlog) error {
	if err := m.onFirst(m.open); err != nil {
		return err
	}

	spec := engine.Spec{
		Name: result.Write, Backend: m.session.Target, Bytes: left.ownBytes, Workers: m.Threads, BufferBytes: m.BufferBytes(),
		Hints: engine.Hints{Short: "make a larger data set to measure its rate"},
	}
	journal := m.Set.NewJournal(m.comm.Rank())
	var next atomic.Int64
	lengths := make([][]engine.Extent, m.Threads)
	written, err := m.session.Measure(spec, func(first *engine.Worker) error {
		err := first.Parallel(func(number int, w *engine.Worker) error {
			writer := m.newPartWriter(w)
			defer writer.close()
			err := m.work(ctx, writer, left.wanted, &next, journal)
			lengths[number] = writer.lengths
			return err
		})
		if err == nil {
			err = first.Meet(nil)
		}
		for i, folder := range m.Set.Folders() {
			if err == nil && i%m.comm.Size() == m.comm.Rank() {
				err = first.Do(engine.Sync, folder, func() error { return first.Target().FlushFolder(folder) })
			}
		}
		return err
	})
	_ = m.session.Watch("write", m.Set.Dir, journal.Flush) // without it a next run only repeats some work
	if err == nil {
		err = m.checkArrived(ctx, left.wanted, slices.Concat(lengths...))
	}
	if err != nil {
		return err
	}
	m.describe(written, left)
	return m.session.Add(written)
}

// work writes wanted parts until the workers have taken all. Next is the first that none has.
func (m *making) work(ctx context.Context, writer *partWriter, wanted []bool, next *atomic.Int64, journal *dataset.Journal) error {
	for turn := next.Add(1) - 1; turn < int64(len(wanted)); turn = next.Add(1) - 1 {
		if !wanted[turn] {
			continue
		}
		part := m.first + turn*m.stride
		if err := writer.write(ctx, part); err != nil {
			return err
		}
		if err := writer.worker.Do(engine.Update, journal.Path, func() error { return journal.Add(part) }); err != nil {
			return err
		}
	}
	return nil
}

// describe adds the layout and the rates in files and samples.
func (m *making) describe(written *result.Phase, left backlog) {
	written.Warnings = append(written.Warnings, m.Set.InspectLayout(m.session, &m.Stripe)...)
	made := m.session.Run.Dataset
	made.FilesWritten = min(left.parts, m.Set.Files())
	if !written.Withheld() {
		made.FilesPerSecond = new(float64(made.FilesWritten) / written.Seconds)
		made.SamplesPerSecond = new(float64(left.samples) / written.Seconds)
	}
}
