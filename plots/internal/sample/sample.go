// Package sample makes results with known figures, for tests.
package sample

import (
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/mlior/mlior/result"
)

// MiB is the unit of every rate given to this package, per second.
const MiB = 1 << 20

// File holds the runs.
func File(label string, runs ...result.Run) *result.File {
	return &result.File{
		Format: result.Format, Version: result.Version, Status: result.OK, Label: label, Runs: runs,
		Began:   time.Date(2026, 3, 1, 12, 0, 0, 0, time.UTC),
		Context: result.Context{Tool: "mlior", Version: "1.0.0", Command: []string{"mlior", "run", "job.yaml"}},
	}
}

// Phases moves 1000 MiB at each of the rates.
func Phases(name result.PhaseName, rates ...float64) []result.Phase {
	phases := make([]result.Phase, len(rates))
	for i, rate := range rates {
		phases[i] = result.Phase{Name: name, Repetition: i, Bytes: 1000 * MiB, Seconds: 1000 / rate, Transfers: 1000, BytesPerSecond: new(rate * MiB),
			Flushed: new(true), Evicted: new(true)}
	}
	return phases
}

// IOR is a run on one host, with a file per process and 1 MiB transfers.
func IOR(ranks int, writes, reads []float64) result.Run {
	return result.Run{
		Workload: result.WorkloadIOR, Status: result.OK, Ranks: ranks, Hosts: 1, Command: "mlior -F -t 1m -b 100m",
		Plan:   result.Plan{Bytes: int64(ranks) * 100 * MiB, Files: int64(ranks), Scale: 1},
		Access: result.Access{API: "POSIX", TransferBytes: MiB, BlockBytes: 100 * MiB, Segments: 1, Threads: 1, QueueDepth: 1, Data: "unique"},
		Phases: slices.Concat(Phases(result.Write, writes...), Phases(result.Read, reads...)),
	}
}

// Around gives three repetitions, 5% apart.
func Around(rate float64) []float64 { return []float64{rate * 0.95, rate, rate * 1.05} }

// Checkpoint is a run that saves and loads 1000 MiB.
func Checkpoint(shards int, saves, loads []float64) result.Run {
	run := IOR(shards, nil, nil)
	run.Workload, run.Plan.Bytes = result.WorkloadCheckpoint, 1000*MiB
	run.Checkpoint = &result.Checkpoint{Layout: "files", Shards: shards, LoadShards: shards}
	run.Phases = slices.Concat(Phases(result.Save, saves...), Phases(result.Load, loads...))
	return run
}

// Train is a run with a cold epoch for each utilisation, in which a sample is 1 MiB and
// an accelerator that is never idle takes 100 a second.
func Train(accelerators int, format string, utilisations ...float64) result.Run {
	run := IOR(accelerators, nil, nil)
	run.Workload, run.Plan.Bytes = result.WorkloadTrain, 1000*MiB
	run.Dataset = &result.Dataset{Workload: "unet3d", Format: format}
	run.Training = &result.Training{Workload: "unet3d", Accelerator: "h100", Readers: 4, ThresholdPercent: 90}
	for _, percent := range utilisations {
		epoch := Phases(result.Epoch, percent*float64(accelerators))[0]
		epoch.AUPercent, epoch.Epoch = new(percent), &result.EpochFigures{Samples: 1000, SamplesPerSecond: percent * float64(accelerators), Pass: new(percent >= 90)}
		run.Phases = append(run.Phases, epoch)
	}
	return run
}

// At is a numeric coordinate.
func At(name string, number float64) result.Coordinate {
	return result.Coordinate{Name: name, Value: fmt.Sprint(number), Number: &number}
}

// InStep makes the run a point of a job.
func InStep(run result.Run, step string, sweep ...result.Coordinate) result.Run {
	run.Point = &result.Point{Step: step, Sweep: sweep}
	return run
}

// Warn puts a warning on the run's phases of one kind.
func Warn(run result.Run, name result.PhaseName, code result.WarningCode) result.Run {
	for i := range run.Phases {
		if phase := &run.Phases[i]; phase.Name == name {
			phase.Warnings = append(phase.Warnings, result.Warning{Code: code, Message: "evidence of " + string(code)})
		}
	}
	return run
}

// Detailed adds what a real run records of each phase. The last rank is half as fast as the rest.
func Detailed(run result.Run) result.Run {
	for i := range run.Phases {
		phase := &run.Phases[i]
		call := phase.Seconds / 1000
		phase.Latency = &result.Latency{MeanSeconds: call, MinSeconds: call / 2, P50Seconds: call, P99Seconds: 4 * call, P999Seconds: 8 * call, MaxSeconds: 8 * call, Histogram: &result.Histogram{
			UpToSeconds: []float64{call / 2, call, 2 * call, 4 * call, 8 * call}, Counts: []int64{200, 500, 250, 45, 5},
		}}
		phase.Series = &result.Series{IntervalSeconds: phase.Seconds / 4, Bytes: []int64{400 * MiB, 300 * MiB, 200 * MiB, 100 * MiB}}
		phase.TimeSplit = &result.TimeSplit{OpenSeconds: 1, TransferSeconds: 6, SyncSeconds: 2, CloseSeconds: 1}
		phase.AccessSizes = []result.SizeBin{{AboveBytes: 100 << 10, UpToBytes: new(int64(MiB)), Transfers: 1000}}
		phase.PerRank = &result.RankWork{
			Bytes:   slices.Repeat([]int64{phase.Bytes / int64(run.Ranks)}, run.Ranks),
			Seconds: append(slices.Repeat([]float64{phase.Seconds / 2}, run.Ranks-1), phase.Seconds),
		}
	}
	return run
}

// Scaling is a step over the rank counts, whose writes level off at peak and reads at twice that.
func Scaling(step string, shared bool, peak float64, ranks ...int) []result.Run {
	var runs []result.Run
	for _, count := range ranks {
		rate := peak * math.Tanh(float64(count)/16)
		run := IOR(count, Around(rate), Around(2*rate))
		run.Access.SharedFile = shared
		runs = append(runs, InStep(Detailed(run), step, At("ranks", float64(count))))
	}
	return runs
}

// Grid is a step of side*side*side points, over ranks, stripe count and stripe size.
func Grid(side int) []result.Run {
	var runs []result.Run
	for i := range side * side * side {
		ranks, count, size := 1<<(i/side/side), 1<<(i/side%side), 1<<(16+i%side)
		rate := 100 * math.Sqrt(float64(min(ranks, 4*count))) * math.Log2(float64(size))
		run := Detailed(IOR(ranks, Around(rate), Around(1.5*rate)))
		run.Layout = &result.Layout{FileSystem: "Lustre", Asked: fmt.Sprintf("-c %d -S %d", count, size), Got: fmt.Sprintf("-c %d -S %d", min(count, 64), size)}
		run.Options = []result.Option{{Name: "stripe-count", Value: fmt.Sprint(count)}, {Name: "stripe-size", Value: fmt.Sprint(size)}}
		runs = append(runs, InStep(run, "stripes", At("ranks", float64(ranks)), At("stripe-count", float64(count)), At("stripe-size", float64(size))))
	}
	return runs
}
