package checkpoint

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"math/rand/v2"
	"path/filepath"
	"time"

	"github.com/mlior/mlior/checkpoint/internal/plan"
	"github.com/mlior/mlior/checkpoint/internal/store"
	"github.com/mlior/mlior/internal/cluster"
	"github.com/mlior/mlior/internal/engine"
	"github.com/mlior/mlior/internal/target/stripes"
	"github.com/mlior/mlior/internal/target/workdir"
	"github.com/mlior/mlior/result"
)

// enterFolder makes the run's own folder, or takes up the one to load, after every check
// that can be made first.
func (r *runner) enterFolder() error {
	c := r.config
	r.folder = &store.Folder{Target: r.backend, Path: string(r.Folder), Manifest: r.Manifest, Plan: r.plan}
	if c.loadOnly {
		return r.enterSavedFolder()
	}
	r.nameFolder()
	if r.traits.NoFiles {
		return nil
	}
	var err error
	if r.first() {
		err = r.checkDir()
	}
	if err := r.session.Agree(err); err != nil {
		return err
	}
	if err := r.session.CheckFolder(r.session.Hosts, c.dir, r.needs()); err != nil {
		return err
	}
	// Nobody owns the folder until it is certain that this run made it.
	var made bool
	err = r.onFirst("create", r.folder.Path, func() error {
		err := r.folder.Create()
		made = err == nil
		return err
	})
	if r.made = cluster.Broadcast(r.comm, made); r.made && !c.keep {
		r.session.OwnTree(r.folder.Path)
	}
	return err
}

func (r *runner) enterSavedFolder() error {
	var err error
	if r.first() {
		r.folder.Hold()
		err = r.config.stripe.Check(r.folder.Path)
	}
	if err := r.session.Agree(err); err != nil {
		return err
	}
	return r.session.CheckFolder(r.session.Hosts, r.folder.Path, engine.Needs{Shared: true})
}

// nameFolder gives all ranks the path and the seed, and rank 0 the rest of the manifest.
func (r *runner) nameFolder() {
	type identity struct {
		Name string
		Seed uint64
	}
	c, hosts, m := r.config, r.session.Hosts, &r.folder.Manifest
	id := cluster.Broadcast(r.comm, identity{store.NewName(), rand.Uint64()})
	r.folder.Path = filepath.Join(c.dir, id.Name)
	m.Seed = id.Seed
	if !r.first() {
		return
	}
	m.Created, m.Container = time.Now().UTC(), container(r.traits)
	m.Ranks, m.Keep, m.SaveOnly = r.ranks, c.keep, c.saveOnly
	for number := range hosts.Count() {
		m.Hosts = append(m.Hosts, hosts.Name(number))
	}
	m.Writers = plan.Deal(r.plan.Shards, r.hostOf(), nil)
	for shard, rank := range m.Writers {
		m.Writers[shard] = hosts.Of(rank)
	}
}

// checkDir also makes a missing --dir.
func (r *runner) checkDir() error {
	dir := r.config.dir
	if err := cmp.Or(r.config.stripe.Check(dir), workdir.Check(dir)); err != nil {
		return err
	}
	if _, err := r.backend.Stat(dir); errors.Is(err, fs.ErrNotExist) {
		if err = r.backend.MakeFolder(dir, 0o777); err != nil {
			return err
		}
		r.session.Own(filepath.Clean(dir)) // it goes if it is empty in the end
		r.session.Run.FileSystem, err = r.backend.Mount(dir)
		return err
	}
	for _, note := range store.Reclaim(r.backend, dir, r.comm.Host()) {
		r.session.Note(note)
	}
	return nil
}

func (r *runner) needs() engine.Needs {
	needs := engine.Needs{Shared: true}
	if r.first() {
		needs.Bytes = r.session.Run.Plan.SpaceBytes
	}
	if !r.config.force {
		needs.Hint = r.spaceHint
	}
	return needs
}

func (r *runner) spaceHint(fits float64) string {
	scale := workdir.ScaleThatFits(r.plan.Scale, fits)
	if scale == "" {
		return "free some space, or choose another --dir; --scale shrinks the checkpoint"
	}
	hint := "try --scale " + scale
	if held := r.held(); held > 1 {
		hint += fmt.Sprintf(", or --count 1, as %d checkpoints are on disk at once", held)
	}
	return hint
}

// keeps reports whether the checkpoints outlast the run.
func (r *runner) keeps() bool {
	return r.made && (r.config.keep || (r.config.saveOnly && r.newest > 0))
}

// noteCommitted settles what the end of the run does with a checkpoint.
func (r *runner) noteCommitted(step int) {
	r.newest, r.folder.Manifest.Committed = step, time.Now()
	if r.keeps() {
		r.session.Disown(r.folder.Path)
	} else if r.made && r.first() {
		r.session.Own(r.folder.MarkerPath(step)) // so that it goes before the files that it vouches for
	}
}

// leaveFolder finishes a folder that stays. One that goes is left to the session.
func (r *runner) leaveFolder(cause error) error {
	if !r.first() {
		r.session.Disown(r.folder.Path) // rank 0 is there to remove it
		return cause
	}
	defer r.folder.Release()
	if !r.keeps() {
		return cause
	}
	run := r.session.Run
	outcome := *run.Checkpoint
	outcome.Folder = r.folder.Path
	run.Checkpoint = &outcome
	if cause != nil {
		if !r.config.keep {
			_ = r.session.Watch("remove", r.folder.Path, r.folder.RemoveIncomplete) // the cause says more
		}
		return cause
	}
	return r.session.Watch("update", r.folder.Path, func() error { return r.folder.Record(*r.savesOf(&outcome, run.Phases)) })
}

// inspectLayout reads back the layouts of a step's files. They are dealt out afresh, so
// that one which several shards of a load have read counts once.
func (r *runner) inspectLayout(step int, measured *result.Phase) {
	var paths []string
	for shard := r.comm.Rank(); shard < r.plan.Shards; shard += r.ranks {
		for _, file := range r.plan.ShardFiles(shard) {
			if file.Offset == 0 { // of the shared file, only the first shard's part
				paths = append(paths, filepath.Join(r.folder.StepPath(step), file.Name))
			}
		}
	}
	use := stripes.Use{SharedFile: r.plan.Format == plan.Shared, TransferBytes: r.transfer}
	measured.Warnings = append(measured.Warnings, r.session.InspectLayout(&r.config.stripe, paths, use)...)
}
