package runner

import (
	"time"

	"github.com/mlior/mlior/internal/engine"
	"github.com/mlior/mlior/internal/engine/payload"
	"github.com/mlior/mlior/internal/target"
	"github.com/mlior/mlior/internal/workload/sidefile"
	"github.com/mlior/mlior/ior/internal/pattern"
	"github.com/mlior/mlior/ior/internal/report"
)

// pass is one task's trip through its data: open, transfers, close.
type pass struct {
	*repetition
	assignment
	direction target.Direction
	path      string
	fileBytes int64
	steps     steps
	content   payload.Pattern // nil for a read that does not compare
	timed     bool
	log       *sidefile.CallLog // nil unless asked for

	moveBegan time.Duration // into the phase
	repeated  bool
	direct    bool // a read that repeats went past the page cache
	outcome   outcome
	wall      *report.Stonewall // on rank 0, once every task has met the time limit of a wear-out
	behind    bool              // the catch-up was ended by its own limit
}

// outcome is how a pass went on one task.
type outcome struct {
	AtWall      int64 // transfers before wear-out, those of repeated trips included
	Reached     int64 // distinct transfers, after wear-out
	WallSeconds float64
}

// steps is a walk as the timed loop takes it.
type steps struct {
	walk       pattern.Walk
	size, left int64
	last       int64 // offset of the latest transfer
}

func (s *steps) Next() (offset, size int64, ok bool) {
	if s.left == 0 {
		return 0, 0, false
	}
	s.left--
	s.last, ok = s.walk.Next()
	return s.last, s.size, ok
}

func (r *repetition) newPass(direction target.Direction, own assignment, walk pattern.Walk) *pass {
	return &pass{
		repetition: r, assignment: own, direction: direction, path: r.names.File(own.source, r.number),
		fileBytes: r.geometry.FileBytes(), steps: steps{walk: walk, size: r.Transfer, left: own.limit},
	}
}

// bytes is what the pass sets out to move.
func (p *pass) bytes() int64 { return min(p.steps.walk.Length(), p.limit) * p.steps.size }

// fileGeometry describes one file, as task 0 sees it. It is not collective.
func (t *test) fileGeometry() *target.Geometry {
	return &target.Geometry{Tasks: t.geometry.TasksPerFile(), BlockBytes: t.Block, TransferBytes: t.Transfer, Segments: t.geometry.Segments}
}

func (p *pass) request() target.OpenRequest {
	request := target.OpenRequest{
		Path: p.path, Direction: p.direction, Collective: p.CallsCollectively(), Size: p.fileBytes,
		Geometry: p.fileGeometry(),
	}
	if p.geometry.Shared {
		request.Shared, request.Geometry.Task = p.comm, p.source
	}
	return request
}

func (p *pass) body(w *engine.Worker) error {
	p.direct = w.Direct()
	file, err := p.open(w)
	if err != nil {
		return err
	}
	if err = p.barrier(w); err == nil {
		err = p.move(w, file)
	}
	if err = w.Flush(file, p.direction == target.Write && p.Fsync, err); err == nil {
		err = p.barrier(w)
	}
	return w.Finish(file, false, err)
}

// open first makes a new file with its layout, since an ordinary create would fix the default.
func (p *pass) open(w *engine.Worker) (*engine.File, error) {
	if p.direction == target.Write && p.Layout.Asked() {
		if p.manages() {
			if err := w.Do(engine.Create, p.path, func() error { return p.backend.Stripe(p.target.Path) }); err != nil {
				return nil, err
			}
		}
		if p.geometry.Shared {
			if err := w.Meet(nil); err != nil {
				return nil, err
			}
		}
	}
	return w.Open(p.request())
}

func (p *pass) barrier(w *engine.Worker) error {
	if !p.Barriers {
		return nil
	}
	return w.Meet(nil)
}

// inStep reports whether all tasks must make the same calls to Transfer and Sync.
func (p *pass) inStep() bool {
	return p.geometry.Shared && p.backend.Traits().UsesMPI && (p.Collective || p.direction == target.Write && p.FsyncPerWrite || p.flushesEarly())
}

func (p *pass) transfers() engine.Transfers {
	transfers := engine.Transfers{
		Plan: &p.steps, Pattern: p.content, TimeLimit: p.Deadline, SingleAttempt: p.SingleAttempt,
		SyncEach: p.direction == target.Write && p.FsyncPerWrite,
	}
	if !p.MayStopEarly() && !p.deals() {
		transfers.Rounds = p.steps.walk.Length()
	}
	if p.direction == target.Write || p.content == nil {
		transfers.Pause = p.IODelay
	}
	if p.log != nil {
		transfers.Observe = p.log.Observe
	}
	return transfers
}

// timeLeft is what remains of -D, or 0 for no limit.
func (p *pass) timeLeft(w *engine.Worker) time.Duration {
	if p.Deadline == 0 {
		return 0
	}
	return max(p.moveBegan+p.Deadline-w.Elapsed(), 1)
}

func (p *pass) move(w *engine.Worker, file *engine.File) error {
	p.moveBegan = w.Elapsed()
	trip := p.trip
	if p.Prefill > 0 && p.direction == target.Write {
		trip = p.prefilledTrip
	}
	made, err := trip(w, file)
	p.outcome.AtWall, p.outcome.Reached = made, made
	if err == nil && p.MinDuration > 0 && p.timed {
		err = p.repeat(w, file)
	}
	if err != nil || !p.WearOut || !p.timed {
		return err
	}
	return p.wearOut(w, file)
}
