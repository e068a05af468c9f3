package runner

import (
	"cmp"

	"github.com/mlior/mlior/jobs/internal/sweep"
)

// CallSeconds is the least that an estimate allows for one transfer.
const CallSeconds = 100e-6

// Seconds estimates one turn of a point, if each host moves so many bytes per second.
func (p *Plan) Seconds(point *sweep.Point, hostRate float64) float64 {
	estimate := p.estimates[point.Index]
	pass := float64(p.Runs[point.Index].Plan.Bytes) / (hostRate * float64(point.Hosts))
	pass = max(pass, estimate.Calls*CallSeconds, estimate.MinSeconds)
	pass = min(pass, cmp.Or(estimate.MaxSeconds, pass))
	return pass*float64(estimate.Passes) + estimate.PauseSeconds
}

// Space gives the most that the job has on disk at once: every data set, and the largest
// other point, or all of them if files are kept.
func (p *Plan) Space(keep bool) float64 {
	var kept, largest float64
	for _, turn := range p.Turns() {
		bytes := float64(p.Runs[turn.Index].Plan.SpaceBytes)
		switch {
		case turn.Borrowed || turn.Dataset != nil:
		case keep || turn.Kind.MakesData:
			kept += bytes
		default:
			largest = max(largest, bytes)
		}
	}
	return kept + largest
}
