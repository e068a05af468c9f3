package engine

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/mlior/mlior/internal/base/exit"
	"github.com/mlior/mlior/internal/cluster"
	"github.com/mlior/mlior/internal/target"
	"github.com/mlior/mlior/mpi"
	"github.com/mlior/mlior/result"
)

func TestFiguresAddUp(t *testing.T) {
	began := time.Now()
	phase, err := onRanks(t.Context(), t, 3, func(s *Session) (*result.Phase, error) {
		spec := Spec{Name: result.Write, Backend: &fake{traits: target.Traits{Real: true}}, BufferBytes: 1 << 20}
		return s.Measure(spec, writeAll(Transfers{Plan: &inOrder{size: 1024 << (5 * s.Comm.Rank()), count: 4}, Pause: 5 * time.Millisecond}))
	})
	if err != nil {
		t.Fatal(err)
	}
	if diff := cmp.Diff([]int64{4 << 10, 128 << 10, 4 << 20}, phase.PerRank.Bytes); diff != "" {
		t.Error(diff)
	}
	var inSeries int64
	for _, bytes := range phase.Series.Bytes {
		inSeries += bytes
	}
	if want := int64(4<<10 + 128<<10 + 4<<20); phase.Bytes != want || inSeries != want || phase.PerHost[0].Bytes != want {
		t.Errorf("bytes %d, series %d, host %d; want %d", phase.Bytes, inSeries, phase.PerHost[0].Bytes, want)
	}
	if phase.Seconds < 0.020 || phase.Seconds > time.Since(began).Seconds() || phase.Seconds < slices.Max(phase.PerRank.Seconds) {
		t.Errorf("%v s, with ranks at %v", phase.Seconds, phase.PerRank.Seconds)
	}
	bins := []result.SizeBin{ // the top of a bin is in it
		{AboveBytes: 100, UpToBytes: new(int64(1 << 10)), Transfers: 4},
		{AboveBytes: 10 << 10, UpToBytes: new(int64(100 << 10)), Transfers: 4},
		{AboveBytes: 100 << 10, UpToBytes: new(int64(1 << 20)), Transfers: 4},
	}
	if diff := cmp.Diff(bins, phase.AccessSizes); diff != "" || phase.Opens != 3 || !*phase.Flushed {
		t.Errorf("%d opens, flushed %v: %s", phase.Opens, *phase.Flushed, diff)
	}
}

// Two hosts whose clocks are a day apart, and on each ranks that start at different times.
func TestTimeDoesNotDependOnClocksAgreeing(t *testing.T) {
	const day, s = 24 * time.Hour, time.Second
	hosts := cluster.NewHosts([]string{"a", "b", "a", "b"})
	report := func(start, end time.Duration) rankReport {
		return rankReport{Done: 1, Whole: span{start, end}, Transfer: span{start + s, end}}
	}
	reports := []rankReport{report(5*s, 8*s), report(day, day+4*s), report(9*s, 12*s), report(day+s, day+5*s)}
	line := newTimeline(hosts, reports)
	if line.LastDone != 7*s || line.FirstDone != 3*s {
		t.Errorf("first done %v, last done %v; want 3s and 7s", line.FirstDone, line.LastDone)
	}
	phase := &result.Phase{TimeSplit: &result.TimeSplit{}}
	addRanks(phase, hosts, line, reports)
	if *phase.Spans != (result.Spans{TransferSeconds: 6}) || phase.PerHost[0].Seconds != 7 || phase.PerHost[1].Seconds != 5 {
		t.Errorf("%+v, %+v", phase.Spans, phase.PerHost)
	}
}

func TestCurveKeepsItsPrecision(t *testing.T) {
	var c curve
	for now := time.Second; now <= time.Hour; now += time.Millisecond { // a byte each millisecond, then two
		if bytes := int64(now+max(now-time.Minute, 0)) / 1e6; now >= c.due {
			c.mark(now, bytes)
		}
	}
	for when, want := range map[time.Duration]float64{2 * time.Second: 2000, time.Minute: 60_000, 30 * time.Minute: 3_540_000} {
		if got := float64(c.doneAt(when)); got < 0.998*want || got > 1.002*want {
			t.Errorf("at %v: %v, want %v", when, got, want)
		}
	}
	if len(c.points) > 4000 {
		t.Errorf("%d points", len(c.points))
	}
}

func TestFailureStopsEveryRank(t *testing.T) {
	for _, inline := range []bool{false, true} {
		_, err := onRanks(t.Context(), t, 4, func(s *Session) (*result.Phase, error) {
			return s.Measure(Spec{Backend: &fake{}, BufferBytes: 8, Inline: inline}, func(w *Worker) error {
				switch s.Comm.Rank() {
				case 1:
					return w.Meet(func(*mpi.Comm) { t.Error("met without a rank") })
				case 2:
					return w.Do(Update, "data", func() error { return syscall.EDQUOT })
				case 3:
					return w.Sleep(time.Hour)
				}
				return writeAll(Transfers{Plan: &inOrder{size: 8, count: endless}, Pause: time.Millisecond})(w)
			})
		})
		if !errors.Is(err, syscall.EDQUOT) || !strings.HasPrefix(err.Error(), "rank 2 on ") || strings.Contains(err.Error(), "more rank") {
			t.Errorf("inline %v: %v", inline, err)
		}
	}
}

func TestMeetingsAndWorkers(t *testing.T) {
	for _, inline := range []bool{false, true} {
		phase, err := onRanks(t.Context(), t, 3, func(s *Session) (*result.Phase, error) {
			return s.Measure(Spec{Backend: &fake{}, Workers: 1 + s.Comm.Rank(), Inline: inline}, func(w *Worker) error {
				for round := range int64(20) {
					err := w.Parallel(func(_ int, w *Worker) error {
						return w.Move(target.Read, new("data"), -1, func() (int64, error) { return 10, nil })
					})
					var sum int64
					if err := errors.Join(err, w.Meet(func(comm *mpi.Comm) { sum = cluster.Sum(comm, round) })); err != nil || sum != 3*round {
						t.Errorf("round %d: sum %d, %v", round, sum, err)
					}
					if sum, err := w.MeetAdding(round + int64(s.Comm.Rank())); err != nil || sum != 3*round+3 {
						t.Errorf("round %d: carried %d, %v", round, sum, err)
					}
				}
				return nil
			})
		})
		if err != nil || phase.Bytes != 20*6*10 {
			t.Errorf("inline %v: %+v, %v", inline, phase, err)
		}
	}
}

type lockedLog struct {
	sync.Mutex
	text strings.Builder
}

func (l *lockedLog) Write(text []byte) (int, error) {
	l.Lock()
	defer l.Unlock()
	return l.text.Write(text)
}

func TestHungCallIsReportedAndEndsTheRun(t *testing.T) {
	t.Parallel()
	log := &lockedLog{}
	path := filepath.Join(t.TempDir(), "data")
	_, err := onRanks(t.Context(), t, 2, func(s *Session) (*result.Phase, error) {
		s.Log, s.StallNotice, s.StallLimit = log, 200*time.Millisecond, time.Second
		s.Own(path)
		backend := &fake{move: func(buffer []byte, offset int64) (int, error) {
			if s.Comm.Rank() == 1 && offset == 24 {
				<-t.Context().Done()
			}
			return len(buffer), nil
		}}
		return s.Measure(Spec{Backend: backend, BufferBytes: 8}, func(w *Worker) error {
			return errors.Join(os.WriteFile(path, nil, 0o600), writeAll(Transfers{Plan: &inOrder{size: 8, count: 5}})(w))
		})
	})
	if exit.Code(err) != exit.Failed || !Stalled(err) || Stalled(syscall.ETIME) || !strings.Contains(err.Error(), "write data at offset 24 has hung for 1s (--stall-limit)") {
		t.Errorf("error: %v", err)
	}
	log.Lock()
	defer log.Unlock()
	if text := log.text.String(); strings.Count(text, "write data at offset 24 has hung for 200ms") != 1 || !strings.Contains(text, "rank 1 on ") {
		t.Errorf("log: %q", text)
	}
	if _, err := os.Stat(path); err == nil {
		t.Error("the test file is still there")
	}
}

func TestInterruptedRunKeepsFinishedPhases(t *testing.T) {
	var saved result.Run
	ctx, cancel := context.WithCancelCause(t.Context())
	defer cancel(nil)
	_, err := onRanks(ctx, t, 2, func(s *Session) (*result.Phase, error) {
		s.Record = func(run *result.Run) error { saved = *run; return nil }
		spec := Spec{Name: result.Write, Backend: &fake{}, BufferBytes: 8}
		phase, _ := s.Measure(spec, writeAll(Transfers{Plan: &inOrder{size: 8, count: 1}}))
		if err := s.Add(phase); err != nil {
			return nil, err
		}
		return s.Measure(spec, func(w *Worker) error {
			cancel(exit.Signal(syscall.SIGTERM))
			return w.Sleep(time.Hour)
		})
	})
	if exit.Code(err) != 143 || saved.Status != result.Interrupted || len(saved.Phases) != 1 || saved.Error.Message != "stopped by SIGTERM" {
		t.Errorf("%v: %+v", err, saved)
	}
}
