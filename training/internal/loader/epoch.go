package loader

import (
	"math/rand/v2"
	"sync"
	"sync/atomic"
	"time"

	"github.com/mlior/mlior/internal/base/units"
	"github.com/mlior/mlior/internal/engine"
	"github.com/mlior/mlior/internal/engine/histogram"
	"github.com/mlior/mlior/internal/input/dlio"
	"github.com/mlior/mlior/internal/native/aligned"
	"github.com/mlior/mlior/training/internal/dataset"
	"github.com/mlior/mlior/training/internal/format"
	"github.com/mlior/mlior/training/internal/preset"
)

// largestSlot is more than a core's caches hold, so that data does reach memory.
const largestSlot = 8 * units.MiB

// Memory divides a reader's buffer into a window on the file and a slot for each batch.
type Memory struct {
	transfer, alignment int64
	window, slot        int64
	slots               int
}

// NewMemory sizes a reader's buffer. It does not depend on the number of samples.
func NewMemory(set *dataset.Set, batch int64, prefetch int, transfer int64, direct bool) Memory {
	m := Memory{transfer: transfer, window: aligned.Alignment, slots: max(1, prefetch)}
	largest := max(1, set.Largest())
	buffered := set.Format == format.TFRecord || set.Format == format.Tar
	if !buffered {
		m.transfer = min(transfer, aligned.RoundUp(largest)+aligned.Alignment)
	}
	if direct {
		m.alignment = aligned.Alignment
	}
	if direct || buffered {
		m.window = aligned.RoundUp(format.WindowBytes(m.transfer, m.alignment))
	}
	m.slot = aligned.RoundUp(max(min(m.transfer, largest), min(batch*min(set.Mean(), largestSlot), largestSlot)))
	return m
}

// Bytes is the size of one reader's buffer.
func (m Memory) Bytes() int64 { return m.window + m.slot*int64(m.slots) }

// Epoch is one rank's pass over its samples. Run it once, as the body of a phase that
// has one worker more than there are readers.
type Epoch struct {
	Schedule
	Memory Memory
	Ranks  int
	Verify bool
	// Synchronous keeps the reader idle during compute, as a loader with no workers does.
	Synchronous         bool
	Compute, Preprocess dlio.Time
	Seed                uint64 // of times that vary
	Mounted             string // where a squashfs is
	// CheckpointDue, unless nil, says whether Checkpoint follows so many steps.
	CheckpointDue func(steps int64) bool
	Checkpoint    func(w *engine.Worker, steps int64) error
	Cold          bool // the data set was evicted for this epoch

	// What was measured.
	Timing      preset.Timing
	Waits       histogram.Histogram
	Checkpoints time.Duration

	shares      []share
	queues      []queue
	instant     *instantSteps // nil if the accelerator needs its thread
	hdf5Records []atomic.Pointer[hdf5Records]
	// reading is shared by readers while each takes a sample, and held alone for a checkpoint.
	reading sync.RWMutex
	latest  []int64 // each reader's last sample, in an epoch with checkpoints
}

type hdf5Records struct{ file, offset int64 }

// rememberedHDF5Files bounds what a rank keeps of files that it has parsed.
const rememberedHDF5Files = 1 << 16

// queue passes a reader's slots round. They are filled and taken in order.
type queue struct {
	free  chan struct{}
	ready chan time.Duration // when a batch became whole
}

// Prepare does what need not be timed.
func (e *Epoch) Prepare() {
	e.shares, e.latest = e.Schedule.shares(), make([]int64, e.Readers)
	for range e.Readers {
		q := queue{make(chan struct{}, e.Memory.slots), make(chan time.Duration, e.Memory.slots)}
		for range e.Memory.slots {
			q.free <- struct{}{}
		}
		e.queues = append(e.queues, q)
	}
	if e.Ranks == 1 && e.Compute.Mean == 0 && e.Compute.StdDev == 0 && e.CheckpointDue == nil {
		e.instant = new(instantSteps)
	}
	if e.Set.Format == format.HDF5 {
		e.hdf5Records = make([]atomic.Pointer[hdf5Records], min(e.Set.Parts, rememberedHDF5Files))
	}
}

// Run is the body of the phase.
func (e *Epoch) Run(first *engine.Worker) error {
	return first.Parallel(func(number int, w *engine.Worker) error {
		switch {
		case number > 0:
			return e.load(w, number-1)
		case e.instant != nil:
			return nil
		default:
			return e.accelerate(w)
		}
	})
}

// load reads all the batches of one reader.
func (e *Epoch) load(w *engine.Worker, number int) error {
	buffer := w.Buffer()
	into := &batch{worker: w, set: e.Set, verify: e.Verify, transfer: e.Memory.transfer}
	var reader sampleReader = &lmdbReader{worker: w, batch: into, path: e.Set.Path(0)}
	if e.Set.Format != format.LMDB {
		reader = e.newFileReader(w, into, buffer[:e.Memory.window], e.shares[number].last)
	}
	share, queue := e.shares[number], e.queues[number]
	random := rand.NewPCG(e.Seed, uint64(e.Rank)<<32|uint64(number+1))
	var turn int64 // round the slots
	for range share.batches {
		select {
		case <-queue.free:
		case <-w.Stopping():
			return reader.close(engine.ErrStopped)
		}
		if turn++; len(queue.free) == e.Memory.slots-1 {
			turn = 0 // with no batch waiting, the same memory serves again, as an allocator's would
		}
		slot := e.Memory.window + turn%int64(e.Memory.slots)*e.Memory.slot
		into.slot, into.used = buffer[slot:slot+e.Memory.slot], 0
		var preprocess time.Duration
		for range e.Batch {
			into.sample = share.order.Next()
			if err := e.read(reader, number, into.sample); err != nil {
				return reader.close(err)
			}
			preprocess += draw(e.Preprocess, random)
		}
		if preprocess > 0 {
			_ = w.Sleep(preprocess) // a stop is seen at the next turn
		}
		queue.ready <- w.Elapsed()
		if e.instant != nil {
			e.takeReadySteps(w)
		}
	}
	return reader.close(nil)
}

// read keeps out of checkpoints: their time is not the epoch's, so what was read in it would cost nothing.
func (e *Epoch) read(reader sampleReader, number int, sample int64) error {
	if e.CheckpointDue != nil {
		e.reading.RLock()
		defer e.reading.RUnlock()
		e.latest[number] = sample
	}
	return reader.read(sample)
}

// longestDraw keeps sums of drawn times from overflowing.
const longestDraw = 3600

func draw(length dlio.Time, random rand.Source) time.Duration {
	return time.Duration(min(length.Draw(random), longestDraw)*float64(time.Second) + 0.5)
}
