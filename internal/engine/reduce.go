package engine

import (
	"math"
	"slices"
	"strings"
	"time"

	"github.com/mlior/mlior/internal/base/lists"
	"github.com/mlior/mlior/internal/base/units"
	"github.com/mlior/mlior/internal/cluster"
	"github.com/mlior/mlior/mpi"
	"github.com/mlior/mlior/result"
)

// seriesIntervals is the length of a throughput series.
const seriesIntervals = 100

// rankReport is what each rank tells rank 0. Spans are on its host's clock.
type rankReport struct {
	Bytes, Done                int64 // Done is the bytes, or the operations of a phase that counts them
	Whole                      span
	Open, Transfer, Close      span
	Waited                     time.Duration
	Spent                      [Create + 1]time.Duration // the last holds all metadata
	Data, Active, NoCore       time.Duration
	Overlap, Hidden            time.Duration `json:",omitempty"`
	Pauses                     pauses
	Opens, Written, NotFlushed int64
	DoneFlushed                int64            `json:",omitempty"`
	Notices                    []string         `json:",omitempty"`
	Warnings                   []result.Warning `json:",omitempty"`
	InMemory, CannotSync       bool
	CallPath                   string
	Compared                   int64
}

// timeline puts the hosts' clocks side by side without comparing them. Ranks on one host
// share a clock, so the phase begins there when its first rank does; and those moments
// coincide between hosts, to within the skew of a barrier.
type timeline struct {
	Origins   []time.Duration // by host, each on its own clock
	FirstDone time.Duration   // from the origin
	LastDone  time.Duration
}

func newTimeline(hosts *cluster.Hosts, reports []rankReport) timeline {
	line := timeline{Origins: make([]time.Duration, hosts.Count()), FirstDone: math.MaxInt64}
	for number := range line.Origins {
		var whole span
		for _, rank := range hosts.Ranks(number) {
			whole.cover(reports[rank].Whole)
		}
		line.Origins[number] = whole.First
		line.LastDone = max(line.LastDone, whole.Last-whole.First)
	}
	for rank, report := range reports {
		if report.Done > 0 { // a rank with nothing to do is not the first to finish
			line.FirstDone = min(line.FirstDone, report.Whole.Last-line.Origins[hosts.Of(rank)])
		}
	}
	line.FirstDone = min(line.FirstDone, line.LastDone)
	return line
}

// reduce merges the ranks' counts. The reports are nil but on rank 0.
func (s *Session) reduce(t *task, samples []sample) (*result.Phase, *counts, []rankReport) {
	paused := t.pauses() // It needs each worker's own counts.
	own := t.tally()
	comm := s.Comm
	traits := t.spec.Backend.Traits() // they can change as files are opened
	reports := cluster.Gather(comm, rankReport{
		Notices: traits.Notices, Warnings: traits.Warnings, CallPath: traits.CallPath,
		Bytes: own.bytes, Done: own.done, Whole: span{t.start, t.end}, Open: own.open, Transfer: own.transfer, Close: own.close,
		Waited: own.waited, Spent: own.spent, Data: own.data, Active: own.active, NoCore: own.coreWait,
		Opens: own.opens, Written: own.written, NotFlushed: own.unsynced, Compared: own.compared, DoneFlushed: own.doneFlushed,
		InMemory: s.inMemory(t, samples), CannotSync: own.cannotSync, Overlap: own.overlap, Hidden: own.hidden, Pauses: paused,
	})
	var line timeline
	if comm.Rank() == 0 {
		line = newTimeline(s.Hosts, reports)
	}
	line = cluster.Broadcast(comm, line)

	origin := line.Origins[s.Hosts.Of(comm.Rank())]
	sums := slices.Concat(t.series(origin, line.LastDone), own.sizes[:], []int64{own.bytes, own.bad, t.doneAt(origin + line.FirstDone), own.done}, own.calls[:])
	comm.Allreduce(mpi.Sum, sums)
	series, sizes, totals := sums[:seriesIntervals], sums[seriesIntervals:][:len(own.sizes)], sums[seriesIntervals+len(own.sizes):]
	own.latency.Pool(comm)
	s.Calls = Calls{Count: [verbs]int64(totals[4:])}
	countsOperations := t.spec.Operation != idle
	if countsOperations {
		s.poolLatencies(own)
	}

	phase := &result.Phase{
		Bytes: totals[0], BadTransfers: totals[1], Transfers: own.latency.Count(),
		Seconds: line.LastDone.Seconds(), Warnings: []result.Warning{},
	}
	if countsOperations {
		phase.Operations = totals[3]
	}
	if comm.Rank() != 0 {
		return phase, own, nil
	}
	phase.Latency, phase.AccessSizes = own.latency.Latency(), sizeBins(sizes)
	if countsOperations {
		phase.Latency = s.Calls.Latency[t.spec.Operation]
		phase.Series = &result.Series{IntervalSeconds: phase.Seconds / seriesIntervals, Operations: series}
		phase.OperationsPerSecond = new(float64(phase.Operations) / phase.Seconds)
	} else if line.FirstDone > 0 {
		seconds := line.FirstDone.Seconds()
		phase.BytesPerSecond = new(float64(phase.Bytes) / phase.Seconds)
		phase.FirstDone = &result.FirstDone{Seconds: seconds, Bytes: totals[2], BytesPerSecond: float64(totals[2]) / seconds}
		phase.Series = &result.Series{IntervalSeconds: phase.Seconds / seriesIntervals, Bytes: series}
	}
	phase.TimeSplit = &result.TimeSplit{TransferSeconds: own.latency.Seconds()}
	addRanks(phase, s.Hosts, line, reports)
	s.noteRanks(line, reports)
	return phase, own, reports
}

// Stages are the moments of one rank's phase, counted from the phase's beginning.
type Stages struct {
	Start, OpenEnd, TransferStart, TransferEnd, CloseStart, End time.Duration
}

// noteRanks keeps what the reports say beyond the phase's own figures.
func (s *Session) noteRanks(line timeline, reports []rankReport) {
	s.Stages = make([]Stages, len(reports))
	var callPaths []string
	for rank, report := range reports {
		origin := line.Origins[s.Hosts.Of(rank)]
		whole, transfer := report.Whole.from(origin), report.Transfer.from(origin)
		s.Stages[rank] = Stages{whole.First, report.Open.from(origin).Last, transfer.First, transfer.Last, report.Close.from(origin).First, whole.Last}
		for _, notice := range report.Notices {
			s.Note(notice)
		}
		if report.Opens > 0 && !slices.Contains(callPaths, report.CallPath) {
			callPaths = append(callPaths, report.CallPath)
		}
	}
	if len(callPaths) > 0 {
		s.Run.Access.CallPath = strings.Join(callPaths, " and ")
	}
}

func (t *task) doneAt(when time.Duration) int64 {
	return lists.Sum(t.workers, func(worker *Worker) int64 { return worker.curve.doneAt(when) })
}

// series returns this rank's bytes or operations in each interval. They add up to its total.
func (t *task) series(origin, length time.Duration) []int64 {
	series := make([]int64, seriesIntervals)
	var before int64
	for i := range series {
		end := origin + length*time.Duration(i+1)/seriesIntervals
		if i == len(series)-1 {
			end = math.MaxInt64
		}
		after := t.doneAt(end)
		series[i], before = after-before, after
	}
	return series
}

func sizeBins(counts []int64) []result.SizeBin {
	bins := []result.SizeBin{}
	for bin, count := range counts {
		if count == 0 {
			continue
		}
		entry := result.SizeBin{Transfers: count}
		if bin > 0 {
			entry.AboveBytes = units.SizeBinTops[bin-1]
		}
		if bin < len(units.SizeBinTops) {
			entry.UpToBytes = new(units.SizeBinTops[bin])
		}
		bins = append(bins, entry)
	}
	return bins
}

// addRanks fills in all that derives from the ranks' reports.
func addRanks(phase *result.Phase, hosts *cluster.Hosts, line timeline, reports []rankReport) {
	phase.PerHost = make([]result.HostWork, hosts.Count())
	phase.PerRank = &result.RankWork{}
	var open, transfer, closing span
	for rank, report := range reports {
		number := hosts.Of(rank)
		shift := func(s span) span { return s.from(line.Origins[number]) }
		open.cover(shift(report.Open))
		transfer.cover(shift(report.Transfer))
		closing.cover(shift(report.Close))

		host := &phase.PerHost[number]
		host.Name, host.Ranks, host.Bytes = hosts.Name(number), host.Ranks+1, host.Bytes+report.Bytes
		host.Seconds = max(host.Seconds, shift(report.Whole).Last.Seconds())

		ranks := phase.PerRank
		ranks.Host = append(ranks.Host, number)
		ranks.Bytes = append(ranks.Bytes, report.Bytes)
		ranks.Seconds = append(ranks.Seconds, report.Whole.seconds())
		ranks.TransferSeconds = append(ranks.TransferSeconds, report.Transfer.seconds())

		if phase.Operations > 0 {
			host.Operations, ranks.Operations = host.Operations+report.Done, append(ranks.Operations, report.Done)
		}

		split := phase.TimeSplit
		split.TransferSeconds += (report.Spent[Read] + report.Spent[Write] - report.Overlap).Seconds()
		split.OpenSeconds += report.Spent[Open].Seconds()
		split.SyncSeconds += report.Spent[Sync].Seconds()
		split.CloseSeconds += report.Spent[Close].Seconds()
		split.MetadataSeconds += report.Spent[Create].Seconds()
		split.DataSeconds += report.Data.Seconds()
		phase.Opens += report.Opens
		phase.Verified = phase.Verified || report.Compared > 0
		for _, warning := range report.Warnings {
			if !phase.Has(warning.Code) {
				phase.Warnings = append(phase.Warnings, warning)
			}
		}
	}
	phase.Spans = &result.Spans{OpenSeconds: open.seconds(), TransferSeconds: transfer.seconds(), CloseSeconds: closing.seconds()}
}

// from counts a span from an origin. An empty one stays empty.
func (s span) from(origin time.Duration) span {
	if s.Last == 0 {
		return s
	}
	return span{s.First - origin, s.Last - origin}
}

func (s span) seconds() float64 { return (s.Last - s.First).Seconds() }
