package summary

import (
	"fmt"
	"math"
	"strconv"

	"github.com/mlior/mlior/internal/base/host"
	"github.com/mlior/mlior/internal/base/units"
	"github.com/mlior/mlior/jobs/internal/runner"
)

// Plan lists a job's points, its space, and its time if each host moves hostRate bytes per second.
func Plan(plan *runner.Plan, hostRate float64, keep bool) string {
	var p page
	rows := [][]string{{"point", "ranks", "hosts", "data", "files", "time"}}
	for _, point := range plan.Points {
		run := &plan.Runs[point.Index]
		rows = append(rows, []string{point.Label(), strconv.Itoa(run.Ranks), strconv.Itoa(point.Hosts),
			units.Bytes(run.Plan.Bytes), strconv.FormatInt(run.Plan.Files, 10), units.Seconds(plan.Seconds(point, hostRate))})
	}
	p.table(rows)
	p.WriteByte('\n')

	turns, seconds := plan.Turns(), 0.0
	for _, turn := range turns {
		seconds += plan.Seconds(turn.Point, hostRate)
	}
	p.paragraph("", fmt.Sprintf("Points: %d, with %s: %s.", len(plan.Points),
		units.Plural(plan.Job.Repetitions, "repetition"), units.Plural(len(turns), "run")))
	space := min(plan.Space(keep), math.MaxInt64/2)
	free := ""
	if fileSystem, err := host.FileSystem(plan.Job.Dir); err == nil { // a plan may be for another machine
		free = fmt.Sprintf("; %s has %s free", plan.Job.Dir, units.Bytes(fileSystem.FreeBytes))
	}
	p.paragraph("", fmt.Sprintf("Space: up to %s at once%s.", units.Bytes(int64(space)), free))
	p.paragraph("", fmt.Sprintf("Estimated time: %s, if each host moves %s (--assume-rate) and a call takes at least %s.",
		units.Seconds(seconds), units.Rate(hostRate), units.Seconds(runner.CallSeconds)))
	return p.String()
}
