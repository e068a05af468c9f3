package compose

import (
	"cmp"
	"encoding/csv"
	"io"
	"slices"
	"strconv"
	"strings"

	"github.com/mlior/mlior/internal/base/lists"
	"github.com/mlior/mlior/internal/figures"

	"github.com/mlior/mlior/internal/base/plain"
	"github.com/mlior/mlior/internal/figures/repeats"
	"github.com/mlior/mlior/plots/internal/points"
	"github.com/mlior/mlior/result"
)

// csvRow is one kind of phase at one point. A point that measured nothing has a row with no kind.
type csvRow struct {
	*points.Point
	kind     figures.Kind
	measure  *figures.Measure // nil if no repetition has a rate
	contrast *contrast
}

type csvColumn struct {
	name  string
	value func(csvRow) string
}

// WriteCSV writes a row for each kind of phase at each point. What was not measured is empty.
func WriteCSV(w io.Writer, systems []*points.System) error {
	columns := slices.Concat(pointColumns(), figureColumns(), contextColumns())
	if len(systems) > 1 {
		columns = append(columns, contrastColumns()...)
	}
	columns = append(columns, sweepColumns(systems)...)
	columns = append(columns, csvColumn{"withheld_repetitions", withheldRepetitions})
	if len(io500Runs(systems...)) > 0 {
		columns = append(columns, textColumn(scoreHeading, func(csvRow) string { return "" }))
	}
	records := [][]string{lists.Map(columns, func(c csvColumn) string { return c.name })}
	for _, row := range csvRows(systems) {
		records = append(records, lists.Map(columns, func(c csvColumn) string { return c.value(row) }))
	}
	return csv.NewWriter(w).WriteAll(append(records, io500Records(systems, records[0])...))
}

func csvRows(systems []*points.System) []csvRow {
	contrasts := map[*figures.Measure]*contrast{}
	for _, list := range compare(systems).contrasts {
		for i, one := range list {
			contrasts[one.point.Measure(one.kind)] = &list[i]
		}
	}
	var rows []csvRow
	for _, point := range allPoints(systems) {
		for _, measure := range point.Measures {
			rows = append(rows, csvRow{point, measure.Kind, measure, contrasts[measure]})
		}
		for _, gap := range unmeasured(point) {
			rows = append(rows, csvRow{Point: point, kind: gap.Kind})
		}
		if len(point.Measures)+len(point.Gaps) == 0 {
			rows = append(rows, csvRow{Point: point})
		}
	}
	return rows
}

// csvText puts an apostrophe before whatever a spreadsheet would take for a formula: at the
// start of the cell, and after a semicolon, where some locales split it.
func csvText(text string) string { return guarded(text, "'") }

// csvCommand puts two apostrophes there, which a shell reads as nothing. One would undo the command's quoting.
func csvCommand(command string) string { return guarded(command, "''") }

func guarded(text, guard string) string {
	parts := strings.Split(plain.Line(text), ";")
	for i, part := range parts {
		if strings.IndexAny(strings.TrimLeft(part, " \""), "=+-@＝＋－＠") == 0 {
			parts[i] = guard + part
		}
	}
	return strings.Join(parts, ";")
}

func csvNumber(value float64) string { return strconv.FormatFloat(value, 'f', -1, 64) }

func textColumn(name string, value func(csvRow) string) csvColumn {
	return csvColumn{name, func(r csvRow) string { return csvText(value(r)) }}
}

func pointColumns() []csvColumn {
	setting := func(column, name string) csvColumn {
		return textColumn(column, func(r csvRow) string { return r.Compared().Get(name).Value })
	}
	return []csvColumn{
		textColumn("system", func(r csvRow) string { return r.System.Label }),
		textColumn("step", func(r csvRow) string { return r.Step }),
		textColumn("workload", func(r csvRow) string { return string(r.Workload().Name) }),
		textColumn("point", func(r csvRow) string { return r.Name }),
		textColumn("status", status),
		setting("ranks", figures.Ranks), setting("hosts", figures.Hosts), setting("threads", figures.Threads),
		setting("api", "api"), setting("files", figures.FilePerProc), setting("order", "order"),
		setting("transfer_bytes", figures.TransferSize), setting("format", figures.DataFormat),
	}
}

// status is "ok" only if every run of the point finished.
func status(r csvRow) string {
	if r.File.DryRun {
		return "dry-run"
	}
	if run := lists.Find(r.Runs, func(run *result.Run) bool { return run.Status != result.OK }); run != nil {
		return string(run.Status)
	}
	return string(result.OK)
}

func measured(name string, value func(*figures.Measure) string) csvColumn {
	return textColumn(name, func(r csvRow) string {
		if r.measure == nil {
			return ""
		}
		return value(r.measure)
	})
}

func figureColumns() []csvColumn {
	stat := func(name string, metric figures.Metric, pick func(repeats.Stat) float64) csvColumn {
		return measured(name, func(m *figures.Measure) string {
			if s := m.Stat(metric); s.N > 0 {
				return csvNumber(pick(s))
			}
			return ""
		})
	}
	latency := func(name string, pick func(*result.Latency) float64) csvColumn {
		return measured(name, func(m *figures.Measure) string {
			if l := m.Typical().Latency; l != nil {
				return csvNumber(pick(l))
			}
			return ""
		})
	}
	value := func(s repeats.Stat) float64 { return s.Value }
	deviation := func(s repeats.Stat) float64 { return s.StdDev }
	return []csvColumn{
		textColumn("phase", func(r csvRow) string { return string(r.kind) }),
		stat("repetitions", figures.Duration, func(s repeats.Stat) float64 { return float64(s.N) }),
		stat("bytes_per_second", figures.Bandwidth, value),
		stat("mib_per_second", figures.Bandwidth, func(s repeats.Stat) float64 { return s.Value / (1 << 20) }),
		stat("mb_per_second", figures.Bandwidth, func(s repeats.Stat) float64 { return s.Value / 1e6 }),
		stat("min_bytes_per_second", figures.Bandwidth, func(s repeats.Stat) float64 { return s.Min }),
		stat("max_bytes_per_second", figures.Bandwidth, func(s repeats.Stat) float64 { return s.Max }),
		stat("mean_bytes_per_second", figures.Bandwidth, func(s repeats.Stat) float64 { return s.Mean }),
		stat("stddev_bytes_per_second", figures.Bandwidth, deviation),
		stat("mean_seconds", figures.Duration, value),
		stat("operations_per_second", figures.IOPS, value),
		stat("samples_per_second", figures.Samples, value),
		stat("stddev_samples_per_second", figures.Samples, deviation),
		stat("au_percent", figures.Utilisation, value),
		latency("p50_seconds", func(l *result.Latency) float64 { return l.P50Seconds }),
		latency("p99_seconds", func(l *result.Latency) float64 { return l.P99Seconds }),
		textColumn("warnings", func(r csvRow) string {
			if gap := r.Gap(r.kind); gap != nil && r.measure == nil {
				return figures.Codes(gap.Codes(), " ")
			}
			return figures.Codes(r.measure.Codes(), " ")
		}),
	}
}

func withheldRepetitions(r csvRow) string {
	if gap := r.Gap(r.kind); gap != nil {
		return strconv.Itoa(gap.Phases)
	}
	return ""
}

func contextColumns() []csvColumn {
	layout := func(r csvRow) *result.Layout { return cmp.Or(r.Run().Layout, &result.Layout{}) }
	return []csvColumn{
		textColumn("stripe_asked", func(r csvRow) string { return layout(r).Asked }),
		textColumn("stripe_got", func(r csvRow) string { return layout(r).Got }),
		{"command", func(r csvRow) string { return csvCommand(r.Run().Command) }},
		{"ior_command", func(r csvRow) string { return csvCommand(r.Run().IORCommand) }},
	}
}

func contrastColumns() []csvColumn {
	column := func(name string, value func(*contrast) string) csvColumn {
		return textColumn(name, func(r csvRow) string {
			if r.contrast == nil {
				return ""
			}
			return value(r.contrast)
		})
	}
	bound := func(value float64) string {
		if value == 0 {
			return ""
		}
		return csvNumber(value)
	}
	return []csvColumn{
		column("baseline", func(c *contrast) string { return c.baseline.System.Label }),
		column("ratio", func(c *contrast) string { return csvNumber(c.Value) }),
		column("ratio_low", func(c *contrast) string { return bound(c.Low) }),
		column("ratio_high", func(c *contrast) string { return bound(c.High) }),
		column("verdict", func(c *contrast) string { return string(c.Verdict) }),
		column("unproven", func(c *contrast) string { return strconv.FormatBool(c.doubtful()) }),
		column("settings_that_differ", func(c *contrast) string {
			return strings.Join(points.Differences([]*points.Point{c.baseline, c.point}), " ")
		}),
	}
}

// sweepColumns has a column for each setting that a job swept.
func sweepColumns(systems []*points.System) []csvColumn {
	var names []string
	for _, point := range lists.Where(allPoints(systems), (*points.Point).InJob) {
		names = append(names, lists.Map(point.Sweep, func(s figures.Setting) string { return s.Name })...)
	}
	return lists.Map(lists.Unique(names), func(name string) csvColumn {
		return csvColumn{csvText("sweep_" + strings.ReplaceAll(name, "-", "_")), func(r csvRow) string {
			value := r.Sweep.Get(name).Value
			if _, err := strconv.Atoi(value); err == nil { // A number such as -1 is no formula.
				return value
			}
			return csvText(value)
		}}
	})
}
