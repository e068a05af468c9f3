package report

import (
	"fmt"
	"strings"
	"time"

	"github.com/mlior/mlior/internal/base/plain"
	"github.com/mlior/mlior/internal/workload/grammar"
	"github.com/mlior/mlior/internal/workload/sheet"
	"github.com/mlior/mlior/result"
)

const (
	banner       = ": MPI Coordinated Test of Parallel I/O" // after the name and version
	tableHeading = `
access    bw(MiB/s)  IOPS       Latency(s)  block(KiB) xfer(KiB)  open(s)    wr/rd(s)   close(s)   total(s)   iter
------    ---------  ----       ----------  ---------- ---------  --------   --------   --------   --------   ----
`
	summaryHeading = "Operation   Max(MiB)   Min(MiB)  Mean(MiB)     StdDev   Max(OPs)   Min(OPs)  Mean(OPs)     StdDev    Mean(s)" +
		" Stonewall(s) Stonewall(MiB) Test# #Tasks tPN reps fPP reord reordoff reordrand seed segcnt   blksiz    xsize aggs(MiB)   API RefNum\n"
)

// The levels of -v at which more is printed.
const (
	ShowRemoval    = 1
	ShowSignature  = 2
	ShowEverything = 3
)

type textStyle struct{ *printer }

func (l textStyle) entries(entries ...entry) {
	for _, entry := range entries {
		l.printf("%-20s: %s\n", entry.key, plain.Line(entry.value))
	}
}

func (l textStyle) begin(head Head) {
	l.printf("%s-%s%s\n", either(head.AsIOR, "IOR", "mlior"), head.version(), banner)
	l.entries(word("Began", Date(head.Began)), word("Command line", head.Command), word("Machine", head.Machine))
}

func (l textStyle) beginTest(t *Test) {
	l.entries(number("TestID", t.ID), word("StartTime", Date(t.Began)), word("Path", t.Path),
		word("FS", sheet.SpaceOf(&t.FileSystem).String()))
	if t.Verbose >= ShowEverything {
		l.printf("\nParameters: \n")
		l.entries(t.parameters()...)
	}
	if t.Debug != "" {
		l.printf("\n*** DEBUG MODE ***\n*** %s ***\n\n", plain.Line(t.Debug))
	}
	l.printf("\nOptions: \n")
	l.entries(t.options()...)
	l.printf("\nResults: \n")
}

func (l textStyle) beginTable() { l.printf(tableHeading) }

// cell keeps about the same number of digits whatever the magnitude.
func cell(value float64) string {
	decimals := 0
	if value < 1 {
		decimals = 6
	} else if value < 3600 {
		decimals = 2
	}
	return fmt.Sprintf("%-10s ", fixed(value, decimals))
}

func (l textStyle) row(t *Test, row Row) {
	if row.Phase == nil {
		const blank = "-          "
		l.printf("%-10s%s %s%s%-4d\n", "remove", strings.Repeat(blank, 3), strings.Repeat(blank, 5), cell(row.RemoveSeconds), row.Repetition)
		return
	}
	f := t.figures(row.Phase)
	l.printf("%-10s%s %s%-4d\n", row.Phase.Name, cell(f.bandwidth)+cell(f.iops)+cell(f.latency),
		cell(f.blockKiB)+cell(f.transferKiB)+cell(f.OpenSeconds)+cell(f.TransferSeconds)+cell(f.CloseSeconds)+cell(f.total), row.Repetition)
}

func (l textStyle) endTest(t *Test) {
	summaries := t.summaries()
	label := func(s summary) string { return either(s.Name == result.Write, "Write:", "Read: ") }
	for _, s := range summaries {
		if s.cause != "" {
			l.printf("Max %s NA (no true rate: the warning %s says why, and what would help)\n", label(s), s.cause)
			continue
		}
		l.printf("Max %s %.2f MiB/sec (%.2f MB/sec)\n", label(s), s.MaxBytesPerSecond/mib, s.MaxBytesPerSecond/mb)
	}
	for _, s := range summaries {
		if s.Repetitions > 1 && s.cause == "" {
			l.printf("Overall %s %.2f MiB/sec (%.2f MB/sec), total bytes over total time; the mean of the rates is %.2f MiB/sec\n",
				label(s), s.BytesPerSecond/mib, s.BytesPerSecond/mb, s.MeanBytesPerSecond/mib)
		}
	}
	if t.SummaryAlways && t.Verbose > 0 {
		l.printf("\n" + summaryHeading)
		l.summaryRows(t)
	}
}

func (l textStyle) finish(tests []*Test, at time.Time, failure error) {
	if failure != nil {
		return
	}
	l.printf("\nSummary of all tests:\n" + summaryHeading)
	for _, t := range tests {
		l.summaryRows(t)
	}
	l.entries(word("Finished", Date(at)))
}

func (l textStyle) summaryRows(t *Test) {
	for _, s := range t.summaries() {
		l.printf("%-9s ", s.Name)
		for _, unit := range []float64{mib, float64(t.Transfer)} {
			largest, smallest, mean, deviation := s.spread(unit)
			l.printf("%10s %10s %10s %10s ", fixed(largest, 2), fixed(smallest, 2), fixed(mean, 2), fixed(deviation, 2))
		}
		l.printf("%10.5f ", s.meanSeconds())
		if t.WearOut {
			l.printf("%10.2f %13s ", s.stonewallSeconds, fixed(s.stonewallRate, 2))
		} else {
			l.printf("%10s %13s ", "NA", "NA")
		}
		l.printf("%5d %6d %3d %4d %3d %5d %8d %9d %4d %6d %8d %8d %9.1f %3s %6d\n",
			t.ID, t.Tasks, t.TasksPerNode, s.Repetitions, grammar.Digit(t.FilePerProc), grammar.Digit(t.Reorder), t.NodeOffset,
			t.ReorderRandom, t.ReorderSeed, t.Segments, t.Block, t.Transfer, float64(s.firstBytes)/mib, t.API, t.RefNum)
	}
}
