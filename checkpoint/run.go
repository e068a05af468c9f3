package checkpoint

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/mlior/mlior/checkpoint/internal/report"
	"github.com/mlior/mlior/checkpoint/internal/store"
	"github.com/mlior/mlior/internal/base/exit"
	"github.com/mlior/mlior/internal/cluster"
	"github.com/mlior/mlior/internal/engine"
	"github.com/mlior/mlior/internal/target"
	"github.com/mlior/mlior/internal/target/backends"
	"github.com/mlior/mlior/internal/target/stripes"
	"github.com/mlior/mlior/mpi"
	"github.com/mlior/mlior/result"
)

// Limits on a run, for its memory. A dry run has none but the model's.
const (
	maxShards    = 1 << 18
	maxRankParts = 1 << 21
)

// runner is one rank's part in a run.
type runner struct {
	*schedule
	session  *engine.Session
	comm     *mpi.Comm
	backend  target.Target
	buffered target.Target // for the tails that a direct back end leaves; else nil
	folder   *store.Folder
	made     bool // the folder, by this run
	newest   int  // the last step known to be committed
}

// run saves and loads. It is collective, and the run is whole on rank 0.
func (c *Config) run(ctx context.Context, group engine.Group) ([]result.Run, error) {
	comm := group.Comm
	s, err := c.agreeOnSchedule(comm)
	if err != nil {
		return nil, err
	}
	r := &runner{schedule: s, comm: comm, newest: s.Step}
	defer r.closeBackends()
	if err := r.openBackends(); err != nil {
		return nil, err
	}
	r.session = engine.Begin(ctx, group.Using(r.backend), s.run(), c.dir)
	run, err := r.session.End(r.leaveFolder(r.lifeCycle()))
	if r.first() {
		report.Summary(r.session.Out, &run, s.cycle())
	}
	return []result.Run{run}, err
}

func (c *Config) agreeOnSchedule(comm *mpi.Comm) (*schedule, error) {
	var resolved setup
	var err error
	if comm.Rank() == 0 {
		resolved, err = c.resolve(comm.Size())
	}
	if err := cluster.Agree(comm, err); err != nil {
		return nil, err
	}
	writers := resolved.Manifest.Writers // one for each shard, and of use to rank 0 alone
	resolved.Manifest.Writers = nil
	resolved = cluster.Broadcast(comm, resolved)
	resolved.Manifest.Writers = writers
	s, err := c.fit(resolved, comm.Size())
	if err == nil {
		err = s.checkLimits()
		if comm.InProcess() {
			s.shareWorkers()
		}
	}
	return s, cluster.Agree(comm, err)
}

func (s *schedule) checkLimits() error {
	if shards := max(s.plan.Shards, s.LoadShards); shards > maxShards {
		return exit.Usagef("a run has %d shards at most, not %d: lower --shards or --load-shards, or use --subset", maxShards, shards)
	}
	files := max(s.plan.Files, int64(s.plan.Shards)) * int64(s.LoadShards/s.plan.Shards+1)
	if parts := files * int64(s.config.threads) / int64(s.ranks); parts > maxRankParts {
		return exit.Usagef("each rank would open more than the limit of %d files: use more ranks, or fewer --threads", maxRankParts)
	}
	return nil
}

func (r *runner) first() bool { return r.comm.Rank() == 0 }

func (r *runner) openBackends() (err error) {
	c := r.config
	request := backends.Request{Location: c.dir, API: c.api, Options: c.backend, Stripe: c.stripe}
	if r.backend, err = backends.Open(r.comm, request); err != nil || r.traits.Alignment == 0 {
		return err
	}
	request.API, request.Options = "", backends.Defaults()
	request.Options.POSIX.Libc = c.backend.POSIX.Libc
	// A tail must join a group lock, but only direct I/O can ignore locks.
	if c.stripe.CheckBackend(target.Traits{}) != nil {
		request.Stripe = stripes.Request{}
	}
	r.buffered, err = backends.Open(r.comm, request)
	return err
}

func (r *runner) closeBackends() {
	for _, backend := range []target.Target{r.backend, r.buffered} {
		if backend != nil {
			_ = backend.Close() // every file has been closed and checked
		}
	}
}

func (r *runner) lifeCycle() error {
	if err := r.enterFolder(); err != nil {
		return err
	}
	if r.first() {
		report.Heading(r.session.Out, r.plan, r.session.Run, r.cycle())
	}
	var written []string
	if r.Saves > 0 {
		saving := r.planSave()
		if err := r.saveAll(saving); err != nil {
			return err
		}
		written = saving.names()
	}
	if r.Loads == 0 {
		return nil
	}
	return r.loadAll(r.planLoad(), written)
}

func (r *runner) saveAll(saving *assignment) error {
	if r.async() {
		release, err := r.stage(saving)
		if err != nil {
			return err
		}
		defer release()
	}
	for step := 1; step <= r.Saves; step++ {
		background, err := r.save(saving, step)
		if err == nil {
			err = r.prune(step - r.config.keepLast)
		}
		if err == nil && step < r.Saves {
			err = r.session.Sleep(max(0, r.Interval-background))
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// prune removes an old checkpoint, outside the timed save.
func (r *runner) prune(step int) error {
	if step < 1 {
		return nil
	}
	return r.onFirst("remove", r.folder.StepPath(step), func() error { return r.folder.RemoveStep(step) })
}

// onFirst has rank 0 make an untimed call on the storage, and all agree on how it went.
func (r *runner) onFirst(action, path string, call func() error) error {
	var err error
	if r.first() {
		err = r.session.Watch(action, path, call)
	}
	return r.session.Agree(err)
}

// record adds a finished phase to the result, on every rank.
func (r *runner) record(measured *result.Phase, pass result.CheckpointPass) error {
	if r.first() {
		run := r.session.Run
		figures := *run.Checkpoint // the recorder may still hold the last
		passes := &figures.Loads
		if measured.Name == result.Save {
			passes = &figures.Saves
		}
		*passes = append(*passes, pass)
		run.Checkpoint = &figures
		phases := append(slices.Clip(run.Phases), *measured)
		conclude(&figures, phases, r.savesOf(&figures, phases), time.Duration(r.config.mtbf), r.traits)
		report.Pass(r.session.Out, measured, &pass)
	}
	return r.session.Add(measured)
}

// savesOf sums up this run's saves or, for a load on its own, the earlier job's.
func (r *runner) savesOf(figures *result.Checkpoint, phases []result.Phase) *store.Saves {
	return cmp.Or(summarizeSaves(figures.Saves, phases), r.folder.Manifest.Saves)
}

func (r *runner) hints() engine.Hints {
	hints := engine.Hints{SameHost: "launch on two hosts or more", Short: "raise --size"}
	if r.plan.Scale < 1 {
		hints.Short = fmt.Sprintf("raise --scale from %g", r.plan.Scale)
	} else if !r.plan.Training.IsPlain() {
		hints.Short = "use a larger model"
	}
	return hints
}
