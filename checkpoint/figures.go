package checkpoint

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"time"

	"gonum.org/v1/gonum/stat"

	"github.com/mlior/mlior/checkpoint/internal/store"
	"github.com/mlior/mlior/internal/cluster"
	"github.com/mlior/mlior/internal/target"
	"github.com/mlior/mlior/result"
)

// shardTime is when a shard's last file was closed, from its rank's start.
type shardTime struct {
	Shard, Rank int
	Seconds     float64
}

// passOf is collective, and its result whole on rank 0.
func (r *runner) passOf(a *assignment, step int, measured *result.Phase) result.CheckpointPass {
	done := map[int]time.Duration{}
	for t := range a.tasks {
		done[t.shard] = max(done[t.shard], t.done)
	}
	var own []shardTime
	for shard, elapsed := range done {
		own = append(own, shardTime{shard, r.comm.Rank(), elapsed.Seconds()})
	}
	pass := result.CheckpointPass{Step: step, Bytes: measured.Bytes, Seconds: measured.Seconds}
	if all := slices.Concat(cluster.Gather(r.comm, own)...); len(all) > 0 {
		slices.SortFunc(all, func(a, b shardTime) int { return cmp.Compare(a.Seconds, b.Seconds) })
		slowest, hosts := all[len(all)-1], r.session.Hosts
		pass.SlowestShard, pass.SlowestHost, pass.SlowestShardSeconds = slowest.Shard, hosts.Name(hosts.Of(slowest.Rank)), slowest.Seconds
		pass.MedianShardSeconds = (all[(len(all)-1)/2].Seconds + all[len(all)/2].Seconds) / 2
	}
	return pass
}

// conclude derives a run's figures from its passes. Saves is nil if none is known.
func conclude(figures *result.Checkpoint, phases []result.Phase, saves *store.Saves, mtbf time.Duration, traits target.Traits) {
	saved, loaded := rated(figures.Saves, phases, result.Save), rated(figures.Loads, phases, result.Load)
	figures.Save = spread(saved, passSeconds)
	figures.Stall = spread(saved, func(pass *result.CheckpointPass) float64 { return *pass.StallSeconds })
	figures.Load = spread(loaded, passSeconds)

	loadDoubt := doubt(phases, result.Load)
	switch {
	case traits.NoFiles:
		figures.RatioWithheld = traits.Name + " does no I/O"
	case len(figures.Loads) == 0:
		figures.RatioWithheld = "nothing was loaded"
	case saves == nil:
		figures.RatioWithheld = "the run that saved did not finish, so its rate is unknown"
	default:
		figures.RatioWithheld = cmp.Or(loadDoubt, saves.Doubt)
	}
	if figures.WriteReadRatio = nil; figures.RatioWithheld == "" {
		figures.WriteReadRatio = new(saves.BytesPerSecond / rate(phases, result.Load))
	}

	figures.Cost = nil
	if mtbf > 0 && saves != nil && saves.Seconds > 0 && len(loaded) == len(figures.Loads) {
		var restart *float64
		if figures.Load != nil && loadDoubt == "" {
			restart = &figures.Load.MeanSeconds
		}
		figures.Cost = youngDaly(saves, restart, mtbf.Seconds())
	}
}

// rated returns the passes whose phases have a rate.
func rated(passes []result.CheckpointPass, phases []result.Phase, name result.PhaseName) (left []result.CheckpointPass) {
	for i := range phases {
		if phase := &phases[i]; phase.Name == name && !phase.Withheld() {
			left = append(left, passes[phase.Repetition])
		}
	}
	return left
}

func passSeconds(pass *result.CheckpointPass) float64 { return pass.Seconds }

func spread(passes []result.CheckpointPass, seconds func(*result.CheckpointPass) float64) *result.Spread {
	if len(passes) == 0 {
		return nil
	}
	times := make([]float64, len(passes))
	for i := range passes {
		times[i] = seconds(&passes[i])
	}
	s := &result.Spread{Repetitions: len(times), MeanSeconds: stat.Mean(times, nil), MinSeconds: slices.Min(times), MaxSeconds: slices.Max(times)}
	if s.MinSeconds < s.MaxSeconds {
		s.StdDevSeconds = stat.PopStdDev(times, nil)
	}
	return s
}

func summarizeSaves(passes []result.CheckpointPass, phases []result.Phase) *store.Saves {
	if len(passes) == 0 {
		return nil
	}
	if len(rated(passes, phases, result.Save)) < len(passes) {
		return &store.Saves{Doubt: doubt(phases, result.Save)}
	}
	blocked := func(pass *result.CheckpointPass) float64 { return *cmp.Or(pass.CopySeconds, &pass.Seconds) }
	return &store.Saves{
		BytesPerSecond: rate(phases, result.Save), Doubt: doubt(phases, result.Save),
		Seconds: spread(passes, passSeconds).MeanSeconds, BlockedSeconds: spread(passes, blocked).MeanSeconds,
	}
}

// rate is total bytes over total time.
func rate(phases []result.Phase, name result.PhaseName) float64 {
	var bytes, seconds float64
	for i := range phases {
		if phases[i].Name == name {
			bytes, seconds = bytes+float64(phases[i].Bytes), seconds+phases[i].Seconds
		}
	}
	return bytes / seconds
}

var doubts = map[result.WarningCode]string{
	result.CachedRead:     "was served from the page cache",
	result.UncheckedCache: "may have been served from a cache",
	result.UnsyncedWrite:  "could not be flushed",
	result.SparseRead:     "read holes",
	result.SameHostRead:   "ran on the host that wrote, and may have been cached",
	result.MemoryFS:       "used a file system in RAM",
}

// doubt says why the rate of a kind of phase may be too high, or "".
func doubt(phases []result.Phase, name result.PhaseName) string {
	for i := range phases {
		for _, warning := range phases[i].Warnings {
			if phases[i].Name == name && warning.Code.Disqualifies() {
				return fmt.Sprintf("the %s %s (%s)", name, cmp.Or(doubts[warning.Code], "is not sound"), warning.Code)
			}
		}
	}
	return ""
}

// youngDaly is the first-order estimate. With stall C, interval T and mean time between
// failures M, saving costs C/T, and a failure costs half an interval and the restart.
// An asynchronous save also bounds T from below, and is lost if the failure comes first.
func youngDaly(saves *store.Saves, restart *float64, mtbf float64) *result.CheckpointCost {
	stall := saves.BlockedSeconds
	interval := max(math.Sqrt(2*stall*mtbf), saves.Seconds)
	perFailure := interval/2 + saves.Seconds - stall + *cmp.Or(restart, new(0.0))
	return &result.CheckpointCost{
		MTBFSeconds: mtbf, IntervalSeconds: interval, RestartSeconds: restart,
		LostShare: min(stall/interval+perFailure/mtbf, 1),
	}
}
