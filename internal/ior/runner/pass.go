package runner

import (
	"time"

	"github.com/mlior/mlior/internal/cluster"
	"github.com/mlior/mlior/internal/ior/pattern"
	"github.com/mlior/mlior/internal/payload"
	"github.com/mlior/mlior/internal/phase"
	"github.com/mlior/mlior/internal/storage"
	"github.com/mlior/mlior/mpi"
)

// pass is one task's trip through its data: open, transfers, close.
type pass struct {
	*repetition
	assignment
	direction storage.Direction
	path      string
	fileBytes int64
	steps     steps
	content   payload.Pattern // nil for a read that does not compare
	timed     bool
	log       *transferLog // nil unless asked for

	moveBegan time.Duration // into the phase
	repeated  bool
	outcome   outcome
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
}

func (s *steps) Next() (offset, size int64, ok bool) {
	if s.left == 0 {
		return 0, 0, false
	}
	s.left--
	offset, ok = s.walk.Next()
	return offset, s.size, ok
}

func (r *repetition) newPass(direction storage.Direction, own assignment, walk pattern.Walk) *pass {
	return &pass{
		repetition: r, assignment: own, direction: direction, path: r.names.File(own.source, r.number),
		fileBytes: r.geometry.FileBytes(), steps: steps{walk, r.Transfer, own.limit},
	}
}

// bytes is what the pass sets out to move.
func (p *pass) bytes() int64 { return min(p.steps.walk.Length(), p.limit) * p.steps.size }

func (p *pass) request() storage.OpenRequest {
	request := storage.OpenRequest{
		Path: p.path, Direction: p.direction, Collective: p.CallsCollectively(), Size: p.fileBytes,
		Geometry: &storage.Geometry{Tasks: p.geometry.TasksPerFile(), BlockBytes: p.Block, TransferBytes: p.Transfer, Segments: p.Segments},
	}
	if p.geometry.Shared {
		request.Shared, request.Geometry.Task = p.comm, p.source
	}
	return request
}

func (p *pass) body(w *phase.Worker) error {
	file, err := p.open(w)
	if err != nil {
		return err
	}
	if err = p.barrier(w); err == nil {
		err = p.move(w, file)
	}
	if err = w.Flush(file, p.direction == storage.Write && p.Fsync, err); err == nil {
		err = p.barrier(w)
	}
	return w.Finish(file, false, err)
}

// open first makes a new file with its layout, since an ordinary create would fix the default.
func (p *pass) open(w *phase.Worker) (*phase.File, error) {
	if p.direction == storage.Write && p.Layout.Asked() && p.TouchesFiles() {
		if p.manages() {
			if err := w.Call(phase.Metadata, p.path, func() error { return p.Layout.Create(p.target.Path) }); err != nil {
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

func (p *pass) barrier(w *phase.Worker) error {
	if !p.Barriers {
		return nil
	}
	return w.Meet(nil)
}

// inStep reports whether all tasks must make the same calls to Transfer.
func (p *pass) inStep() bool {
	return p.geometry.Shared && p.backend.Traits().UsesMPI && (p.Collective || p.direction == storage.Write && p.FsyncPerWrite)
}

func (p *pass) transfers() phase.Transfers {
	transfers := phase.Transfers{
		Plan: &p.steps, Pattern: p.content, TimeLimit: p.Deadline, SingleAttempt: p.SingleAttempt,
		SyncEach: p.direction == storage.Write && p.FsyncPerWrite,
	}
	if !p.MayStopEarly() && !p.deals() {
		transfers.Rounds = p.steps.walk.Length()
	}
	if p.direction == storage.Write || p.content == nil {
		transfers.Pause = p.IODelay
	}
	if p.log != nil {
		transfers.Observe = p.log.observe
	}
	return transfers
}

func (p *pass) move(w *phase.Worker, file *phase.File) error {
	p.moveBegan = w.Elapsed()
	made, err := p.firstTrip(w, file)
	p.outcome.AtWall, p.outcome.Reached = made, made
	if err == nil && p.MinDuration > 0 && p.timed {
		err = p.repeat(w, file)
	}
	if err != nil || !p.WearOut || !p.timed {
		return err
	}
	furthest := made
	if err := w.Meet(func(comm *mpi.Comm) { furthest = cluster.Max(comm, made) }); err != nil {
		return err
	}
	p.outcome.WallSeconds = (w.Elapsed() - p.moveBegan).Seconds()
	catchUp := p.transfers()
	catchUp.TimeLimit, p.steps.left = 0, min(furthest, p.limit)-made
	if p.repeated { // its first trip was whole, however short its share
		p.steps.left = 0
	}
	made, err = w.Transfer(file, catchUp)
	p.outcome.Reached += made
	return err
}

func (p *pass) firstTrip(w *phase.Worker, file *phase.File) (int64, error) {
	if p.prefills() {
		return p.prefilledTrip(w, file)
	}
	return w.Transfer(file, p.transfers())
}

// repeat goes over the data again until minTimeDuration has gone, or the time limit.
func (p *pass) repeat(w *phase.Worker, file *phase.File) error {
	for {
		spent := w.Elapsed() - p.moveBegan
		again := p.outcome.Reached > 0 && spent < p.MinDuration && (p.Deadline == 0 || spent < p.Deadline)
		if p.inStep() {
			if err := w.Meet(func(comm *mpi.Comm) { again = cluster.Any(comm, again) }); err != nil {
				return err
			}
		}
		if !again {
			return nil
		}
		p.steps.walk.Rewind()
		p.steps.left, p.repeated = p.limit, true
		transfers := p.transfers()
		if p.Deadline > 0 {
			transfers.TimeLimit = max(p.Deadline-spent, 1)
		}
		made, err := w.Transfer(file, transfers)
		if err != nil {
			return err
		}
		p.outcome.AtWall += made
	}
}
