package plots_test

import (
	"bytes"
	"encoding/csv"
	"encoding/json"
	"io"
	"slices"
	"strings"
	"testing"

	"github.com/mlior/mlior/internal/figures"

	"github.com/mlior/mlior/plots"
	"github.com/mlior/mlior/plots/internal/sample"
	"github.com/mlior/mlior/result"
)

func render(t testing.TB, report *plots.Report, format plots.Format) string {
	t.Helper()
	var out strings.Builder
	if err := report.Write(&out, format); err != nil {
		t.Fatal(err)
	}
	return out.String()
}

// says fails unless the text has the phrases in this order, however it is spaced.
func says(t *testing.T, text string, phrases ...string) {
	t.Helper()
	rest := strings.Join(strings.Fields(text), " ")
	for _, phrase := range phrases {
		var found bool
		if _, rest, found = strings.Cut(rest, phrase); !found {
			t.Fatalf("no %q, in its place, in:\n%s", phrase, text)
		}
	}
}

func rows(t *testing.T, report *plots.Report) []map[string]string {
	t.Helper()
	records, err := csv.NewReader(strings.NewReader(render(t, report, plots.CSV))).ReadAll()
	if err != nil {
		t.Fatal(err)
	}
	var all []map[string]string
	for _, record := range records[1:] {
		row := map[string]string{}
		for i, name := range records[0] {
			row[name] = record[i]
		}
		all = append(all, row)
	}
	return all
}

func has(t *testing.T, row, want map[string]string) {
	t.Helper()
	for name, value := range want {
		if got, found := row[name]; !found || got != value {
			t.Errorf("%s is %q, want %q", name, got, value)
		}
	}
}

func compare(files ...*result.File) *plots.Report {
	var reports []*plots.Report
	for _, file := range files {
		reports = append(reports, plots.NewReport(file))
	}
	return plots.Compare(reports[0], reports[1:]...)
}

func evaluation(label string, peak float64) *result.File {
	runs := slices.Concat(sample.Scaling("per-process", false, peak, 1, 2), sample.Scaling("shared", true, peak/2, 1, 2))
	sample.Warn(runs[1], result.Read, result.CachedRead)
	runs[0].Layout = &result.Layout{Asked: "-c 8", Got: "-c 4", TargetsUsed: []int{0, 1, 2, 3}, TargetsAvailable: new(4)}
	sample.Warn(runs[0], result.Write, result.LayoutDiffers)
	file := sample.File(label, runs...)
	file.Job = &result.Job{
		BudgetSeconds: new(60.0), Notes: []string{"The budget was short."},
		Answers:      []result.Answer{{Topic: result.TopicScaling, Question: "One thread?", Text: "Invented."}},
		Requirements: []result.Check{{Name: "write >= 1 GiB/s", Outcome: result.Pass, MeasuredText: "2 GiB/s"}},
		Rules:        []result.Check{{Set: "jupiter", Name: "repetitions", Outcome: result.Pass}},
	}
	return file
}

func TestReportPutsTheVerdictFirstAndTheContextLast(t *testing.T) {
	report := plots.NewReport(evaluation("A", 1000))
	says(t, render(t, report, plots.Markdown),
		"## Verdict", "1 of 8 figures may overstate the storage** (cached-read)", "Best write", "124.15 MiB/s", "**What does one thread get?** It writes 62.31 MiB/s",
		"Requirements: 0 of 1 met", "| write &gt;= 1 GiB/s | fail | 124.15 MiB/s |", "| jupiter: data per host | not shown |", "The budget was short.",
		"## Throughput", `| 2 | 124.15 MiB/s (-5% to +5%, n=3) | 248.29 MiB/s (-5% to +5%, n=3) \[cached-read\] |`,
		"## Warnings", "evidence of cached-read",
		"## Striping", `-c 8 | \-c 4 \[layout-differs\] | 4 of 4 |`,
		"## How to repeat it", "mlior run job.yaml", "mlior -F -t 1m -b 100m")
	report.LinkCharts = plots.PNG
	says(t, render(t, report, plots.Markdown), "](concurrency.png)", "](shared-file.png)")
}

func TestUnfinishedResults(t *testing.T) {
	ended := func(status result.Status, failure *result.Failure) *result.File {
		file := sample.File("", sample.IOR(2, []float64{100}, nil))
		file.Status, file.Error, file.Runs[0].Status, file.Runs[0].Error = status, failure, status, failure
		return file
	}
	planned := sample.File("", sample.IOR(2, nil, nil))
	planned.DryRun = true
	timeless := sample.File("", sample.IOR(2, []float64{100, 200}, nil))
	timeless.Runs[0].Phases[0].Seconds = 0
	job := evaluation("A", 1000)
	job.Status, job.Job.PlannedRuns, job.Runs[3].Status = result.Failed, 6, result.Failed
	for name, c := range map[string]struct {
		file *result.File
		want []string
	}{
		"failed":      {ended(result.Failed, &result.Failure{Message: "no space"}), []string{"Incomplete. Failed: no space.", "100.00 MiB/s - - 1 [unfinished-run]"}},
		"interrupted": {ended(result.Interrupted, nil), []string{"Incomplete. Interrupted."}},
		"killed":      {ended(result.Running, nil), []string{"Incomplete. Still running, or killed"}},
		"dry run":     {planned, []string{"Dry run.", "Nothing was measured.", "200 MiB"}},
		"no time":     {timeless, []string{"Left out: 1 phase", "200.00 MiB/s"}},
		"empty":       {sample.File(""), []string{"Nothing was measured."}},
		"job":         {job, []string{"3 of 6 runs finished", "Runs that did not finish", "shared, 2 ranks failed 1 of 1"}},
	} {
		t.Run(name, func(t *testing.T) {
			report := plots.NewReport(c.file)
			says(t, render(t, report, plots.Text), c.want...)
			says(t, render(t, report, plots.HTML), "Verdict", "</html>")
		})
	}
}

func TestTrainingAndCheckpointVerdicts(t *testing.T) {
	searched := func(most int, limit result.SearchLimit, warnings ...result.WarningCode) result.Run {
		run := sample.Train(max(most, 1), "npz", 95)
		run.Training.Search = &result.AcceleratorSearch{Accelerators: most, LimitedBy: limit}
		for _, code := range warnings {
			sample.Warn(run, result.Epoch, code)
		}
		return run
	}
	lone, saved := sample.Train(2, "npz", 80), sample.Checkpoint(2, []float64{100}, []float64{200})
	// What the runs say of themselves is false.
	lone.Training.Cold = &result.EpochGroup{AUPercent: new(99.0), Pass: new(true)}
	saved.Checkpoint.Save, saved.Checkpoint.WriteReadRatio = &result.Spread{Repetitions: 1, MeanSeconds: 1}, new(0.9)
	sample.Warn(saved, result.Load, result.CachedRead)
	boasted := sample.Train(2, "npz", 80)
	boasted.Training.Search = &result.AcceleratorSearch{Accelerators: 2, LimitedBy: result.LimitedByRanks}
	for want, run := range map[string]result.Run{
		"At most 1 accelerator can be kept at 90% utilisation": searched(1, "storage"),
		"No accelerator was kept":                              searched(0, "storage"),
		"no maximum for the storage":                           searched(2, "ranks"),
		"does not speak for the storage":                       searched(1, "storage", result.CachedRead),
		"Cold epochs fail. Utilisation was 80.0% on 2 accelerators, against a threshold of 90%": lone,
		"No accelerator was kept at 90%": boasted,
		"Cold epochs give no verdict.":   sample.Warn(sample.Train(2, "npz", 95), result.Epoch, result.NoVerdict),
		"Save, until durable: 10.0 s Load: 5.00 s Write over read: withheld: it means nothing with cached-read": saved,
	} {
		says(t, render(t, plots.NewReport(sample.File("", run)), plots.Text), want)
	}
}

func TestComparison(t *testing.T) {
	a := sample.File("A", sample.IOR(1, sample.Around(100), sample.Around(100)), sample.IOR(2, []float64{100}, nil), sample.IOR(4, []float64{1}, nil))
	b := sample.File("B", sample.IOR(1, sample.Around(50), sample.Around(102)), sample.Warn(sample.IOR(2, []float64{900}, nil), result.Write, result.UnsyncedWrite))
	a.Runs[0].Options, a.Context.MPI, b.Context.MPI = []result.Option{{Name: "fsync", Value: "true"}}, "MPICH", "Open MPI"
	says(t, render(t, compare(a, b), plots.Text),
		"B against A: of 3 comparable figures, slower in 1 (0.50×) and not enough evidence in 2.",
		"Warnings leave 1 of the 3 unproven. 1 point cannot be compared, because",
		"0.50× (0.45× to 0.56×) slower", "1.02× (0.91× to 1.14×) not enough evidence", "[unsynced-write] 9.00× not enough evidence (too few repetitions)",
		"fsync true default", "MPI MPICH Open MPI", "Points that cannot be compared: A: 4 ranks")
	all := rows(t, compare(a, b))
	has(t, all[0], map[string]string{"system": "A", "ratio": ""})
	has(t, all[4], map[string]string{"system": "B", "baseline": "A", "verdict": "slower", "unproven": "false", "settings_that_differ": "fsync"})
	has(t, all[6], map[string]string{"ratio_low": "", "verdict": "not enough evidence", "unproven": "true"})
}

func TestComparisonOfUnlikeRunsGivesNoRatio(t *testing.T) {
	a, b := sample.File("", sample.IOR(1, sample.Around(1), nil)), sample.File("", sample.IOR(1, sample.Around(9), nil))
	b.Runs[0].Access.TransferBytes = 4096
	text := render(t, compare(a, b), plots.Text)
	if says(t, text, "System 2 against System 1: no figures can be compared", "transfer-size 1 MiB 4 KiB"); strings.Contains(text, "×") {
		t.Errorf("there is a ratio in:\n%s", text)
	}
}

func TestWhatAScriptHidesIsNotCalledADefault(t *testing.T) {
	ours, theirs := sample.IOR(1, sample.Around(1), nil), sample.IOR(1, sample.Around(1), nil)
	ours.Access.Direct, theirs.Command, theirs.IORCommand = true, "", "ior -f deck.ior"
	says(t, render(t, compare(sample.File("", ours), sample.File("", theirs)), plots.Text), "buffering direct I/O not stated")
}

func TestDirectAgainstBufferedIsSaidBesideTheVerdict(t *testing.T) {
	direct, buffered := sample.IOR(1, sample.Around(1), nil), sample.IOR(1, sample.Around(9), nil)
	direct.Access.Direct = true
	says(t, render(t, compare(sample.File("", direct), sample.File("", buffered)), plots.Text),
		"In 1 of the 1, only one side used direct I/O.", "faster (direct against buffered)")
}

func TestComparisonOfEvaluations(t *testing.T) {
	says(t, render(t, compare(evaluation("X", 100), evaluation("Y", 200), evaluation("X", 50)), plots.Markdown),
		"X, Y and X (3)", "Y against X:** of 8 comparable figures, faster in 8 (2.00×)", "X (3) against X:** of 8 comparable figures, slower in 8 (0.50×)",
		"| Best write | 12.41 MiB/s | 24.83 MiB/s | 6.21 MiB/s |", "| write &gt;= 1 GiB/s | fail (12.41 MiB/s; limit &gt;= 1.00 GiB/s; at per-process ranks=2) |", "faster (unproven)",
		"| What does one thread get? | It writes 6.23 MiB/s", "How to repeat Y")
}

func TestCSV(t *testing.T) {
	run := sample.InStep(sample.IOR(2, []float64{100, 400}, nil), "+step", sample.At("stripe-count", -1))
	failed := sample.InStep(sample.IOR(2, nil, nil), "other", result.Coordinate{Name: "api", Value: "@x"})
	run.Command, failed.Status = "'a;=1+1'", result.Failed
	all := rows(t, plots.NewReport(sample.File("\t=HYPERLINK(\"x\")", run, failed)))
	has(t, all[0], map[string]string{
		"system": `' =HYPERLINK("x")`, "step": "'+step", "command": "'a;''=1+1'", "sweep_stripe_count": "-1",
		"phase": "write", "repetitions": "2", "mib_per_second": "160", "mb_per_second": "167.77216", "mean_bytes_per_second": "262144000",
		"stddev_bytes_per_second": "157286400", "mean_seconds": "6.25", "operations_per_second": "160", "au_percent": "",
	})
	has(t, all[1], map[string]string{"status": "failed", "bytes_per_second": "", "sweep_api": "'@x"})
}

func TestALargeSweepLosesNoPoint(t *testing.T) {
	report := plots.NewReport(sample.File("Grid", sample.Grid(5)...))
	if got := len(rows(t, report)); got != 250 {
		t.Errorf("%d rows for 125 points", got)
	}
	says(t, render(t, report, plots.Markdown), "The fastest of 125 points", "Points not charted", "| 1 rank, stripe count 1, 64 KiB stripes")
	if charts := len(report.Charts()); charts > 20 {
		t.Errorf("%d charts", charts)
	}
}

func BenchmarkReportOfAThousandPoints(b *testing.B) {
	file := sample.File("Grid", sample.Grid(10)...)
	for b.Loop() {
		if err := plots.NewReport(file).Write(io.Discard, plots.HTML); err != nil {
			b.Fatal(err)
		}
	}
}

// A result file is outside input: whatever it holds, a report comes out.
func FuzzReport(f *testing.F) {
	for _, file := range []*result.File{
		sample.File("a", sample.Scaling("s", false, 100, 1, 2)...),
		sample.File("b", sample.Checkpoint(2, []float64{1, 2}, []float64{3}), sample.Train(1, "npz", 90), sample.Train(2, "npz", 50)),
	} {
		seed, err := json.Marshal(file)
		if err != nil {
			f.Fatal(err)
		}
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		file, err := result.Decode(bytes.NewReader(data))
		if err != nil || figures.CheckKnown(file.Runs) != nil {
			return
		}
		for _, report := range []*plots.Report{plots.NewReport(file), compare(file, file)} {
			for _, format := range []plots.Format{plots.HTML, plots.CSV, plots.Text} {
				if out := render(t, report, format); strings.ContainsAny(out, "\x00\x1b") {
					t.Errorf("%s has a control character", format)
				}
			}
		}
	})
}

func TestAWithheldRateIsInNoOutput(t *testing.T) {
	file := func(label string, withhold int) *result.File {
		var runs []result.Run
		for ranks := 1; ranks <= 2; ranks++ {
			run := sample.Detailed(sample.IOR(ranks, []float64{20}, []float64{30}))
			if ranks <= withhold {
				run = sample.Warn(sample.Detailed(sample.IOR(ranks, []float64{20}, []float64{777})), result.Read, result.CachedRead)
				run.Phases[1].BytesPerSecond = nil
			}
			runs = append(runs, run)
		}
		return sample.File(label, runs...)
	}
	for _, report := range []*plots.Report{plots.NewReport(file("A", 1)), plots.NewReport(file("A", 2)), compare(file("A", 1), file("B", 0))} {
		for _, format := range []plots.Format{plots.Text, plots.Markdown, plots.CSV} {
			if text := render(t, report, format); strings.Contains(text, "777") {
				t.Errorf("the rate is in:\n%s", text)
			}
		}
		says(t, render(t, report, plots.Text), "o rate for", "Evidence of cached-read (cached-read).")
		says(t, render(t, report, plots.HTML), "o rate for", "Reads that have no rate are left out (cached-read).")
		has(t, rows(t, report)[1], map[string]string{
			"phase": "read", "bytes_per_second": "", "mean_seconds": "", "operations_per_second": "", "p99_seconds": "",
			"warnings": "cached-read", "withheld_repetitions": "1",
		})
	}
}

func TestWhatAnOlderResultHoldsIsNotPassedOn(t *testing.T) {
	file := sample.File("A", sample.IOR(1, []float64{20}, nil))
	file.Job = &result.Job{Source: "# SECRET\nname: 'a # b' # SECRET\n"}
	file.Runs[0].FileSystem = &result.FileSystem{Type: "fuse", Source: "ftp://me:SECRET@host/x"}
	for _, report := range []*plots.Report{plots.NewReport(file), compare(file, file)} {
		text := render(t, report, plots.Markdown)
		if says(t, text, "name: 'a # b'"); strings.Contains(text+render(t, report, plots.HTML), "SECRET") {
			t.Error(text)
		}
	}
}

func TestAComparisonKeepsItsCaveats(t *testing.T) {
	job := func(label string, change func(*result.Run), rates ...float64) *result.File {
		random := sample.InStep(sample.IOR(2, sample.Around(1), nil), "iops")
		random.Access.Random, random.Access.Direct = true, true
		run := sample.InStep(sample.Warn(sample.IOR(1, rates, []float64{1, 30, 900}), result.Write, result.ShortPhase), "s")
		for i := range rates {
			run.Phases[i].Transfers = 4
		}
		change(&random)
		file := sample.File(label, run, random)
		file.Job = &result.Job{Requirements: []result.Check{{Name: "s: write >= 98 MiB/s"}}}
		return file
	}
	a := job("A", func(*result.Run) {}, sample.Around(100)...)
	b := job("B", func(r *result.Run) { r.Access.Random, r.Access.Direct = false, false }, sample.Around(200)...)
	says(t, render(t, compare(a, b), plots.Text), "not enough evidence in 2", "1 of 3 repetitions missed it; short-phase",
		"2.00× not enough evidence (too few calls)", "1.00× (very uncertain) not enough evidence", "order random sequential", "buffering direct I/O buffered")
}
