package engine

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/mlior/mlior/internal/base/lists"
	"github.com/mlior/mlior/internal/base/units"
	"github.com/mlior/mlior/internal/cluster"
	"github.com/mlior/mlior/result"
)

const (
	outageLength = time.Second
	outageFactor = 5 // times the worker's usual wait
	// A worker that spends this share of its time in at least steadyWaits long waits has a slow
	// disk, however quick the calls that a cache serves in between.
	steadyShare = 0.8
	steadyWaits = 3
	keptPauses  = 16 // the longest, for each rank
)

// pauses records when calls completed, exactly enough to find any gap of outageLength however long the phase.
type pauses struct {
	Busy  []span `json:",omitempty"` // stretches in which completions were less than outageLength apart
	Waits []span `json:",omitempty"` // long waits for the storage; a final flush and a sleep are not among them
	open  span   // the stretch under way
}

// complete notes a finished call, and whether its slowness could show an outage.
func (p *pauses) complete(call span, telling bool) {
	if call.Last-p.open.Last >= outageLength || p.open.Last == 0 {
		p.resume(call, telling)
	}
	p.open.Last = call.Last
}

func (p *pauses) resume(call span, telling bool) {
	if p.open.Last != 0 {
		p.Busy = append(p.Busy, p.open)
	}
	if telling {
		p.wait(span{max(call.First, p.open.Last), call.Last})
	}
	p.open.First = call.Last
}

func (p *pauses) wait(call span) {
	if call.Last-call.First >= outageLength {
		p.Waits = append(p.Waits, call)
	}
}

func longestFirst(a, b span) int { return cmp.Compare(b.seconds(), a.seconds()) }

// unusualWaits returns the waits that were far longer than this worker's others. Each worker has
// its own measure, so that a straggler's steady slowness is no outage.
func (w *Worker) unusualWaits() []span {
	c, waits := &w.counts, w.pauses.Waits
	if len(waits) == 0 {
		return nil
	}
	latency := &c.latency
	if w.countsOperations {
		latency = c.latencyOf(w.task.spec.Operation)
	}
	usual := latency.Median() + c.spent[Sync].Seconds()/float64(max(latency.Count(), 1))
	slices.SortFunc(waits, longestFirst)
	var waited float64
	for _, wait := range waits {
		waited += wait.seconds()
	}
	if len(waits) >= steadyWaits && waited > steadyShare*(c.active-c.waited).Seconds() {
		usual = max(usual, waits[len(waits)/2].seconds())
	}
	return slices.DeleteFunc(waits, func(wait span) bool { return wait.seconds() < outageFactor*usual })
}

// pauses merges the workers' records into one of bounded size.
func (t *task) pauses() (all pauses) {
	for _, worker := range t.workers {
		all.Busy = append(append(all.Busy, worker.pauses.Busy...), worker.pauses.open)
		all.Waits = append(all.Waits, worker.unusualWaits()...)
	}
	slices.SortFunc(all.Waits, longestFirst)
	all.Waits = all.Waits[:min(len(all.Waits), keptPauses)]
	all.Busy = joined(all.Busy, outageLength)
	for gap := outageLength; len(all.Busy) > keptPauses; gap += gap / 8 {
		all.Busy = joined(all.Busy, gap)
	}
	return all
}

// joined sorts spans, and makes one of those that are less than a gap apart.
func joined(spans []span, gap time.Duration) (whole []span) {
	slices.SortFunc(spans, func(a, b span) int { return cmp.Compare(a.First, b.First) })
	for _, next := range spans {
		if last := len(whole) - 1; last >= 0 && next.First-whole[last].Last < gap {
			whole[last].cover(next)
		} else if next.Last != 0 {
			whole = append(whole, next)
		}
	}
	return whole
}

// judgeOutage looks for a time in which some worker waited unusually long, and none completed a call.
func judgeOutage(phase *result.Phase, hosts *cluster.Hosts, reports []rankReport) {
	origins := newTimeline(hosts, reports).Origins
	var busy, waits []span
	for rank, report := range reports {
		shift := func(s span) span { return s.from(origins[hosts.Of(rank)]) }
		busy = append(busy, lists.Map(report.Pauses.Busy, shift)...)
		waits = append(waits, lists.Map(report.Pauses.Waits, shift)...)
	}
	waits = joined(waits, 0)
	var outages []span
	var quietFrom time.Duration
	for _, next := range joined(busy, outageLength) {
		for _, wait := range waits {
			if both := (span{max(quietFrom, wait.First), min(next.First, wait.Last)}); both.Last-both.First >= outageLength {
				outages = append(outages, both)
			}
		}
		quietFrom = next.Last
	}
	if len(outages) == 0 {
		return
	}
	longest := slices.MinFunc(outages, longestFirst)
	finding := fmt.Sprintf("nothing completed for %s, from %s into the %s", units.Seconds(longest.seconds()), units.Seconds(longest.First.Seconds()), phase.Name)
	if len(outages) > 1 {
		finding += fmt.Sprintf(", the longest of %d such stops", len(outages))
	}
	warn(phase, result.Outage, finding+"; look in the servers' and the network's logs for that time")
}
