package runner

import (
	"cmp"
	"strconv"

	"github.com/mlior/mlior/internal/base/units"
	"github.com/mlior/mlior/jobs/internal/sweep"
	"github.com/mlior/mlior/result"
)

// CallSeconds is the least that an estimate allows for one transfer.
const CallSeconds = 100e-6

// Seconds estimates one turn of a point, if each host moves so many bytes per second.
func (p *Plan) Seconds(point *sweep.Point, hostRate float64) float64 {
	run := &p.Runs[point.Index]
	number := func(name string, otherwise float64) float64 {
		if value, err := strconv.ParseFloat(point.Options.Get(name), 64); err == nil {
			return value
		}
		return otherwise
	}
	seconds := func(name string) float64 {
		duration, _ := units.ParseDuration(point.Options.Get(name)) // 0 where it is not given
		return duration.Seconds()
	}
	bytes := float64(run.Plan.Bytes)
	pass := bytes / (hostRate * float64(point.Hosts))
	switch point.Workload {
	case result.WorkloadIOR:
		calls := bytes / float64(run.Ranks) / float64(max(run.Access.TransferBytes, 1))
		pass = max(pass, calls*CallSeconds/float64(max(run.Access.QueueDepth, 1)))
		pass = min(pass, cmp.Or(seconds("time-limit"), pass))
		if point.Options.Get("read-file") != "false" {
			pass *= 2
		}
		return pass * number("repetitions", 1)
	case result.WorkloadCheckpoint:
		saves := number("count", 1)
		return pass*(saves+number("loads", saves)) + seconds("interval")*(saves-1)
	case result.WorkloadTrain:
		const usualEpochs = 5
		if t := run.Training; t != nil && t.BatchSamples > 0 {
			pass = max(pass, t.ComputeSeconds*float64(run.Dataset.Samples/t.BatchSamples/int64(run.Ranks)))
		}
		return pass * number("epochs", usualEpochs)
	default:
		return pass
	}
}

// Space gives the most that the job has on disk at once: every data set, and the largest
// other point, or all of them if files are kept.
func (p *Plan) Space(keep bool) float64 {
	var staying, passing float64
	for _, turn := range p.Turns() {
		bytes := float64(p.Runs[turn.Index].Plan.SpaceBytes)
		switch {
		case turn.Borrowed || turn.Dataset != nil:
		case keep || turn.Workload == result.WorkloadDataset:
			staying += bytes
		default:
			passing = max(passing, bytes)
		}
	}
	return staying + passing
}
