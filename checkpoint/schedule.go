package checkpoint

import (
	"cmp"
	"fmt"
	"io"
	"slices"

	"github.com/mlior/mlior/checkpoint/internal/plan"
	"github.com/mlior/mlior/checkpoint/internal/report"
	"github.com/mlior/mlior/internal/base/exit"
	"github.com/mlior/mlior/internal/base/units"
	"github.com/mlior/mlior/internal/engine/payload"
	"github.com/mlior/mlior/internal/target"
	"github.com/mlior/mlior/internal/target/backends"
	"github.com/mlior/mlior/internal/workload/flagline"
	"github.com/mlior/mlior/result"
)

const (
	// maxWorkers is for one process. Further shards wait their turn.
	maxWorkers = 4096

	// Smaller calls are a little faster in memory, but slow a cold read from disk by a
	// third. Tensors go whole, up to a size at which a call's own cost no longer shows.
	streamTransfer = units.MiB
	tensorTransfer = 16 * units.MiB
	minTransfer    = 16 * units.KiB
	// Default transfers shrink to keep the buffers of all ranks within bufferBudget, but
	// a rank, which may have a host to itself, always gets rankBudget.
	bufferBudget = 256 * units.MiB
	rankBudget   = 32 * units.MiB
)

// schedule is a setup fitted to the ranks and the back end.
type schedule struct {
	setup
	config     *Config
	plan       *plan.Plan
	traits     target.Traits
	ranks      int
	collective bool
	workers    int             // the most that one rank runs
	transfer   int64           // the largest call
	leftOut    []result.Option // idle flags, with no values
}

func usage(err error) error { return exit.With(exit.Usage, err) }

// Plan checks the Config and returns the one run that so many ranks would make, with
// no phases. It changes nothing on disk and needs no MPI.
func (c *Config) Plan(ranks int) ([]result.Run, error) {
	s, err := c.scheduleFor(ranks)
	if err != nil {
		return nil, err
	}
	return []result.Run{s.plannedRun()}, nil
}

// Describe prints the files, bytes, space and memory of a run on so many ranks.
func (c *Config) Describe(w io.Writer, ranks int) error {
	s, err := c.scheduleFor(ranks)
	if err != nil {
		return err
	}
	run := s.plannedRun()
	return report.DryRun(w, s.plan, &run, s.cycle())
}

func (c *Config) scheduleFor(ranks int) (*schedule, error) {
	if ranks < 1 {
		return nil, exit.Usagef("a run needs 1 rank or more, not %d", ranks)
	}
	resolved, err := c.resolve(ranks)
	if err != nil {
		return nil, err
	}
	return c.newSchedule(resolved, ranks)
}

// newSchedule checks a setup against the back end, and chooses the workers and the size of calls.
func (c *Config) newSchedule(resolved setup, ranks int) (*schedule, error) {
	s := &schedule{setup: resolved, config: c, ranks: ranks}
	var err error
	if s.plan, err = c.planOf(s.Manifest.Spec); err != nil {
		return nil, usage(err)
	}
	if s.traits, err = backends.Describe(c.api, c.backend); err != nil {
		return nil, err
	}
	if err := c.checkBackend(s.traits, s.plan.Format); err != nil {
		return nil, usage(err)
	}
	if saved := s.Manifest.Container; c.loadOnly && saved != container(s.traits) {
		return nil, exit.Usagef("--api %s cannot read %s: use --api %s", s.traits.Name, s.Folder, cmp.Or(saved, "POSIX"))
	}
	if float64(s.plan.Bytes)*float64(max(s.held(), s.LoadShards/s.plan.Shards+2)) > 1<<62 {
		return nil, exit.Usagef("the run would hold or read more than the limit of 4 EiB: lower --size, --keep-last or --load-shards")
	}
	if err := s.checkIdle(); err != nil {
		return nil, usage(err)
	}
	s.LoadShards = cmp.Or(s.LoadShards, s.plan.Shards)
	s.collective = s.sharesThroughMPI() && (c.collective || !c.flags.Changed("collective"))
	s.fitWorkers()
	return s, nil
}

func (s *schedule) sharesThroughMPI() bool { return s.traits.UsesMPI && s.plan.Format == plan.Shared }

// held is the most checkpoints on disk at once.
func (s *schedule) held() int { return min(s.Saves, s.config.keepLast+1) }

// busiestShards is the most shards that any pass of the run has.
func (s *schedule) busiestShards() int {
	if s.Saves == 0 {
		return s.LoadShards
	} else if s.Loads == 0 {
		return s.plan.Shards
	}
	return max(s.plan.Shards, s.LoadShards)
}

// streams is the most streams of data that one rank has.
func (s *schedule) streams() int {
	return (s.busiestShards() + s.ranks - 1) / s.ranks * s.config.threads
}

// shareWorkers holds ranks that share a process to its limit on workers. Their calls stay as planned.
func (s *schedule) shareWorkers() {
	s.workers = min(s.workers, max(1, maxWorkers/min(s.ranks, s.busiestShards())))
}

// fitWorkers goes by the flags and the number of ranks alone, so that a dry run gives a launched run's calls.
func (s *schedule) fitWorkers() {
	busy := min(s.ranks, s.busiestShards())
	budget, limit := max(bufferBudget/int64(busy), rankBudget), maxWorkers
	if s.traits.UsesMPI {
		limit = 1
	}
	s.workers = min(s.streams(), limit)
	if s.transfer = int64(s.config.transfer); s.transfer > 0 {
		return
	}
	s.transfer = streamTransfer
	if !s.plan.Format.IsStream() || s.collective {
		s.transfer = tensorTransfer
	}
	for s.transfer > minTransfer && s.bufferBytes() > budget {
		s.transfer /= 2
	}
}

func (s *schedule) bufferBytes() int64 {
	return s.transfer * int64(s.workers*max(1, s.traits.QueueDepth))
}

func (s *schedule) async() bool { return s.config.async && s.Saves > 0 }

func (s *schedule) cycle() report.Cycle {
	cycle := report.Cycle{Saves: s.Saves, Loads: s.Loads, Interval: s.Interval, Held: s.held(), Step: s.Step, AsksCost: s.config.mtbf > 0}
	if s.async() {
		_, most := s.plan.ShardBytes()
		cycle.StagingBytes = min(most*int64((s.plan.Shards+s.ranks-1)/s.ranks), s.plan.Bytes)
	}
	return cycle
}

// plannedRun returns the result before any phase.
func (s *schedule) plannedRun() result.Run {
	p, training := s.plan, &s.plan.Training
	run := result.Run{
		Workload: result.WorkloadCheckpoint, Ranks: s.ranks, Notes: s.Notes,
		Plan: result.Plan{Bytes: p.Bytes, Files: p.Files, Scale: p.Scale, MemoryBytes: s.bufferBytes() + s.cycle().StagingBytes},
		Access: result.Access{
			API: s.traits.Name, CallPath: s.traits.CallPath, SharedFile: p.Format == plan.Shared, Collective: s.collective,
			Direct: s.traits.Direct, TransferBytes: s.transfer, Threads: s.workers, QueueDepth: max(s.traits.QueueDepth, 1), Data: payload.Unique.String(),
		},
		Checkpoint: &result.Checkpoint{
			Model: training.Name, Layout: string(p.Format), Shards: p.Shards, LoadShards: s.LoadShards,
			Subset: p.Subset > 0 && p.Shards < p.Writers(), Async: s.async(), Folder: string(s.Folder),
			Saves: []result.CheckpointPass{}, Loads: []result.CheckpointPass{},
		},
	}
	if !s.traits.NoFiles {
		run.Plan.SpaceBytes = p.Bytes * int64(s.held())
	}
	if s.workers < s.streams() {
		run.Notes = append(slices.Clip(s.Notes),
			fmt.Sprintf("a rank has %d streams of data but works on %d at a time; launch more ranks for all to run at once", s.streams(), s.workers))
	}
	run.Checkpoint.MinShardBytes, run.Checkpoint.MaxShardBytes = p.ShardBytes()
	if !training.IsPlain() {
		run.Plan.Parameters = new(training.Architecture.Parameters())
		if p.Format != plan.Safetensors {
			run.Checkpoint.Parallelism = &result.Parallelism{Tensor: training.TP, Pipeline: training.PP, Data: training.DP, ZeroStage: training.Zero}
		}
	}
	run.Options, run.Command = flagline.Describe(s.config.flags, s.leftOut...)
	return run
}
