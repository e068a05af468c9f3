package darshan

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"github.com/mlior/mlior/internal/base/plain"
	"github.com/mlior/mlior/internal/base/units"
	"github.com/mlior/mlior/internal/render/chart"
	"github.com/mlior/mlior/internal/render/document"
)

const chartedRanks = 16

// balanceBlocks has two parts, since Darshan keeps only the fastest and the slowest rank
// of a file that all ranks opened.
func (l *Log) balanceBlocks() []document.Block {
	if l.ranks == 1 {
		return nil
	}
	table := document.Table{Columns: columns(1, "Files", "Fastest rank", "Bytes", "Time", "Slowest rank", "Bytes", "Time", "Slowest / fastest")}
	addRow := func(name string, fastest, slowest load) {
		ratio := "n/a"
		if fastest.seconds > 0 {
			ratio = fmt.Sprintf("%.2f", slowest.seconds/fastest.seconds)
		}
		table.Rows = append(table.Rows, document.Row(name,
			fmt.Sprint(fastest.rank), units.Bytes(fastest.bytes), seconds(fastest.seconds),
			fmt.Sprint(slowest.rank), units.Bytes(slowest.bytes), seconds(slowest.seconds), ratio))
	}
	negligible := l.busiestBytes() / 100
	for _, f := range l.busiest(func(u *usage) bool { return u.rank == allRanks && u.bytes() >= negligible }) {
		_, u := f.top()
		addRow(plain.Shorten(l.fileName(f), nameWidth), u.fastest, u.slowest)
	}
	var details []document.Block
	for layer := range layerCount {
		loads := l.workingRanks(layer, negligible)
		if len(loads) == 0 {
			continue
		}
		addRow("per-process files, "+layer.String(), *loads[len(loads)-1], *loads[0])
		details = append(details, l.spread(layer, loads), slowestRanks(layer, loads))
	}
	if len(table.Rows) == 0 {
		return nil
	}
	return append([]document.Block{table}, details...)
}

func (l *Log) busiestBytes() (bytes int64) {
	for _, f := range l.files {
		_, u := f.top()
		bytes = max(bytes, u.bytes())
	}
	return bytes
}

// workingRanks returns the ranks that moved data, slowest first, or none if they moved next to nothing.
func (l *Log) workingRanks(in layer, negligible int64) []*load {
	loads := slices.DeleteFunc(slices.Collect(maps.Values(l.rankLoads[in])), func(r *load) bool { return r.bytes == 0 })
	slices.SortFunc(loads, func(a, b *load) int { return cmp.Or(cmp.Compare(b.seconds, a.seconds), cmp.Compare(a.rank, b.rank)) })
	var bytes int64
	for _, r := range loads {
		bytes = plus(bytes, r.bytes)
	}
	if bytes < negligible {
		return nil
	}
	return loads
}

func (l *Log) spread(in layer, loads []*load) document.Paragraph {
	byBytes := slices.SortedStableFunc(slices.Values(loads), func(a, b *load) int { return cmp.Compare(a.bytes, b.bytes) })
	return document.Paragraph(fmt.Sprintf("In per-process %s files, those that not every rank opened, %d of %d ranks moved data: %s to %s each.",
		in, len(loads), l.ranks, units.Bytes(byBytes[0].bytes), units.Bytes(byBytes[len(loads)-1].bytes)))
}

func slowestRanks(in layer, loads []*load) document.Figure {
	bars := chart.Bars{
		Axis:   chart.Axis{Label: "Time in calls", Unit: chart.Seconds},
		Guides: []chart.Guide{{Name: "median rank", Value: (loads[len(loads)/2].seconds + loads[(len(loads)-1)/2].seconds) / 2}},
	}
	var times []float64
	for _, r := range loads[:min(len(loads), chartedRanks)] {
		bars.Categories, times = append(bars.Categories, fmt.Sprint("rank ", r.rank)), append(times, r.seconds)
	}
	bars.Series = []chart.BarSeries{series(in.String(), times)}
	return figure("Slowest ranks in "+in.String(), bars)
}
