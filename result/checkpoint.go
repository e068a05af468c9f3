package result

// Checkpoint holds the figures of a checkpoint run. Its saves and loads are also the
// run's phases, in the same order, with their warnings and latencies.
type Checkpoint struct {
	Model  string `json:"model"`  // a built-in name or a config's; empty for a plain size
	Layout string `json:"layout"` // as --layout spells it
	// Shards is how many ranks of the training job write. They are spread over the run's ranks.
	Shards int `json:"shards"`
	// LoadShards is how many restore. If it differs from Shards, the load reshards and
	// may read more bytes than were saved.
	LoadShards    int          `json:"load_shards"`
	MinShardBytes int64        `json:"min_shard_bytes"`
	MaxShardBytes int64        `json:"max_shard_bytes"`
	Parallelism   *Parallelism `json:"parallelism"` // nil for a plain size
	Subset        bool         `json:"subset"`      // only the job's first ranks ran
	Async         bool         `json:"async"`
	Folder        string       `json:"folder"` // where checkpoints stay after the run; else empty

	Saves []CheckpointPass `json:"saves"`
	Loads []CheckpointPass `json:"loads"`
	// Save is the time until a checkpoint is durable, Stall the time that training
	// waits, Load the time to restore. Save and Stall are equal unless Async. They leave
	// out passes whose phase is Withheld, and are nil if no pass is left.
	Save  *Spread `json:"save"`
	Stall *Spread `json:"stall"`
	Load  *Spread `json:"load"`

	// GapSeconds runs from the commit of the checkpoint that was loaded first to the start of that load.
	GapSeconds *float64 `json:"gap_seconds"`

	// WriteReadRatio is the save rate over the load rate; buyers ask for 0.5 or more.
	// Where it would mislead it is nil, and RatioWithheld says why.
	WriteReadRatio *float64        `json:"write_read_ratio"`
	RatioWithheld  string          `json:"ratio_withheld"`
	Cost           *CheckpointCost `json:"cost"` // nil without --mtbf, or if a pass is Withheld
}

// Parallelism says how a model is split over the ranks of a training job.
type Parallelism struct {
	Tensor    int `json:"tensor"`
	Pipeline  int `json:"pipeline"`
	Data      int `json:"data"`
	ZeroStage int `json:"zero_stage"`
}

// CheckpointPass is one save or one load.
type CheckpointPass struct {
	Step  int   `json:"step"` // which checkpoint, from 1
	Bytes int64 `json:"bytes"`
	// Seconds runs until the slowest shard is loaded, or until a save is committed and
	// durable. For an asynchronous save it includes the copy to host memory.
	Seconds      float64  `json:"seconds"`
	StallSeconds *float64 `json:"stall_seconds"` // saves with a rate: how long training waits
	CopySeconds  *float64 `json:"copy_seconds"`  // asynchronous saves: staging to host memory

	SlowestShard        int     `json:"slowest_shard"`
	SlowestHost         string  `json:"slowest_host"` // where that shard ran
	SlowestShardSeconds float64 `json:"slowest_shard_seconds"`
	MedianShardSeconds  float64 `json:"median_shard_seconds"`
}

// Spread describes the seconds that several saves or loads took.
type Spread struct {
	Repetitions   int     `json:"repetitions"`
	MeanSeconds   float64 `json:"mean_seconds"`
	MinSeconds    float64 `json:"min_seconds"`
	MaxSeconds    float64 `json:"max_seconds"`
	StdDevSeconds float64 `json:"stddev_seconds"` // of the population
}

// CheckpointCost is the Young/Daly estimate of what checkpoints and failures cost a training job.
type CheckpointCost struct {
	MTBFSeconds     float64 `json:"mtbf_seconds"`
	IntervalSeconds float64 `json:"interval_seconds"` // the best time between saves
	LostShare       float64 `json:"lost_share"`       // of training time, 0 to 1
	// RestartSeconds is the load time that each failure adds; nil if no sound load was measured.
	RestartSeconds *float64 `json:"restart_seconds"`
}
