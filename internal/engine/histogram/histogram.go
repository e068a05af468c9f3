// Package histogram counts durations in fixed buckets, so that ranks merge by addition.
package histogram

import (
	"math"
	"math/bits"
	"time"

	"github.com/mlior/mlior/mpi"
	"github.com/mlior/mlior/result"
)

const (
	subBits = 6 // 64 buckets per power of two: a bucket's middle is within 0.8% of its ends
	topBits = 44
	buckets = (topBits - subBits + 1) << subBits
	longest = 1<<topBits - 1 // nanoseconds: about five hours
)

// Histogram counts durations. Its zero value is empty.
type Histogram struct {
	counts   [buckets]int64
	count    int64
	sum      float64 // nanoseconds; an integer would overflow on a large machine
	min, max time.Duration
}

// Add counts one duration.
func (h *Histogram) Add(duration time.Duration) {
	h.counts[bucketOf(duration)]++
	if duration < h.min || h.count == 0 {
		h.min = duration
	}
	h.max = max(h.max, duration)
	h.count++
	h.sum += float64(duration)
}

func bucketOf(duration time.Duration) int {
	value := uint64(min(max(duration, 0), longest))
	shift := max(bits.Len64(value)-subBits-1, 0)
	return shift<<subBits + int(value>>shift)
}

// bounds returns the shortest and the longest duration of a bucket.
func bounds(bucket int) (low, high time.Duration) {
	shift := max(bucket>>subBits-1, 0)
	low = time.Duration(bucket-shift<<subBits) << shift
	return low, low + 1<<shift - 1
}

// Count returns how many durations were added.
func (h *Histogram) Count() int64 { return h.count }

// Seconds returns their total.
func (h *Histogram) Seconds() float64 { return h.sum / 1e9 }

// Merge adds other's durations.
func (h *Histogram) Merge(other *Histogram) {
	if other.count == 0 {
		return
	}
	for i, count := range &other.counts {
		h.counts[i] += count
	}
	if other.min < h.min || h.count == 0 {
		h.min = other.min
	}
	h.max = max(h.max, other.max)
	h.count += other.count
	h.sum += other.sum
}

// Pool merges the histograms of all ranks into each. It is collective.
func (h *Histogram) Pool(comm *mpi.Comm) {
	extremes := []int64{-int64(h.min), int64(h.max)}
	if h.count == 0 {
		extremes[0] = -math.MaxInt64
	}
	comm.Allreduce(mpi.Max, extremes)
	h.min, h.max = time.Duration(-extremes[0]), time.Duration(extremes[1])

	totals := []int64{h.count, int64(h.sum / 1e9), int64(math.Mod(h.sum, 1e9))}
	comm.Allreduce(mpi.Sum, totals)
	h.count, h.sum = totals[0], float64(totals[1])*1e9+float64(totals[2])
	if h.count > 0 {
		comm.Allreduce(mpi.Sum, h.counts[bucketOf(h.min):bucketOf(h.max)+1])
	}
}

// Latency returns the figures, or nil if nothing was counted.
func (h *Histogram) Latency() *result.Latency {
	if h.count == 0 {
		return nil
	}
	occupied := &result.Histogram{}
	for bucket, count := range &h.counts {
		if count > 0 {
			_, high := bounds(bucket)
			occupied.UpToSeconds = append(occupied.UpToSeconds, high.Seconds())
			occupied.Counts = append(occupied.Counts, count)
		}
	}
	return &result.Latency{
		MeanSeconds: h.Seconds() / float64(h.count), MinSeconds: h.min.Seconds(), MaxSeconds: h.max.Seconds(),
		P50Seconds: h.percentile(500), P99Seconds: h.percentile(990), P999Seconds: h.percentile(999), Histogram: occupied,
	}
}

// percentile returns, in seconds, the duration that this many in a thousand do not exceed.
func (h *Histogram) percentile(perThousand int64) float64 {
	wanted := (h.count*perThousand + 999) / 1000
	var seen int64
	for bucket, count := range &h.counts {
		if seen += count; seen >= wanted && wanted < h.count {
			low, high := bounds(bucket)
			return min(max((low+high)/2, h.min), h.max).Seconds()
		}
	}
	return h.max.Seconds()
}

// Median returns the middle duration, in seconds.
func (h *Histogram) Median() float64 { return h.percentile(500) }
