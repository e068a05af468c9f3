package result

// Checkpoint holds the figures of a checkpoint run.
type Checkpoint struct {
	Shards int `json:"shards"`
}
