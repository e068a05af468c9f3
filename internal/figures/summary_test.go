package figures

import (
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/mlior/mlior/result"
)

func TestSummarize(t *testing.T) {
	phase := func(name result.PhaseName, bytes int64, seconds float64) result.Phase {
		return result.Phase{Name: name, Bytes: bytes, Seconds: seconds, BytesPerSecond: new(float64(bytes) / seconds)}
	}
	got := Summarize([]result.Phase{phase(result.Write, 100, 1), phase(result.Read, 50, 2), phase(result.Write, 100, 4), {Name: result.Read}})
	want := []result.Summary{
		{Name: result.Write, Repetitions: 2, Bytes: 200, Seconds: 5, BytesPerSecond: 40, MeanBytesPerSecond: 62.5, MinBytesPerSecond: 25, MaxBytesPerSecond: 100, StdDevBytesPerSecond: 37.5},
		{Name: result.Read, Repetitions: 1, Bytes: 50, Seconds: 2, BytesPerSecond: 25, MeanBytesPerSecond: 25, MinBytesPerSecond: 25, MaxBytesPerSecond: 25},
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
}

func TestSummarizeCountsOperations(t *testing.T) {
	phases := []result.Phase{
		{Name: "file-stat", Operations: 100, Seconds: 1, OperationsPerSecond: new(100.0)},
		{Name: "file-stat", Operations: 100, Seconds: 4, OperationsPerSecond: new(25.0)},
		{Name: "file-stat", Operations: 100, Seconds: 0.001},
	}
	want := []result.Summary{{
		Name: "file-stat", Repetitions: 2, Seconds: 5, Operations: 200, OperationsPerSecond: 40,
		MeanOperationsPerSecond: 62.5, MinOperationsPerSecond: 25, MaxOperationsPerSecond: 100, StdDevOperationsPerSecond: 37.5,
	}}
	if diff := cmp.Diff(want, Summarize(phases)); diff != "" || phases[0].Withheld() || !phases[2].Withheld() {
		t.Errorf("only the last phase should be withheld:\n%s", diff)
	}
}
