package plots_test

import (
	"fmt"
	"log"
	"os"

	"github.com/mlior/mlior/plots"
	"github.com/mlior/mlior/result"
)

// writes is a result in which four ranks wrote 8 GiB in each of the given times.
// A program would get one from result.ReadFile, or from running a workload.
func writes(label string, seconds ...float64) *result.File {
	run := result.Run{Workload: result.WorkloadIOR, Status: result.OK, Ranks: 4, Hosts: 1, Access: result.Access{API: "POSIX", TransferBytes: 1 << 20, Data: "unique"}}
	for _, took := range seconds {
		run.Phases = append(run.Phases, result.Phase{
			Name: result.Write, Bytes: 8 << 30, Transfers: 8 << 10, Seconds: took, BytesPerSecond: new(8 << 30 / took), Flushed: new(true),
		})
	}
	return &result.File{Status: result.OK, Label: label, Runs: []result.Run{run}}
}

func ExampleCompare() {
	comparison := plots.Compare(plots.NewReport(writes("Old", 7.9, 8, 8.1)), plots.NewReport(writes("New", 3.95, 4, 4.05)))
	if err := comparison.Write(os.Stdout, plots.Text); err != nil {
		log.Fatal(err)
	}
	// Output:
	// Storage comparison: Old and New
	// The baseline is Old. A ratio above 1 means faster than the baseline.
	//
	// Verdict
	// -------
	// New against Old: of 1 comparable figure, faster in 1 (2.00×).
	//
	// Like for like
	// -------------
	// 4 ranks, 1 host, POSIX, 1 MiB transfers, sequential, file per process:
	//
	// Figure         Old         New    Ratio (95% interval)  Verdict
	// write   1.00 GiB/s  2.00 GiB/s  2.00× (1.94× to 2.06×)  faster
	//
	// Settings that differ
	// --------------------
	// None that the results record.
}

func ExampleReport_Charts() {
	for _, chart := range plots.NewReport(writes("Scratch", 4, 5)).Charts() {
		fmt.Println(chart.Name+":", chart.Title) // chart.Write(w, plots.PNG) draws it
	}
	// Output: throughput: Write throughput
}
