package runner

import (
	"cmp"
	"errors"
	"strings"

	"github.com/mlior/mlior/internal/base/exit"
	"github.com/mlior/mlior/internal/engine"
	"github.com/mlior/mlior/internal/target"
	"github.com/mlior/mlior/internal/target/backends"
	"github.com/mlior/mlior/internal/workload"
	"github.com/mlior/mlior/metadata/internal/option"
	"github.com/mlior/mlior/metadata/internal/tree"
	"github.com/mlior/mlior/mpi"
	"github.com/mlior/mlior/result"
)

// test is one rank's part in the test on one number of tasks. Its methods are collective unless they say otherwise.
type test struct {
	*command
	option.Test // a copy, as the files and the clock settle some of it
	comm        *mpi.Comm
	rank        int
	storage     target.Target
	session     *engine.Session
	placement   placement
	mount       mount
	made        made
	// keeper says that this rank makes and removes the test folders in its root.
	keeper bool
	// firstCount is how many items each task made in the first phase that created any.
	firstCount int64
	// ceiling is the most items for each task that the roots have room for.
	ceiling int64
	badData error
}

func (c *command) runTest(group engine.Group) error {
	t := &test{command: c, Test: *c.settings, comm: group.Comm, rank: group.Comm.Rank(), ceiling: c.items}
	storage, err := backends.Open(t.comm, backends.Request{Location: t.Roots[0], API: t.API, Options: t.Modules, Stripe: t.Layout})
	if err != nil {
		return err
	}
	defer storage.Close() // Every file's own close has been checked.
	t.storage, group = storage, group.Using(storage)

	// Other hosts must not look for a root before it is there: a network file system would remember that.
	madeRoot, err := t.makeRoot(group, t.rank < len(t.Roots))
	t.comm.Barrier()
	var plan result.Run
	if t.rank == 0 {
		plan = t.Planned(t.comm.Size())
	}
	t.session = engine.Begin(c.ctx, group, plan, t.root(t.rank))
	if !t.Keep {
		t.session.OwnThrough(t.made.remove)
	}
	if err = t.session.Agree(err); err == nil {
		err = t.proceed(madeRoot)
	} else if madeRoot {
		t.session.Own(t.root(t.rank))
	}
	if c.touched && exit.Code(err) == exit.Usage { // Bad input would say that nothing was touched.
		err = exit.With(exit.Failed, err)
	}
	if _, ended := t.session.End(cmp.Or(err, t.badData)); err != nil || t.badData == nil {
		return ended
	}
	c.corrupt = cmp.Or(c.corrupt, t.badData)
	return nil
}

func (t *test) proceed(madeRoot bool) error {
	if err := t.prepareRoots(madeRoot); err != nil {
		return err
	}
	if err := t.settleData(); err != nil {
		return err
	}
	if err := t.session.Agree(t.announce()); err != nil {
		return err
	}
	for number := range t.Iterations {
		if err := t.iterate(number); err != nil {
			return err
		}
	}
	var err error
	if t.rank == 0 {
		t.out.Summary(t.session.Run)
		if t.Strict && t.unmet == nil {
			t.unmet = workload.JudgeStrictly(t.session.Run, "")
		}
		err = t.saveRanks()
	}
	return t.session.Agree(err)
}

// announce prints what precedes the figures. It is not collective.
func (t *test) announce() error {
	if t.rank != 0 {
		return nil
	}
	if t.Reads() && t.ReadBytes == 0 && t.Classic {
		t.warnings = append(t.warnings, "Read bytes is 0, thus, a read test will actually just open/close")
	} else if t.Reads() && t.ReadBytes == 0 {
		t.session.Note("No bytes are read, so file-read only opens and closes each file; give -w for files that hold data.")
	}
	if strings.HasPrefix(t.Traits.CallPath, "libc") {
		t.session.Note("A preloaded library sees mlior open, read, write and close files and rename folders, but not its other calls.")
	}
	if !t.begun {
		t.begun = true
		t.out.Begin(t.args, t.group.Comm.Size(), t.hosts.Count())
		for _, warning := range t.warnings {
			if t.out.Say("WARNING: %s", warning); t.WarningAsErrors {
				return errors.New("--warningAsErrors: " + warning)
			}
		}
		t.out.Place(t.hosts, t.group.Comm.Size(), t.session.Run.FileSystem)
		if !t.Classic && !t.Traits.NoFiles {
			t.out.Say("%-20s: %s; --classic gives mdtest's defaults", "Method", t.method())
		}
		if t.Random {
			t.out.Say("random seed: %d", t.Seed)
		}
	}
	t.out.Count(t.comm.Size(), t.AllItems(t.comm.Size())/t.Shape.Items()*t.items)
	return nil
}

// method says in one line how the test differs from mdtest's. It is not collective.
func (t *test) method() string {
	parts := []string{"changes not flushed"}
	if t.Flush {
		parts[0] = "changes flushed"
	}
	if t.FileBytes() > 0 {
		parts = append(parts, t.Data.String()+" data")
	}
	if t.Evict && t.Reads() && t.ReadBytes > 0 {
		parts = append(parts, "files evicted")
	}
	switch p := &t.placement; {
	case p.hosts.Count() == 1:
		parts = append(parts, "one host")
	case p.shifts:
		parts = append(parts, "phases shifted to other hosts")
	case p.apart:
		parts = append(parts, "phases not shifted (the hosts do not share the folder)")
	default:
		parts = append(parts, "phases not shifted")
	}
	if t.Evict && t.mount.revalidates {
		parts = append(parts, "the server is asked about items that a host has seen")
	}
	return strings.Join(parts, ", ")
}

// iterate runs one iteration: its test folders, its trees, and the phases on each kind of item.
func (t *test) iterate(number int) error {
	t.touched = true
	ownFolders, err := t.makeTestFolders(number)
	if err != nil {
		return err
	}
	var set *itemSet
	for _, phase := range t.InOrder() {
		if set == nil || set.kind != phase.Kind {
			set = &itemSet{kind: phase.Kind, iteration: number, count: t.ceiling}
			if t.Pause > 0 && phase.Kind != "" {
				if err := t.session.Sleep(t.Pause); err != nil {
					return err
				}
			}
		}
		if err := t.newPass(phase, set).run(); err != nil {
			return err
		}
	}
	if t.Remove && t.keeper && ownFolders {
		err = t.session.Watch("remove", "the test folders in "+t.root(t.rank), func() error { return t.removeTestFolders(number) })
	}
	if err = t.session.Agree(err); err == nil {
		t.made.forget()
	}
	return err
}

// root returns the folder that holds a rank's items.
func (t *test) root(rank int) string { return t.Roots[rank%len(t.Roots)] }

// place returns a rank's own tree, or the shared one.
func (t *test) place(iteration, rank int) tree.Place {
	place := tree.Place{Shape: t.Shape, Root: strings.TrimRight(t.root(rank), "/"), Iteration: iteration, Owner: tree.Shared}
	if t.Unique {
		place.Owner = rank
	}
	return place
}

// home returns the tree that holds a rank's items. With a stride, mdtest puts them in another rank's.
func (t *test) home(iteration, owner int) tree.Place {
	return t.place(iteration, (owner+t.placement.stride)%t.comm.Size())
}
