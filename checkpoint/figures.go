package checkpoint

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/mlior/mlior/checkpoint/internal/store"
	"github.com/mlior/mlior/internal/base/lists"
	"github.com/mlior/mlior/internal/cluster"
	"github.com/mlior/mlior/internal/figures"
	"github.com/mlior/mlior/internal/figures/repeats"
	"github.com/mlior/mlior/internal/target"
	"github.com/mlior/mlior/result"
)

// shardTime is when a shard's last file was closed, from its rank's start.
type shardTime struct {
	Shard, Rank int
	Seconds     float64
}

// passOf describes one save or load, with its slowest shard. It is collective, and only rank 0 learns of the shards.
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
func conclude(outcome *result.Checkpoint, phases []result.Phase, saves *store.Saves, mtbf time.Duration, traits target.Traits) {
	saved, loaded := rated(outcome.Saves, phases, result.Save), rated(outcome.Loads, phases, result.Load)
	outcome.Save = spread(saved, passSeconds)
	outcome.Stall = spread(saved, func(pass *result.CheckpointPass) float64 { return *pass.StallSeconds })
	outcome.Load = spread(loaded, passSeconds)

	loadDoubt := doubt(phases, result.Load)
	switch {
	case traits.NoFiles:
		outcome.RatioWithheld = traits.Name + " does no I/O"
	case len(outcome.Loads) == 0:
		outcome.RatioWithheld = "nothing was loaded"
	case saves == nil:
		outcome.RatioWithheld = "the run that saved did not finish, so its rate is unknown"
	case len(loaded) == 0:
		outcome.RatioWithheld = cmp.Or(loadDoubt, "no load has a rate")
	default:
		outcome.RatioWithheld = cmp.Or(loadDoubt, saves.Doubt)
	}
	outcome.WriteReadRatio = nil
	if outcome.RatioWithheld == "" {
		outcome.WriteReadRatio = new(saves.BytesPerSecond / rate(phases, result.Load))
	}

	outcome.Cost = nil
	if mtbf > 0 && saves != nil && saves.Seconds > 0 && len(loaded) == len(outcome.Loads) {
		var restart *float64
		if outcome.Load != nil && loadDoubt == "" {
			restart = &outcome.Load.MeanSeconds
		}
		outcome.Cost = figures.CheckpointCost(saves.BlockedSeconds, saves.Seconds, restart, mtbf.Seconds())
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
	s := repeats.Of(times, slices.Repeat([]float64{1}, len(times)))
	return &result.Spread{Repetitions: s.N, MeanSeconds: s.Mean, MinSeconds: s.Min, MaxSeconds: s.Max, StdDevSeconds: s.StdDev}
}

// summarizeSaves returns what the manifest keeps of the saves, or nil if there were none.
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

// rate returns the summary's rate for one kind of phase, or 0 if none has a rate.
func rate(phases []result.Phase, name result.PhaseName) float64 {
	return lists.Find(figures.Summarize(phases), func(s result.Summary) bool { return s.Name == name }).BytesPerSecond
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
			if phases[i].Name == name && figures.Disqualifies(warning.Code) {
				return fmt.Sprintf("the %s %s (%s)", name, cmp.Or(doubts[warning.Code], "is not sound"), warning.Code)
			}
		}
	}
	return ""
}
