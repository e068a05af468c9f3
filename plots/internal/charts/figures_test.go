package charts

import (
	"math"
	"slices"
	"strings"
	"testing"

	"github.com/mlior/mlior/internal/base/lists"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/mlior/mlior/internal/render/chart"
	"github.com/mlior/mlior/plots/internal/points"
	"github.com/mlior/mlior/plots/internal/sample"
	"github.com/mlior/mlior/result"
)

func build(systems ...[]result.Run) Set {
	var list []*points.System
	for i, runs := range systems {
		label := string(rune('A' + i))
		list = append(list, points.NewSystem(label, []*result.File{sample.File(label, runs...)}))
	}
	return Build(list)
}

func named(t *testing.T, set Set, name string) Figure {
	t.Helper()
	at := slices.IndexFunc(set.Figures, func(f Figure) bool { return f.Name == name })
	if at < 0 {
		t.Fatalf("no figure %s", name)
	}
	return set.Figures[at]
}

func equal[T any](t *testing.T, what string, got, want T) {
	t.Helper()
	if diff := cmp.Diff(want, got, cmpopts.EquateApprox(1e-9, 0)); diff != "" {
		t.Errorf("%s (-want +got):\n%s", what, diff)
	}
}

func heights(series chart.Series, unit float64) []float64 {
	return lists.Map(series.Points, func(p chart.Point) float64 { return p.Y / unit })
}

func once(ranks int, write, read float64) result.Run {
	return sample.IOR(ranks, []float64{write}, []float64{read})
}

func TestOnlySupportedChartsAppear(t *testing.T) {
	shared, small := once(2, 1, 1), once(2, 1, 1)
	shared.Access.SharedFile, small.Access.TransferBytes = true, 4096
	const details = " latency over-time time-split access-sizes per-rank"
	for want, runs := range map[string][]result.Run{
		"":                                      {sample.IOR(2, nil, nil)},
		"throughput":                            {sample.IOR(2, []float64{1}, nil)},
		"throughput write-read-ratio" + details: {sample.Detailed(once(2, 1, 1))},
		"concurrency write-read-ratio":          {once(1, 1, 1), once(2, 1, 1)},
		"transfer-size write-read-ratio":        {once(2, 1, 1), small},
		"throughput shared-file write-read-ratio": {once(2, 1, 1), shared},
		"checkpoint":              {sample.Checkpoint(2, []float64{1}, []float64{1})},
		"concurrency utilisation": {sample.Train(1, "npz", 99), sample.Train(2, "npz", 80)},
		"formats utilisation":     {sample.Train(1, "npz", 99), sample.Train(1, "tar", 80)},
		"stripes-write stripes-read write-read-ratio" + strings.TrimSuffix(details, " per-rank"): sample.Grid(2)[:4],
		"concurrency concurrency-2 shared-file write-read-ratio" + details: slices.Concat(
			sample.Scaling("own", false, 100, 1, 2), sample.Scaling("shared", true, 50, 1, 2)),
	} {
		equal(t, "charts", strings.Join(lists.Map(build(runs).Figures, func(f Figure) string { return f.Name }), " "), want)
	}
}

func TestConcurrency(t *testing.T) {
	set := build([]result.Run{
		sample.IOR(1, []float64{100, 300}, []float64{600}), sample.Warn(once(4, 400, 1000), result.Read, result.CachedRead),
	})
	figure := named(t, set, "concurrency")
	series := figure.Chart.Body.(chart.Lines).Panels[0].Series
	equal(t, "writes", series[0].Points, []chart.Point{
		{X: 1, Value: chart.Value{Y: 150 * sample.MiB, Low: 100 * sample.MiB, High: 300 * sample.MiB}},
		{X: 4, Value: chart.Value{Y: 400 * sample.MiB, Low: 400 * sample.MiB, High: 400 * sample.MiB}},
	})
	equal(t, "the ideal's end", series[1].Points[len(series[1].Points)-1], chart.Point{X: 4, Value: chart.Value{Y: 600 * sample.MiB}})
	equal(t, "hollow reads", lists.Map(series[2].Points, func(p chart.Point) bool { return p.Doubtful }), []bool{false, true})
	if note, cell := figure.Chart.Notes[0], figure.Table.Rows[1][2]; !strings.Contains(note, "cached-read") || cell.Text != "1000.00 MiB/s" || len(cell.Flags) != 1 {
		t.Errorf("the warning is not beside its figure: %q, %+v", note, cell)
	}

	ratio := named(t, set, "write-read-ratio").Chart.Body.(chart.Lines)
	equal(t, "write over read", heights(ratio.Panels[0].Series[0], 1), []float64{25, 40})
	equal(t, "the guide", ratio.Guides[0].Value, 50)
}

func TestSmallRandomTransfersAreShownAsIOPS(t *testing.T) {
	run := once(1, 500, 250)
	run.Access.Random, run.Access.TransferBytes = true, 4096
	equal(t, "IOPS", named(t, build([]result.Run{run}), "throughput").Table.Rows[0][2].Text, "250 IOPS")
}

func TestSystemsShareCharts(t *testing.T) {
	set := build([]result.Run{once(1, 10, 20), once(2, 30, 40)}, sample.Scaling("own", false, 100, 1, 2, 4), []result.Run{once(2, 7, 8)})
	reads := lists.Where(named(t, set, "concurrency").Chart.Body.(chart.Lines).Panels[1].Series, func(s chart.Series) bool { return s.Stroke == chart.Measured })
	equal(t, "systems", lists.Map(reads, func(s chart.Series) string { return s.Name }), []string{"A", "B", "C"})
	equal(t, "colours", lists.Map(reads, func(s chart.Series) int { return s.Colour }), []int{0, 1, 2})
	equal(t, "the lone run", heights(reads[2], sample.MiB), []float64{8})
}

func TestStripeMap(t *testing.T) {
	var runs []result.Run
	for i, place := range [][2]float64{{-1, 1 << 20}, {4, 1 << 22}, {4, 1 << 20}} {
		runs = append(runs, sample.InStep(once(1, float64(i+1), 1), "s", sample.At("stripe-count", place[0]), sample.At("stripe-size", place[1])))
	}
	sample.Warn(runs[2], result.Read, result.LayoutDiffers)
	heat := named(t, build(runs), "stripes-write").Chart.Body.(chart.Heat)
	equal(t, "axes", [][]string{heat.Columns, heat.Rows}, [][]string{{"4", "all"}, {"1 MiB", "4 MiB"}})
	equal(t, "cells", []float64{heat.Cells[0][0].Y, heat.Cells[0][1].Y, heat.Cells[1][0].Y}, []float64{3 << 20, 1 << 20, 2 << 20})
	equal(t, "the cell that got another layout", []bool{heat.Cells[0][0].Doubtful, heat.Cells[0][1].Doubtful}, []bool{true, false})
	equal(t, "the cell that did not run", heat.Cells[1][1].Missing, true)
}

func TestTraining(t *testing.T) {
	set := build([]result.Run{sample.Train(1, "npz", 90, 100), sample.Train(1, "tar", 60), sample.Train(4, "npz", 70, 80)})
	lines := named(t, set, "utilisation").Chart.Body.(chart.Lines)
	equal(t, "utilisation", heights(lines.Panels[0].Series[0], 1), []float64{95, 75})
	equal(t, "threshold", lines.Guides[0].Value, 90)
	equal(t, "axis", lines.X.Label, "Accelerators")
	var rows []string
	for _, row := range named(t, set, "formats").Table.Rows {
		rows = append(rows, row[0].Text+" "+row[2].Text+" "+row[3].Text+" "+row[4].Text)
	}
	equal(t, "mean, deviation and n", rows, []string{"npz 94.7 5 2", "tar 60 - 1"})
}

func TestAnAsynchronousSaveIncludesItsCopy(t *testing.T) {
	run := sample.Checkpoint(2, []float64{100}, []float64{500})
	run.Checkpoint.Async, run.Checkpoint.Saves = true, []result.CheckpointPass{{Seconds: 11, StallSeconds: new(1.0)}}
	row := named(t, build([]result.Run{run}), "checkpoint").Table.Rows[0]
	equal(t, "save, load and stall", []string{row[1].Text, row[2].Text, row[5].Text}, []string{"11.0 s", "2.00 s", "1.00 s"})
}

func TestDetails(t *testing.T) {
	set := build([]result.Run{sample.Detailed(sample.IOR(1000, []float64{100}, nil))})
	curve := func(name string) chart.Series {
		return named(t, set, name).Chart.Body.(chart.Lines).Panels[0].Series[0]
	}
	equal(t, "latency", heights(curve("latency"), 1), []float64{0, 20, 20, 70, 70, 95, 95, 99.5, 99.5, 100})
	equal(t, "rates", heights(curve("over-time"), sample.MiB), []float64{160, 160, 120, 120, 80, 80, 40, 40})
	split := named(t, set, "time-split").Chart.Body.(chart.Bars)
	equal(t, "time split", lists.Map(split.Series, func(s chart.BarSeries) float64 { return s.Values[0].Y }), []float64{60, 20, 10, 10, 0, 0})
	equal(t, "calls", named(t, set, "access-sizes").Table.Rows[0][1].Text, "1,000")

	ranks := named(t, set, "per-rank")
	cells := ranks.Chart.Body.(chart.Heat).Cells
	equal(t, "the slow rank survives the merging of rows", cells[len(cells)-1][0].Y, cells[0][0].Y/2)
	equal(t, "the slow rank", ranks.Table.Rows[0][1].Text, "999")
}

func TestATimelineHoldsEveryByte(t *testing.T) {
	for _, seconds := range []float64{9.001, 9.6, 10, 25} {
		for _, span := range []float64{seconds, 200} {
			c := timelineOf(&result.Phase{Seconds: seconds, Series: &result.Series{IntervalSeconds: 1, Bytes: slices.Repeat([]int64{100}, 10)}}, span)
			var bytes, start float64
			for i, end := range c.ends {
				bytes, start = bytes+c.rates[i]*(end-start), end
			}
			if math.Abs(bytes-1000) > 1e-6 || slices.Max(c.rates) > 200 || start != seconds {
				t.Errorf("%v s in %v: %v bytes in %+v", seconds, span, bytes, c)
			}
		}
	}
}

func TestAccessSizesCountCallsByBin(t *testing.T) {
	run := sample.Detailed(once(1, 1, 1))
	run.Phases[1].AccessSizes = []result.SizeBin{{UpToBytes: new(int64(100)), Transfers: 7}, {AboveBytes: 100 << 10, UpToBytes: new(int64(sample.MiB)), Transfers: 40}}
	bars := named(t, build([]result.Run{run}), "access-sizes").Chart.Body.(chart.Bars)
	equal(t, "bins", bars.Categories, []string{"up to 100 B", "over 100 KiB, to 1 MiB"})
	equal(t, "calls", bars.Series, []chart.BarSeries{
		{Name: "Writing", Values: []chart.Value{{Missing: true}, {Y: 1000}}}, {Name: "Reading", Values: chart.Values(7, 40)},
	})
}

func TestACheckpointChartSaysWhatRan(t *testing.T) {
	run := sample.Checkpoint(2, []float64{100}, nil)
	run.Plan.Scale = 0.00005
	picture := named(t, build([]result.Run{run}), "checkpoint").Chart
	equal(t, "title", picture.Title, "Time to save a checkpoint of 1000 MiB")
	equal(t, "the scale is named in "+picture.Subtitle, strings.Contains(picture.Subtitle, "0.005% of full size"), true)
}

func TestFormatsAreComparedAtOneSampleSize(t *testing.T) {
	npz, tar := sample.Train(1, "npz", 99), sample.Train(1, "tar", 80)
	npz.Dataset.Samples, npz.Dataset.Bytes, tar.Dataset.Samples, tar.Dataset.Bytes = 10, 1000, 10, 100
	equal(t, "a chart of formats", slices.ContainsFunc(build([]result.Run{npz, tar}).Figures, func(f Figure) bool { return f.Name == "formats" }), false)
}

func TestAWriteThatRanAheadOfItsFlushHasNoTimeline(t *testing.T) {
	run := sample.Detailed(sample.IOR(1, []float64{20}, []float64{20}))
	run.Phases[0].Flushed = new(true)
	equal(t, "courses", len(named(t, build([]result.Run{run}), "over-time").Table.Rows), 2)
	run.Phases[0].Series.Bytes = []int64{1000 * sample.MiB, 0, 0, 0}
	equal(t, "courses", len(named(t, build([]result.Run{run}), "over-time").Table.Rows), 1)
}

func TestTheFrameIsOnTheCheapestCellWithinTheNoise(t *testing.T) {
	runs := sample.Grid(2)[:4]
	for i, rate := range []float64{50, 100, 50, 102} {
		runs[i].Phases = sample.Phases(result.Write, sample.Around(rate)...)
	}
	heat := named(t, build(runs), "stripes-write").Chart.Body.(chart.Heat)
	if got := heat.Cells[heat.Framed.Row][heat.Framed.Column].Y / sample.MiB; math.Abs(got-100) > 1 {
		t.Errorf("the frame is on %v MiB/s", got)
	}
}

func TestMetadataGetsAChartForEachKindOfItemAndAScaleForEachPhase(t *testing.T) {
	runs := lists.Map([]int{1, 2}, func(ranks int) result.Run {
		run := result.Run{Workload: result.WorkloadMdtest, Status: result.OK, Ranks: ranks, Hosts: 1}
		for i, name := range []result.PhaseName{result.FileCreate, result.FileStat, result.DirCreate} {
			operations := int64(ranks * (i + 1) * 1000)
			run.Phases = append(run.Phases, result.Phase{Name: name, Operations: operations, Seconds: 1, OperationsPerSecond: new(float64(operations))})
		}
		return run
	})
	set := build(runs)
	equal(t, "titles", lists.Map(set.Figures, func(f Figure) string { return f.Chart.Title }),
		[]string{"Metadata: operations per second on files against ranks", "Metadata: operations per second on folders against ranks"})
	body := set.Figures[0].Chart.Body.(chart.Lines)
	equal(t, "own scales", body.OwnY, true)
	equal(t, body.Panels[1].Title, heights(body.Panels[1].Series[0], 1), []float64{2000, 4000})
}
