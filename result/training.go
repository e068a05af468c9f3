package result

// Training holds the figures of a training run, or of the making of a data set, where
// only Workload and Dataset are set. They follow MLPerf Storage's formulas but are
// MLPerf-like, never official submissions. One rank is one accelerator.
type Training struct {
	Workload string  `json:"workload"` // "unet3d", ...; a DLIO file's model name; or "custom"
	Dataset  Dataset `json:"dataset"`

	Accelerator      string  `json:"accelerator,omitempty"` // "h100", ...; empty unless the step time is a published one
	BatchSamples     int64   `json:"batch_samples,omitempty"`
	ComputeSeconds   float64 `json:"compute_seconds,omitempty"` // of one step; without it there is no utilisation
	Readers          int     `json:"readers,omitempty"`         // per rank
	Prefetch         int     `json:"prefetch,omitempty"`        // batches that each reader keeps ready
	ThresholdPercent float64 `json:"threshold_percent,omitempty"`

	All  *EpochGroup `json:"all,omitempty"`  // every epoch, as the rules average them
	Cold *EpochGroup `json:"cold,omitempty"` // nil if no epoch was cold
	Warm *EpochGroup `json:"warm,omitempty"` // nil if no epoch was warm

	Checkpoints []TrainingCheckpoint `json:"checkpoints,omitempty"`
	Search      *AcceleratorSearch   `json:"search,omitempty"` // on the last run of a search, each of whose trials is a run
}

// Headline returns the epochs that speak for the storage: the cold ones where there
// are any. It is nil before the first epoch has ended.
func (t *Training) Headline() *EpochGroup {
	if t.Cold != nil {
		return t.Cold
	}
	return t.Warm
}

// Dataset describes the samples that were made or read.
type Dataset struct {
	Format      string `json:"format"`
	Source      string `json:"source"` // "generated", "packed" (the user's samples) or "folder" (the user's own files)
	Files       int64  `json:"files"`
	Samples     int64  `json:"samples"`
	SampleBytes int64  `json:"sample_bytes"` // of all samples, without the format's framing

	// The rest is set when a data set is made.
	FilesWritten     int64    `json:"files_written,omitempty"` // fewer than Files after a resumed run
	FilesPerSecond   *float64 `json:"files_per_second,omitempty"`
	SamplesPerSecond *float64 `json:"samples_per_second,omitempty"`
}

// EpochFigures holds what an epoch measures beyond its I/O. The phase's Bytes are the
// bytes really read, framing included.
type EpochFigures struct {
	Steps            int64   `json:"steps"`
	Samples          int64   `json:"samples"`            // over all ranks
	SamplesPerSecond float64 `json:"samples_per_second"` // summed over ranks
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
	Epochs           int      `json:"epochs"`
	AUPercent        *float64 `json:"au_percent"` // the mean; nil without compute time or with one step
	AUStdDev         *float64 `json:"au_stddev_percent"`
	SamplesPerSecond float64  `json:"samples_per_second"` // the mean
	SamplesStdDev    float64  `json:"stddev_samples_per_second"`
	BytesPerSecond   float64  `json:"bytes_per_second"` // total bytes over total time
	Pass             *bool    `json:"pass"`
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
	Most int `json:"most"` // that passed; 0 if even one failed
	// Limit says what ended the search: "storage" (one more failed), "client" (one more failed
	// for want of cores), "ranks" (all passed) or "dataset" (too few samples for more).
	// Only "storage" makes Most a maximum.
	Limit string `json:"limit"`
}
