package engine

import (
	"cmp"
	"fmt"
	"runtime"
	"runtime/debug"
	"sync"
	"time"

	"github.com/mlior/mlior/internal/base/exit"
	"github.com/mlior/mlior/internal/base/host"
	"github.com/mlior/mlior/internal/base/units"
	"github.com/mlior/mlior/internal/cluster"
	"github.com/mlior/mlior/internal/engine/progress"
	"github.com/mlior/mlior/result"
)

const (
	// maxProcessors caps GOMAXPROCS. Past it, workers that block hand theirs over.
	maxProcessors = 256
	// maxThreads stands above what the limits on ranks and workers allow.
	maxThreads = 1 << 20
	// smallBuffers, over all ranks, need no check against the hosts' memory.
	smallBuffers = 128 * units.MiB
)

// Measure times one phase. The clock starts on all ranks together, and stops when the
// last body returns. A failure on any rank stops the others promptly.
//
// The phase is nil if it failed. Data that did not verify is different: the phase runs
// to its end, and is returned along with an error whose code is exit.Corrupt.
// Only Bytes, Seconds, Transfers and BadTransfers are filled in on ranks other than 0.
func (s *Session) Measure(spec Spec, body func(*Worker) error) (*result.Phase, error) {
	task, err := s.prepare(spec)
	if err != nil {
		return nil, err
	}
	defer task.release()

	samples := s.sampleReads(spec)
	s.chooseDirect(task, samples)
	began := time.Now()
	if s.Comm.Rank() == 0 {
		label := s.Label + string(cmp.Or(spec.Name, "check"))
		task.meter = progress.Start(s.Progress, s.Log, progress.Goal{Label: label, Work: task.planned, InOperations: spec.Operation != idle, TimeLimit: spec.TimeLimit})
	}
	task.run(body)
	task.meter.Stop()
	s.stuck = s.stuck || task.leftBehind
	if err := cluster.Agree(s.Comm, task.failure()); err != nil {
		return nil, err
	}

	phase, own, ranks := s.reduce(task, samples)
	phase.Name, phase.Repetition, phase.Began = spec.Name, spec.Repetition, began
	if !spec.Untimed {
		s.judge(phase, evidence{task: task, own: own, ranks: ranks, samples: samples})
	}
	s.cache.notePhase(spec, own)
	if phase.BadTransfers > 0 {
		return phase, cluster.Agree(s.Comm, own.mismatch.report(phase.BadTransfers))
	}
	return phase, nil
}

// prepare gives the workers their buffers.
func (s *Session) prepare(spec Spec) (*task, error) {
	task := newTask(s, spec)
	if task.planned = spec.Bytes; spec.Operation != idle {
		task.planned = spec.Operations
	}
	threadsErr := s.CheckThreads(len(task.workers), task.bufferBytes()) // No rank has its buffers yet, so none is counted twice.
	bufferKiB := task.bufferBytes() / units.KiB
	cluster.SumEach(s.Comm, &task.planned, &bufferKiB)
	if bufferKiB > smallBuffers/units.KiB || bufferKiB < 0 {
		hint := "use smaller transfers, or fewer ranks, threads or queued requests"
		if err := s.Hosts.CheckMemory(s.Comm, task.bufferBytes(), hint); err != nil {
			return nil, err
		}
	}
	err := threadsErr
	if err == nil {
		err = task.allocate()
	}
	if err == nil && !s.recorded {
		err = s.record()
	}
	if err := s.Agree(err); err != nil {
		task.release()
		return nil, err
	}
	workers := len(task.workers)
	if s.Comm.InProcess() {
		workers *= s.Comm.Size()
	}
	makeRoomFor(workers)
	return task, nil
}

// CheckThreads refuses a phase whose threads the host's limits would not allow. Each worker
// keeps a thread to itself, and each of Go's processors may start another.
func (s *Session) CheckThreads(workers int, bufferBytes int64) error {
	ranks, processes := 1, len(s.Hosts.Ranks(s.Hosts.Of(s.Comm.Rank())))
	if s.Comm.InProcess() {
		if s.Comm.Rank() != 0 {
			return nil
		}
		ranks, processes = s.Comm.Size(), 1
	}
	workers *= ranks
	if err := host.CheckThreads(workers+processorsFor(workers), processes, int64(ranks)*bufferBytes); err != nil {
		return exit.Usagef("%w; raise the limit, or use fewer ranks, threads or shards", err)
	}
	return nil
}

func processorsFor(workers int) int { return min(workers+2, maxProcessors) }

var scheduler sync.Mutex

// makeRoomFor keeps Go's scheduler from holding workers back: a launcher that binds a
// rank to one core leaves GOMAXPROCS at 1, and calls that block would then take turns.
func makeRoomFor(workers int) {
	scheduler.Lock()
	defer scheduler.Unlock()
	if wanted := processorsFor(workers); wanted > runtime.GOMAXPROCS(0) {
		runtime.GOMAXPROCS(wanted)
		debug.SetMaxThreads(maxThreads)
	}
}

// mismatch is the first bad transfer that a worker met.
type mismatch struct {
	path   string
	offset int64
	found  string
}

func (m *mismatch) report(total int64) error {
	if m == nil {
		return nil
	}
	count := "1 bad transfer"
	if total > 1 {
		count = fmt.Sprintf("%d bad transfers in all", total)
	}
	return exit.Corruptf("%s did not verify at offset %d: found %s; %s", m.path, m.offset, m.found, count)
}
