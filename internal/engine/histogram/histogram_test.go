package histogram

import (
	"math"
	"slices"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"pgregory.net/rapid"

	"github.com/mlior/mlior/mpi"
)

func TestPercentilesAreWithinOnePercent(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		values := rapid.SliceOfN(rapid.Int64Range(0, longest), 1, 2000).Draw(t, "nanoseconds")
		var h Histogram
		for _, value := range values {
			h.Add(time.Duration(value))
			if low, high := bounds(bucketOf(time.Duration(value))); int64(low) > value || int64(high) < value {
				t.Fatalf("%d is in the bucket %d to %d", value, low, high)
			}
		}
		slices.Sort(values)
		latency := h.Latency()
		for perThousand, got := range map[int]float64{500: latency.P50Seconds, 990: latency.P99Seconds, 999: latency.P999Seconds, 1000: latency.MaxSeconds} {
			want := time.Duration(values[(len(values)*perThousand+999)/1000-1]).Seconds()
			if math.Abs(got-want) > 0.01*want {
				t.Fatalf("%d in a thousand: %v, want %v", perThousand, got, want)
			}
		}
	})
}

func TestPoolEqualsOneHistogramOfAll(t *testing.T) {
	byRank := [][]time.Duration{{3 * time.Second, 700}, {}, {time.Millisecond, 1500 * time.Millisecond, 900}}
	var all Histogram
	for _, duration := range slices.Concat(byRank...) {
		all.Add(duration)
	}
	err := mpi.Run(mpi.Options{Ranks: len(byRank)}, func(comm *mpi.Comm) error {
		var own Histogram
		for _, duration := range byRank[comm.Rank()] {
			own.Add(duration)
		}
		own.Pool(comm)
		if diff := cmp.Diff(all.Latency(), own.Latency()); diff != "" {
			t.Error(diff)
		}
		return nil
	})
	if err != nil || (&Histogram{}).Latency() != nil {
		t.Errorf("%v, or an empty histogram has figures", err)
	}
}
