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

// RunOn saves and loads, on every rank. The flags become a setup on rank 0 (setup.go), which each
// rank fits to the back end as a schedule (schedule.go). A runner then gives each rank an assignment
// of files (placement.go), times the passes (save.go, load.go) and sums them up (figures.go).
func (b benchmark) RunOn(ctx context.Context, group engine.Group) error {
	comm := group.Comm
	s, err := b.agreeOnSchedule(comm)
	if err != nil {
		return err
	}
	r := &runner{schedule: s, comm: comm, newest: s.Step}
	defer r.closeBackends()
	if err := r.openBackends(); err != nil {
		return err
	}
	r.session = engine.Begin(ctx, group.Using(r.backend), s.plannedRun(), b.dir)
	run, err := r.session.End(r.leaveFolder(r.saveAndLoad()))
	if r.first() {
		report.Summary(r.session.Out, &run, s.cycle())
	}
	return err
}

// agreeOnSchedule is collective. Only rank 0 reads the model's file or the manifest.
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
	s, err := c.newSchedule(resolved, comm.Size())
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

// first reports whether this is rank 0, which keeps the folder, the manifest and the result.
func (r *runner) first() bool { return r.comm.Rank() == 0 }

// openBackends also opens a buffered back end beside a direct one, for the unaligned end of each file.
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

func (r *runner) saveAndLoad() error {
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
		outcome := *run.Checkpoint // the recorder may still hold the last
		passes := &outcome.Loads
		if measured.Name == result.Save {
			passes = &outcome.Saves
		}
		if committed := r.folder.Manifest.Committed; measured.Name == result.Load && len(outcome.Loads) == 0 && !committed.IsZero() {
			outcome.GapSeconds = new(max(measured.Began.Sub(committed).Seconds(), 0)) // Another host's clock may be ahead.
		}
		*passes = append(*passes, pass)
		run.Checkpoint = &outcome
		phases := append(slices.Clip(run.Phases), *measured)
		conclude(&outcome, phases, r.savesOf(&outcome, phases), time.Duration(r.config.mtbf), r.traits)
		report.Pass(r.session.Out, measured, &pass)
	}
	return r.session.Add(measured)
}

// savesOf sums up this run's saves or, for a load on its own, the earlier run's.
func (r *runner) savesOf(outcome *result.Checkpoint, phases []result.Phase) *store.Saves {
	return cmp.Or(summarizeSaves(outcome.Saves, phases), r.folder.Manifest.Saves)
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
