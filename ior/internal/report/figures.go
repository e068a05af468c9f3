package report

import (
	"cmp"
	"math"
	"slices"
	"strconv"

	"github.com/mlior/mlior/internal/base/lists"
	"github.com/mlior/mlior/internal/base/units"
	"github.com/mlior/mlior/internal/figures"
	"github.com/mlior/mlior/result"
)

const (
	kib = float64(units.KiB)
	mib = float64(units.MiB)
	gib = float64(units.GiB)
	mb  = 1e6
)

// withheld stands for a figure that would not be the storage's. All that is derived from it is withheld too.
var withheld = math.NaN()

// fixed prints a figure with so many decimals.
func fixed(value float64, decimals int) string {
	if math.IsNaN(value) {
		return "NA"
	}
	return strconv.FormatFloat(value, 'f', decimals, 64)
}

// ratio is 0 where there is nothing to divide by, since JSON has no infinity.
func ratio(a, b float64) float64 {
	if b == 0 {
		return 0
	}
	return a / b
}

// columns are the figures of a result row.
type columns struct {
	bandwidth, iops, latency float64 // MiB/s, transfers/s, seconds
	blockKiB, transferKiB    float64
	result.Spans
	total float64
}

func (t *Test) figures(phase *result.Phase) columns {
	f := columns{
		bandwidth: ratio(float64(phase.Bytes)/mib, phase.Seconds),
		blockKiB:  float64(t.Block) / kib, transferKiB: float64(t.Transfer) / kib, total: phase.Seconds,
	}
	if phase.Spans != nil {
		f.Spans = *phase.Spans
	}
	if phase.Latency != nil {
		f.latency = phase.Latency.MeanSeconds
	}
	if phase.TimeSplit != nil && !t.Classic { // or a buffered write would show only its copy into the page cache
		f.latency += ratio(phase.TimeSplit.SyncSeconds, float64(phase.Transfers))
	}
	f.iops = ratio(float64(phase.Bytes)/float64(t.Transfer), f.TransferSeconds)
	if phase.Withheld() {
		f.bandwidth, f.iops, f.latency = withheld, withheld, withheld
	}
	return f
}

// summary is a row of the closing table.
type summary struct {
	result.Summary
	firstBytes int64
	cause      result.WarningCode // why the rates are withheld, if they are
	// With wear-out: the mean time until all had stopped, and the mean MiB/s of one task until then.
	stonewallSeconds, stonewallRate float64
}

func (s summary) meanSeconds() float64 { return s.Seconds / float64(s.Repetitions) }

// spread gives the largest, smallest and mean rate and their deviation, in units of so many bytes.
func (s summary) spread(unit float64) (largest, smallest, mean, deviation float64) {
	return s.MaxBytesPerSecond / unit, s.MinBytesPerSecond / unit, s.MeanBytesPerSecond / unit, s.StdDevBytesPerSecond / unit
}

func (t *Test) summaries() []summary {
	var summaries []summary
	for _, name := range []result.PhaseName{result.Write, result.Read} {
		rows := slices.DeleteFunc(slices.Clone(t.rows), func(row Row) bool { return row.Phase == nil || row.Phase.Name != name })
		// The repetitions that have a rate speak alone.
		if rated := slices.DeleteFunc(slices.Clone(rows), func(row Row) bool { return row.Phase.Withheld() }); len(rated) > 0 {
			summaries = append(summaries, t.summarize(rated))
		} else if len(rows) > 0 {
			summaries = append(summaries, t.summarize(rows).withoutRates(rows[0].Phase))
		}
	}
	return summaries
}

func (t *Test) summarize(rows []Row) summary {
	var phases []result.Phase
	var seconds, bytesPerTask float64
	for _, row := range rows {
		phase := *row.Phase
		phase.BytesPerSecond = new(ratio(float64(phase.Bytes), phase.Seconds)) // an empty phase has a row too
		phases = append(phases, phase)
		if row.Stonewall != nil {
			seconds += row.Stonewall.Seconds
			bytesPerTask += row.Stonewall.meanTransfers() * float64(t.Transfer)
		}
	}
	return summary{
		Summary: figures.Summarize(phases)[0], firstBytes: phases[0].Bytes,
		stonewallSeconds: seconds / float64(len(phases)), stonewallRate: ratio(bytesPerTask/mib, seconds),
	}
}

func (s summary) withoutRates(phase *result.Phase) summary {
	s.BytesPerSecond, s.MeanBytesPerSecond, s.StdDevBytesPerSecond = withheld, withheld, withheld
	s.MinBytesPerSecond, s.MaxBytesPerSecond, s.stonewallRate = withheld, withheld, withheld
	s.cause = cmp.Or(lists.Find(phase.Warnings, func(w result.Warning) bool { return w.Code.Disqualifies() }).Code, s.cause)
	return s
}

func (s *Stonewall) meanTransfers() float64 {
	sum := lists.Sum(s.Transfers, func(transfers int64) float64 { return float64(transfers) })
	return sum / float64(len(s.Transfers))
}
