package training

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"path/filepath"
	"strings"

	"github.com/spf13/pflag"

	"github.com/mlior/mlior/internal/base/exit"
	"github.com/mlior/mlior/internal/base/units"
	"github.com/mlior/mlior/internal/cluster"
	"github.com/mlior/mlior/internal/engine"
	"github.com/mlior/mlior/internal/target/workdir"
	"github.com/mlior/mlior/result"
	"github.com/mlior/mlior/training/internal/dataset"
	"github.com/mlior/mlior/training/internal/maker"
	"github.com/mlior/mlior/training/internal/preset"
	"github.com/mlior/mlior/training/internal/report"
	"github.com/mlior/mlior/training/internal/trainer"
)

const defaultPrefetch = 2 // PyTorch's

// Train reads a data set as training would. Ranks may share it, and must not change it while they run.
type Train struct {
	options
	accelerator, api, evict   string
	batch, steps              int64
	compute                   units.Duration
	epochs, readers, prefetch int
	threshold                 float64
	shuffle, direct, verify   bool
	findMax, requirePass      bool
	generate, keep, warm      bool

	checkpoint       bool
	checkpointSize   units.Size
	checkpointSteps  int64
	checkpointEpochs int
	checkpointDir    string
}

// newTrain returns the defaults of `mlior train`.
func newTrain() *Train {
	t := &Train{}
	f := t.addFlags("train")
	f.StringVar(&t.accelerator, "accelerator", "h100", "`name` of the accelerator whose published batch size and step time to use: "+strings.Join(preset.AcceleratorNames(), ", "))
	f.Int64Var(&t.batch, "batch", 0, "samples that each accelerator takes in a step (default: the workload's, or 1)")
	f.Var(&t.compute, "compute-time", "length of a step's compute; 0 reads as fast as it can (default: the workload's, or 0)")
	f.IntVar(&t.epochs, "epochs", 0, "passes over the data set (default: the workload's, or 2)")
	f.Int64Var(&t.steps, "steps", 0, "end each epoch after this many steps; 0 for no limit")
	f.Float64Var(&t.threshold, "threshold", 0, "utilisation that passes, in `percent` (default: the workload's, or 90)")
	f.IntVar(&t.readers, "readers", 0, "reader threads of each accelerator; 0 reads only between steps (default: the workload's, or 4)")
	f.IntVar(&t.prefetch, "prefetch", defaultPrefetch, "batches that each reader keeps ready")
	f.BoolVar(&t.shuffle, "shuffle", true, "take the samples in a new random order each epoch")
	f.Uint64Var(&t.seed, "seed", defaultSeed, "seed of the shuffle")
	f.StringVar(&t.api, "api", "POSIX", "`name` of the back end: POSIX or MMAP")
	f.BoolVar(&t.direct, "direct", false, "direct I/O, past the page cache")
	f.Var(&t.transfer, "transfer-size", "bytes in each call, at most (default: 256K for npz, tfrecord and tar, else 4M)")
	f.BoolVar(&t.warm, "warm", false, "let the epochs after the first keep the page cache; short for --evict-when first")
	f.StringVar(&t.evict, "evict-when", string(trainer.EvictEvery), "`when` to drop the data set from the page cache: before every epoch, before the first, or never")
	f.BoolVar(&t.verify, "verify", true, "check every sample as it is read")
	f.BoolVar(&t.findMax, "find-max", false, "search for the most accelerators that pass, among the ranks or, with just one, by starting more")
	f.BoolVar(&t.requirePass, "require-pass", false, "exit 4 unless utilisation reaches the threshold")
	f.BoolVar(&t.generate, "generate", false, "make the data set first, and remove it afterwards")
	f.BoolVar(&t.keep, "keep", false, "keep the data set that --generate made on disk")
	f.BoolVar(&t.checkpoint, "checkpoint", false, "save the workload's checkpoints during training; the other checkpoint flags imply it")
	f.Var(&t.checkpointSize, "checkpoint-size", "size of a checkpoint, over all ranks")
	f.Int64Var(&t.checkpointSteps, "checkpoint-steps", 0, "save a checkpoint every so many steps")
	f.IntVar(&t.checkpointEpochs, "checkpoint-epochs", 0, "save a checkpoint every so many epochs")
	f.StringVar(&t.checkpointDir, "checkpoint-dir", "", "`folder` for checkpoints (default: --dir, if mlior made that data set)")
	return t
}

// Flags returns the settings, under the names that the command gives them.
func (t *Train) Flags() *pflag.FlagSet { return t.flags }

// maker returns the maker of the data set that --generate asks for.
func (t *Train) maker(set *dataset.Set) *maker.Maker {
	set.Temporary = !t.keep
	return &maker.Maker{Set: set, Threads: defaultThreads, TransferBytes: defaultTransfer, Stripe: t.stripe, Force: t.force}
}

// plan returns the planned runs and the data set's folder.
func (t *Train) plan(ranks int) ([]result.Run, string, error) {
	r, err := t.resolve()
	if err != nil {
		return nil, "", err
	}
	set, err := t.expected(r)
	if err != nil {
		return nil, "", err
	}
	training, err := t.newTrainer(r, set)
	if err != nil {
		return nil, "", err
	}
	run, err := training.Preview(t.firstRanks(ranks))
	if err != nil {
		return nil, "", err
	}
	if t.generate {
		return []result.Run{t.planOf(t.maker(set), r, ranks), run}, set.Dir, nil
	}
	return []result.Run{run}, set.Dir, nil
}

// firstRanks is how many ranks train first.
func (t *Train) firstRanks(ranks int) int {
	if t.findMax {
		return 1
	}
	return ranks
}

// Plan checks the settings and returns the runs that they ask for: the making of the
// data set with --generate, and the training, or the first trial of --find-max. It reads
// what the folder holds and writes nothing. Where the folder holds nothing yet, it plans
// for the data set that the flags describe; if they describe none, the error is fs.ErrNotExist.
func (t *Train) Plan(ranks int) ([]result.Run, error) {
	runs, _, err := t.plan(ranks)
	return runs, err
}

// Describe prints the plan.
func (t *Train) Describe(w io.Writer, ranks int) error {
	runs, dir, err := t.plan(ranks)
	describeRuns(w, runs, dir)
	return err
}

// RunOn trains, after making the data set if --generate asks for that.
func (b trainBenchmark) RunOn(ctx context.Context, group engine.Group) (err error) {
	comm := group.Comm
	r, training, err := b.prepare(ctx, group)
	if err != nil {
		return err
	}
	claim := new(dataset.Claim)
	defer func() { claim.Release() }()
	if b.generate {
		making := b.maker(training.Set)
		claim = &making.Claim
		tidy, failure := b.makeSet(ctx, group, making, r)
		defer func() { err = cmp.Or(err, tidy()) }()
		if failure != nil {
			return failure
		}
		if comm.Rank() == 0 {
			fmt.Fprintln(group.Out)
		}
	}
	// A data set that this run will remove stays its own, and a user's folder is never changed.
	if removes := b.generate && training.Set.Temporary; comm.Rank() == 0 && !removes && training.Set.Origin != dataset.Folder {
		err = claim.ToRead(training.Set.Dir)
	}
	if err = cluster.Agree(comm, err); err != nil {
		return err
	}
	last, err := b.train(ctx, group, training)
	if err == nil && b.requirePass && comm.Rank() == 0 {
		err = unmet(last)
	}
	return cluster.Agree(comm, err)
}

// prepare is collective, and finds all that is wrong with the settings before anything is written.
func (t *Train) prepare(ctx context.Context, group engine.Group) (*recipe, *trainer.Trainer, error) {
	comm := group.Comm
	r, err := t.resolve()
	if err == nil && t.folder(r) == "" {
		err = errNoDir
	}
	if err == nil && t.generate && comm.Rank() == 0 {
		err = t.checkDir(r)
	}
	if err = cluster.Agree(comm, err); err != nil {
		return nil, nil, err
	}
	set, err := t.shared(ctx, group, r)
	var training *trainer.Trainer
	if err == nil {
		training, err = t.newTrainer(r, set)
	}
	if err == nil {
		_, err = training.Plan(t.firstRanks(comm.Size()))
	}
	if err == nil {
		err = training.CheckHost(comm, t.firstRanks(comm.Size()))
	}
	if err == nil && comm.Rank() == 0 {
		err = cmp.Or(t.stripe.Check(set.Dir), t.checkCheckpointDir(training))
	}
	return r, training, cluster.Agree(comm, err)
}

// checkCheckpointDir holds --checkpoint-dir to the rule for --dir. The data set's folder may be yet to come.
func (t *Train) checkCheckpointDir(training *trainer.Trainer) error {
	dir := training.CheckpointDir
	if dir == "" || workdir.Holds(training.Set.Dir, dir) || workdir.Check(dir) == nil {
		return nil
	}
	name := "--checkpoint-dir"
	if t.checkpointDir == "" {
		if name = t.workload + ": checkpoint.checkpoint_folder"; !filepath.IsAbs(dir) {
			return nil // It is made whole, as DLIO makes it.
		}
	}
	return exit.Usagef("%s %s: it is neither a folder nor a new name in one; create it, or mount the file system", name, dir)
}

// train returns, on rank 0, the run or a search's last trial.
func (t *Train) train(ctx context.Context, group engine.Group, training *trainer.Trainer) (last *result.Run, err error) {
	out := io.Discard
	if group.Comm.Rank() == 0 {
		out = group.Out
	}
	plan, _ := training.Plan(1) // prepare has checked it
	report.Heading(out, &plan, training.Set.Dir)
	if t.findMax {
		report.TrialHeading(out)
		err = training.FindMax(ctx, group, func(run *result.Run) {
			report.Trial(out, run)
			last = run
		})
		return last, err
	}
	run, err := training.Run(ctx, group)
	report.Epochs(out, &run)
	return &run, err
}

func unmet(run *result.Run) error {
	figures := run.Training
	switch pass := trainer.Verdict(figures); {
	case figures.All == nil:
		return exit.Unmetf("an epoch has no figures, so no pass was shown (--require-pass)")
	case pass == nil:
		return exit.Unmetf("no pass was shown (--require-pass): %s", trainer.WhyNoVerdict(run))
	case *pass || (figures.Search != nil && figures.Search.Accelerators > 0):
		return nil
	default:
		return exit.Unmetf("utilisation is %s, under the threshold of %g%% (--require-pass)",
			report.Percent(new(min(*figures.Headline().AUPercent, *figures.All.AUPercent))), figures.ThresholdPercent)
	}
}
