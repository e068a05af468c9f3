package result

// Training holds the figures of a training run. They follow MLPerf Storage's formulas but
// are MLPerf-like, never official submissions. One rank is one accelerator.
type Training struct {
	Workload string `json:"workload"` // "unet3d", ...; a DLIO file's model name; or "custom"

	Accelerator      string  `json:"accelerator"` // "h100", ...; empty unless the step time is a published one
	BatchSamples     int64   `json:"batch_samples"`
	ComputeSeconds   float64 `json:"compute_seconds" zero:"null"` // of one step; without it there is no utilisation
	Readers          int     `json:"readers"`                     // per rank
	Prefetch         int     `json:"prefetch"`                    // batches that each reader keeps ready
	ThresholdPercent float64 `json:"threshold_percent"`

	// Epochs whose figures are withheld are in no group.
	All  *EpochGroup `json:"all"`  // every epoch; nil if any is withheld
	Cold *EpochGroup `json:"cold"` // nil if no epoch was cold
	Warm *EpochGroup `json:"warm"` // nil if no epoch was warm

	Checkpoints []TrainingCheckpoint `json:"checkpoints"`
	Search      *AcceleratorSearch   `json:"search"` // on the last run of a search, each of whose trials is a run; nil if it found no answer
}

// Headline returns the epochs that speak for the storage: the cold ones where there
// are any. It is nil until an epoch with figures has ended.
func (t *Training) Headline() *EpochGroup {
	if t.Cold != nil {
		return t.Cold
	}
	return t.Warm
}

// Dataset describes the samples that were made or read.
type Dataset struct {
	Workload string `json:"workload"` // that it was made for
	Format   string `json:"format"`
	Source   string `json:"source"` // "generated", "packed" (the user's samples) or "folder" (the user's own files)
	Files    int64  `json:"files"`
	Samples  int64  `json:"samples"`
	Bytes    int64  `json:"bytes"` // of all samples, without the format's framing

	// The rest is set when a data set is made.
	FilesWritten     int64    `json:"files_written" zero:"null"` // fewer than Files after a resumed run
	FilesPerSecond   *float64 `json:"files_per_second"`
	SamplesPerSecond *float64 `json:"samples_per_second"`
}

// EpochFigures holds what an epoch measures beyond its I/O. The phase's Bytes are the
// bytes really read, framing included. Where the phase's rate is withheld, so are its
// utilisation and SamplesPerSecond, Pass and BatchWait.
type EpochFigures struct {
	Steps            int64   `json:"steps"`
	Samples          int64   `json:"samples"`                        // over all ranks
	SamplesPerSecond float64 `json:"samples_per_second" zero:"null"` // summed over ranks
	// Warm says that over 5% of the data was in the clients' caches as the epoch began.
	Warm bool  `json:"warm"`
	Pass *bool `json:"pass"` // utilisation reached the threshold; nil without a utilisation
	// BatchWait is how long accelerators waited for a batch, first steps included.
	BatchWait *Latency `json:"batch_wait"`
	// CheckpointSeconds were spent on checkpoints. They lie outside the phase's Seconds.
	CheckpointSeconds float64 `json:"checkpoint_seconds"`
}

// EpochGroup summarises epochs of one kind. Deviations are of the population.
type EpochGroup struct {
	Epochs                 int      `json:"epochs"`
	AUPercent              *float64 `json:"au_percent"` // the mean; nil without compute time or with one step
	StdDevAUPercent        *float64 `json:"stddev_au_percent"`
	SamplesPerSecond       float64  `json:"samples_per_second"` // all samples over all the time
	StdDevSamplesPerSecond float64  `json:"stddev_samples_per_second"`
	BytesPerSecond         float64  `json:"bytes_per_second"` // total bytes over total time
	Pass                   *bool    `json:"pass"`
}

// TrainingCheckpoint is one checkpoint, written and flushed while the accelerators stood still.
type TrainingCheckpoint struct {
	Epoch   int     `json:"epoch"` // from 0
	Step    int64   `json:"step"`  // steps done in that epoch
	Bytes   int64   `json:"bytes"`
	Seconds float64 `json:"seconds"`
}

// AcceleratorSearch is the answer to how many accelerators the storage keeps busy.
type AcceleratorSearch struct {
	Accelerators int         `json:"accelerators"` // the most that passed; 0 if even one failed
	LimitedBy    SearchLimit `json:"limited_by"`
}

// SearchLimit says what ended an AcceleratorSearch.
type SearchLimit string

// The limits. Only the first makes the answer the storage's maximum.
const (
	LimitedByStorage SearchLimit = "storage" // one more accelerator failed
	LimitedByClient  SearchLimit = "client"  // one more failed for want of cores
	LimitedByRanks   SearchLimit = "ranks"   // every rank passed
	LimitedByDataset SearchLimit = "dataset" // too few samples for more
)
