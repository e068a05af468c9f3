// Package maker writes data sets, in parallel, as a timed phase that can be resumed.
package maker

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"sync/atomic"

	"github.com/mlior/mlior/internal/cluster"
	"github.com/mlior/mlior/internal/exit"
	"github.com/mlior/mlior/internal/layout"
	"github.com/mlior/mlior/internal/phase"
	"github.com/mlior/mlior/internal/storage/backends"
	"github.com/mlior/mlior/mpi"
	"github.com/mlior/mlior/result"
	"github.com/mlior/mlior/training/internal/dataset"
	"github.com/mlior/mlior/training/internal/format"
	"github.com/mlior/mlior/training/internal/source"
	"github.com/mlior/mlior/training/internal/squashfs"
)

// Job is one rank's order for a data set.
type Job struct {
	Set           *dataset.Set
	Source        *source.Source // nil for generated samples
	Threads       int
	TransferBytes int64
	Stripe        layout.Request
	Force         bool
	// Claim is taken by Make on rank 0, and is the caller's to release.
	Claim dataset.Claim
}

// BufferBytes is what each thread needs.
func (j *Job) BufferBytes() int64 { return chunkBytes + j.TransferBytes }

// sharesFile reports whether parts are written into a file that outlasts them.
func (j *Job) sharesFile() bool { return j.Set.Format.OneFile() && j.Set.Format != format.SquashFS }

// making is a Job under way.
type making struct {
	*Job
	session *phase.Session
	comm    *mpi.Comm
	found   survey
	touched bool
	busy    bool // on rank 0: the folder is another run's

	// This rank's parts are first, first+stride, and so on. Those it must write are wanted.
	first, stride         int64
	wanted                []bool
	parts, samples, bytes int64 // wanted
}

// Make writes what is missing of the data set. It is collective. Tidy, also collective,
// removes a temporary data set; call it whether or not Make failed.
func (j *Job) Make(ctx context.Context, comm *mpi.Comm, plan result.Run) (run result.Run, tidy func() error, err error) {
	m := &making{Job: j, comm: comm, first: int64(comm.Rank()), stride: int64(comm.Size())}
	if j.Set.Format.OneWriter() {
		m.first, m.stride = int64(comm.Rank())*j.Set.Parts, 1
	}
	if comm.Rank() == 0 {
		m.found, err = j.look(phase.EnvOf(ctx).ResultPath)
		m.busy = errors.Is(err, dataset.ErrBusy)
	}
	if j.Set.Format == format.SquashFS && comm.Rank() == 0 {
		err = cmp.Or(err, exit.With(exit.Usage, squashfs.CheckMaker()))
	}
	err = cluster.Agree(comm, cmp.Or(err, j.Set.CheckLibrary()))
	m.found = cluster.Broadcast(comm, m.found)
	if m.found.resumes(j) && !m.found.Old.Temporary {
		j.Set.Temporary = false
	}
	m.session = phase.Begin(ctx, comm, plan, m.found.Nearest)
	tidy = m.guard(ctx, err == nil)
	if err == nil {
		err = m.make(ctx)
	}
	if err != nil && comm.Rank() == 0 && m.found.Nearest != "" && !m.busy { // the first rank's error is the one reported
		if left, unread := dataset.ReadManifest(j.Set.Dir); unread == nil && left.Spec == j.Set.Spec && !left.Complete && !left.Temporary {
			err = fmt.Errorf("%w; the same command resumes the data set, and --remove deletes it", err)
		}
		removeNewFolders(j.Set.Dir, m.found.Nearest)
	}
	run, err = m.session.End(err)
	return run, tidy, err
}

// guard returns Make's tidy. Until that is called, a process that must end at once sweeps a new temporary data set.
func (m *making) guard(ctx context.Context, allowed bool) func() error {
	if !m.Set.Temporary || !allowed {
		return func() error { return nil }
	}
	keeper := phase.Begin(ctx, m.comm, result.Run{}, "")
	var paths []string
	if !m.found.Occupied {
		for _, name := range []string{dataset.DataFolder, dataset.ProgressFolder, dataset.ManifestName} {
			paths = append(paths, filepath.Join(m.Set.Dir, name))
			keeper.OwnTree(paths[len(paths)-1])
		}
	}
	return func() (err error) {
		if m.touched {
			err = Remove(ctx, m.comm, m.Set)
		}
		for _, path := range paths {
			keeper.Disown(path)
		}
		if m.comm.Rank() == 0 && !m.busy {
			removeNewFolders(m.Set.Dir, m.found.Nearest)
		}
		return err
	}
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
	set := m.Set
	if err := m.onFirst(m.makeFolder); err != nil {
		return err
	}
	if err := m.session.Hosts.CheckShared(m.comm, set.Dir); err != nil {
		return err
	}
	if err := m.choose(); err != nil {
		return err
	}
	if m.parts = cluster.Sum(m.comm, m.parts); m.parts > 0 {
		if err := m.makeRoom(ctx); err != nil {
			return err
		}
		if err := m.write(ctx); err != nil {
			return err
		}
	} else {
		for _, warning := range m.inspectLayout() {
			m.session.Note(warning.Message) // there is no phase to carry it
		}
		if old := m.found.Old; old.Complete && old.Temporary == set.Temporary {
			m.touched = set.Temporary
			return nil
		}
	}
	m.touched, set.Complete = true, true
	return m.onFirst(func() error {
		if err := set.Write(set.Dir); err != nil {
			return err
		}
		return set.RemoveJournals()
	})
}

// choose finds the parts that this rank must write: those not done, or since gone.
func (m *making) choose() error {
	set, resumes := m.Set, m.found.resumes(m.Job)
	var done dataset.Done
	if resumes && !m.found.Old.Complete {
		if err := m.onFirst(func() (err error) { done, err = set.ReadJournals(); return err }); err != nil {
			return err
		}
		done = m.comm.Broadcast(done)
	}
	for part := m.first; part < set.Parts; part += m.stride {
		wanted := !resumes || (!m.found.Old.Complete && !done.Has(part)) || !m.present(part)
		if m.wanted = append(m.wanted, wanted); wanted {
			m.parts, m.samples, m.bytes = m.parts+1, m.samples+set.Count(part), m.bytes+set.PartBytes(part)
		}
	}
	return m.session.Agree(nil)
}

func (m *making) present(part int64) bool {
	least := m.Set.PartBytes(part)
	if m.Set.Format == format.Indexed {
		least = m.Set.Start(part + 1)
	}
	for _, path := range m.Set.Written(part) {
		if info, err := os.Stat(path); err != nil || info.Size() < least {
			return false
		}
		least = 0 // only the first holds the samples
	}
	return true
}

// makeRoom checks the space, and only then removes a data set that is to be replaced.
func (m *making) makeRoom(ctx context.Context) error {
	set, old := m.Set, m.found.Old
	replaces := old != nil && !m.found.resumes(m.Job)
	need := float64(set.SpaceBytes()) * float64(m.samples) / float64(set.Samples)
	if replaces && old.Complete {
		need = max(0, need-float64(old.Bytes)/float64(m.comm.Size()))
	} else if m.Force && old == nil { // never at the price of a data set
		need = 0
	}
	err := m.session.Hosts.CheckSpace(m.comm, set.Dir, int64(need), func(fits float64) string {
		if m.Source != nil {
			return "free some space, or use another --dir"
		}
		return fmt.Sprintf("--scale %.2g would fit", 0.85*fits*set.Scale)
	})
	if err == nil {
		err = m.onFirst(m.checkInodes)
	}
	if err == nil && replaces {
		err = Remove(ctx, m.comm, &dataset.Set{Manifest: *old, Dir: set.Dir})
	}
	if err != nil {
		return err
	}
	m.touched = true
	return m.onFirst(func() error {
		if m.found.Occupied && !m.found.resumes(m.Job) && m.sharesFile() {
			for _, path := range set.Written(0) {
				if err := dataset.Unlink(path); err != nil {
					return err
				}
			}
		}
		return m.open()
	})
}

func (m *making) checkInodes() error {
	target := m.session.Run.FileSystem
	if target == nil || target.TotalInodes == 0 || m.found.Old != nil {
		return nil
	}
	if free := target.TotalInodes - target.UsedInodes; free < m.Set.Files() {
		return fmt.Errorf("%s has room for %d more files, and the data set has %d; use --scale, or a format with many samples in a file",
			m.Set.Dir, free, m.Set.Files())
	}
	return nil
}

func (m *making) write(ctx context.Context) error {
	backend, err := backends.New("POSIX", backends.Defaults(), m.comm)
	if err = m.session.Agree(err); err != nil {
		return err
	}
	defer backend.Close()
	spec := phase.Spec{
		Name: result.Write, Backend: m.Stripe.Wrap(backend), Bytes: m.bytes, Workers: m.Threads, BufferBytes: m.BufferBytes(),
		Cures: phase.Cures{Short: "make a larger data set to measure its rate"},
	}
	journal := m.Set.NewJournal(m.comm.Rank())
	var next atomic.Int64
	written, err := m.session.Measure(spec, func(first *phase.Worker) error {
		err := first.Parallel(func(_ int, w *phase.Worker) error { return m.work(ctx, w, &next, journal) })
		if err == nil {
			err = first.Meet(nil)
		}
		for i, folder := range m.Set.Folders() {
			if err == nil && i%m.comm.Size() == m.comm.Rank() {
				err = first.SyncFolder(folder)
			}
		}
		return err
	})
	_ = m.session.Watch("write", m.Set.Dir, journal.Flush) // without it a next run only repeats some work
	if err != nil {
		return err
	}
	m.describe(written)
	return m.session.Add(written)
}

func (m *making) work(ctx context.Context, worker *phase.Worker, next *atomic.Int64, journal *dataset.Journal) error {
	writer := m.newPartWriter(worker, m.found.Occupied)
	defer writer.close()
	for turn := next.Add(1) - 1; turn < int64(len(m.wanted)); turn = next.Add(1) - 1 {
		if !m.wanted[turn] {
			continue
		}
		part := m.first + turn*m.stride
		if err := writer.write(ctx, part); err != nil {
			return err
		}
		if err := worker.Call(phase.Metadata, journal.Path, func() error { return journal.Add(part) }); err != nil {
			return err
		}
	}
	return nil
}

func (m *making) inspectLayout() (warnings []result.Warning) {
	m.session.Run.Layout, warnings = m.Set.InspectLayout(m.comm, &m.Stripe)
	return warnings
}

// describe adds the layout and the rates in files and samples.
func (m *making) describe(written *result.Phase) {
	written.Warnings = append(written.Warnings, m.inspectLayout()...)
	made := m.session.Run.Dataset
	made.FilesWritten = min(m.parts, m.Set.Files())
	made.FilesPerSecond = new(float64(made.FilesWritten) / written.Seconds)
	made.SamplesPerSecond = new(float64(cluster.Sum(m.comm, m.samples)) / written.Seconds)
}
