package training

import (
	"cmp"
	"fmt"
	"math"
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
	// sizeTolerance is how far the mean sample may be from the workload's without a note.
	sizeTolerance = 0.02
)

// resolve checks each flag on its own, and reads the workload.
func (t *Train) resolve() (*recipe, error) {
	o := &t.options
	_, badAccelerator := oneOf("accelerator", t.accelerator, preset.AcceleratorNames())
	err := cmp.Or(
		t.check(), badAccelerator,
		inRange(o, "batch", t.batch, 1, maxBatch),
		inRange(o, "compute-time", t.compute, 0, units.Duration(longestStep)),
		inRange(o, "epochs", t.epochs, 1, maxEpochs),
		inRange(o, "steps", t.steps, 0, dataset.MaxSamples),
		inRange(o, "readers", t.readers, 0, maxThreads),
		inRange(o, "prefetch", t.prefetch, 1, maxPrefetch),
		inRange(o, "checkpoint-size", t.checkpointSize, 1, units.Size(units.PiB)),
		inRange(o, "checkpoint-steps", t.checkpointSteps, 1, dataset.MaxSamples),
		inRange(o, "checkpoint-epochs", t.checkpointEpochs, 1, maxEpochs),
	)
	switch {
	case err != nil:
		return nil, err
	case t.given("threshold") && !(t.threshold > 1 && t.threshold <= 100): // this way round refuses NaN
		return nil, exit.Usagef("--threshold %v: use a percentage above 1 and up to 100, such as 90", t.threshold)
	case t.given("checkpoint-steps") && t.given("checkpoint-epochs"):
		return nil, exit.Usagef("--checkpoint-steps and --checkpoint-epochs both say when to save; give one")
	}
	return readRecipe(t.workload)
}

// job applies the flags to the workload, for reading a data set.
func (t *Train) job(r *recipe, set *dataset.Set) (*trainer.Trainer, error) {
	if preset, found := preset.Find(set.Workload); found && t.workload == "" {
		r = &recipe{Workload: preset}
	}
	job := &trainer.Trainer{
		Set: set, Workload: r.Workload, Prefetch: t.prefetch, Shuffle: t.shuffle, Seed: t.seed, API: t.api,
		Backend: backends.Defaults(), TransferBytes: defaultTransfer, Verify: t.verify, Stripe: t.stripe, Notes: r.notes,
	}
	if set.Format.Streamed() {
		job.TransferBytes = streamTransfer
	}
	t.setStep(job, r)
	if r.file != nil {
		t.applyDLIO(job, r.file)
	}
	o := &t.options
	override(o, "epochs", &job.Workload.Epochs, t.epochs)
	override(o, "steps", &job.Workload.Steps, t.steps)
	override(o, "readers", &job.Workload.Readers, t.readers)
	override(o, "threshold", &job.Workload.Threshold, t.threshold)
	override(o, "transfer-size", &job.TransferBytes, int64(t.transfer))
	override(o, "direct", &job.Backend.Direct, t.direct)
	t.addNotes(job, r)
	return job, cmp.Or(t.setAccess(job), t.setCheckpoints(job, r), t.checkJob(job))
}

func (t *Train) setStep(job *trainer.Trainer, r *recipe) {
	asked := strings.ToLower(strings.TrimSpace(t.accelerator))
	step := r.Accelerator(asked)
	job.Accelerator, job.Batch, job.Compute = step.Name, step.Batch, dlio.Time{Mean: step.Compute.Seconds()}
	if r.file != nil {
		job.Compute = r.file.Train.ComputationTime
	}
	override(&t.options, "batch", &job.Batch, t.batch)
	override(&t.options, "compute-time", &job.Compute, dlio.Time{Mean: time.Duration(t.compute).Seconds()})
	switch {
	case t.given("compute-time"):
		job.Accelerator = ""
	case step.Name != "" && job.Batch != step.Batch:
		job.Accelerator = ""
		job.Notes = append(job.Notes, fmt.Sprintf("the step time is that of a batch of %d on the %s; set the one for --batch %d with --compute-time", step.Batch, step.Name, job.Batch))
	case step.Name != "" && step.Name != asked:
		job.Notes = append(job.Notes, fmt.Sprintf("%s has no published step time for the %s, so the %s's is used; set another with --compute-time", r.Name, asked, step.Name))
	case step.Name == "" && t.given("accelerator"):
		job.Notes = append(job.Notes, "--accelerator "+asked+" has no effect: only the named workloads have published step times")
	}
}

// applyDLIO takes from a workload file what no flag has set.
func (t *Train) applyDLIO(job *trainer.Trainer, file *dlio.Config) {
	reader := file.Reader
	job.Preprocess, job.SameOrder, job.Backend.Direct = reader.PreprocessTime, !file.Train.SeedChangeEpoch, reader.Direct
	job.TransferBytes = cmp.Or(reader.TransferBytes, job.TransferBytes)
	if !t.given("prefetch") {
		job.Prefetch = int(max(1, math.Ceil(float64(reader.Prefetch)/float64(max(1, reader.Threads)))))
	}
	if !t.given("shuffle") {
		job.Shuffle = reader.FileShuffle != "off" || reader.SampleShuffle != "off"
	}
	if !t.given("seed") {
		job.Seed = uint64(file.Train.Seed)
	}
	if !t.given("api") && file.Dataset.Format == "mmap_indexed_binary" {
		job.API = "MMAP"
	}
}

// addNotes says where the data set is not the workload's.
func (t *Train) addNotes(job *trainer.Trainer, r *recipe) {
	set, named := job.Set, len(r.Accelerators) > 0
	size := r.Shape.SampleBytes
	if !named {
		size = int64(t.sampleSize)
	}
	if size > 0 && math.Abs(float64(set.Mean())/float64(size)-1) > sizeTolerance {
		job.Notes = append(job.Notes, fmt.Sprintf("the samples average %s, not the workload's %s, so its utilisation would differ", units.Bytes(set.Mean()), units.Bytes(size)))
	}
	if r.Name == "dlrm" && r.file == nil {
		job.Notes = append(job.Notes, "dlrm is not in MLPerf Storage; here a sample is one stored batch of 2,048 rows, and the GPU of its step time is not published")
	}
}

func (t *Train) setAccess(job *trainer.Trainer) (err error) {
	if strings.EqualFold(job.API, "pread") {
		job.API = "POSIX"
	}
	if job.API, err = oneOf("api", job.API, []string{"POSIX", "MMAP"}); err != nil {
		return err
	}
	job.Evict, err = t.eviction()
	job.Describe = func() ([]result.Option, string) { return flagline.Describe(t.flags, result.Option{Name: "find-max"}) }
	switch direct := job.Backend.Direct; {
	case direct && job.Set.Format.OneWriter():
		return exit.Usagef("--direct: format %s is always read through the page cache; leave it out, since --evict-when every, the default, empties that cache", job.Set.Format)
	case direct && job.TransferBytes%aligned.Alignment != 0:
		return exit.Usagef("--transfer-size %d: with --direct, use a multiple of 4K", job.TransferBytes)
	case job.Set.Format == format.LMDB && t.given("api") && job.API != "MMAP":
		return exit.Usagef("--api %s: the LMDB library always maps its file; leave --api out", t.api)
	}
	return err
}

func (t *Train) eviction() (trainer.Eviction, error) {
	name, err := oneOf("evict-when", t.evict, []string{string(trainer.EvictEvery), string(trainer.EvictFirst), string(trainer.EvictNever)})
	switch when := trainer.Eviction(name); {
	case !t.warm || when != trainer.EvictEvery:
		return when, err
	case t.given("evict-when"):
		return when, exit.Usagef("--warm keeps the cache that --evict-when every empties; give one")
	}
	return trainer.EvictFirst, nil
}

func (t *Train) setCheckpoints(job *trainer.Trainer, r *recipe) error {
	wanted := (r.file != nil && r.file.Workflow.Checkpoint) || t.firstGiven("checkpoint-size", "checkpoint-steps", "checkpoint-epochs", "checkpoint-dir") != ""
	if override(&t.options, "checkpoint", &wanted, t.checkpoint); !wanted {
		return nil
	}
	when, set := &job.Workload.Checkpoints, job.Set
	when.Bytes = clamped(math.Ceil(float64(when.Bytes) * min(1, set.Scale)))
	override(&t.options, "checkpoint-size", &when.Bytes, int64(t.checkpointSize))
	override(&t.options, "checkpoint-steps", &when.EverySteps, t.checkpointSteps)
	if t.given("checkpoint-epochs") {
		when.EverySteps, when.AfterEpoch, when.EveryEpochs = 0, t.checkpointEpochs, t.checkpointEpochs
	}
	if r.file != nil && r.file.Model.Layers > 0 && !t.given("checkpoint-size") {
		return exit.Usagef("%s sizes its checkpoint by the model's layers; give --checkpoint-size, which mlior checkpoint --dry-run --model works out, or --checkpoint=false", t.workload)
	}
	if when.Bytes <= 0 {
		return exit.Usagef("the workload %s has no checkpoint size; give --checkpoint-size", r.Name)
	}
	job.CheckpointDir = workdir.Clean(cmp.Or(t.checkpointDir, set.Dir))
	if set.Origin == dataset.Folder && workdir.Holds(set.Dir, job.CheckpointDir) {
		return exit.Usagef("%s holds your own files and is only read; give a --checkpoint-dir outside it, or --checkpoint=false", set.Dir)
	}
	return nil
}

// checkJob holds a workload file to the flags' limits, and refuses flags that need a utilisation where there is none.
func (t *Train) checkJob(job *trainer.Trainer) error {
	w := &job.Workload
	for _, value := range []struct {
		key                string
		value, least, most int64
	}{
		{"reader.batch_size", job.Batch, 1, maxBatch}, {"reader.read_threads", int64(w.Readers), 0, maxThreads},
		{"reader.prefetch_size", int64(job.Prefetch), 1, maxPrefetch}, {"reader.transfer_size", job.TransferBytes, 512, largestTransfer},
		{"train.epochs", int64(w.Epochs), 1, maxEpochs}, {"train.computation_time", clamped(job.Compute.Mean), 0, int64(longestStep.Seconds())},
	} {
		if value.value < value.least || value.value > value.most {
			return exit.Usagef("%s: %s is %d; use %d to %d", t.workload, value.key, value.value, value.least, value.most)
		}
	}
	flag := "find-max"
	if !t.findMax {
		flag = "require-pass"
	}
	if (t.findMax || t.requirePass) && (job.Compute.Mean == 0 || w.Steps == 1 || job.Set.Samples < 2*job.Batch) {
		return exit.Usagef("--%s needs a utilisation, which needs a --compute-time or --workload, and two steps in an epoch", flag)
	}
	return nil
}
