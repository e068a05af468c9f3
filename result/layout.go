package result

// Layout records the striping that was asked for and the striping that the files got.
// Layouts are written as lfs setstripe options.
type Layout struct {
	FileSystem    string `json:"file_system"`    // "Lustre" or "BeeGFS"
	ClientVersion string `json:"client_version"` // empty if unknown
	Asked         string `json:"asked"`          // empty if inherited
	// Got is the commonest layout that was read back, and Others are the rest.
	Got    string   `json:"got"`
	Others []string `json:"others"`
	// Files counts the files that were read back. Sampled says that the run had more.
	Files   int64 `json:"files"`
	Sampled bool  `json:"sampled"`
	// TargetsUsed lists the OSTs or BeeGFS targets that hold data of those files.
	TargetsUsed []int `json:"targets_used"`
	// TargetsAvailable counts the active targets, or those of the files' pool.
	TargetsAvailable *int      `json:"targets_available"`
	Locks            string    `json:"locks"` // "default", "ignore" or "group"
	HybridIO         *HybridIO `json:"hybrid_io"`
}

// HybridIO is rank 0's Lustre setting that takes large buffered transfers past the
// client's cache: those at or above the thresholds.
type HybridIO struct {
	Enabled             bool  `json:"enabled"`
	ReadThresholdBytes  int64 `json:"read_threshold_bytes"`
	WriteThresholdBytes int64 `json:"write_threshold_bytes"`
}
