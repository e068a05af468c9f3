package figures_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/mlior/mlior/internal/figures"
	"github.com/mlior/mlior/jobs"
	"github.com/mlior/mlior/plots"
	"github.com/mlior/mlior/result"
)

// knocking is a job of a made-up workload that moves no bytes, on one rank and on two.
func knocking(perRank int64) *result.File {
	file := &result.File{Status: result.OK, Job: &result.Job{}}
	for ranks := 1; ranks <= 2; ranks++ {
		for _, seconds := range []float64{0.99, 1, 1.01} {
			count := perRank * int64(ranks)
			file.Runs = append(file.Runs, result.Run{
				Workload: "doors", Status: result.OK, Ranks: ranks, Hosts: 1, Access: result.Access{API: "POSIX"},
				Point:  &result.Point{Step: "s", Sweep: []result.Coordinate{{Name: "ranks", Value: fmt.Sprint(ranks), Number: new(float64(ranks))}}},
				Phases: []result.Phase{{Name: "knock", Operations: count, Seconds: seconds, OperationsPerSecond: new(float64(count) / seconds)}},
			})
		}
	}
	return file
}

func TestRowsInTheTableAreAllThatAWorkloadNeeds(t *testing.T) {
	figures.AddRows(t, figures.Workload{Name: "doors", Section: "Doors", Evidence: func(*result.Phase, *result.Run) []result.Warning { return nil }},
		figures.Figure{Workload: "doors", Phase: "knock", Metric: figures.Operations, Words: "knock", Heading: "knocks"})
	file := knocking(1000)
	points := figures.Points(file.Runs)
	for text, want := range map[string]result.Outcome{"knock >= 1.9k": result.Pass, "knock >= 2.1k": result.Fail} {
		requirement, err := figures.ParseRequirement(text)
		if err != nil {
			t.Fatal(err)
		}
		if check := requirement.Judge(points)[0]; check.Outcome != want || check.MeasuredText != "2,000 ops/s" {
			t.Errorf("%s: %+v", text, check)
		}
	}

	report := plots.NewReport(file)
	var out strings.Builder
	for _, r := range []*plots.Report{report, plots.Compare(report, plots.NewReport(knocking(2000)))} {
		for _, format := range []plots.Format{plots.HTML, plots.CSV} {
			if err := r.Write(&out, format); err != nil {
				t.Fatal(err)
			}
		}
	}
	text := jobs.Outcome(file) + out.String()
	for _, want := range []string{
		"2,000 ops/s ±1%", "Best knocks: ranks=2, at 2,000 ops/s", ">Doors<", "Knock operations per second against ranks", "faster in 2 (2.00×)", ",knock,3,,",
	} {
		if !strings.Contains(text, want) {
			t.Errorf("no output says %q", want)
		}
	}
}
