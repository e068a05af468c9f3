package compose

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/mlior/mlior/internal/base/lists"
	"github.com/mlior/mlior/internal/figures"
	"github.com/mlior/mlior/internal/figures/repeats"

	"github.com/mlior/mlior/internal/base/units"
	"github.com/mlior/mlior/internal/render/chart"
	"github.com/mlior/mlior/internal/render/document"
	"github.com/mlior/mlior/plots/internal/points"
	"github.com/mlior/mlior/plots/internal/tables"
	"github.com/mlior/mlior/result"
)

// checkpointFacts works out the figures of a lone checkpoint point.
func checkpointFacts(point *points.Point) []document.Block {
	run := point.Run()
	c := run.Checkpoint
	if c == nil {
		return nil
	}
	facts := document.Facts{{Name: "Checkpoint", Value: fmt.Sprintf("%s in %s", units.Bytes(run.Plan.Bytes), units.Plural(c.Shards, "shard"))}}
	if scale := run.Plan.Scale; scale > 0 && scale != 1 {
		facts[0].Value += ", scaled to " + chart.Share.Format(scale) + " of full size; the figures below are for the scaled one"
	}
	if c.Subset {
		facts[0].Value += "; only the job's first ranks ran"
	}
	timed := func(name string, times repeats.Stat) {
		value := units.Seconds(times.Mean)
		if times.N > 1 {
			value += fmt.Sprintf(", the mean of %d (%s to %s)", times.N, units.Seconds(times.Min), units.Seconds(times.Max))
		}
		if times.N > 0 {
			facts = append(facts, document.Fact{Name: name, Value: value})
		}
	}
	save, load := point.Measure(figures.Kind(result.Save)), point.Measure(figures.Kind(result.Load))
	saves, stalls := save.Stat(figures.Duration), save.Stat(figures.Duration)
	timed("Save, until durable", saves)
	if c.Async {
		stalls = stallsOf(point)
		timed("Training waits", stalls)
	}
	timed("Load", load.Stat(figures.Duration))
	facts = append(facts, document.Fact{Name: "Write over read", Value: saveOverLoad(save, load)})
	if c.Cost != nil && c.Cost.MTBFSeconds > 0 && stalls.Mean > 0 && save != nil && !save.Doubtful() {
		var restart *float64
		if load != nil && !load.Doubtful() {
			restart = new(load.Stat(figures.Duration).Mean)
		}
		cost := figures.CheckpointCost(stalls.Mean, saves.Mean, restart, c.Cost.MTBFSeconds)
		facts = append(facts, document.Fact{Name: "Cost to training", Value: fmt.Sprintf("with a failure every %s, save every %s and lose %s of the time",
			units.Seconds(cost.MTBFSeconds), units.Seconds(cost.IntervalSeconds), chart.Percent.Format(100*cost.LostShare))})
	}
	return []document.Block{facts}
}

// stallsOf sums up how long training waited for each save that has a rate.
func stallsOf(point *points.Point) repeats.Stat {
	var seconds []float64
	for _, run := range point.Runs {
		for _, pass := range cmp.Or(run.Checkpoint, &result.Checkpoint{}).Saves {
			if pass.StallSeconds != nil {
				seconds = append(seconds, *pass.StallSeconds)
			}
		}
	}
	return repeats.Of(seconds, slices.Repeat([]float64{1}, len(seconds)))
}

func saveOverLoad(save, load *figures.Measure) string {
	ratio, both := save.Stat(figures.Bandwidth).Over(load.Stat(figures.Bandwidth))
	switch codes := lists.Where(slices.Concat(save.Codes(), load.Codes()), figures.Disqualifies); {
	case !both:
		return "withheld: it needs a save and a load that have a rate"
	case len(codes) > 0:
		return "withheld: it means nothing with " + figures.Codes(codes, ", ")
	default:
		return chart.Percent.Format(100*ratio.Value) + "; the usual aim is 50% or more"
	}
}

// trainingVerdicts says how many accelerators the storage kept busy, or whether it kept a lone run's.
func trainingVerdicts(system *points.System) []document.Block {
	var blocks []document.Block
	trained := lists.Where(system.Measured(), func(p *points.Point) bool { return p.Run().Training != nil })
	for _, point := range trained {
		for _, run := range point.Runs {
			if t := run.Training; t != nil && t.Search != nil {
				notice := searchNotice(t)
				if t.Search.Accelerators > 0 && slices.ContainsFunc(trained, headlineIsDoubtful) {
					notice.Tone, notice.Text = document.Caution, notice.Text+doubtfulEpochs
				}
				blocks = append(blocks, notice)
			}
		}
	}
	if len(blocks) > 0 || len(trained) != 1 || len(trained[0].Runs) != 1 || trained[0].Run().Training == nil {
		return blocks
	}
	run := trained[0].Run()
	for _, kind := range []figures.Kind{figures.ColdEpoch, figures.WarmEpoch} {
		measure := trained[0].Measure(kind)
		busy := measure.Stat(figures.Utilisation)
		if busy.N == 0 {
			continue
		}
		notice := document.Notice{Tone: document.Good, Title: tables.Capital(kind) + "s pass.", Text: fmt.Sprintf(
			"Utilisation was %s on %s, against a threshold of %g%% (MLPerf-like).",
			chart.Percent.Format(busy.Value), units.Plural(run.Ranks, "accelerator"), run.Training.ThresholdPercent)}
		if busy.Value < run.Training.ThresholdPercent {
			notice.Tone, notice.Title = document.Bad, tables.Capital(kind)+"s fail."
		} else if measure.Doubtful() {
			notice.Tone, notice.Title, notice.Text = document.Caution, tables.Capital(kind)+"s give no verdict.", notice.Text+doubtfulEpochs
		}
		blocks = append(blocks, notice)
	}
	return blocks
}

const doubtfulEpochs = " The epochs' warnings mean that this does not speak for the storage."

// headlineIsDoubtful looks at the epochs that a search judges by: the cold ones, where there are any.
func headlineIsDoubtful(point *points.Point) bool {
	return point.Measure(point.JudgedKind(result.Epoch)).Doubtful()
}

func searchNotice(t *result.Training) document.Notice {
	count := units.Plural(t.Search.Accelerators, "accelerator")
	goal := fmt.Sprintf("at %g%% utilisation or more on %s (MLPerf-like).", t.ThresholdPercent, t.Workload)
	switch {
	case t.Search.Accelerators == 0 && t.Search.LimitedBy == result.LimitedByStorage:
		return document.Notice{Tone: document.Bad, Title: "No accelerator", Text: "was kept " + goal}
	case t.Search.LimitedBy == result.LimitedByStorage:
		return document.Notice{Title: "At most " + count, Text: "can be kept " + goal}
	}
	reason := cmp.Or(map[result.SearchLimit]string{
		result.LimitedByClient: "the client's cores", result.LimitedByRanks: "the number of ranks", result.LimitedByDataset: "the size of the data set",
	}[t.Search.LimitedBy], string(t.Search.LimitedBy))
	return document.Notice{Title: tables.Capital(count), Text: "kept " + goal + " That is no maximum for the storage: " + reason + " ended the search."}
}

// striping lists each layout that was asked for, beside the layout that the files got.
func striping(systems []*points.System) document.Section {
	table := document.Table{Columns: tables.Columns([]string{"Point", "Asked", "Got"}, "Targets used")}
	striped := lists.Where(allPoints(systems), func(p *points.Point) bool { return p.Run().Layout != nil })
	for _, alike := range lists.GroupBy(striped, func(p *points.Point) string { return p.System.Label + fmt.Sprint(layoutRow(p)) }) {
		name := document.Cell{Text: named(systems, alike[0])}
		if len(alike) > 1 {
			name.Detail = "and " + units.Plural(len(alike)-1, "other")
		}
		table.Rows = append(table.Rows, append([]document.Cell{name}, layoutRow(alike[0])...))
	}
	return tableSection("Striping", table)
}

func layoutRow(point *points.Point) []document.Cell {
	layout := point.Run().Layout
	row := document.Row(cmp.Or(layout.Asked, "inherited"), cmp.Or(layout.Got, tables.Missing), fmt.Sprint(len(layout.TargetsUsed)))
	if layout.Locks != "" && layout.Locks != "default" {
		row[0].Detail = "locks: " + layout.Locks
	}
	if len(layout.Others) > 0 {
		row[1].Detail = "also " + tables.List(layout.Others)
	}
	if layout.TargetsAvailable != nil {
		row[2].Text += fmt.Sprint(" of ", *layout.TargetsAvailable)
	}
	if layout.Sampled {
		row[2].Detail = "by a sample of " + units.Plural(int(layout.Files), "file")
	}
	if layout.Got == "" { // Nothing was read back, as in IOR's output.
		row[2] = document.Cell{Text: tables.Missing}
	}
	var codes []result.WarningCode
	for _, measure := range point.Measures {
		codes = append(codes, lists.Where(measure.Codes(), func(code result.WarningCode) bool {
			return code == result.LayoutDiffers || code == result.StripeStraddle || code == result.IdleTargets
		})...)
	}
	row[1].Flags = tables.Flags(codes)
	return row
}
