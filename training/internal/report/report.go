// Package report prints data sets and training runs from their results.
package report

import (
	"fmt"
	"io"
	"math"
	"strings"

	"github.com/dustin/go-humanize"

	"github.com/mlior/mlior/internal/base/lists"
	"github.com/mlior/mlior/internal/base/plain"
	"github.com/mlior/mlior/internal/base/units"
	"github.com/mlior/mlior/internal/workload/sheet"
	"github.com/mlior/mlior/result"
	"github.com/mlior/mlior/training/internal/trainer"
)

// Heading prints what a run sets out to do.
func Heading(w io.Writer, run *result.Run, dir string) {
	t, data, name := run.Training, run.Dataset, run.Dataset.Workload
	if t != nil {
		name = t.Workload
	}
	scale := ""
	if run.Plan.Scale != 1 {
		scale = fmt.Sprintf(", at scale %g", run.Plan.Scale)
	}
	sheet.Line(w, "Workload", "%s%s", name, scale)
	sheet.Line(w, "Data set", "%s: %s of %s on average, %s in %s, format %s (%s)", dir, units.Plural(data.Samples, "sample"),
		units.Bytes(data.Bytes/data.Samples), units.Bytes(data.Bytes), units.Plural(data.Files, "file"), data.Format, data.Source)
	if run.Workload == result.WorkloadDataset {
		sheet.Line(w, "Writers", "%s with %s each", units.Plural(run.Ranks, "rank"), units.Plural(run.Access.Threads, "thread"))
		return
	}
	step := "no compute"
	if t.ComputeSeconds > 0 {
		step = units.Seconds(t.ComputeSeconds) + " of compute"
	}
	if t.Accelerator != "" {
		step += " (" + t.Accelerator + ")"
	}
	sheet.Line(w, "Step", "a batch of %s, then %s", humanize.Comma(t.BatchSamples), step)
	api := run.Access.API
	if run.Access.Direct {
		api += ", direct"
	}
	if t.Readers == 0 {
		sheet.Line(w, "Loader", "each batch is read between steps; %s", api)
		return
	}
	ahead := "1 batch"
	if t.Prefetch != 1 {
		ahead = fmt.Sprintf("%d batches", t.Prefetch)
	}
	sheet.Line(w, "Loader", "%s for each accelerator, each %s ahead; %s", units.Plural(t.Readers, "reader"), ahead, api)
}

// Needs prints the rest of a dry run.
func Needs(w io.Writer, run *result.Run) {
	if run.Workload == result.WorkloadTrain {
		t := run.Training
		sheet.Line(w, "Ranks", "%s", units.Plural(run.Ranks, "accelerator"))
		if t.ComputeSeconds > 0 {
			samples := float64(run.Ranks) * float64(t.BatchSamples) / t.ComputeSeconds
			sheet.Line(w, "Demand", "%s samples/s and %s at 100%% utilisation; %g%% passes", rate(samples),
				units.Rate(samples*float64(run.Dataset.Bytes)/float64(run.Dataset.Samples)), t.ThresholdPercent)
		}
	}
	if run.Plan.SpaceBytes > 0 {
		sheet.Line(w, "Space", "%s", units.Bytes(run.Plan.SpaceBytes))
	}
	sheet.Line(w, "Memory", "%s for each rank", units.Bytes(run.Plan.MemoryBytes))
	for _, note := range run.Notes {
		sheet.Line(w, "Note", "%s", note)
	}
}

func rate(perSecond float64) string {
	if perSecond < 1000 {
		return fmt.Sprintf("%.2f", perSecond)
	}
	return humanize.Commaf(math.Round(perSecond))
}

// Made prints the outcome of making a data set.
func Made(w io.Writer, run *result.Run) {
	if len(run.Phases) == 0 {
		sheet.Line(w, "Written", "nothing: the data set is complete already")
		return
	}
	written, data := &run.Phases[0], run.Dataset
	sheet.Striping(w, run.Layout)
	sheet.Line(w, "Written", "%s in %s, in %s", units.Bytes(written.Bytes), units.Plural(data.FilesWritten, "file"), units.Seconds(written.Seconds))
	if data.FilesPerSecond == nil {
		sheet.Line(w, "Rate", "none: %s", whyWithheld(run))
		return
	}
	sheet.Line(w, "Rate", "%s, %s files/s, %s samples/s", units.Rate(float64(written.Bytes)/written.Seconds), rate(*data.FilesPerSecond), rate(*data.SamplesPerSecond))
}

// whyWithheld quotes the warning that cost a run its first rate.
func whyWithheld(run *result.Run) string {
	for i := range run.Phases {
		for _, warning := range run.Phases[i].Warnings {
			if _, reason, found := strings.Cut(warning.Message, " has no rate, since "); found {
				return reason
			}
		}
	}
	return "see the warnings"
}

// Percent rounds down, so that a figure which fails never reads as the threshold.
func Percent(value *float64) string {
	if value == nil {
		return "-"
	}
	return fmt.Sprintf("%.2f%%", math.Floor(*value*100)/100)
}

func verdict(pass *bool) string {
	switch {
	case pass == nil:
		return "-"
	case *pass:
		return "pass"
	default:
		return "fail"
	}
}

func cacheName(warm bool) string {
	if warm {
		return "warm"
	}
	return "cold"
}

// Epochs prints a training run's epochs, and unless it failed, their summary.
func Epochs(w io.Writer, run *result.Run) {
	if len(run.Phases) == 0 {
		return
	}
	t := run.Training
	sheet.Line(w, "Ranks", "%s, %s in an epoch", units.Plural(run.Ranks, "accelerator"), units.Plural(run.Phases[0].Epoch.Steps, "step"))
	sheet.Striping(w, run.Layout)
	rows := [][]string{{"epoch", "cache", "samples/s", "read", "rate", "time", "utilisation", "verdict", "wait p50", "wait p99", "wait max"}}
	for i := range run.Phases {
		rows = append(rows, epochRow(&run.Phases[i]))
	}
	fmt.Fprintf(w, "\n%s\n\n", strings.Join(plain.Table(rows), "\n"))
	if run.Status != result.OK {
		return
	}
	group(w, "Cold", t.Cold)
	group(w, "Warm", t.Warm)
	if t.Cold != nil && t.Warm != nil {
		group(w, "All", t.All)
	}
	checkpoints(w, t.Checkpoints)
	if t.All == nil {
		sheet.Line(w, "Result", "none, as an epoch has no figures: %s", whyWithheld(run))
		return
	}
	sheet.Line(w, "Result", "%s; MLPerf-like, not an official submission", outcome(run))
}

func epochRow(phase *result.Phase) []string {
	epoch, wait := phase.Epoch, phase.Epoch.BatchWait
	number, read, took := fmt.Sprint(phase.Repetition+1), units.Bytes(phase.Bytes), units.Seconds(phase.Seconds)
	if phase.Withheld() {
		return []string{number, cacheName(epoch.Warm), "-", read, "-", took, "-", "-", "-", "-", "-"}
	}
	return []string{
		number, cacheName(epoch.Warm), rate(epoch.SamplesPerSecond), read, units.Rate(float64(phase.Bytes) / phase.Seconds), took,
		Percent(phase.AUPercent), verdict(epoch.Pass), units.Seconds(wait.P50Seconds), units.Seconds(wait.P99Seconds), units.Seconds(wait.MaxSeconds),
	}
}

func group(w io.Writer, name string, epochs *result.EpochGroup) {
	if epochs == nil {
		return
	}
	deviation := func(text string) string {
		if epochs.Epochs == 1 {
			return "" // a zero would claim that the figure repeats
		}
		return " ± " + text
	}
	text := fmt.Sprintf("%s: %s%s samples/s, %s", units.Plural(epochs.Epochs, "epoch"),
		rate(epochs.SamplesPerSecond), deviation(rate(epochs.StdDevSamplesPerSecond)), units.Rate(epochs.BytesPerSecond))
	if epochs.AUPercent != nil {
		text += fmt.Sprintf(", utilisation %s%s", Percent(epochs.AUPercent), deviation(fmt.Sprintf("%.2f", *epochs.StdDevAUPercent)))
	}
	if epochs.Pass != nil {
		text += ", " + verdict(epochs.Pass)
	}
	sheet.Line(w, name, "%s", text)
}

func checkpoints(w io.Writer, saved []result.TrainingCheckpoint) {
	if len(saved) == 0 {
		return
	}
	seconds := lists.Sum(saved, func(checkpoint result.TrainingCheckpoint) float64 { return checkpoint.Seconds / float64(len(saved)) })
	sheet.Line(w, "Saved", "%s of %s, each in %s (%s), outside the epochs' time", units.Plural(len(saved), "checkpoint"),
		units.Bytes(saved[0].Bytes), units.Seconds(seconds), units.Rate(float64(saved[0].Bytes)/seconds))
}

func outcome(run *result.Run) string {
	t := run.Training
	if t.ComputeSeconds == 0 {
		return "no utilisation was measured"
	}
	pass := trainer.Verdict(t)
	if pass == nil {
		return "no verdict: " + trainer.WhyNoVerdict(run)
	}
	text := fmt.Sprintf("%s against a threshold of %g%%", verdict(pass), t.ThresholdPercent)
	if t.Cold == nil {
		text += ", from the cache alone"
	}
	return text
}

const trialRow = "%-13s %-6s %-12s %-14s %-12s %s\n"

// TrialHeading starts the table of a search.
func TrialHeading(w io.Writer) {
	fmt.Fprintf(w, "\n"+trialRow, "accelerators", "cache", "samples/s", "rate", "utilisation", "verdict")
}

// Trial prints one trial of a search, and after the last one, the answer.
func Trial(w io.Writer, run *result.Run) {
	t := run.Training
	if t.All == nil {
		fmt.Fprintf(w, trialRow+"\n", fmt.Sprint(run.Ranks), "-", "-", "-", "-", "-")
		sheet.Line(w, "Result", "none, as a trial has no figures: %s", whyWithheld(run))
		return
	}
	epochs := t.Headline()
	fmt.Fprintf(w, trialRow, fmt.Sprint(run.Ranks), cacheName(t.Cold == nil), rate(epochs.SamplesPerSecond), units.Rate(epochs.BytesPerSecond),
		Percent(epochs.AUPercent), verdict(trainer.Verdict(t)))
	if trainer.Verdict(t) == nil {
		fmt.Fprintln(w)
		sheet.Line(w, "Result", "none, as a trial has no verdict: %s", trainer.WhyNoVerdict(run))
	}
	if t.Search == nil {
		return
	}
	reason := map[result.SearchLimit]string{
		result.LimitedByStorage: "one more fails",
		result.LimitedByClient:  "one more fails, but these clients ran short of cores, so the storage may serve more",
		result.LimitedByRanks:   "every rank passed, so launch more to find the limit",
		result.LimitedByDataset: "the data set is too small to try more",
	}[t.Search.LimitedBy]
	fmt.Fprintln(w)
	sheet.Line(w, "Result", "%s at %g%% utilisation or above: %s; MLPerf-like, not an official submission",
		units.Plural(t.Search.Accelerators, "accelerator"), t.ThresholdPercent, reason)
}
