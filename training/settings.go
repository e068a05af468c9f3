package training

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/mlior/mlior/internal/base/exit"
	"github.com/mlior/mlior/internal/base/units"
	"github.com/mlior/mlior/internal/input/dlio"
	"github.com/mlior/mlior/internal/native/aligned"
	"github.com/mlior/mlior/internal/target/backends"
	"github.com/mlior/mlior/internal/target/workdir"
	"github.com/mlior/mlior/internal/workload/flagline"
	"github.com/mlior/mlior/result"
	"github.com/mlior/mlior/training/internal/dataset"
	"github.com/mlior/mlior/training/internal/format"
	"github.com/mlior/mlior/training/internal/preset"
	"github.com/mlior/mlior/training/internal/trainer"
)

// Limits on training.
const (
	maxBatch    = 1 << 24
	maxEpochs   = 1000
	maxPrefetch = 1024
	longestStep = time.Hour

	streamTransfer = 256 * units.KiB // TensorFlow's and NumPy's
	// sizeTolerance is how far the mean sample may be from the workload's and still count as the same.
	sizeTolerance = 0.02
)

// checkpointFlags each imply --checkpoint.
var checkpointFlags = []string{"checkpoint-size", "checkpoint-steps", "checkpoint-epochs", "checkpoint-dir"}

// resolve checks each flag on its own, and reads the workload.
func (t *Train) resolve() (*recipe, error) {
	_, badAccelerator := oneOf("accelerator", t.accelerator, preset.AcceleratorNames())
	err := cmp.Or(
		t.check(), badAccelerator,
		flagline.InRange(t.flags, "batch", t.batch, 1, maxBatch),
		flagline.InRange(t.flags, "compute-time", t.compute, 0, units.Duration(longestStep)),
		flagline.InRange(t.flags, "epochs", t.epochs, 1, maxEpochs),
		flagline.InRange(t.flags, "steps", t.steps, 0, dataset.MaxSamples),
		flagline.InRange(t.flags, "readers", t.readers, 0, maxThreads),
		flagline.InRange(t.flags, "prefetch", t.prefetch, 1, maxPrefetch),
		flagline.InRange(t.flags, "checkpoint-size", t.checkpointSize, 1, units.Size(units.PiB)),
		flagline.InRange(t.flags, "checkpoint-steps", t.checkpointSteps, 1, dataset.MaxSamples),
		flagline.InRange(t.flags, "checkpoint-epochs", t.checkpointEpochs, 1, maxEpochs),
	)
	switch {
	case err != nil:
		return nil, err
	case t.flags.Changed("threshold") && !(t.threshold > 1 && t.threshold <= 100): // this way round refuses NaN
		return nil, exit.Usagef("--threshold %v: use a percentage above 1 and up to 100, such as 90", t.threshold)
	case t.flags.Changed("checkpoint-steps") && t.flags.Changed("checkpoint-epochs"):
		return nil, exit.Usagef("--checkpoint-steps and --checkpoint-epochs both say when to save; give one")
	}
	r, err := t.readRecipe()
	if err == nil && t.generate {
		err = t.checkFile(r, dlio.Generating)
	}
	return r, err
}

// newTrainer applies the flags to the workload, for reading a data set.
func (t *Train) newTrainer(r *recipe, set *dataset.Set) (*trainer.Trainer, error) {
	if preset, found := preset.Find(set.Workload); found && t.workload == "" {
		r = &recipe{Workload: preset}
	}
	training := &trainer.Trainer{
		Set: set, Workload: r.Workload, Prefetch: t.prefetch, Shuffle: t.shuffle, Seed: t.seed, API: t.api,
		Backend: backends.Defaults(), TransferBytes: defaultTransfer, Verify: t.verify, Stripe: t.stripe, Notes: slices.Concat(r.notes, set.Notes),
	}
	if set.Format.Streamed() {
		training.TransferBytes = streamTransfer
	}
	t.setStep(training, r)
	if r.file != nil {
		t.applyDLIO(training, r.file)
	}
	override(t.flags, "epochs", &training.Workload.Epochs, t.epochs)
	override(t.flags, "steps", &training.Workload.Steps, t.steps)
	override(t.flags, "readers", &training.Workload.Readers, t.readers)
	override(t.flags, "threshold", &training.Workload.Threshold, t.threshold)
	override(t.flags, "transfer-size", &training.TransferBytes, int64(t.transfer))
	override(t.flags, "direct", &training.Backend.Direct, t.direct)
	t.compareWithWorkload(training, r)
	err := cmp.Or(t.setAccess(training), t.setCheckpoints(training, r), t.checkTrainer(training), t.checkIdle(training, r))
	if r.file != nil {
		training.Implied = append(training.Implied, fileOptions(training)...)
	}
	if set.Subfolders > 1 {
		training.Implied = append(training.Implied, result.Option{Name: "subfolders", Value: fmt.Sprint(set.Subfolders)})
	}
	return training, err
}

// fileOptions lists what a workload file may set and a run records nowhere else. Two files may
// name the same model, and their runs must not be taken for repetitions of one test.
func fileOptions(training *trainer.Trainer) (options []result.Option) {
	add := func(name string, differs bool, value string) {
		if differs {
			options = append(options, result.Option{Name: name, Value: value})
		}
	}
	w, saves := &training.Workload, training.CheckpointDir != ""
	add("prefetch", training.Prefetch != defaultPrefetch, fmt.Sprint(training.Prefetch))
	add("shuffle", !training.Shuffle, "false")
	add("seed-change-epoch", training.Shuffle && training.SameOrder, "false")
	add("steps", w.Steps > 0, fmt.Sprint(w.Steps))
	add("threshold", w.Threshold != preset.Custom().Threshold, fmt.Sprint(w.Threshold))
	add("compute-time-draw", training.Compute.StdDev > 0, training.Compute.String())
	add("preprocess-time", training.Preprocess.Mean > 0 || training.Preprocess.StdDev > 0, training.Preprocess.String())
	add("checkpoint-size", saves, fmt.Sprint(w.Checkpoints.Bytes))
	add("checkpoint-steps", saves && w.Checkpoints.EverySteps > 0, fmt.Sprint(w.Checkpoints.EverySteps))
	add("checkpoint-epochs", saves && w.Checkpoints.EverySteps == 0, fmt.Sprint(w.Checkpoints.EveryEpochs))
	return options
}

func (t *Train) setStep(training *trainer.Trainer, r *recipe) {
	asked := strings.ToLower(strings.TrimSpace(t.accelerator))
	step := r.Accelerator(asked)
	training.Accelerator, training.Batch, training.Compute = step.Name, step.Batch, dlio.Time{Mean: step.Compute.Seconds()}
	if r.file != nil {
		training.Compute = r.file.Train.ComputationTime
	}
	override(t.flags, "batch", &training.Batch, t.batch)
	override(t.flags, "compute-time", &training.Compute, dlio.Time{Mean: time.Duration(t.compute).Seconds()})
	const remedy = "; set the right one with --compute-time"
	switch {
	case t.flags.Changed("compute-time") || training.Compute.Mean == 0:
		training.Accelerator = ""
	case training.Batch != step.Batch:
		training.Accelerator = ""
		training.Unlike = append(training.Unlike, fmt.Sprintf("the step time is that of a batch of %d, not of %d", step.Batch, training.Batch)+remedy)
	case step.Name != asked && t.flags.Changed("accelerator"):
		training.Unlike = append(training.Unlike, fmt.Sprintf("the step time is the %s's, not one published for the %s", cmp.Or(step.Name, "workload file"), asked)+remedy)
	}
}

// applyDLIO takes from a workload file what no flag has set.
func (t *Train) applyDLIO(training *trainer.Trainer, file *dlio.Config) {
	reader := file.Reader
	training.Preprocess, training.SameOrder, training.Backend.Direct = reader.PreprocessTime, !file.Train.SeedChangeEpoch, reader.Direct
	training.TransferBytes = cmp.Or(reader.TransferBytes, training.TransferBytes)
	if !t.flags.Changed("prefetch") {
		training.Prefetch = int(max(1, math.Ceil(float64(reader.Prefetch)/float64(max(1, reader.Threads)))))
	}
	if !t.flags.Changed("shuffle") {
		training.Shuffle = reader.FileShuffle != "off" || reader.SampleShuffle != "off"
	}
	if !t.flags.Changed("seed") {
		training.Seed = uint64(file.Train.Seed)
	}
	if !t.flags.Changed("api") && file.Dataset.Format == "mmap_indexed_binary" {
		training.API = "MMAP"
	}
}

// compareWithWorkload says where the data set is not the workload's.
func (t *Train) compareWithWorkload(training *trainer.Trainer, r *recipe) {
	set, named := training.Set, len(r.Accelerators) > 0
	size := r.Shape.SampleBytes
	if !named {
		size = int64(t.sampleSize)
	}
	if size > 0 && math.Abs(float64(set.Mean())/float64(size)-1) > sizeTolerance {
		differs := fmt.Sprintf("the samples average %s, not the workload's %s", units.Bytes(set.Mean()), units.Bytes(size))
		training.Implied = append(training.Implied, result.Option{Name: "sample-size", Value: fmt.Sprint(set.Mean())})
		if set.Mean() < size {
			training.Unlike = append(training.Unlike, differs+"; use a data set with samples of that size, as a larger --scale makes")
		} else {
			training.Notes = append(training.Notes, differs+", so its utilisation would differ")
		}
	}
	if r.Name == "dlrm" && r.file == nil {
		training.Notes = append(training.Notes, "dlrm is not in MLPerf Storage; here a sample is one stored batch of 2,048 rows, and the GPU of its step time is not published")
	}
}

func (t *Train) setAccess(training *trainer.Trainer) (err error) {
	if strings.EqualFold(training.API, "pread") {
		training.API = "POSIX"
	}
	if training.API, err = oneOf("api", training.API, []string{"POSIX", "MMAP"}); err != nil {
		return err
	}
	training.Evict, err = t.eviction()
	training.Describe = func() ([]result.Option, string) { return flagline.Describe(t.flags, result.Option{Name: "find-max"}) }
	switch direct := training.Backend.Direct; {
	case direct && training.Set.Format.OneWriter():
		return exit.Usagef("--direct: format %s is always read through the page cache; leave it out, since --evict-when every, the default, empties that cache", training.Set.Format)
	case direct && training.TransferBytes%aligned.Alignment != 0:
		return exit.Usagef("--transfer-size %d: with --direct, use a multiple of 4K", training.TransferBytes)
	case training.Set.Format == format.LMDB && t.flags.Changed("api") && training.API != "MMAP":
		return exit.Usagef("--api %s: the LMDB library always maps its file; leave --api out", t.api)
	}
	return err
}

func (t *Train) eviction() (trainer.Eviction, error) {
	name, err := oneOf("evict-when", t.evict, []string{string(trainer.EvictEvery), string(trainer.EvictFirst), string(trainer.EvictNever)})
	switch when := trainer.Eviction(name); {
	case !t.warm || when != trainer.EvictEvery:
		return when, err
	case t.flags.Changed("evict-when"):
		return when, exit.Usagef("--warm keeps the cache that --evict-when every empties; give one")
	}
	return trainer.EvictFirst, nil
}

func (t *Train) setCheckpoints(training *trainer.Trainer, r *recipe) error {
	wanted := (r.file != nil && r.file.Workflow.Checkpoint) || flagline.FirstGiven(t.flags, checkpointFlags...) != ""
	if override(t.flags, "checkpoint", &wanted, t.checkpoint); !wanted {
		return nil
	}
	when, set := &training.Workload.Checkpoints, training.Set
	when.Bytes = clamped(math.Ceil(float64(when.Bytes) * min(1, set.Scale)))
	override(t.flags, "checkpoint-size", &when.Bytes, int64(t.checkpointSize))
	override(t.flags, "checkpoint-steps", &when.EverySteps, t.checkpointSteps)
	if t.flags.Changed("checkpoint-epochs") {
		when.EverySteps, when.AfterEpoch, when.EveryEpochs = 0, t.checkpointEpochs, t.checkpointEpochs
	}
	if r.file != nil && r.file.Model.Layered() && !t.flags.Changed("checkpoint-size") {
		return exit.Usagef("%s sizes its checkpoint by the model's layers; give --checkpoint-size, which mlior checkpoint --dry-run --model works out, or --checkpoint=false", t.workload)
	}
	if when.Bytes <= 0 {
		return exit.Usagef("the workload %s has no checkpoint size; give --checkpoint-size", r.Name)
	}
	dir := t.checkpointDir
	if dir == "" && t.dir == "" && r.file != nil {
		var err error
		if dir, err = r.file.CheckpointFolder(); err != nil {
			return exit.Usagef("%s: %w, or give --checkpoint-dir", t.workload, err)
		}
	}
	training.CheckpointDir = workdir.Clean(cmp.Or(dir, set.Dir))
	if set.Origin == dataset.Folder && workdir.Holds(set.Dir, training.CheckpointDir) {
		return exit.Usagef("%s holds your own files and is only read; give a --checkpoint-dir outside it, or --checkpoint=false", set.Dir)
	}
	return t.checkFile(r, dlio.Saving)
}

// checkTrainer holds a workload file to the flags' limits, and refuses flags that need a utilisation where there is none.
func (t *Train) checkTrainer(training *trainer.Trainer) error {
	w := &training.Workload
	for _, value := range []struct {
		key                string
		value, least, most int64
	}{
		{"reader.batch_size", training.Batch, 1, maxBatch}, {"reader.read_threads", int64(w.Readers), 0, maxThreads},
		{"reader.prefetch_size", int64(training.Prefetch), 1, maxPrefetch}, {"reader.transfer_size", training.TransferBytes, 1, largestTransfer},
		{"train.epochs", int64(w.Epochs), 1, maxEpochs}, {"train.computation_time", clamped(training.Compute.Mean), 0, int64(longestStep.Seconds())},
	} {
		if value.value < value.least || value.value > value.most {
			return exit.Usagef("%s: %s is %d; use %d to %d", t.workload, value.key, value.value, value.least, value.most)
		}
	}
	flag := "find-max"
	if !t.findMax {
		flag = "require-pass"
	}
	if (t.findMax || t.requirePass) && (training.Compute.Mean == 0 || w.Steps == 1 || training.Set.Samples < 2*training.Batch) {
		return exit.Usagef("--%s needs a utilisation, which needs a --compute-time or --workload, and two steps in an epoch", flag)
	}
	return nil
}
