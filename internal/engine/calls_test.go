package engine

import (
	"bytes"
	"cmp"
	"fmt"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/mlior/mlior/internal/base/exit"
	"github.com/mlior/mlior/internal/engine/progress"
	"github.com/mlior/mlior/internal/target/dummy"
	"github.com/mlior/mlior/result"
)

func TestAPhaseOfOperationsPoolsEveryRanksCalls(t *testing.T) {
	const each = 20
	var calls Calls
	var log bytes.Buffer
	phase, err := onRanks(t.Context(), t, 3, func(s *Session) (*result.Phase, error) {
		rank := s.Comm.Rank()
		if rank == 0 {
			s.Progress, s.Log = progress.Lines, &log
			defer func() { calls = s.Calls }()
		}
		spec := Spec{Name: "file-stat", Backend: dummy.New(dummy.Delays{}), Operation: Stat, Operations: each}
		return s.Measure(spec, func(w *Worker) (err error) {
			pause := func() error {
				if rank == 2 {
					time.Sleep(100 * time.Millisecond)
				}
				return nil
			}
			if rank == 1 {
				err = w.Do(Rename, "a", pause)
				_ = w.Do(Stat, "missing", func() error { return syscall.ENOENT })
			}
			for range each {
				err = cmp.Or(err, w.Do(Stat, "a", pause))
			}
			return err
		})
	})
	if err != nil {
		t.Fatal(err)
	}
	var inSeries int64
	for _, count := range phase.Series.Operations {
		inSeries += count
	}
	if phase.Operations != 3*each || inSeries != 3*each || calls.Count != [verbs]int64{Stat: 3 * each, Rename: 1} {
		t.Errorf("%d operations, %d in the series, by verb %v", phase.Operations, inSeries, calls.Count)
	}
	if *phase.OperationsPerSecond != 3*each/phase.Seconds || phase.BytesPerSecond != nil {
		t.Errorf("rates are %v and %v", *phase.OperationsPerSecond, phase.BytesPerSecond)
	}
	if phase.Latency.MaxSeconds < 0.1 || calls.Latency[Rename] == nil || calls.Latency[Remove] != nil {
		t.Errorf("latencies are %+v, and by verb %v", phase.Latency, calls.Latency)
	}
	if text := fmt.Sprint(phase.Warnings); !strings.Contains(text, "rank 2 on") || !strings.Contains(text, "for each operation") {
		t.Errorf("warnings are %s", text)
	}
	if !strings.Contains(log.String(), " operations") {
		t.Errorf("progress is %q", log.String())
	}
}

func TestDoAllocatesNothing(t *testing.T) {
	for _, counted := range []Verb{idle, Stat} {
		_, err := onRanks(t.Context(), t, 1, func(s *Session) (*result.Phase, error) {
			null := dummy.New(dummy.Delays{})
			return s.Measure(Spec{Backend: null, Operation: counted}, func(w *Worker) error {
				name := strings.Repeat("n", 40)
				if got := testing.AllocsPerRun(1000, func() { _ = w.Do(Stat, name, func() error { return null.Remove(name) }) }); got != 0 {
					t.Errorf("a call allocates %v times", got)
				}
				return nil
			})
		})
		if err != nil {
			t.Fatal(err)
		}
	}
}

func TestSpaceIsAddedUpOverRanks(t *testing.T) {
	dir, hint := t.TempDir(), func(float64) string { return "" }
	_, err := onRanks(t.Context(), t, 4, func(s *Session) (*result.Phase, error) {
		if err := s.CheckFolder(s.Hosts, dir, Needs{Shared: true, Bytes: 1, Hint: hint}); err != nil {
			t.Error(err)
		}
		return nil, s.CheckFolder(s.Hosts, dir, Needs{Bytes: 1 << 50, Hint: hint})
	})
	if exit.Code(err) != exit.Failed || !strings.Contains(err.Error(), "needs 4 PiB") {
		t.Errorf("got %v", err)
	}
}
