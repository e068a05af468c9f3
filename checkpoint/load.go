package checkpoint

import (
	"cmp"
	"errors"
	"io/fs"
	"path/filepath"
	"slices"

	"github.com/mlior/mlior/checkpoint/internal/plan"
	"github.com/mlior/mlior/checkpoint/internal/store"
	"github.com/mlior/mlior/internal/base/exit"
	"github.com/mlior/mlior/internal/cluster"
	"github.com/mlior/mlior/internal/engine"
	"github.com/mlior/mlior/internal/figures"
	"github.com/mlior/mlior/internal/target"
	"github.com/mlior/mlior/result"
)

// loadAll takes the kept checkpoints in turn, newest first. Written are the files that
// this rank saved.
func (r *runner) loadAll(a *assignment, written []string) error {
	for repetition := range r.Loads {
		step := r.newest - repetition%r.Manifest.Kept(r.newest)
		if err := r.load(a, written, step, repetition); err != nil {
			return r.excuseRemoval(step, err)
		}
	}
	return nil
}

// excuseRemoval keeps the storage from being blamed for a checkpoint that another run
// removed during the load, which a lock does not always prevent.
func (r *runner) excuseRemoval(step int, cause error) error {
	if !r.config.loadOnly || (exit.Code(cause) != exit.Corrupt && !store.Vanished(cause)) {
		return cause
	}
	return cmp.Or(r.onFirst("load", r.folder.StepPath(step), func() error {
		if r.folder.Withdrawn(step) {
			return errors.New("another run removed it during the load; wait for that run to end, or give another --dir")
		}
		return nil
	}), cause)
}

// load reads and verifies one checkpoint.
func (r *runner) load(a *assignment, written []string, step, repetition int) error {
	r.selectStep(a, step)
	if !r.traits.NoFiles {
		if err := r.session.Agree(r.checkFiles(a)); err != nil {
			return err
		}
		if err := r.evict(step, slices.Concat(written, a.names())); err != nil {
			return err
		}
	}
	var extents []engine.Extent
	for t := range a.tasks {
		extents = append(extents, engine.Extent{Path: t.path, Offset: t.From, Length: t.To - t.From})
	}
	spec := engine.Spec{
		Name: result.Load, Repetition: repetition, Backend: r.backend, Bytes: a.bytes, Workers: len(a.lanes),
		BufferBytes: a.bufferBytes(r.transfer), Hints: r.hints(),
		Reads: &engine.Reads{
			At: engine.InOrder(extents), SameHostBytes: min(a.sameHostBytes, a.bytes), WriterKnown: true,
			Aligned: a.alignment > 0, Repeats: a.repeats,
		},
	}
	var direct bool
	marker := r.folder.MarkerPath(step)
	measured, err := r.session.Measure(spec, func(w *engine.Worker) error {
		direct = w.Direct()
		if !r.traits.NoFiles && a.bytes > 0 {
			if err := w.Do(engine.Update, marker, func() error { return r.folder.CheckMarker(step) }); err != nil {
				return err
			}
		}
		if r.sharesThroughMPI() { // so that no rank enters a collective open alone
			if err := w.Meet(nil); err != nil {
				return err
			}
		}
		return r.move(w, a, step, target.Read)
	})
	if err != nil {
		return err
	}
	if a.repeats && !r.traits.NoFiles {
		r.judgeRepeats(a, spec, measured, direct)
	}
	if r.Saves == 0 && repetition == 0 {
		r.inspectLayout(step, measured)
	}
	return r.record(measured, r.passOf(a, step, measured))
}

// judgeRepeats withholds the rate of a load whose repeated reads did not go past the cache.
// Evicting in between would not do, since readers on one host share a fetch. It is collective.
func (r *runner) judgeRepeats(a *assignment, spec engine.Spec, measured *result.Phase, direct bool) {
	mostlyTails := cluster.Any(r.comm, float64(a.tailBytes) > figures.CachedLimit*float64(a.bytes))
	if !r.first() || (direct && !mostlyTails) || measured.Has(result.CachedRead) || measured.Has(result.MemoryFS) {
		return
	}
	hint := "the file system allows no direct reads that pass the cache, so load onto as many shards as were saved"
	switch {
	case a.alignment == 0:
		hint = "load with --api POSIX and a --transfer-size of whole pages, which mlior reads directly"
	case direct:
		hint = "the files are too small for direct reads, so " + r.hints().Short
	}
	spec.Disqualify(measured, result.CachedRead, "resharding has a host read a shard more than once, which its cache serves; "+hint)
}

// checkFiles finds a missing, short or long file before any is read.
func (r *runner) checkFiles(a *assignment) error {
	for t := range a.tasks {
		if !t.IsFirst() {
			continue
		}
		var info fs.FileInfo
		err := r.session.Watch("inspect", t.path, func() (err error) {
			info, err = r.freshInfo(t.path)
			return err
		})
		switch want := r.fileBytes(&t.File); {
		case errors.Is(err, fs.ErrNotExist):
			return exit.Corruptf("%s is missing from a committed checkpoint: no data at offset 0 of %d bytes", t.path, want)
		case err != nil:
			return err
		case !info.Mode().IsRegular():
			return exit.Corruptf("%s is not a plain file: no data at offset 0 of %d bytes", t.path, want)
		case info.Size() < want:
			return exit.Corruptf("%s is truncated: it ends at offset %d of %d bytes", t.path, info.Size(), want)
		case info.Size() > want && !r.traits.OwnFormat:
			return exit.Corruptf("%s is too long: it goes on past offset %d, to %d bytes", t.path, want, info.Size())
		}
	}
	return nil
}

// freshInfo opens the file, since NFS may answer a bare stat from before another host's writes.
func (r *runner) freshInfo(path string) (fs.FileInfo, error) {
	file, err := r.backend.Peek(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return file.Stat()
}

// evict empties the writers' caches too: some file systems serve a read from there.
func (r *runner) evict(step int, names []string) error {
	if r.plan.Format == plan.Shared {
		names = nil
		if r.session.Hosts.Leads(r.comm.Rank()) {
			names = []string{plan.SharedName}
		}
	}
	slices.Sort(names)
	names = slices.Compact(names)
	for i, name := range names {
		names[i] = filepath.Join(r.folder.StepPath(step), name)
	}
	return r.session.Evict(slices.Values(names))
}
