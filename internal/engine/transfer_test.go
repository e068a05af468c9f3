package engine

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/mlior/mlior/internal/base/exit"
	"github.com/mlior/mlior/internal/engine/payload"
	"github.com/mlior/mlior/internal/target"
	"github.com/mlior/mlior/result"
)

func eachDepth(t *testing.T, test func(*testing.T, target.Traits)) {
	for _, depth := range []int{0, 4} {
		t.Run(fmt.Sprint("depth ", depth), func(t *testing.T) { test(t, target.Traits{QueueDepth: depth}) })
	}
}

func measureAlone(t *testing.T, backend *fake, body func(*Worker) error) (*result.Phase, error) {
	t.Helper()
	return onRanks(t.Context(), t, 1, func(s *Session) (*result.Phase, error) {
		return s.Measure(Spec{Name: result.Write, Backend: backend, BufferBytes: 8192}, body)
	})
}

func TestShortAndInterruptedTransfersAreFinished(t *testing.T) {
	eachDepth(t, func(t *testing.T, traits target.Traits) {
		stored, calls := make([]byte, 10*8192), 0
		backend := &fake{traits: traits, move: func(buffer []byte, offset int64) (int, error) {
			if calls++; calls%3 == 0 {
				return -1, syscall.EINTR
			}
			return copy(stored[offset:], buffer[:min(len(buffer), 3000)]), nil
		}}
		pattern := payload.NewUnique(1, 2)
		phase, err := measureAlone(t, backend, writeAll(Transfers{Plan: &inOrder{size: 8192, count: 10}, Pattern: pattern}))
		if err != nil {
			t.Fatal(err)
		}
		if phase.Bytes != 81920 || phase.Transfers != 10 || pattern.Check(stored, 0) != -1 || backend.deep != traits.QueueDepth {
			t.Errorf("%d bytes in %d transfers, %d deep, first wrong byte %d", phase.Bytes, phase.Transfers, backend.deep, pattern.Check(stored, 0))
		}
	})
}

func TestTransferErrors(t *testing.T) {
	for name, c := range map[string]struct {
		direction target.Direction
		single    bool
		moved     int
		err, is   error
		want      string
	}{
		"errno":       {err: syscall.ENOSPC, is: syscall.ENOSPC, want: "write data at offset 16384: no space left"},
		"end of file": {direction: target.Read, want: "too short, with no data at offset 16384"},
		"single":      {single: true, moved: 100, want: "short transfer: 100 of 8192 bytes"},
		"no progress": {want: io.ErrShortWrite.Error()},
		"eintr only":  {err: syscall.EINTR, is: syscall.EINTR, want: "no progress"},
	} {
		t.Run(name, func(t *testing.T) {
			eachDepth(t, func(t *testing.T, traits target.Traits) {
				backend := &fake{traits: traits, move: func(buffer []byte, offset int64) (int, error) {
					if offset == 16384 {
						return c.moved, c.err
					}
					return len(buffer), nil
				}}
				request := target.OpenRequest{Path: "data", Direction: c.direction}
				phase, err := measureAlone(t, backend, moveAll(request, Transfers{Plan: &inOrder{size: 8192, count: 9}, SingleAttempt: c.single}))
				if phase != nil || exit.Code(err) != exit.Failed || !strings.Contains(err.Error(), c.want) || (c.is != nil && !errors.Is(err, c.is)) {
					t.Errorf("got %v, %v; want no phase and %q", phase, err, c.want)
				}
				if len(backend.queued) != 0 || backend.closes != 1 || backend.syncs != 0 {
					t.Errorf("left %d in flight, with %d closes and %d syncs", len(backend.queued), backend.closes, backend.syncs)
				}
			})
		})
	}
}

func TestBadDataIsCountedAndPlaced(t *testing.T) {
	eachDepth(t, func(t *testing.T, traits target.Traits) {
		pattern, stored := payload.NewUnique(1, 2), make([]byte, 8*8192)
		pattern.Prime(stored)
		pattern.Fill(stored, 0)
		clear(stored[3*8192+4096:][:4096])
		backend := &fake{traits: traits, move: func(buffer []byte, offset int64) (int, error) { return copy(buffer, stored[offset:]), nil }}
		request := target.OpenRequest{Path: "data", Direction: target.Read}
		phase, err := measureAlone(t, backend, moveAll(request, Transfers{Plan: &inOrder{size: 8192, count: 8}, Pattern: pattern}))
		if exit.Code(err) != exit.Corrupt || !strings.Contains(err.Error(), "data did not verify at offset 28672: found zeros") {
			t.Fatal(err)
		}
		if phase.BadTransfers != 1 || phase.Bytes != 65536 || !phase.Verified {
			t.Errorf("%+v", phase)
		}
	})
}

// IOR's default pattern is the same in every transfer, so a stale buffer would pass.
func TestReadThatDeliversNothingFails(t *testing.T) {
	pattern, first := payload.IOR(payload.Timestamp, 7, 0), make([]byte, 8192)
	pattern.Prime(first)
	backend := &fake{move: func(buffer []byte, offset int64) (int, error) {
		if offset == 0 {
			copy(buffer, first)
		}
		return len(buffer), nil
	}}
	request := target.OpenRequest{Direction: target.Read}
	phase, _ := measureAlone(t, backend, moveAll(request, Transfers{Plan: &inOrder{size: 8192, count: 2}, Pattern: pattern}))
	if phase.BadTransfers != 1 {
		t.Errorf("%d bad transfers, want 1", phase.BadTransfers)
	}
}

func TestLimitedPlanContinuesWhereItStopped(t *testing.T) {
	for name, traits := range map[string]target.Traits{"blocking": {}, "queued": {QueueDepth: 4}, "collective": {UsesMPI: true}} {
		seen := map[int64]int{}
		backend := &fake{traits: traits, move: func(buffer []byte, offset int64) (int, error) { seen[offset]++; return len(buffer), nil }}
		var made []int64
		_, err := measureAlone(t, backend, func(w *Worker) error {
			file, _ := w.Open(target.OpenRequest{Shared: w.task.session.Comm, Collective: true})
			plan := &inOrder{size: 1, count: 20}
			for _, transfers := range []Transfers{{Limit: 5}, {TimeLimit: time.Millisecond, Pause: 2 * time.Millisecond}, {}} {
				transfers.Plan = plan
				count, err := w.Transfer(file, transfers)
				if made = append(made, count); err != nil {
					return err
				}
			}
			return w.Finish(file, false, nil)
		})
		if err != nil || len(seen) != 20 || made[0] != 5 || made[1] > 4 || made[0]+made[1]+made[2] != 20 {
			t.Errorf("%s: made %v at %d offsets: %v", name, made, len(seen), err)
		}
	}
}

func TestCollectiveCallsStayMatched(t *testing.T) {
	for _, c := range []struct {
		rounds  int64
		failing bool
	}{{0, false}, {100, false}, {0, true}, {100, true}} {
		calls := make([]int, 3)
		backends := make([]*fake, 3)
		phase, err := onRanks(t.Context(), t, 3, func(s *Session) (*result.Phase, error) {
			rank := s.Comm.Rank()
			backends[rank] = &fake{traits: target.Traits{UsesMPI: true}, move: func(buffer []byte, offset int64) (int, error) {
				if calls[rank]++; c.failing && rank == 1 && offset == 40 {
					return 0, syscall.EIO
				}
				return len(buffer), nil
			}}
			request := target.OpenRequest{Path: "data", Shared: s.Comm, Collective: true}
			plan := &inOrder{size: 8, count: int64(100 - 30*rank)}
			return s.Measure(Spec{Backend: backends[rank], BufferBytes: 8}, moveAll(request, Transfers{Plan: plan, Rounds: c.rounds}))
		})
		for rank, backend := range backends {
			if calls[rank] != calls[0] || backend.syncs != 1 || backend.closes != 1 {
				t.Errorf("%+v: calls %v; rank %d made %d syncs and %d closes", c, calls, rank, backend.syncs, backend.closes)
			}
		}
		if c.failing && (!errors.Is(err, syscall.EIO) || calls[0] > agreeEvery) {
			t.Errorf("%+v: %v after %d calls", c, err, calls[0])
		} else if !c.failing && (err != nil || calls[0] != 100 || phase.Transfers != 210) {
			t.Errorf("%+v: %v after %d calls", c, err, calls[0])
		}
	}
}

func TestUncountedAndOwnMemory(t *testing.T) {
	var stored bytes.Buffer
	backend := &fake{move: func(buffer []byte, _ int64) (int, error) { return stored.Write(buffer) }}
	phase, err := measureAlone(t, backend, func(w *Worker) error {
		file, _ := w.Open(target.OpenRequest{})
		err := w.Uncounted(func() error { return w.Exchange(file, []byte("head "), 0) })
		if err == nil {
			memory := func(offset, size int64) []byte { return []byte("abcdef")[offset:][:size] }
			_, err = w.Transfer(file, Transfers{Plan: &inOrder{size: 2, count: 3}, Memory: memory})
		}
		return w.Finish(file, true, err)
	})
	if err != nil || stored.String() != "head abcdef" || phase.Bytes != 6 || phase.Transfers != 3 {
		t.Errorf("stored %q: %+v, %v", &stored, phase, err)
	}
}

func TestNoAllocationPerCall(t *testing.T) {
	eachDepth(t, func(t *testing.T, traits target.Traits) {
		var allocations float64
		pattern := payload.NewUnique(1, 2)
		_, err := measureAlone(t, &fake{traits: traits}, func(w *Worker) error {
			file, _ := w.Open(target.OpenRequest{})
			allocations = testing.AllocsPerRun(2, func() { _, _ = w.Transfer(file, Transfers{Plan: &inOrder{size: 64, count: 5000}, Pattern: pattern}) })
			return w.Finish(file, false, nil)
		})
		if err != nil || allocations > 50 {
			t.Errorf("%v allocations for 5,000 calls: %v", allocations, err)
		}
	})
}
