// Package report prints a checkpoint run for the terminal. A failed write is left for
// the writer's owner to notice, except in a dry run, whose text is its whole result.
package report

import (
	"cmp"
	"fmt"
	"io"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/mlior/mlior/checkpoint/internal/plan"
	"github.com/mlior/mlior/internal/base/lists"
	"github.com/mlior/mlior/internal/base/plain"
	"github.com/mlior/mlior/internal/base/units"
	"github.com/mlior/mlior/internal/figures"
	"github.com/mlior/mlior/internal/workload/sheet"
	"github.com/mlior/mlior/result"
)

// ratioRule is the share of the read rate that writes should reach.
const ratioRule = 0.5

// Cycle is the part of a plan that a result does not hold.
type Cycle struct {
	Saves, Loads int
	Interval     time.Duration
	Held         int   // checkpoints on disk at once
	Step         int   // that a load on its own reads
	StagingBytes int64 // of the busiest rank
	AsksCost     bool  // a mean time between failures was given
}

func sizeRange(least, most int64) string {
	if units.Bytes(least) == units.Bytes(most) {
		return units.Bytes(most)
	}
	return units.Bytes(least) + " to " + units.Bytes(most)
}

// Heading says what is about to run.
func Heading(w io.Writer, p *plan.Plan, run *result.Run, cycle Cycle) {
	settings(w, p, run, cycle)
	if target := run.FileSystem; target != nil {
		sheet.Line(w, "Storage", "%s (%s, %s free)", target.Path, target.Type, units.Bytes(target.FreeBytes))
	}
	fmt.Fprintf(w, "\n"+passColumns, "", "step", "time", "rate", "slowest shard")
}

func settings(w io.Writer, p *plan.Plan, run *result.Run, cycle Cycle) {
	c := run.Checkpoint
	if run.Plan.Parameters != nil {
		text := fmt.Sprintf("%s, %s parameters", c.Model, humanize.Comma(*run.Plan.Parameters))
		if d := c.Parallelism; d != nil {
			text += fmt.Sprintf(", TP %d x PP %d x DP %d, ZeRO stage %d", d.Tensor, d.Pipeline, d.Data, d.ZeroStage)
		}
		sheet.Line(w, "Model", "%s", text)
	} else if c.Model != "" {
		sheet.Line(w, "Model", "%s", c.Model)
	}
	sheet.Line(w, "Checkpoint", "%s (%s bytes) in %s, layout %s", units.Bytes(run.Plan.Bytes), humanize.Comma(run.Plan.Bytes), units.Plural(run.Plan.Files, "file"), c.Layout)
	if run.Plan.Scale < 1 {
		scaled := fmt.Sprintf("to %g of the full size", run.Plan.Scale)
		if full, err := p.FullBytes(); err == nil {
			scaled += ", which is " + units.Bytes(full)
		}
		sheet.Line(w, "Scaled", "%s", scaled)
	}
	shards := fmt.Sprintf("%s of %s", humanize.Comma(int64(c.Shards)), sizeRange(c.MinShardBytes, c.MaxShardBytes))
	if c.Subset {
		shards += ", a subset of the job"
	}
	if c.LoadShards != c.Shards && cycle.Loads > 0 {
		shards += fmt.Sprintf("; the load reshards to %d", c.LoadShards)
	}
	sheet.Line(w, "Shards", "%s", shards)
	sheet.Line(w, "Access", "%s", access(run))
	sheet.Line(w, "Cycle", "%s", cycleText(c, cycle))
}

func access(run *result.Run) string {
	a := &run.Access
	where := units.Plural(run.Ranks, "rank")
	if run.Hosts > 0 {
		where += " on " + units.Plural(run.Hosts, "host")
	}
	parts := []string{where, units.Plural(a.Threads, "thread") + " for each rank", a.API}
	if a.Direct {
		parts = append(parts, "direct")
	}
	if a.Collective {
		parts = append(parts, "collective")
	}
	if a.QueueDepth > 1 {
		parts = append(parts, fmt.Sprintf("queue depth %d", a.QueueDepth))
	}
	return strings.Join(append(parts, "calls of up to "+units.Bytes(a.TransferBytes)), ", ")
}

func cycleText(c *result.Checkpoint, cycle Cycle) string {
	if cycle.Saves == 0 {
		return fmt.Sprintf("%s, from step %d in %s", units.Plural(cycle.Loads, "load"), cycle.Step, c.Folder)
	}
	text := units.Plural(cycle.Saves, "save")
	if c.Async {
		text = units.Plural(cycle.Saves, "asynchronous save")
	}
	if cycle.Saves > 1 && cycle.Interval > 0 {
		text += ", " + units.Seconds(cycle.Interval.Seconds()) + " apart"
	}
	if cycle.Loads > 0 {
		text += ", then " + units.Plural(cycle.Loads, "load")
	}
	return text
}

const passColumns = "%-4s %5s %10s %14s   %s\n"

// Pass prints one row of the table that Heading began.
func Pass(w io.Writer, phase *result.Phase, pass *result.CheckpointPass) {
	slowest := fmt.Sprintf("%d on %s, %s (median %s)",
		pass.SlowestShard, plain.Line(pass.SlowestHost), units.Seconds(pass.SlowestShardSeconds), units.Seconds(pass.MedianShardSeconds))
	speed := "NA"
	if phase.BytesPerSecond != nil {
		speed = units.Rate(*phase.BytesPerSecond)
	}
	fmt.Fprintf(w, passColumns, phase.Name, fmt.Sprint(pass.Step), units.Seconds(phase.Seconds), speed, slowest)
}

// Summary prints what the finished passes mean for a training job.
func Summary(w io.Writer, run *result.Run, cycle Cycle) {
	c := run.Checkpoint
	if len(run.Phases) > 0 {
		fmt.Fprintln(w)
	}
	switch {
	case c.Save == nil:
	case !c.Async:
		sheet.Line(w, "Save", "%s at %s; training waits for all of it", spread(c.Save), rate(run, result.Save))
	case cycle.Interval > 0:
		sheet.Line(w, "Stall", "%s: the copy to host memory, and any write still running after %s", spread(c.Stall), units.Seconds(cycle.Interval.Seconds()))
	default:
		sheet.Line(w, "Stall", "%s: the copy to host memory, if each write ends before the next save", spread(c.Stall))
	}
	if c.Save != nil && c.Async {
		sheet.Line(w, "Durable", "after %s, writing at %s", spread(c.Save), rate(run, result.Save))
	}
	withheld(w, run, "Save", result.Save)
	if c.Load != nil {
		sheet.Line(w, "Load", "%s at %s; %s", spread(c.Load), rate(run, result.Load), loadFacts(run))
	}
	withheld(w, run, "Load", result.Load)
	if len(c.Loads) > 0 {
		gap(w, c)
		ratio(w, c)
	}
	if c.Cost != nil {
		cost(w, run)
	} else if cycle.AsksCost && len(run.Phases) > 0 {
		sheet.Line(w, "Time lost", "withheld: a save or a load has no true time")
	}
	sheet.Striping(w, run.Layout)
	if c.Folder != "" && (cycle.Saves > 0 || len(run.Phases) > 0) {
		folder, _ := filepath.Abs(c.Folder)
		sheet.Line(w, "Kept", "%s", cmp.Or(folder, c.Folder))
	}
}

// withheld says why saves or loads are left out of the figures, if any are.
func withheld(w io.Writer, run *result.Run, label string, name result.PhaseName) {
	var all, left int
	var reason string
	for i := range run.Phases {
		phase := &run.Phases[i]
		if phase.Name != name {
			continue
		}
		all++
		if !phase.Withheld() {
			continue
		}
		left++
		reason = cmp.Or(lists.Find(phase.Warnings, func(w result.Warning) bool { return figures.Disqualifies(w.Code) }).Message, reason)
	}
	if left > 0 && left == all {
		sheet.Line(w, label, "withheld: %s", reason)
	} else if left > 0 {
		sheet.Line(w, label, "%d of %d withheld: %s", left, all, reason)
	}
}

func spread(s *result.Spread) string {
	if s.Repetitions == 1 {
		return units.Seconds(s.MeanSeconds)
	}
	return fmt.Sprintf("%s (mean of %d: %s to %s, deviation %s)", units.Seconds(s.MeanSeconds), s.Repetitions, units.Seconds(s.MinSeconds), units.Seconds(s.MaxSeconds), units.Seconds(s.StdDevSeconds))
}

func rate(run *result.Run, name result.PhaseName) string {
	at := slices.IndexFunc(run.Summaries, func(s result.Summary) bool { return s.Name == name })
	if at < 0 {
		return "no measurable rate"
	}
	overall := run.Summaries[at].BytesPerSecond
	return fmt.Sprintf("%s (%.2f GB/s)", units.Rate(overall), overall/1e9)
}

func loadFacts(run *result.Run) string {
	last := &run.Phases[len(run.Phases)-1]
	if !last.Verified {
		return "no data to verify"
	}
	facts := "verified"
	if last.Bytes != run.Plan.Bytes {
		facts += fmt.Sprintf(", %s read to reshard", units.Bytes(last.Bytes))
	}
	if share := last.SameHostShare; share != nil && *share == 0 {
		facts += ", on other hosts than wrote it"
	} else if share != nil {
		facts += fmt.Sprintf(", %.0f%% on the host that wrote it", max(1, 100**share))
	}
	return facts
}

// gap says how long the storage had to settle, or to move the data to a slower tier.
func gap(w io.Writer, c *result.Checkpoint) {
	if c.GapSeconds == nil {
		sheet.Line(w, "Gap", "unknown: the run that saved did not record when it committed")
	} else {
		sheet.Line(w, "Gap", "%s from the last commit to the first load", units.Seconds(*c.GapSeconds))
	}
}

func ratio(w io.Writer, c *result.Checkpoint) {
	switch value := c.WriteReadRatio; {
	case value == nil:
		sheet.Line(w, "Write/read", "withheld: %s", c.RatioWithheld)
	case *value >= ratioRule:
		sheet.Line(w, "Write/read", "%.0f%%: meets the 50%% rule (writes at half the read rate or more)", 100**value)
	default: // rounding must not reach the rule
		sheet.Line(w, "Write/read", "%.0f%%: misses the 50%% rule (writes at half the read rate or more)", min(100**value, 100*ratioRule-1))
	}
}

func cost(w io.Writer, run *result.Run) {
	c := run.Checkpoint.Cost
	sheet.Line(w, "Interval", "save every %s, given a failure every %s (Young/Daly)", units.Seconds(c.IntervalSeconds), units.Seconds(c.MTBFSeconds))
	causes := "saves, repeated work and restarts"
	if c.RestartSeconds == nil {
		causes = "saves and repeated work; restarts are left out for want of a sound load"
	}
	if run.Plan.Scale < 1 {
		causes += "; for the scaled checkpoint, not the full one"
	} else if run.Checkpoint.Subset {
		causes += "; for the subset, and so for the whole job only if its other ranks have storage of their own"
	}
	sheet.Line(w, "Time lost", "%.1f%% of training, to %s", 100*c.LostShare, causes)
}
