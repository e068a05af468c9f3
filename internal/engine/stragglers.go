package engine

import (
	"fmt"
	"slices"

	"github.com/mlior/mlior/result"
)

const (
	stragglerFactor  = 2   // times the median's time for each byte
	stragglerSeconds = 0.5 // lost, at least: less is scheduling noise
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
	if number, factor := straggler(hosts); number >= 0 && working[number] > 1 {
		warn(phase, result.Straggler, fmt.Sprintf("host %s took %.1f times as long as the median host for each %s", phase.PerHost[number].Name, factor, unit)+hint)
	} else if rank, factor := straggler(ranks); rank >= 0 {
		host := phase.PerHost[phase.PerRank.Host[rank]].Name
		warn(phase, result.Straggler, fmt.Sprintf("rank %d on %s took %.1f times as long as the median rank for each %s", rank, host, factor, unit)+hint)
	}
}

// straggler returns the worst one and how much slower it was, or -1.
func straggler(efforts []effort) (worst int, factor float64) {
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
	slices.Sort(paces)
	median := paces[(len(paces)-1)/2]
	for i, e := range efforts {
		lost := e.seconds - median*float64(e.done)
		if e.done > 0 && e.seconds >= decidingShare*longest && lost >= stragglerSeconds && e.pace() >= max(stragglerFactor, factor)*median {
			worst, factor = i, e.pace()/median
		}
	}
	return worst, factor
}
