package preset

import "time"

// Steps is the number of whole batches that each rank gets in an epoch.
func Steps(samples, batch int64, ranks int) int64 { return samples / batch / int64(ranks) }

// Timing is one accelerator's epoch, checkpoints left out.
type Timing struct {
	Samples int64
	Total   time.Duration // wall time of all steps
	First   time.Duration // the first step's batch wait and compute
	Compute time.Duration // asked for in the steps after the first, so oversleeping cannot add to it
}

// Utilisation is MLPerf Storage's, in percent. It needs compute time and a second step.
func (t Timing) Utilisation() (percent float64, defined bool) {
	if t.Compute <= 0 || t.Total <= t.First {
		return 0, false
	}
	return 100 * t.Compute.Seconds() / (t.Total - t.First).Seconds(), true
}

// SamplesPerSecond is the rules' rate: all samples over all the time, first step included.
func (t Timing) SamplesPerSecond() float64 {
	return float64(t.Samples) / max(t.Total, time.Nanosecond).Seconds()
}

// MemoryMultiple is how many times the clients' memory the rules want a data set to be.
const MemoryMultiple = 5

// stepsWanted is the least number of steps in an epoch that the rules accept.
const stepsWanted = 500

// MinFiles is the smallest data set that MLPerf Storage's rules accept.
func MinFiles(memoryBytes int64, ranks int, batch, samplesPerFile int64, sampleBytes float64) int64 {
	byMemory := MemoryMultiple * float64(memoryBytes) / (float64(samplesPerFile) * sampleBytes)
	return max(int64(byMemory), stepsWanted*int64(ranks)*batch/samplesPerFile)
}
