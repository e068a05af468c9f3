package sweep

import (
	"github.com/mlior/mlior/jobs/internal/spec"
)

const maxTotalBytes = float64(1 << 60)

// bytesPerRank is the same for all ranks, so with uneven hosts it is the most that any needs.
func bytesPerRank(key string, amount spec.Amount, placed Allocation) float64 {
	var most, allRAM float64
	for _, host := range placed {
		need := amount.Of(float64(host.MemoryBytes))
		if key == spec.SizePerHost {
			need /= float64(len(host.Ranks))
		}
		most = max(most, need)
		allRAM += float64(host.MemoryBytes)
	}
	if key == spec.SizeTotal {
		return amount.Of(allRAM) / float64(placed.Ranks())
	}
	return most
}
