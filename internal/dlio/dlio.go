// Package dlio reads the YAML workload files of DLIO and MLPerf Storage, in the key
// layouts from before and after February 2025.
package dlio

// Config is a workload file, with DLIO's defaults for the keys that it leaves out.
// Names are lower case. Sizes are bytes and times are seconds.
type Config struct {
	Framework  string
	Model      Model
	Workflow   Workflow
	Dataset    Dataset
	Reader     Reader
	Train      Train
	Checkpoint Checkpoint
	AU         float64 // the accelerator utilisation that passes, 0 to 1

	// Unknown lists keys that neither DLIO nor mlior reads, for a note to the user.
	Unknown []string

	given map[string]bool
}

// Has reports whether the file sets a key, in either layout. The key is spelt as in
// the new one: "dataset.record_length_bytes".
func (c *Config) Has(key string) bool { return c.given[key] }

// Model is what a checkpoint holds.
type Model struct {
	Name               string // as written
	Type               string
	SizeBytes          int64
	Layers             int64 // 0 if the model is only a size
	LayerParameters    []int64
	OptimizationGroups []int64
	Datatype           string
	OptimizerDatatype  string

	TensorParallel, PipelineParallel int64
	DataParallel                     int64 // 0: as many as the ranks allow
	ZeroStage                        int64

	Vocab, Hidden, FFN, Heads, KVHeads int64
}

// Workflow says which parts of the workload run.
type Workflow struct {
	GenerateData, Train, Evaluation, Checkpoint bool
}

// Dataset describes the training data.
type Dataset struct {
	Folder, Prefix, Format    string // Folder and Prefix are as written
	Files, SamplesPerFile     int64
	Subfolders                int64
	RecordBytes, RecordStdDev float64
	EvalFiles, EvalSubfolders int64
}

// Reader describes one rank's data loader.
type Reader struct {
	Loader                     string
	Batch, Threads, Prefetch   int64
	FileShuffle, SampleShuffle string // off, seed or random
	ShuffleSize                int64
	TransferBytes              int64 // 0 if unset
	PreprocessTime             Time  // per sample
	Direct                     bool
}

// Train describes the training loop.
type Train struct {
	Epochs          int64
	TotalSteps      int64 // 0: no limit
	Seed            int64
	SeedChangeEpoch bool
	ComputationTime Time // per step
}

// Checkpoint says when checkpoints are saved. A count of 0 means none, or unset.
type Checkpoint struct {
	Folder                                  string // as written
	AfterEpoch, EpochsBetween, StepsBetween int64
	Writes, Reads                           int64
	TimeBetween                             float64
	Mode                                    string // default or subset
}

func defaults() *Config {
	return &Config{
		Framework: "tensorflow",
		Model: Model{
			SizeBytes: 10240, Datatype: "fp16", OptimizerDatatype: "fp32", TensorParallel: 1, PipelineParallel: 1,
			Vocab: 32000, Hidden: 2048, FFN: 8192, Heads: 32, KVHeads: 8,
		},
		Workflow: Workflow{Train: true},
		Dataset:  Dataset{Folder: "./data/", Prefix: "img", Format: "tfrecord", Files: 8, SamplesPerFile: 1, RecordBytes: 65536},
		Reader: Reader{
			Loader: "tensorflow", Batch: 1, Threads: 1, Prefetch: 2, FileShuffle: "off", SampleShuffle: "off",
			ShuffleSize: 1024, PreprocessTime: Time{Kind: Normal},
		},
		Train:      Train{Epochs: 1, Seed: 123, SeedChangeEpoch: true, ComputationTime: Time{Kind: Normal}},
		Checkpoint: Checkpoint{Folder: "./checkpoints/", AfterEpoch: 1, EpochsBetween: 1, Mode: "default"},
		AU:         0.9,
		given:      map[string]bool{},
	}
}
