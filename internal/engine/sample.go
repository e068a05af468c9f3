package engine

import (
	"math"
	"math/rand/v2"

	"github.com/mlior/mlior/internal/target/pagecache"
)

// Each sample can cost a call to a server, so a large run takes few for each rank.
const (
	samplesInAll    = 4096
	maxSamples      = 1000
	minSamples      = 16
	firstStratumEnd = 64 << 10
)

// sample is the state of one page, standing for the stretch of a rank's reading around it.
type sample struct {
	from, to int64
	state    pagecache.State
	path     string
	offset   int64
	position int64 // of that offset in the reading
}

// sampleReads looks at the cache before a read, at one random page in each stretch.
func (s *Session) sampleReads(spec Spec) []sample {
	if spec.Reads == nil || spec.Reads.At == nil || spec.Untimed || spec.Bytes == 0 || spec.Backend.Traits().NoFiles {
		return nil
	}
	count := int64(min(max(samplesInAll/s.Comm.Size(), minSamples), maxSamples))
	count = min(count, (spec.Bytes-1)/pageBytes+1)
	samples := make([]sample, 0, count)
	prober := s.Target.NewProber()
	defer prober.Close()
	for i, from := int64(1), int64(0); i <= count && s.ctx.Err() == nil; i++ {
		to := stratumEnd(spec, float64(i)/float64(count))
		if to <= from {
			continue
		}
		position := from + rand.Int64N(to-from)
		path, offset := spec.Reads.At(position)
		s.Look("inspect", path, func() {
			samples = append(samples, sample{from, to, prober.Probe(path, offset), path, offset, position})
		})
		from = to
	}
	return samples
}

// stratumEnd divides a rank's reading into stretches. A time limit may cut it off
// anywhere, so they then start short and grow, which covers any prefix equally well.
func stratumEnd(spec Spec, share float64) int64 {
	total := float64(spec.Bytes)
	switch {
	case share >= 1:
		return spec.Bytes
	case spec.TimeLimit > 0 && total > firstStratumEnd:
		return int64(firstStratumEnd * math.Pow(total/firstStratumEnd, share))
	default:
		return int64(total * share)
	}
}

// bytesByState weighs the samples of the part that was really read.
func bytesByState(samples []sample, read int64) (bytes [pagecache.Hole + 1]int64) {
	for _, sample := range samples {
		bytes[sample.state] += max(min(sample.to, read)-sample.from, 0)
	}
	return bytes
}
