package figures

import (
	"cmp"
	"math"

	"github.com/mlior/mlior/result"
)

// CheckpointCost is Young and Daly's first-order estimate, from times in seconds. With stall C, interval T
// and mean time between failures M, saving costs C/T, and a failure costs half an interval and the restart.
// An asynchronous save also bounds T from below, and is lost if the failure comes first.
func CheckpointCost(stall, save float64, restart *float64, mtbf float64) *result.CheckpointCost {
	interval := max(math.Sqrt(2*stall*mtbf), save)
	perFailure := interval/2 + save - stall + *cmp.Or(restart, new(0.0))
	return &result.CheckpointCost{
		MTBFSeconds: mtbf, IntervalSeconds: interval, RestartSeconds: restart,
		LostShare: min(stall/interval+perFailure/mtbf, 1),
	}
}
