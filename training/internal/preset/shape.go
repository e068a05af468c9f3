package preset

import "math"

// Shape is the size of a data set.
type Shape struct {
	Files          int64
	SamplesPerFile int64
	SampleBytes    int64 // the mean
	SampleStdev    int64
}

// Samples is the number of samples.
func (s Shape) Samples() int64 { return s.Files * s.SamplesPerFile }

// Bytes is the size of all samples. It is a float because nothing has checked it yet.
func (s Shape) Bytes() float64 {
	return float64(s.Files) * float64(s.SamplesPerFile) * float64(s.SampleBytes)
}

// What scaling leaves, so that a few ranks still get a few steps each.
const (
	minFiles   = 16
	minSamples = 32
	minBatches = 8
)

// Held says which numbers the user gave, so that scaling leaves them alone.
type Held struct{ Files, SamplesPerFile, SampleBytes bool }

// Scale changes the shape to a share of its bytes. It takes files first, then samples
// per file, and shrinks the samples themselves last, because that changes the workload.
func (s Shape) Scale(share float64, batch int64, held Held) Shape {
	if share == 1 {
		return s
	}
	count := float64(s.Files) * float64(s.SamplesPerFile)
	least := min(count, float64(max(minSamples, minBatches*batch)))
	wanted := max(count*share, least)
	scaled := s
	if !held.Files && (s.Files > 1 || s.SamplesPerFile == 1) {
		if scaled.Files = whole(wanted / float64(s.SamplesPerFile)); !held.SamplesPerFile {
			scaled.Files = max(scaled.Files, min(s.Files, minFiles))
		}
	}
	if !held.SamplesPerFile && s.SamplesPerFile > 1 && (share < 1 || scaled.Files == s.Files) {
		scaled.SamplesPerFile = whole(wanted / float64(scaled.Files))
	}
	// Rounding the counts must not alter the samples.
	rounded := !held.Files && s.Files > 1 && wanted == count*share
	if rest := s.Bytes() * share / scaled.Bytes(); !held.SampleBytes && !rounded && (rest < 0.9 || rest > 1.1) {
		scaled.SampleBytes = whole(float64(s.SampleBytes) * rest)
		scaled.SampleStdev = int64(min(float64(s.SampleStdev)*rest, 1<<62))
	}
	return scaled
}

// whole rounds up, forgiving the error of a float, and cannot overflow.
func whole(count float64) int64 { return int64(min(max(1, math.Ceil(count-1e-6)), 1<<62)) }
