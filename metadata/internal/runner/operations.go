package runner

import (
	"cmp"
	"errors"
	"io"
	"io/fs"
	"sync/atomic"

	"github.com/mlior/mlior/internal/base/oserror"
	"github.com/mlior/mlior/internal/base/shuffle"
	"github.com/mlior/mlior/internal/cluster"
	"github.com/mlior/mlior/internal/engine"
	"github.com/mlior/mlior/internal/engine/payload"
	"github.com/mlior/mlior/internal/target"
	"github.com/mlior/mlior/metadata/internal/option"
	"github.com/mlior/mlior/metadata/internal/tree"
	"github.com/mlior/mlior/mpi"
	"github.com/mlior/mlior/result"
)

// This file is what runs while the clock does. As in mdtest, every call gives the whole path, and
// one is in flight at a time. Nothing here allocates for each item.

const nodeMode = 0o400

// operation makes one timed operation, on the item at a position.
type operation func(position int64) error

func (p *pass) body(w *engine.Worker) error {
	p.direct = w.Direct()
	for _, owner := range p.owners {
		if err := p.each(w, p.operation(w, owner)); err != nil {
			return err
		}
	}
	if err := p.takePart(w); err != nil {
		return err
	}
	if err := p.flush(w); err != nil || p.After == "" || p.phase.Kind == "" {
		return err
	}
	p.runCommand(p.After)
	return nil
}

// takePart does a rank's share of creating files that rank 0 counts: under -c, it opens its own once
// they are there, and under -S it opens the same ones. Those opens create nothing, so they are not operations.
func (p *pass) takePart(w *engine.Worker) error {
	if p.phase.Name != result.FileCreate || p.Mknod || !p.Collective && (!p.SharedFile || p.rank == 0) {
		return nil
	}
	if p.Collective {
		if err := w.Meet(nil); err != nil {
			return err
		}
	}
	newWalk := func() *tree.Walk { return p.set.walk(p.test, p.rank, true) }
	write := p.writing(w, engine.Write, newWalk(), p.bytes)
	if p.SharedFile {
		write = p.recorded(write, newWalk)
	}
	return p.each(w, write)
}

// each runs an operation on all of one owner's items. Under a time limit every task stops when
// that has passed, and then all go on to the highest count.
func (p *pass) each(w *engine.Worker, operate operation) error {
	if p.log != nil {
		operate = p.logged(w, operate)
	}
	var position int64
	if limit := p.spec.TimeLimit; limit > 0 {
		for ; position < p.set.count && (position == 0 || w.Elapsed() < limit); position++ {
			if err := operate(position); err != nil {
				return err
			}
		}
		reached := position
		if err := w.Meet(func(comm *mpi.Comm) {
			p.set.count, p.atWall = cluster.Max(comm, reached), cluster.Gather(comm, reached)
		}); err != nil {
			return err
		}
	}
	for count := p.set.count; position < count; position++ {
		if err := operate(position); err != nil {
			return err
		}
	}
	return nil
}

func (p *pass) logged(w *engine.Worker, operate operation) operation {
	return func(position int64) error {
		began := w.Elapsed()
		err := operate(position)
		if err == nil {
			p.log.Observe(began, w.Elapsed()-began)
		}
		return err
	}
}

// operation returns the phase's operation on an owner's items, or on its tree.
func (p *pass) operation(w *engine.Worker, owner int) operation {
	storage, verb, set := p.storage, p.spec.Operation, *p.set
	newWalk := func() *tree.Walk {
		if set.kind == "" {
			return p.place(set.iteration, owner).WalkFolders()
		}
		return set.walk(p.test, owner, p.phase.Action == option.Create || p.phase.Action == option.Remove)
	}
	walk := newWalk()
	named := func(call func(name string) error) operation {
		return func(position int64) error {
			name := walk.At(position).Name
			return w.Do(verb, name, func() error { return call(name) })
		}
	}
	switch p.phase.Name {
	case result.TreeCreate, result.DirCreate:
		return p.recorded(named(func(name string) error { return storage.MakeFolder(name, folderMode) }), newWalk)
	case result.FileCreate:
		if p.Mknod {
			return p.recorded(named(func(name string) error { return storage.MakeNode(name, nodeMode) }), newWalk)
		}
		bytes := p.bytes
		if p.Collective { // The owner writes them later.
			bytes = 0
		}
		return p.recorded(p.writing(w, verb, walk, bytes), newWalk)
	case result.DirStat, result.FileStat:
		fresh := p.revalidates()
		return p.shuffled(func(position int64) error {
			name := walk.At(position).Name
			return w.Do(verb, name, func() error { return storage.Lookup(name, fresh) })
		})
	case result.FileRead:
		return p.shuffled(p.reading(w, walk))
	case result.DirRename:
		return p.renaming(w, walk, newWalk())
	case result.FileRemove:
		return func(position int64) error {
			name := walk.At(position).Name
			return w.Do(verb, name, func() error { return storage.Remove(name) })
		}
	case result.DirRemove:
		return named(storage.RemoveFolder)
	default:
		remove := named(storage.RemoveFolder)
		return func(position int64) error { return remove(set.count - 1 - position) }
	}
}

func (p *pass) revalidates() bool { return p.spec.Lookups != nil && p.spec.Lookups.Revalidates }

// recorded keeps track of what an operation creates, so that a run that ends early can remove it.
func (p *pass) recorded(create operation, newWalk func() *tree.Walk) operation {
	if p.Traits.NoFiles {
		return create
	}
	remove := p.storage.RemoveFolder
	if p.set.kind == tree.File {
		remove = p.storage.Remove
	}
	var begun atomic.Int64 // An operation that fails or hangs may still have made its item.
	p.made.add(func() error { return removeWalk(newWalk(), begun.Load(), remove) })
	return func(position int64) error {
		begun.Store(position + 1)
		err := create(position)
		if err != nil && errors.Is(err, fs.ErrExist) { // That one is another's.
			begun.Store(position)
		}
		return err
	}
}

func (p *pass) shuffled(operate operation) operation {
	if !p.Random {
		return operate
	}
	order := shuffle.New(p.set.count, uint64(p.Seed+p.rank))
	return func(position int64) error { return operate(order.At(position)) }
}

// writing creates or opens files, and gives each so many bytes.
func (p *pass) writing(w *engine.Worker, verb engine.Verb, walk *tree.Walk, bytes int64) operation {
	var data []byte
	if bytes > 0 {
		data = w.Buffer()
		p.content.Prime(data)
	}
	fills, checks, striped := bytes > 0 && !p.content.Constant(), bytes > 0 && p.VerifyWrite, p.Layout.Asked()
	sync := p.FsyncEach || bytes > 0 && p.Flush && p.mount.flushesByName
	return func(position int64) error {
		item := walk.At(position)
		if fills {
			w.Data(func() { p.content.Fill(data, payload.SmallFile{Number: item.Number, Serial: item.Serial}) })
		}
		return w.Do(verb, item.Name, func() (err error) {
			if striped {
				err = p.storage.Stripe(item.Name)
			}
			if err == nil {
				err = w.WholeFile(item.Name, target.Write, data, sync)
			}
			if err == nil && checks {
				err = w.Uncounted(func() error { return p.verify(w, item, data) })
			}
			return err
		})
	}
}

func (p *pass) reading(w *engine.Worker, walk *tree.Walk) operation {
	var data []byte
	if p.bytes > 0 {
		data = w.Buffer()
	}
	fresh, checks := p.revalidates(), p.bytes > 0 && p.VerifyRead
	return func(position int64) error {
		item := walk.At(position)
		return w.Do(engine.Read, item.Name, func() error {
			if fresh { // This stands for the lookup that a host new to the file would make.
				if err := p.storage.Lookup(item.Name, true); err != nil {
					return err
				}
			}
			if checks {
				return p.verify(w, item, data)
			}
			return w.WholeFile(item.Name, target.Read, data, false)
		})
	}
}

// verify reads a file and compares it. A file that is too short is bad data.
func (p *pass) verify(w *engine.Worker, item tree.Item, data []byte) error {
	if p.Traits.NoFiles {
		return w.WholeFile(item.Name, target.Read, data, false)
	}
	data[0] ^= 0xff // The buffer may hold the right bytes already, and a read that delivers nothing must not pass.
	index, found := 0, "a file that is too short"
	if err := w.WholeFile(item.Name, target.Read, data, false); err == nil {
		index, found = p.content.Check(data, payload.SmallFile{Number: item.Number, Serial: item.Serial})
	} else if !errors.Is(err, io.ErrUnexpectedEOF) {
		return err
	}
	if w.NoteCompared(item.Name, int64(index), found); found != "" {
		p.content.Prime(data) // The next file of a creation is made from it.
	}
	return nil
}

func (p *pass) spareName() string { return p.set.walk(p.test, p.owner, false).At(0).Name + "-XX" }

// renaming moves the first folder to a spare name, each of the others but the last to the name
// before it, and the first to the name that is then free. So the names end as they began.
func (p *pass) renaming(w *engine.Worker, sources, targets *tree.Walk) operation {
	spare, last := p.spareName(), p.set.count-1
	return func(position int64) error {
		from, to := spare, spare
		if position < last {
			from = sources.At(position).Name
		}
		if position > 0 {
			to = targets.At(position - 1).Name
		}
		err := w.Do(engine.Rename, from, func() error { return oserror.OfRename(p.storage.Rename(from, to)) })
		if err != nil && position > 0 && p.storage.Rename(spare, to) != nil && p.Create {
			p.made.add(func() error { return target.IgnoreMissing(p.storage.RemoveFolder(spare)) })
		}
		return err
	}
}

// flush makes the rank's changes durable, before the clock stops.
func (p *pass) flush(w *engine.Worker) error {
	if !p.spec.Changes || len(p.owners) == 0 && p.phase.Name != result.FileCreate {
		return nil
	}
	if !p.Flush {
		if p.FsyncEach && p.phase.Name == result.FileCreate && !p.Mknod {
			w.NoteFlushed()
		}
		return nil
	}
	err := p.flushFolders(w)
	folder := p.place(p.set.iteration, p.owner).TestFolder(0)
	if err = cmp.Or(err, w.Do(engine.Sync, folder, func() error { return p.storage.FlushAll(folder) })); err == nil {
		w.NoteFlushed()
	}
	return err
}

// flushFolders flushes each folder whose names the rank has changed, where the file system needs that.
func (p *pass) flushFolders(w *engine.Worker) (err error) {
	if !p.mount.flushesByName {
		return nil
	}
	flush := func(folder string) {
		err = w.Do(engine.Sync, folder, func() error { return p.storage.FlushFolder(folder) })
	}
	for _, owner := range p.owners {
		place := p.home(p.set.iteration, owner)
		if p.set.kind == "" {
			place = p.place(p.set.iteration, owner)
		}
		for loop := int64(0); p.set.kind == "" && loop < place.Loops && err == nil; loop++ {
			flush(place.TestFolder(loop))
		}
		for walk, position := place.WalkFolders(), int64(0); p.phase.Name != result.TreeRemove && position < place.AllFolders() && err == nil; position++ {
			flush(walk.At(position).Name)
		}
	}
	return err
}
