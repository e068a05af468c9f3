package engine

import (
	"fmt"
	"math"
	"slices"

	"github.com/mlior/mlior/internal/base/lists"
	"github.com/mlior/mlior/internal/base/units"
	"github.com/mlior/mlior/result"
)

const (
	stragglerFactor  = 2   // times the median's time for each byte
	stragglerSeconds = 0.5 // lost, at least: less is scheduling noise
	slowHostShare    = 0.8 // of the median host's rate
	noiseSpreads     = 4.5 // median deviations, which make three standard ones
	decidingShare    = 0.9 // of the longest time: a slow rank that finished early held nobody up
)

// effort is the work of a rank or a host. Comparing time for each byte is fair to
// unequal shards, and finds the slow one when a time limit ends all at once.
type effort struct {
	done    int64 // bytes or operations
	seconds float64
}

func (e effort) pace() float64 { return e.seconds / float64(e.done) }

func judgeStragglers(phase *result.Phase, reports []rankReport, unit string) {
	ranks, hosts := make([]effort, len(reports)), make([]effort, len(phase.PerHost))
	working := make([]int64, len(hosts))
	for rank, report := range reports {
		ranks[rank] = effort{report.Done, report.Whole.seconds() - report.Waited.Seconds()}
		if number := phase.PerRank.Host[rank]; report.Done > 0 {
			hosts[number].done += report.Done
			hosts[number].seconds += ranks[rank].seconds
			working[number]++
		}
	}
	for number, count := range working { // a host stands as its average rank
		if count > 0 {
			hosts[number] = effort{max(hosts[number].done/count, 1), hosts[number].seconds / float64(count)}
		}
	}

	const hint = "; check its network link, its load and the targets that it uses"
	if number, factor := straggler(hosts, stragglerFactor); number >= 0 && working[number] > 1 {
		warn(phase, result.Straggler, fmt.Sprintf("host %s took %.1f times as long as the median host for each %s", phase.PerHost[number].Name, factor, unit)+hint)
	} else if rank, factor := straggler(ranks, stragglerFactor); rank >= 0 {
		host := phase.PerHost[phase.PerRank.Host[rank]].Name
		warn(phase, result.Straggler, fmt.Sprintf("rank %d on %s took %.1f times as long as the median rank for each %s", rank, host, factor, unit)+hint)
	}
	if number, share := slowHost(hosts, working); number >= 0 {
		warn(phase, result.SlowHost, fmt.Sprintf("host %s ran at %s of the median host's rate", phase.PerHost[number].Name, units.Percent(share))+hint)
	}
}

// slowHost takes each host's average rank and its number of working ranks. It returns the slowest
// host and its share of the median's rate, or -1. The host must be slow both for each rank and in
// all, since either alone follows from an uneven number of ranks.
func slowHost(hosts []effort, working []int64) (number int, share float64) {
	number, factor := straggler(hosts, 1/slowHostShare)
	if number < 0 {
		return -1, 0
	}
	wholePace := func(i int) float64 { return hosts[i].pace() / float64(working[i]) }
	var paces []float64
	for i := range hosts {
		if working[i] > 0 {
			paces = append(paces, wholePace(i))
		}
	}
	median := lowerMedian(paces)
	spread := lowerMedian(lists.Map(paces, func(pace float64) float64 { return math.Abs(pace - median) }))
	if own := wholePace(number); own*slowHostShare <= median || own-median <= noiseSpreads*spread {
		return -1, 0
	}
	return number, max(1/factor, median/wholePace(number))
}

// lowerMedian sorts the values. Of two it takes the lower, so that one slow host of two stands out.
func lowerMedian(values []float64) float64 {
	slices.Sort(values)
	return values[(len(values)-1)/2]
}

// straggler returns the worst of those that were at least so many times slower than the median, and its factor, or -1.
func straggler(efforts []effort, least float64) (worst int, factor float64) {
	var paces []float64
	var longest float64
	for _, e := range efforts {
		if e.done > 0 {
			paces = append(paces, e.pace())
			longest = max(longest, e.seconds)
		}
	}
	worst = -1
	if len(paces) < 2 {
		return worst, 0
	}
	median := lowerMedian(paces)
	for i, e := range efforts {
		lost := e.seconds - median*float64(e.done)
		if e.done > 0 && e.seconds >= decidingShare*longest && lost >= stragglerSeconds && e.pace() >= max(least, factor)*median {
			worst, factor = i, e.pace()/median
		}
	}
	return worst, factor
}
