// Package dlio reads the YAML workload files of DLIO and MLPerf Storage, with the keys
// from before and after February 2025.
package dlio

// Config is a workload file, with DLIO's defaults for the keys that it leaves out.
// Names are lower case. Sizes are bytes and times are seconds.
type Config struct {
	Storage    Storage
	Model      Model
	Workflow   Workflow
	Dataset    Dataset
	Reader     Reader
	Train      Train
	Checkpoint Checkpoint
	AU         float64 // the accelerator utilisation that passes, 0 to 1

	// Unknown lists keys that neither mlior nor DLIO knows, for a note to the user.
	Unknown []string

	lines   map[string]int    // where the file sets each key
	limited map[string]string // the file's values for the keys in onlyAs
}

// Has reports whether the file sets a key, under its old or its new name. The argument
// is the new one, such as "dataset.record_length_bytes".
func (c *Config) Has(key string) bool { return c.lines[key] > 0 }

// Storage is what relative folders lie in.
type Storage struct {
	Type string
	Root string // as written
}

// Model is what a checkpoint holds.
type Model struct {
	Name               string // as written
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

// Layered reports whether a checkpoint holds more than SizeBytes.
func (m *Model) Layered() bool {
	return m.Layers > 0 || len(m.LayerParameters)+len(m.OptimizationGroups) > 0
}

// Workflow says which parts of the workload run.
type Workflow struct {
	GenerateData, Train, Checkpoint bool
}

// Dataset describes the training data.
type Dataset struct {
	Folder, Format            string // Folder is as written
	Files, SamplesPerFile     int64
	Subfolders                int64
	RecordBytes, RecordStdDev float64 // of a whole sample, whichever keys gave its size

	dims        []int64
	elementType string
}

// Reader describes one rank's data loader.
type Reader struct {
	Batch, Threads, Prefetch   int64
	FileShuffle, SampleShuffle string // off, seed or random
	TransferBytes              int64  // 0 if unset
	PreprocessTime             Time   // per sample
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
	AfterEpoch, EpochsBetween, StepsBetween int64
	Writes, Reads                           int64
	TimeBetween                             float64
	Mode                                    string // default or subset
	Folder                                  string // as written
}

func defaults() *Config {
	return &Config{
		Storage: Storage{Type: "local_fs"},
		Model: Model{
			SizeBytes: 10240, Datatype: "fp16", OptimizerDatatype: "fp32", TensorParallel: 1, PipelineParallel: 1,
			Vocab: 32000, Hidden: 2048, FFN: 8192, Heads: 32, KVHeads: 8,
		},
		Workflow: Workflow{Train: true},
		Dataset:  Dataset{Folder: "./data/", Format: "tfrecord", Files: 8, SamplesPerFile: 1, RecordBytes: 65536, elementType: "uint8"},
		Reader: Reader{
			Batch: 1, Threads: 1, Prefetch: 2, FileShuffle: "off", SampleShuffle: "off",
			PreprocessTime: Time{Kind: Normal},
		},
		Train:      Train{Epochs: 1, Seed: 123, SeedChangeEpoch: true, ComputationTime: Time{Kind: Normal}},
		Checkpoint: Checkpoint{AfterEpoch: 1, EpochsBetween: 1, Mode: "default"},
		AU:         0.9,
		lines:      map[string]int{},
		limited:    map[string]string{},
	}
}
