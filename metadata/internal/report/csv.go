package report

import (
	"bufio"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/mlior/mlior/internal/base/lists"
	"github.com/mlior/mlior/metadata/internal/option"
	"github.com/mlior/mlior/result"
)

// columns are the phases of the per-rank outputs. They keep a place for mdtest's read of folders,
// which does nothing.
var columns = slices.Insert(slices.Clone(rows), 2, option.Phase{Label: "Directory read"})

// RankHeading is the first line of the per-rank file.
var RankHeading = "rank,items" + strings.Join(lists.Map(columns, func(column option.Phase) string {
	return ",rate-" + column.Label + ",time-" + column.Label
}), "") + "\n"

func (i iterations) at(column option.Phase, iteration int) *result.Phase {
	if column.Name == "" {
		return nil
	}
	return i[column.Name][iteration]
}

// RankRows writes the per-rank file below its heading: the first iteration over all ranks, with
// each task's items, and then a row for each iteration and rank, without the trees.
func RankRows(w io.Writer, run *result.Run, count int, items int64) error {
	out, phases := bufio.NewWriter(w), byIteration(run, count)
	row := func(start string, columns []option.Phase, iteration int, of func(*result.Phase) figure) {
		fmt.Fprint(out, start)
		for _, column := range columns {
			if phase := phases.at(column, iteration); phase == nil {
				fmt.Fprint(out, ",,")
			} else {
				fmt.Fprint(out, ",", number("%.10e", of(phase).rate), ",", number("%.10e", of(phase).seconds))
			}
		}
		fmt.Fprintln(out)
	}
	row(fmt.Sprint("all,", items), columns, 0, whole)
	for iteration := range count {
		for rank := range run.Ranks {
			row(fmt.Sprint(rank, ","), columns[:len(columns)-2], iteration, func(phase *result.Phase) figure { return ofRank(phase, rank) })
		}
	}
	return out.Flush()
}
