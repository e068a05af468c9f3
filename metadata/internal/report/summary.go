package report

import (
	"fmt"
	"math"
	"slices"
	"strings"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat"

	"github.com/mlior/mlior/internal/base/lists"
	"github.com/mlior/mlior/metadata/internal/option"
	"github.com/mlior/mlior/result"
)

// figure is the work of a phase, or of one rank in it. Both numbers are NaN where they would mislead.
type figure struct{ rate, seconds float64 }

func hasRate(phase *result.Phase) bool { return !phase.Withheld() && phase.BadTransfers == 0 }

func figureOf(phase *result.Phase, operations int64, seconds float64) figure {
	switch {
	case !hasRate(phase):
		return figure{math.NaN(), math.NaN()}
	case operations == 0:
		return figure{0, seconds}
	}
	return figure{float64(operations) / seconds, seconds}
}

// whole gives the figure of all ranks together. A phase that did not run is nil, and has zeros.
func whole(phase *result.Phase) figure {
	if phase == nil {
		return figure{}
	}
	return figureOf(phase, phase.Operations, phase.Seconds)
}

func ofRank(phase *result.Phase, rank int) figure {
	if phase == nil {
		return figure{}
	}
	return figureOf(phase, phase.PerRank.Operations[rank], phase.PerRank.Seconds[rank])
}

// iterations holds a run's phases by name, and then by iteration. One that did not run is nil.
type iterations map[result.PhaseName][]*result.Phase

// rows are the summary's, in its order.
var rows = append(slices.Clone(option.Phases), option.TreeCreate, option.TreeRemove)

func byIteration(run *result.Run, count int) iterations {
	phases := iterations{}
	for _, row := range rows {
		phases[row.Name] = make([]*result.Phase, count)
	}
	for i := range run.Phases {
		phases[run.Phases[i].Name][run.Phases[i].Repetition] = &run.Phases[i]
	}
	return phases
}

// table is one of the two summaries.
type table struct {
	name, unit string
	value      func(figure) float64
}

var (
	rateTable = table{"rate", "ops/sec", func(f figure) float64 { return f.rate }}
	timeTable = table{"time", "seconds", func(f figure) float64 { return f.seconds }}
)

// Summary prints the tables of a run that reached its end.
func (p Printer) Summary(run *result.Run) {
	tables := []table{rateTable}
	if p.Test.PrintBoth {
		tables = append(tables, timeTable)
	} else if p.Test.PrintTime {
		tables = []table{timeTable}
	}
	phases := byIteration(run, p.Test.Iterations)
	for _, table := range tables {
		if p.Test.AllRanks {
			p.eachRank(table, phases, run.Ranks)
		}
		p.summarize(table, phases, run.Ranks)
	}
}

func (p Printer) summarize(table table, phases iterations, ranks int) {
	p.Say("")
	p.Say("SUMMARY %s (in %s): (of %d iterations)", table.name, table.unit, p.Test.Iterations)
	if p.Test.RankStatistics {
		p.Say("   Operation     per Rank: Max            Min           Mean      per Iteration: Max            Min           Mean        Std Dev")
		p.Say("   ---------               ---            ---           ----                      ---            ---           ----        -------")
	} else {
		p.Say("   Operation                     Max            Min           Mean        Std Dev")
		p.Say("   ---------                     ---            ---           ----        -------")
	}
	for _, row := range lists.Where(rows, func(row option.Phase) bool { return p.Test.Tests(row.Kind) }) {
		values := lists.Map(phases[row.Name], func(phase *result.Phase) float64 { return table.value(whole(phase)) })
		line := fmt.Sprintf("   %-22s", row.Label)
		if p.Test.RankStatistics {
			line = fmt.Sprintf("   %-18s%s        ", row.Label, cells(statistics(table.ofRanks(phases[row.Name], ranks))[:3]))
		}
		p.Say("%s%s", line, cells(statistics(values)))
	}
}

// ofRanks lists the figures of the ranks that had work, in all iterations.
func (t table) ofRanks(phases []*result.Phase, ranks int) (values []float64) {
	for _, phase := range phases {
		for rank := range ranks {
			if phase != nil && phase.PerRank.Operations[rank] > 0 {
				values = append(values, t.value(ofRank(phase, rank)))
			}
		}
	}
	return values
}

// statistics returns the highest value, the lowest, the mean and the deviation of a sample.
func statistics(values []float64) []float64 {
	switch {
	case len(values) == 0:
		return make([]float64, 4)
	case floats.HasNaN(values):
		return slices.Repeat([]float64{math.NaN()}, 4)
	case len(values) == 1:
		return []float64{values[0], values[0], values[0], 0}
	}
	mean, deviation := stat.MeanStdDev(values, nil)
	return []float64{slices.Max(values), slices.Min(values), mean, deviation}
}

func number(format string, value float64) string {
	if math.IsNaN(value) {
		return "NA"
	}
	return fmt.Sprintf(format, value)
}

func cell(value float64) string { return fmt.Sprintf(" %14s", number("%.3f", value)) }

func cells(values []float64) string { return strings.Join(lists.Map(values, cell), "") }

func (p Printer) eachRank(table table, phases iterations, ranks int) {
	p.Say("")
	p.Say("Per process result (%s):", table.name)
	values := make([]string, ranks)
	for iteration := range p.Test.Iterations {
		p.Say("iteration: %d", iteration)
		for _, column := range columns {
			for rank := range values {
				values[rank] = number("%e", table.value(ofRank(phases.at(column, iteration), rank)))
			}
			p.Say("Test %s %s", column.Label, strings.Join(values, ","))
		}
	}
}
