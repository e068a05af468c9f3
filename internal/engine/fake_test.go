package engine

import (
	"context"
	"sync"
	"testing"

	"github.com/mlior/mlior/internal/target"
	"github.com/mlior/mlior/mpi"
	"github.com/mlior/mlior/result"
)

// fake is a back end, and its one file, whose transfers do what a test says.
type fake struct {
	traits target.Traits
	move   func(buffer []byte, offset int64) (int, error) // nil moves everything
	syncs  int
	closes int
	queued []target.Completion
	deep   int // the most transfers that were ever in flight
}

func (f *fake) Traits() target.Traits                        { return f.traits }
func (f *fake) Open(target.OpenRequest) (target.File, error) { return f, nil }
func (f *fake) Sync() error                                  { f.syncs++; return nil }
func (f *fake) Close() error                                 { f.closes++; return nil }
func (f *fake) ReadAt(b []byte, offset int64) (int, error)   { return f.WriteAt(b, offset) }

func (f *fake) WriteAt(buffer []byte, offset int64) (int, error) {
	if f.move == nil {
		return len(buffer), nil
	}
	return f.move(buffer, offset)
}

func (f *fake) Enqueue(slot int, _ target.Direction, buffer []byte, offset int64) error {
	moved, err := f.WriteAt(buffer, offset)
	f.queued = append(f.queued, target.Completion{Slot: slot, Bytes: moved, Err: err})
	f.deep = max(f.deep, len(f.queued))
	return nil
}

// Reap completes the newest transfer first, since queues keep no order.
func (f *fake) Reap(done []target.Completion) ([]target.Completion, error) {
	last := len(f.queued) - 1
	done, f.queued = append(done, f.queued[last]), f.queued[:last]
	return done, nil
}

// inOrder plans count transfers of one size, from offset 0.
type inOrder struct{ size, count, next int64 }

func (p *inOrder) Next() (offset, size int64, ok bool) {
	if p.next == p.count {
		return 0, 0, false
	}
	p.next++
	return (p.next - 1) * p.size, p.size, true
}

const endless = 1 << 50

func moveAll(request target.OpenRequest, transfers Transfers) func(*Worker) error {
	return func(w *Worker) error {
		file, err := w.Open(request)
		if err != nil {
			return err
		}
		_, err = w.Transfer(file, transfers)
		return w.Finish(file, true, err)
	}
}

func writeAll(transfers Transfers) func(*Worker) error {
	return moveAll(target.OpenRequest{Path: "data"}, transfers)
}

// onRanks returns rank 0's phase and error, having checked that every rank got that error.
func onRanks(ctx context.Context, t *testing.T, ranks int, each func(*Session) (*result.Phase, error)) (*result.Phase, error) {
	t.Helper()
	var (
		first *result.Phase
		mutex sync.Mutex
	)
	texts := map[string]bool{}
	err := mpi.Run(mpi.Options{Ranks: ranks}, func(comm *mpi.Comm) error {
		session := Begin(ctx, NewGroup(comm), result.Run{}, "")
		phase, err := each(session)
		_, err = session.End(err)
		mutex.Lock()
		defer mutex.Unlock()
		if comm.Rank() == 0 {
			first = phase
		}
		if err == nil {
			texts[""] = true
		} else {
			texts[err.Error()] = true
		}
		return err
	})
	if len(texts) != 1 {
		t.Fatalf("ranks disagree: %v", texts)
	}
	return first, err
}
