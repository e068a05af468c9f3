package charts

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"

	"github.com/mlior/mlior/internal/base/lists"
	"github.com/mlior/mlior/internal/figures"

	"github.com/mlior/mlior/internal/base/units"
	"github.com/mlior/mlior/internal/render/chart"
	"github.com/mlior/mlior/internal/render/document"
	"github.com/mlior/mlior/plots/internal/points"
	"github.com/mlior/mlior/plots/internal/tables"
	"github.com/mlior/mlior/result"
)

const (
	maxWorkerRows = 256 // Beyond this, a row would be under one pixel high.
	maxPassesEach = 6   // This many repetitions of each kind of phase get a column.
)

// worker is a host's or a rank's part in one phase.
type worker struct {
	name string
	rate float64
}

func slower(a, b worker) int { return cmp.Compare(a.rate, b.rate) }

// workersOf lists hosts where there are several, and else ranks. Those with no work are missing.
func workersOf(phase *result.Phase) (noun string, workers []worker) {
	rate := func(bytes int64, seconds float64) float64 {
		if bytes <= 0 || seconds <= 0 {
			return -1
		}
		return float64(bytes) / seconds
	}
	if len(phase.PerHost) > 1 {
		return "host", lists.Map(phase.PerHost, func(host result.HostWork) worker { return worker{host.Name, rate(host.Bytes, host.Seconds)} })
	}
	if ranks := phase.PerRank; ranks != nil {
		for rank := range min(len(ranks.Bytes), len(ranks.Seconds)) {
			workers = append(workers, worker{strconv.Itoa(rank), rate(ranks.Bytes[rank], ranks.Seconds[rank])})
		}
	}
	return "rank", workers
}

func working(workers []worker) []worker {
	return lists.Where(workers, func(w worker) bool { return w.rate > 0 })
}

// widest returns each system's point with the most ranks, preferring one that names a straggler.
func (b *builder) widest() []*points.Point {
	straggles := func(p *points.Point) int {
		return min(1, len(lists.Where(p.Measures, func(m *figures.Measure) bool { return slices.Contains(m.Codes(), result.Straggler) })))
	}
	candidates := lists.Where(b.all, func(p *points.Point) bool {
		_, workers := workersOf(p.Measures[0].Phases[0])
		return len(working(workers)) > 1 && !preparation(p)
	})
	return lists.Map(lists.GroupBy(candidates, func(p *points.Point) *points.System { return p.System }), func(own []*points.Point) *points.Point {
		return slices.MaxFunc(own, func(a, b *points.Point) int {
			return cmp.Or(cmp.Compare(a.Run().Ranks, b.Run().Ranks), cmp.Compare(straggles(a), straggles(b)))
		})
	})
}

// workers draws the rate of each host or rank in each phase, so that a slow one shows as a pale row.
func (b *builder) workers(point *points.Point) {
	noun, first := workersOf(point.Measures[0].Phases[0])
	perRow := (len(first)-1)/maxWorkerRows + 1
	body := chart.Heat{RowLabel: tables.Capital(noun), ColumnLabel: "Phase and repetition", Axis: points.MetricAxis(figures.Bandwidth)}
	for row := range slices.Chunk(first, perRow) {
		body.Rows, body.Cells = append(body.Rows, row[0].name), append(body.Cells, nil)
	}
	table := document.Table{Columns: tables.Columns([]string{"Phase", "Slowest " + noun}, "Its rate", "Median", "Fastest")}
	var slowest []string
	for _, measure := range point.Measures {
		for i, phase := range measure.Phases[:min(len(measure.Phases), maxPassesEach)] {
			_, workers := workersOf(phase)
			sorted := slices.SortedStableFunc(slices.Values(working(workers)), slower)
			if len(workers) != len(first) || len(sorted) == 0 {
				continue
			}
			name := fmt.Sprintf("%s %d", measure.Kind, i+1)
			body.Columns, slowest = append(body.Columns, name), append(slowest, sorted[0].name)
			for row, members := range slices.Collect(slices.Chunk(workers, perRow)) {
				cell := chart.Value{Missing: true}
				if members = working(members); len(members) > 0 {
					cell = chart.Value{Y: slices.MinFunc(members, slower).rate}
				}
				body.Cells[row] = append(body.Cells[row], cell)
			}
			median := (sorted[(len(sorted)-1)/2].rate + sorted[len(sorted)/2].rate) / 2
			row := document.Row(name, sorted[0].name, units.Rate(sorted[0].rate), units.Rate(median), units.Rate(sorted[len(sorted)-1].rate))
			row[0].Flags = tables.Flags(measure.Codes())
			table.Rows = append(table.Rows, row)
		}
	}
	list, remark := []*points.Point{point}, "A pale row is a slow "+noun+"."
	if perRow > 1 {
		remark = fmt.Sprintf("Each row shows the slowest of %d %ss.", perRow, noun)
	}
	if len(slowest) > 1 && len(lists.Unique(slowest)) == 1 {
		remark += fmt.Sprintf(" The slowest in every phase was %s %s.", noun, slowest[0])
	}
	b.add("per-"+noun, Detail, &chart.Chart{
		Title: b.tagged(point, "Throughput of each "+noun), Subtitle: b.conditions(list),
		Notes: []string{points.Join(" ", remark, caveats(list, "Some of these"))}, Body: body,
	}, table)
}
