package engine

import (
	"cmp"
	"math"
	"time"

	"github.com/mlior/mlior/internal/base/clock"
	"github.com/mlior/mlior/internal/engine/payload"
	"github.com/mlior/mlior/internal/target"
)

// Plan is a lazy sequence of transfers in one file. Next does not allocate.
type Plan interface {
	Next() (offset, size int64, ok bool)
}

// Transfers says what Worker.Transfer moves, and how.
type Transfers struct {
	Plan Plan
	// Pattern makes the data of a write, and checks that of a read. Nil leaves the buffer
	// as it is, or the read unchecked. It must be comparable: pass a pointer.
	Pattern payload.Pattern
	// Memory, unless nil, gives each transfer's bytes in place of the worker's buffer. A
	// write then needs no Pattern. For a queue it must lie outside Go's heap.
	Memory func(offset, size int64) []byte
	// Limit and TimeLimit, unless 0, end the call early: after so many transfers, or after
	// the first that ends this long after the call began. The Plan can then be continued.
	Limit     int64
	TimeLimit time.Duration
	// Rounds is for a collective file: the most transfers that any rank's Plan holds, Limit
	// included. It must be equal on all ranks. With 0 they compare notes after every transfer.
	Rounds        int64
	SyncEach      bool
	Pause         time.Duration // after each transfer
	SingleAttempt bool          // a short or interrupted transfer is an error
	// Observe, unless nil, hears of each transfer: when it began in this rank's phase, and how long it took.
	Observe func(began, took time.Duration)
}

// Transfer runs a plan in the file's direction and returns how many transfers it made.
// Bad data is counted and does not stop it. On a collective file every rank must call
// it, with the same TimeLimit and SyncEach, and all stop together.
func (w *Worker) Transfer(f *File, transfers Transfers) (int64, error) {
	l := loop{Transfers: transfers, worker: w, file: f, verb: verbOf(f.direction), deadline: math.MaxInt64}
	l.now = clock.Now()
	began := l.now
	if l.Limit == 0 {
		l.Limit = math.MaxInt64
	}
	if l.TimeLimit > 0 {
		l.deadline = began + l.TimeLimit
	}
	l.setUp()

	var err error
	l.accounted = w.counts.bytes
	w.status.enter(l.verb, &f.path, -1)
	queue, queued := f.file.(target.Queue)
	switch {
	case f.collective || (f.peers != nil && l.SyncEach):
		err = l.runInStep()
	case queued && w.task.traits.QueueDepth > 0 && !l.SyncEach:
		err = l.runQueued(queue)
	default:
		err = l.run()
	}
	w.status.leave()
	l.account(span{began, clock.Now()})
	return l.made, cmp.Or(err, l.deviceErr)
}

func (l *loop) setUp() {
	w := l.worker
	if l.Memory == nil && !l.file.noDevice {
		l.device = w.task.traits.Device
	}
	if l.file.direction == target.Read {
		w.prime(nil)
		if w.task.randomReads { // The first read of a mapping can fetch megabytes.
			l.stopReadAhead()
		}
		l.checks = l.Pattern != nil && !w.task.traits.NoFiles
	} else if l.Pattern != nil && l.Memory == nil {
		if w.prime(l.Pattern) {
			l.upload(w.buffers[0])
		}
		l.fills = !l.Pattern.Constant()
		l.lap(&w.counts.data)
	}
	l.extras = l.checks || l.Pause > 0 || l.Observe != nil
}

// upload and download keep a buffer and its twin in GPU memory alike.
func (l *loop) upload(part []byte) {
	if l.device != nil {
		l.failOnDevice(l.device.Upload(part))
	}
}

func (l *loop) download(part []byte) {
	if l.device != nil {
		l.failOnDevice(l.device.Download(part))
	}
}

func (l *loop) failOnDevice(err error) {
	l.deviceErr = cmp.Or(l.deviceErr, err)
	l.worker.task.fail(err)
}

// buffer returns the memory of one transfer.
func (l *loop) buffer(slot int, offset, size int64) []byte {
	if l.Memory != nil {
		return l.Memory(offset, size)
	}
	return l.worker.buffers[slot][:size]
}

// loop is the state of one call to Transfer.
type loop struct {
	Transfers
	worker *Worker
	file   *File
	verb   Verb

	fills, checks, extras bool
	device                target.Device
	deviceErr             error

	// now is the last reading of the clock. One transfer's end serves as the next one's
	// start, so the plain loop reads the clock once a call.
	now       time.Duration
	deadline  time.Duration
	made      int64
	previous  int64 // the offset of the last transfer
	accounted int64 // the worker's bytes when the file was last told of them
}

func (l *loop) run() error {
	for stopping := &l.worker.task.stopping; l.made < l.Limit; {
		if stopping.Load() {
			return ErrStopped
		}
		offset, size, ok := l.Plan.Next()
		if !ok {
			break
		}
		if err := l.one(offset, size); err != nil {
			return err
		}
		if l.SyncEach {
			if err := l.sync(); err != nil {
				return err
			}
		}
		if l.now >= l.deadline {
			break
		}
	}
	return nil
}

// one makes a blocking transfer.
func (l *loop) one(offset, size int64) error {
	w := l.worker
	buffer := l.buffer(0, offset, size)
	l.follow(offset, size)
	l.before(buffer, offset)
	w.status.offset.Store(offset)
	var moved int
	var err error
	if l.verb == Write { // not through attempt: each frame costs a mispredicted return after the kernel
		moved, err = l.file.file.WriteAt(buffer, offset)
	} else {
		moved, err = l.file.file.ReadAt(buffer, offset)
	}
	if moved != len(buffer) || err != nil {
		if l.SingleAttempt || l.file.collective { // peers would not join a second attempt
			err = l.file.short(offset, len(buffer), moved, err)
		} else {
			_, err = l.file.retry(buffer, offset, len(buffer), moved, err)
		}
		if err != nil {
			return w.explain(l.verb, l.file.path, offset, err)
		}
	}
	began := l.now
	l.now = clock.Now()
	l.after(buffer, offset, began, l.now)
	return nil
}

// before readies the buffer for a transfer.
func (l *loop) before(buffer []byte, offset int64) {
	if l.fills {
		l.Pattern.Fill(buffer, offset)
		l.upload(buffer)
		l.lap(&l.worker.counts.data)
	} else if l.checks && len(buffer) > 0 {
		// The last transfer may have held the same bytes: a read that delivers nothing must not pass.
		buffer[0] ^= 0xff
		if l.device != nil {
			l.upload(buffer[:1])
			l.lap(&l.worker.counts.data)
		}
	}
}

// after counts a finished transfer, and does what must follow it.
func (l *loop) after(buffer []byte, offset int64, began, ended time.Duration) {
	w := l.worker
	w.count(began, ended, int64(len(buffer)))
	l.made++
	if l.extras {
		l.doExtras(buffer, offset, began, ended)
	}
	if l.now >= w.yieldDue {
		w.yield(l.now)
		l.now = clock.Now()
	}
}

func (l *loop) doExtras(buffer []byte, offset int64, began, ended time.Duration) {
	w := l.worker
	if l.checks {
		l.download(buffer)
		if index := l.Pattern.Check(buffer, offset); index < 0 {
			w.counts.compared++
		} else if w.counts.mismatch == nil {
			w.NoteCompared(l.file.path, offset+int64(index), l.Pattern.Explain(buffer, offset, index))
		} else {
			w.counts.compared++
			w.counts.bad++
		}
		l.lap(&w.counts.data)
	}
	if l.Observe != nil {
		l.Observe(began-w.task.start, ended-began)
		l.now = clock.Now()
	}
	if l.Pause > 0 {
		_ = w.Sleep(l.Pause) // the loop looks for a failure itself
		l.resume()
	}
}

func (l *loop) sync() error {
	l.account(span{})
	began := l.now
	err := l.worker.Sync(l.file)
	l.resume()
	l.worker.pauses.wait(span{began, l.now})
	return err
}

// resume follows a call of another kind.
func (l *loop) resume() {
	l.worker.status.enter(l.verb, &l.file.path, -1)
	l.now = clock.Now()
}

// lap adds the time since the last reading of the clock to a total.
func (l *loop) lap(total *time.Duration) {
	now := clock.Now()
	*total += now - l.now
	l.now = now
}

// account tells the file of the bytes moved since last time.
func (l *loop) account(during span) {
	l.worker.noteMoved(l.file, during, l.worker.counts.bytes-l.accounted)
	l.accounted = l.worker.counts.bytes
}
