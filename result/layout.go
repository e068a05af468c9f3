package result

// Layout records the striping that was asked for and the striping that the files got.
type Layout struct {
	Asked string `json:"asked"` // in lfs setstripe syntax; empty if inherited
}
