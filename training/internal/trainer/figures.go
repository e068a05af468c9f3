package trainer

import (
	"fmt"
	"slices"

	"github.com/mlior/mlior/internal/base/units"
	"github.com/mlior/mlior/internal/cluster"
	"github.com/mlior/mlior/internal/figures"
	"github.com/mlior/mlior/internal/figures/repeats"
	"github.com/mlior/mlior/result"
	"github.com/mlior/mlior/training/internal/loader"
	"github.com/mlior/mlior/training/internal/preset"
)

// addFigures is collective. It completes the phase and the run's summaries on rank 0.
func (t *training) addFigures(measured *result.Phase, epoch *loader.Epoch, evicted bool) {
	timings := cluster.Gather(t.comm, epoch.Timing)
	epoch.Waits.Pool(t.comm)
	if t.comm.Rank() != 0 {
		return
	}
	own := &result.EpochFigures{
		Steps: epoch.Steps, Samples: epoch.Samples() * int64(len(timings)), CheckpointSeconds: epoch.Checkpoints.Seconds(),
		Warm: !t.Backend.Direct && !evicted, // unless the cache could be seen
	}
	if measured.CachedShare != nil {
		own.Warm = *measured.CachedShare > figures.CachedLimit
	}
	if epoch.Checkpoints > 0 {
		measured.Seconds -= own.CheckpointSeconds
		t.session.Run.Training.Checkpoints = slices.Clone(t.checkpoints.saved)
	}
	if measured.Epoch = own; !measured.Withheld() {
		own.BatchWait = epoch.Waits.Latency()
		addRates(measured, timings)
		t.judge(measured, evicted)
	}
	t.warnIfSmall(measured)
	summarize(t.session.Run.Training, t.comm.Size(), append(slices.Clip(t.session.Run.Phases), *measured))
}

func addRates(measured *result.Phase, timings []preset.Timing) {
	var percents []float64
	for _, timing := range timings {
		measured.Epoch.SamplesPerSecond += timing.SamplesPerSecond()
		if percent, defined := timing.Utilisation(); defined {
			percents = append(percents, percent)
		}
	}
	if len(percents) > 0 {
		measured.AUPercent = new(unweighted(percents).Mean)
	}
	if measured.Epoch.CheckpointSeconds > 0 {
		measured.BytesPerSecond = new(float64(measured.Bytes) / measured.Seconds)
	}
}

// warnIfSmall marks a data set that the servers' caches may hold.
func (t *training) warnIfSmall(measured *result.Phase) {
	if t.beyondRAM() {
		return
	}
	least := preset.MinFiles(t.hostMemory, t.comm.Size(), t.Batch, 1, float64(max(1, t.Set.Mean())))
	measured.Warnings = append(measured.Warnings, result.Warning{Code: result.SmallDataset, Message: fmt.Sprintf(
		"the data set's %s is under %d times the clients' %s of RAM, so the servers' caches may hold it; the rules want %d samples or more",
		units.Bytes(t.Set.Bytes), preset.MemoryMultiple, units.Bytes(t.hostMemory), least)})
}

func (t *training) beyondRAM() bool { return t.Set.Bytes >= preset.MemoryMultiple*t.hostMemory }

func summarize(training *result.Training, ranks int, epochs []result.Phase) {
	group := func(keep func(warm bool) bool) *result.EpochGroup {
		kept := slices.DeleteFunc(slices.Clone(epochs), func(p result.Phase) bool { return p.Withheld() || !keep(p.Epoch.Warm) })
		return groupOf(kept, training.ThresholdPercent, passingRate(training, ranks))
	}
	if training.All = group(func(bool) bool { return true }); training.All != nil && training.All.Epochs < len(epochs) {
		training.All = nil
	}
	training.Cold = group(func(warm bool) bool { return !warm })
	training.Warm = group(func(warm bool) bool { return warm })
}

func groupOf(epochs []result.Phase, threshold, passingRate float64) *result.EpochGroup {
	if len(epochs) == 0 {
		return nil
	}
	var percents, rates []float64
	var bytes, seconds, secondsPerSample float64
	for i := range epochs {
		epoch := &epochs[i]
		if epoch.AUPercent != nil {
			percents = append(percents, *epoch.AUPercent)
		}
		rates = append(rates, epoch.Epoch.SamplesPerSecond)
		bytes, seconds = bytes+float64(epoch.Bytes), seconds+epoch.Seconds
		secondsPerSample += 1 / epoch.Epoch.SamplesPerSecond
	}
	group := &result.EpochGroup{Epochs: len(epochs), BytesPerSecond: bytes / seconds}
	group.SamplesPerSecond = float64(len(epochs)) / secondsPerSample // all samples over all the time, as epochs have equally many
	group.StdDevSamplesPerSecond = unweighted(rates).StdDev
	if len(percents) > 0 {
		busy := unweighted(percents)
		group.AUPercent, group.StdDevAUPercent = &busy.Mean, &busy.StdDev
		judged := !slices.ContainsFunc(epochs, func(p result.Phase) bool { return p.Epoch.Pass == nil })
		if passes := busy.Mean >= threshold; judged && (!passes || group.SamplesPerSecond >= passingRate) {
			group.Pass = &passes
		}
	}
	return group
}

func unweighted(values []float64) repeats.Stat {
	return repeats.Of(values, slices.Repeat([]float64{1}, len(values)))
}
