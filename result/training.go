package result

// Training holds the figures of a training run.
type Training struct {
	ThresholdPercent float64 `json:"threshold_percent"`
}

// EpochFigures holds what an epoch measures beyond its I/O.
type EpochFigures struct {
	Samples int64 `json:"samples"`
}
