package figures

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/dustin/go-humanize"

	"github.com/mlior/mlior/internal/base/lists"
	"github.com/mlior/mlior/internal/base/units"
	"github.com/mlior/mlior/internal/figures/repeats"
	"github.com/mlior/mlior/result"
)

// The steps of an evaluation.
const (
	StepPerProcess = "per-process"
	StepShared     = "shared"
	StepRandom     = "random-4k"
	StepCheckpoint = "checkpoint"
	StepSmallFiles = "small-files"
)

const (
	// A curve has levelled off where it first reaches this share of its peak.
	levelShare = 0.9
	// Below this share of its peak at the highest count, a curve is said to fall.
	fallShare = 0.75
)

// ReferenceCheckpointBytes is the size of GPT-3 13B's checkpoint, for which rates are turned into a wait.
const ReferenceCheckpointBytes = 184_104_058_880

var directions = []result.PhaseName{result.Write, result.Read}

// Evaluate answers an evaluation's six questions, and a seventh if there is a cost.
func Evaluate(points []*Point, cost *float64) []result.Answer {
	points = slices.Clone(points)
	slices.SortStableFunc(points, func(a, b *Point) int { return cmp.Compare(a.Run().Ranks, b.Run().Ranks) })
	sequential, random := ofStep(points, StepPerProcess), ofStep(points, StepRandom)
	answers := []result.Answer{
		oneThread(sequential, random),
		oneClient(sequential),
		scaling(sequential, random),
		sharedFile(sequential, ofStep(points, StepShared)),
		writeAgainstRead(points),
		smallFiles(ofStep(points, StepSmallFiles)),
	}
	if cost != nil {
		answers = append(answers, perCost(sequential, *cost))
	}
	return answers
}

func (r Reading) ranks() int { return r.Point.Run().Ranks }

func onRanks(points []*Point, ranks int) []*Point {
	return lists.Where(points, func(p *Point) bool { return p.Run().Ranks == ranks })
}

// peaks describes the highest write and the highest read, as far as they have a rate. It is
// empty if neither has. kind is put before "writes" and "reads" in the sentence on phases that have no rate.
func (a *answer) peaks(kind string, points []*Point, figure func(result.PhaseName) Figure, describe func(string, Reading) string) string {
	var clauses []string
	for _, name := range directions {
		if peak, has := figure(name).peak(points); has {
			clauses = append(clauses, describe(string(name), peak))
		}
		a.withheld(kind+string(name)+"s", figure(name), points)
	}
	return strings.Join(clauses, " and ")
}

func oneThread(sequential, random []*Point) result.Answer {
	a := newAnswer(result.TopicOneThread, "What does one thread get?")
	if text := a.peaks("", onRanks(sequential, 1), bandwidth, func(name string, peak Reading) string {
		return name + "s " + a.figure(name, peak, result.UnitBytesPerSecond)
	}); text != "" {
		a.say("It %s.", text)
	}
	if text := a.peaks("4 KiB ", onRanks(random, 1), iops, func(name string, peak Reading) string {
		return name + "s at " + a.figure(name+" IOPS", peak, result.UnitOperationsPerSecond)
	}); text != "" {
		a.say("At random in 4 KiB it %s.", text)
	}
	return a.done()
}

func oneClient(sequential []*Point) result.Answer {
	a := newAnswer(result.TopicOneClient, "What does one client get?")
	client := lists.Where(sequential, func(p *Point) bool { return p.Run().Hosts == 1 && !p.unfinished() })
	widest := 0 // the most ranks at a peak
	if text := a.peaks("", client, bandwidth, func(name string, peak Reading) string {
		widest = max(widest, peak.ranks())
		return fmt.Sprintf("%ss %s (%s)", name, a.figure(name, peak, result.UnitBytesPerSecond), units.Plural(peak.ranks(), "rank"))
	}); text != "" {
		a.say("With a file per process, at best it %s.", text)
		if widest == client[len(client)-1].Run().Ranks {
			a.say("It was not tried with more than %s.", units.Plural(widest, "rank"))
		}
	}
	return a.done()
}

func scaling(sequential, random []*Point) result.Answer {
	a := newAnswer(result.TopicScaling, "How do throughput and 4 KiB IOPS scale?")
	for _, name := range directions {
		a.curve("Per-process "+string(name)+"s", "peak "+string(name), result.UnitBytesPerSecond, bandwidth(name), sequential)
	}
	for _, name := range directions {
		a.curve("4 KiB "+string(name)+"s", "peak "+string(name)+" IOPS", result.UnitOperationsPerSecond, iops(name), random)
	}
	return a.done()
}

// curve describes points that are in order of concurrency.
func (a *answer) curve(subject, name string, unit result.Unit, figure Figure, points []*Point) {
	readings := figure.read(points)
	a.withheld(subject, figure, points)
	if len(readings) == 0 {
		return
	}
	peak, last := slices.MaxFunc(readings, byValue), len(readings)-1
	top := a.figure(name, peak, unit)
	level := slices.IndexFunc(readings, func(r Reading) bool { return r.Value >= levelShare*peak.Value })
	ranks := units.Plural(readings[level].ranks(), "rank")
	toPeak := a.against(peak, readings)
	switch {
	case last == 0:
		a.say("%s reach %s with %s, the only count measured.", subject, top, ranks)
	case level == last && toPeak[last-1].Differs():
		a.say("%s have not levelled off by %s, at %s.", subject, ranks, top)
	case level == last:
		a.say("%s reach %s with %s, with not enough evidence of a gain over %d.", subject, top, ranks, readings[last-1].ranks())
	case readings[last].Value < fallShare*peak.Value:
		a.say("%s peak at %s with %s, and fall to %s with %d%s.", subject, top, units.Plural(peak.ranks(), "rank"),
			format(readings[last].Value, unit), readings[last].ranks(), qualifier(toPeak[last]))
	case level == 0:
		a.say("%s gain little beyond %s, and peak at %s%s.", subject, ranks, top, qualifier(a.against(readings[level], readings[last:])[0]))
	default:
		a.say("%s level off by %s, and peak at %s%s.", subject, ranks, top, qualifier(a.against(readings[level], readings[last:])[0]))
	}
	for _, reading := range readings {
		a.Warnings = union(a.Warnings, reading.Warnings...) // The shape of the curve rests on every reading.
	}
	if level < last {
		a.figure(strings.Replace(name, "peak", "ranks to reach 90% of peak", 1), Reading{Value: float64(readings[level].ranks())}, result.UnitCount)
	}
}

func sharedFile(sequential, shared []*Point) result.Answer {
	a := newAnswer(result.TopicSharedFile, "What does a shared file lose against a file per process?")
	for _, name := range directions {
		if len(shared) > 0 {
			widest := shared[len(shared)-1]
			a.withheld(string(name)+"s", bandwidth(name), append(onRanks(sequential, widest.Run().Ranks), widest))
		}
	}
	for _, point := range slices.Backward(shared) {
		var names []result.PhaseName
		var pairs [][2]Reading
		for _, name := range directions {
			together := bandwidth(name).At(point)
			if apart, has := bandwidth(name).peak(onRanks(sequential, point.Run().Ranks)); has && together.Measured {
				names, pairs = append(names, name), append(pairs, [2]Reading{together, apart})
			}
		}
		var clauses []string
		for i, ratio := range a.compare(pairs...) {
			clauses = append(clauses, a.loss(names[i], pairs[i][0], pairs[i][1], ratio.Verdict))
		}
		if clauses != nil {
			a.say("With %s, %s.", units.Plural(point.Run().Ranks, "rank"), strings.Join(clauses, "; "))
			return a.done()
		}
	}
	if len(sequential) == 1 && sequential[0].Run().Ranks == 1 && len(shared) == 0 {
		a.say("Not measured: only one rank ran.")
	}
	return a.done()
}

func (a *answer) loss(name result.PhaseName, shared, apart Reading, verdict repeats.Verdict) string {
	share := ratio(shared, apart)
	a.figure("shared/per-process "+string(name), share, result.UnitRatio)
	percent := 100 * math.Abs(1-share.Value)
	change := map[repeats.Verdict]string{
		repeats.Faster: fmt.Sprintf("%ss gain %.0f%%", name, percent), repeats.Slower: fmt.Sprintf("%ss lose %.0f%%", name, percent),
		repeats.Same: fmt.Sprintf("%ss are the same", name), repeats.Unclear: fmt.Sprintf("there is not enough evidence on %ss", name),
	}[verdict]
	return fmt.Sprintf("%s, %s against %s", change, format(shared.Value, result.UnitBytesPerSecond), format(apart.Value, result.UnitBytesPerSecond))
}

// Peak is a headline figure of an evaluation.
type Peak struct {
	Name, Text string
	Warnings   []result.WarningCode
}

// Peaks gives the best write and read of any step, and the peak 4 KiB IOPS, as the answers state them.
func Peaks(points []*Point) []Peak {
	var peaks []Peak
	add := func(name string, figure Figure, among []*Point) {
		if peak, has := figure.peak(among); has {
			peaks = append(peaks, Peak{name, figure.Metric.Format(peak.Value), peak.disqualifiers()})
		}
	}
	for _, name := range directions {
		add("best "+string(name), bandwidth(name), points)
	}
	for _, name := range directions {
		add("peak "+string(name)+" IOPS", iops(name), ofStep(points, StepRandom))
	}
	return peaks
}

// writeAgainstRead takes its peaks from every step, as the requirement write/read does.
func writeAgainstRead(points []*Point) result.Answer {
	a := newAnswer(result.TopicWriteRead, "Do writes reach half of reads, and what does a checkpoint take?")
	write, wrote := bandwidth(result.Write).peak(points)
	read, didRead := bandwidth(result.Read).peak(points)
	if a.withheld("writes", bandwidth(result.Write), points)+a.withheld("reads", bandwidth(result.Read), points) > 0 {
		a.say("Not shown: the best write or the best read may be among the phases that have no rate.")
	} else if wrote && didRead {
		a.judgeHalf(write, read)
	}
	a.projectCheckpoint(points)
	return a.done()
}

func (a *answer) projectCheckpoint(points []*Point) {
	var run *result.Run
	var rates, waits []string
	for _, name := range []result.PhaseName{result.Save, result.Load} {
		a.withheld("checkpoint "+string(name)+"s", bandwidth(name), points)
		rate, has := bandwidth(name).peak(points)
		if !has {
			continue
		}
		wait, past := rate, strings.TrimSuffix(string(name), "e")+"ed"
		run, wait.Value = rate.Point.Run(), ReferenceCheckpointBytes/rate.Value
		rates = append(rates, past+" at "+a.figure("checkpoint "+string(name), rate, result.UnitBytesPerSecond))
		waits = append(waits, a.figure(string(name)+" 172 GiB", wait, result.UnitSeconds)+" to "+string(name))
	}
	if run != nil {
		a.say("A checkpoint of %s from %s %s; at those rates GPT-3 13B (172 GiB) would take %s.", format(float64(run.Plan.Bytes), result.UnitBytes),
			units.Plural(run.Hosts, "host"), strings.Join(rates, " and "), strings.Join(waits, " and "))
	}
}

func (a *answer) judgeHalf(write, read Reading) {
	share := ratio(write, read)
	if codes := share.disqualifiers(); len(codes) > 0 {
		a.Warnings = share.Warnings
		a.say("Not shown: the ratio means nothing with %s.", Codes(codes, ", "))
		return
	}
	half := read
	half.Stat.Value /= 2
	word := map[repeats.Verdict]string{repeats.Faster: "Yes", repeats.Slower: "No", repeats.Same: "About half", repeats.Unclear: "Not enough evidence"}[a.compare([2]Reading{write, half})[0].Verdict]
	a.figure("write/read", share, result.UnitRatio)
	percent := math.Round(100 * share.Value)
	if share.Value < 0.5 {
		percent = min(percent, 49) // 49.7% must not read as the 50% that it missed.
	}
	origin := func(r Reading) string {
		if r.Point.Step == StepPerProcess {
			return " (" + format(r.Value, result.UnitBytesPerSecond) + ")"
		}
		return fmt.Sprintf(" (%s, at %s)", format(r.Value, result.UnitBytesPerSecond), r.Point.Label())
	}
	a.say("%s: the best write%s is %.0f%% of the best read%s.", word, origin(write), percent, origin(read))
}

func smallFiles(points []*Point) result.Answer {
	a := newAnswer(result.TopicSmallFiles, "How fast are small files?")
	var clauses, untried []string
	for _, name := range []result.PhaseName{result.FileCreate, result.FileStat, result.FileRead, result.FileRemove} {
		figure, plural := Figure{Phase: name, Metric: Operations}, strings.TrimPrefix(string(name), "file-")+"s"
		peak, has := figure.peak(points)
		if gaps := a.withheld(plural, figure, points); !has && gaps == 0 {
			untried = append(untried, plural)
		} else if has {
			a.figure(string(name), peak, result.UnitOperationsPerSecond)
			a.Figures[len(a.Figures)-1].Text = Operations.Format(peak.Value)
			clauses = append(clauses, fmt.Sprintf("%s %s (%s)", plural, Operations.Format(peak.Value), units.Plural(peak.ranks(), "rank")))
		}
	}
	if len(clauses) > 0 {
		a.say("At best, with %s files: %s.", units.Bytes(points[0].Run().Access.TransferBytes), strings.Join(clauses, ", "))
	}
	if len(clauses) > 0 && len(untried) > 0 {
		a.say("There is no figure for %s, which the host's cache would answer.", strings.Join(untried, " or "))
	}
	return a.done()
}

func perCost(sequential []*Point, cost float64) result.Answer {
	a := newAnswer(result.TopicCost, "What does a unit of cost buy?")
	if text := a.peaks("", sequential, bandwidth, func(name string, peak Reading) string {
		peak.Value /= cost
		return a.figure(name+" per cost", peak, result.UnitBytesPerSecondPerCost) + " of " + name + "s"
	}); text != "" {
		a.say("At a cost of %s, each unit buys %s, at the peaks with a file per process.", humanize.Commaf(cost), text)
	}
	return a.done()
}
