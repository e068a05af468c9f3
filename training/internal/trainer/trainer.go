// Package trainer reads a data set for some epochs as training would, and judges them.
package trainer

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"

	"github.com/mlior/mlior/internal/base/exit"
	"github.com/mlior/mlior/internal/base/host"
	"github.com/mlior/mlior/internal/cluster"
	"github.com/mlior/mlior/internal/engine"
	"github.com/mlior/mlior/internal/figures"
	"github.com/mlior/mlior/internal/input/dlio"
	"github.com/mlior/mlior/internal/native/aligned"
	"github.com/mlior/mlior/internal/target/backends"
	"github.com/mlior/mlior/internal/target/stripes"
	"github.com/mlior/mlior/mpi"
	"github.com/mlior/mlior/result"
	"github.com/mlior/mlior/training/internal/dataset"
	"github.com/mlior/mlior/training/internal/format"
	"github.com/mlior/mlior/training/internal/loader"
	"github.com/mlior/mlior/training/internal/preset"
	"github.com/mlior/mlior/training/internal/squashfs"
)

// Eviction says before which epochs the data set is dropped from the clients' caches.
type Eviction string

// The evictions.
const (
	EvictFirst Eviction = "first"
	EvictEvery Eviction = "every"
	EvictNever Eviction = "never"
)

// maxThreads bounds the readers and accelerators of one process.
const maxThreads = 16384

// Trainer is a training run, the same on every rank.
type Trainer struct {
	Set      *dataset.Set
	Workload preset.Workload // for its name, readers, epochs, steps, threshold and checkpoints
	// Accelerator names the step time, if it is a published one.
	Accelerator         string
	Batch               int64
	Compute, Preprocess dlio.Time
	Prefetch            int

	Shuffle, SameOrder bool // SameOrder repeats the first epoch's
	Seed               uint64

	API           string
	Backend       backends.Options
	TransferBytes int64
	Evict         Eviction
	Verify        bool
	Stripe        stripes.Request
	CheckpointDir string // "" for no checkpoints

	Notes []string
	// Unlike says how the run differs from its workload so that it can have no verdict, each with a remedy.
	Unlike []string
	// Implied are settings that matter, and that come from the workload file or the data set in place of a flag.
	Implied []result.Option
	// Describe returns the options and the command that repeat the run.
	Describe func() ([]result.Option, string)

	ownCache bool   // the file system has a cache that only direct reads pass
	rereads  string // why a host would read some pages more than once in an epoch, if it would
}

func (t *Trainer) readers() int { return max(1, t.Workload.Readers) }

func (t *Trainer) steps(ranks int) int64 {
	steps := preset.Steps(t.Set.Samples, t.Batch, ranks)
	if t.Workload.Steps > 0 {
		return min(steps, t.Workload.Steps)
	}
	return steps
}

// aligned reports whether files are read in whole pages: for direct I/O that was asked for,
// or so that an epoch can turn to it where eviction is not enough.
func (t *Trainer) aligned() bool {
	possible := t.API == "POSIX" && !t.Set.Format.OneWriter() && t.TransferBytes%aligned.Alignment == 0
	return t.Backend.Direct || (possible && t.Evict != EvictNever && (t.rereads != "" || t.ownCache))
}

func (t *Trainer) memory() loader.Memory {
	prefetch := t.Prefetch
	if t.Workload.Readers == 0 {
		prefetch = 1
	}
	return loader.NewMemory(t.Set, t.Batch, prefetch, t.TransferBytes, t.aligned())
}

// bufferBytes is what each worker gets. The accelerator's serves for checkpoints.
func (t *Trainer) bufferBytes() int64 {
	if t.CheckpointDir != "" {
		return max(t.memory().Bytes(), checkpointTransfer)
	}
	return t.memory().Bytes()
}

func (t *Trainer) rankBytes() int64 { return t.bufferBytes() * int64(t.readers()+1) }

// Plan describes the run on so many ranks, or says why there can be none.
func (t *Trainer) Plan(ranks int) (result.Run, error) {
	set := t.Set
	traits, err := backends.Describe(t.API, t.Backend)
	if err != nil {
		return result.Run{}, err
	}
	if set.Format == format.LMDB {
		traits.Name, traits.CallPath = "LMDB", "mmap"
	}
	steps := t.steps(ranks)
	if steps == 0 {
		return result.Run{}, exit.Usagef("%d samples do not fill one batch of %d on each of %d ranks; use a larger data set, a smaller --batch or fewer ranks",
			set.Samples, t.Batch, ranks)
	}
	run := result.Run{
		Workload: result.WorkloadTrain, Ranks: ranks, Notes: slices.Clone(t.Notes),
		Plan: result.Plan{Bytes: set.Bytes, Files: set.Files(), MemoryBytes: t.rankBytes(), Scale: set.Scale},
		Access: result.Access{
			API: traits.Name, CallPath: traits.CallPath, SharedFile: set.Format.OneFile(), Direct: traits.Direct,
			Random: t.Shuffle && !set.Format.Streamed(), TransferBytes: t.TransferBytes, Threads: t.readers(), QueueDepth: 1, Data: set.DataName(),
		},
		Dataset: set.Summary(),
		Training: &result.Training{
			Workload: t.Workload.Name, Accelerator: t.Accelerator, BatchSamples: t.Batch,
			ComputeSeconds: t.Compute.Mean, Readers: t.Workload.Readers, Prefetch: t.Prefetch, ThresholdPercent: t.Workload.Threshold,
		},
	}
	if t.CheckpointDir != "" {
		run.Plan.SpaceBytes = t.Workload.Checkpoints.Bytes
		if !t.savesCheckpoint(steps) {
			run.Notes = append(run.Notes, "the run ends before its first checkpoint; see --checkpoint-steps and --checkpoint-epochs")
		}
	}
	run.Options, run.Command = t.Describe()
	for _, option := range t.Implied {
		if !slices.ContainsFunc(run.Options, func(given result.Option) bool { return given.Name == option.Name }) {
			run.Options = append(run.Options, option)
		}
	}
	return run, nil
}

// Preview is Plan for a dry run, whose notes also say what would cost the run its verdict.
func (t *Trainer) Preview(ranks int) (result.Run, error) {
	run, err := t.Plan(ranks)
	for _, cause := range t.unlikeTraining(ranks) {
		run.Notes = append(run.Notes, "no verdict: "+cause)
	}
	return run, err
}

// training is a Trainer under way on one rank.
type training struct {
	Trainer
	session     *engine.Session
	comm        *mpi.Comm
	mount       *squashfs.Mount // nil unless this rank mounted an image
	mountRoot   string          // Goroutine ranks share the first one's.
	checkpoints *checkpointer
	hostMemory  int64 // of all clients
}

// Run trains for all epochs. It is collective, and the run is whole on rank 0.
func (t *Trainer) Run(ctx context.Context, group engine.Group) (result.Run, error) {
	return t.run(ctx, group, func(*result.Run) {})
}

// run lets conclude add to a finished run, on rank 0, before it is saved for the last time.
func (t *Trainer) run(ctx context.Context, group engine.Group, conclude func(*result.Run)) (result.Run, error) {
	comm := group.Comm
	plan, err := t.Plan(comm.Size())
	if err != nil {
		return plan, err
	}
	storage, err := backends.Open(comm, backends.Request{Location: t.Set.Dir, API: t.API, Options: t.Backend, Stripe: t.Stripe})
	if err != nil {
		return plan, err
	}
	defer storage.Close()
	active := &training{Trainer: *t, comm: comm, session: engine.Begin(ctx, group.Using(storage), plan, t.Set.Dir)}
	active.ownCache = cluster.Any(comm, active.session.NeedsDirectRereads())
	if err = active.train(ctx); err == nil && comm.Rank() == 0 {
		conclude(active.session.Run)
	}
	active.unmount()
	return active.session.End(err)
}

// CheckHost refuses a run of so many ranks that this host cannot take part in. It needs no data set on disk.
func (t *Trainer) CheckHost(comm *mpi.Comm, ranks int) error {
	if threads := ranks * (t.readers() + 1); comm.InProcess() && threads > maxThreads {
		return exit.Usagef("%d ranks with %d readers each need %d threads, and one process may have %d; lower --np or --readers",
			ranks, t.readers(), threads, maxThreads)
	}
	if t.Set.Format == format.SquashFS {
		return cmp.Or(t.Set.CheckLibrary(), exit.With(exit.Usage, squashfs.CheckMounter()))
	}
	return t.Set.CheckLibrary()
}

func (t *training) train(ctx context.Context) (err error) {
	if err := t.session.Agree(cmp.Or(t.CheckHost(t.comm, t.comm.Size()), t.checkVisible())); err != nil {
		return err
	}
	err = t.openCheckpoints()
	if t.checkpoints != nil {
		defer t.checkpoints.shard.Target.Close()
	}
	if err != nil {
		return err
	}
	if t.session.Hosts.Leads(t.comm.Rank()) {
		t.hostMemory = host.MemoryBytes()
	}
	t.hostMemory = cluster.Sum(t.comm, t.hostMemory)
	t.rereads = t.whyReread()
	t.session.Run.Plan.MemoryBytes = t.rankBytes()
	for epoch := 0; epoch < t.Workload.Epochs && err == nil; epoch++ {
		err = t.runEpoch(ctx, epoch)
	}
	return err
}

// whyReread says what would let the page cache serve an epoch that began cold, and what would help.
func (t *training) whyReread() string {
	set, page := t.Set, int64(os.Getpagesize())
	if set.Format == format.LMDB {
		page /= 2 // A larger value has pages of its own.
	}
	scattered := t.Shuffle && !set.Format.Streamed() && (set.Format.OneFile() || set.Parts < set.Samples)
	switch {
	case set.Repeats:
		return "the folder has several links to the same files, which the page cache serves after the first; put copies in their place"
	case set.HasCompressed() && float64(t.comm.Size()*t.readers()-1) > figures.CachedLimit*float64(set.Parts):
		return "readers that share a compressed shard each read it from its start, which the page cache serves after the first; use more shards or fewer readers"
	case scattered && set.Mean() < page && !t.beyondRAM():
		return "the samples are so small that they share pages, which the page cache serves after the first; use a data set of 5 times the clients' RAM"
	}
	return ""
}

// checkVisible finds, before any clock starts, a host that cannot see the data set.
func (t *training) checkVisible() error {
	for _, path := range []string{t.Set.Path(0), t.Set.Path(t.Set.Parts - 1)} {
		err := t.session.Watch("open", path, func() error { _, err := t.session.Target.Stat(path); return err })
		if errors.Is(err, fs.ErrNotExist) && t.comm.Rank() > 0 {
			return fmt.Errorf("%w; every host must see the data set at this path", err)
		} else if err != nil {
			return err
		}
	}
	return nil
}

func (t *training) newEpoch(number int) *loader.Epoch {
	orderOf := number
	if t.SameOrder {
		orderOf = 0
	}
	epoch := &loader.Epoch{
		Schedule: loader.Schedule{
			Set: t.Set, Order: t.Set.NewOrder(t.Shuffle, t.Seed, orderOf),
			Rank: t.comm.Rank(), Readers: t.readers(), Steps: t.steps(t.comm.Size()), Batch: t.Batch,
		},
		Memory: t.memory(), Ranks: t.comm.Size(), Verify: t.Verify, Synchronous: t.Workload.Readers == 0,
		Compute: t.Compute, Preprocess: t.Preprocess, Seed: t.Seed + uint64(number), Mounted: t.mountRoot,
	}
	if t.checkpoints != nil {
		epoch.CheckpointDue = func(step int64) bool { return t.checkpointDue(number, step, epoch.Steps) }
		epoch.Checkpoint = func(w *engine.Worker, step int64) error { return t.checkpoints.save(w, number, step) }
	}
	epoch.Prepare()
	return epoch
}

func (t *training) runEpoch(ctx context.Context, number int) error {
	evicts := t.Evict == EvictEvery || (t.Evict == EvictFirst && number == 0)
	if t.Set.Format == format.SquashFS && (evicts || number == 0) {
		if err := t.remount(ctx); err != nil {
			return err
		}
	}
	if evicts {
		if err := t.session.Evict(t.filesToEvict); err != nil {
			return err
		}
	}
	epoch := t.newEpoch(number)
	epoch.Cold = evicts
	measured, err := t.measure(epoch, number, evicts)
	if err != nil {
		return err
	}
	t.addFigures(measured, epoch, evicts)
	if number == 0 {
		measured.Warnings = append(measured.Warnings, t.Set.InspectLayout(t.session, &t.Stripe)...)
	}
	return t.session.Add(measured)
}

func (t *training) measure(epoch *loader.Epoch, number int, evicted bool) (*result.Phase, error) {
	bytes := epoch.MaxBytes()
	spec := engine.Spec{
		Name: result.Epoch, Repetition: number, Backend: t.session.Target, Bytes: bytes,
		Workers: t.readers() + 1, BufferBytes: t.bufferBytes(), Inline: t.comm.Size() > 1,
		Reads: &engine.Reads{At: epoch.Places(bytes), Aligned: t.aligned(), Repeats: t.rereads != ""},
		Hints: engine.Hints{Cached: "judge the storage by cold epochs, which are the default", Short: "use a larger data set"},
	}
	if !evicted {
		spec.Accepted = []result.WarningCode{result.CachedRead}
	}
	var direct bool
	measured, err := t.session.Measure(spec, func(w *engine.Worker) error {
		direct = w.Direct()
		return epoch.Run(w)
	})
	// Two readers may want a page at once, so no eviction in between would do.
	if err == nil && t.comm.Rank() == 0 && t.rereads != "" && !direct && !measured.Has(result.MemoryFS) && !measured.Has(result.CachedRead) {
		spec.Disqualify(measured, result.CachedRead, t.rereads+", or read with direct I/O")
	}
	return measured, err
}

// filesToEvict is this rank's share of all files, since its host may read any of them.
func (t *training) filesToEvict(yield func(string) bool) {
	neighbours := t.session.Hosts.Ranks(t.session.Hosts.Of(t.comm.Rank()))
	for file := int64(slices.Index(neighbours, t.comm.Rank())); file < t.Set.Files(); file += int64(len(neighbours)) {
		if !yield(t.Set.Path(file)) {
			return
		}
	}
}
