package report

import (
	"slices"
)

// Stonewall prints how far the tasks had come when the time limit stopped them.
func (r *Report) Stonewall(t *Test, wall *Stonewall) {
	if t.Verbose > 0 {
		for task, transfers := range wall.Transfers {
			r.Say("%d: stonewalling pairs accessed: %d", task, transfers)
		}
	}
	fewest, transferGiB := slices.Min(wall.Transfers), float64(t.Transfer)/gib
	r.Say("stonewalling pairs accessed min: %d max: %d -- min data: %.1f GiB mean data: %.1f GiB time: %.1fs",
		fewest, slices.Max(wall.Transfers), float64(fewest)*transferGiB, wall.meanTransfers()*transferGiB, wall.Seconds)
}
