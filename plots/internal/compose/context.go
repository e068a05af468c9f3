package compose

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/mlior/mlior/internal/base/lists"

	"github.com/mlior/mlior/internal/base/shellwords"
	"github.com/mlior/mlior/internal/base/units"
	"github.com/mlior/mlior/internal/figures"
	"github.com/mlior/mlior/internal/render/chart"
	"github.com/mlior/mlior/internal/render/document"
	"github.com/mlior/mlior/plots/internal/points"
	"github.com/mlior/mlior/plots/internal/tables"
	"github.com/mlior/mlior/result"
)

// provenance says in one line who measured what, and when.
func provenance(system *points.System) string {
	file := system.Files[0]
	var job, target, when string
	if file.Job != nil {
		job = points.Join(" ", "job", file.Job.Name)
		if file.Job.BudgetSeconds != nil {
			job = "evaluation"
		}
	}
	if targets := targetsOf(system); len(targets) == 1 && targets[0].Type != "" {
		target = points.Join(" at ", targets[0].Type, place(targets[0]))
	}
	if !file.Began.IsZero() {
		when = file.Began.Format("2 January 2006")
	}
	return tables.Capital(points.Join(" · ", counted(len(system.Points), "point"), job, target, when, tool(file)))
}

func tool(file *result.File) string { return points.Join(" ", file.Context.Tool, file.Context.Version) }

func place(target *result.FileSystem) string { return cmp.Or(target.MountPoint, target.Path) }

// targetsOf lists each file system once, as the first run saw it.
func targetsOf(system *points.System) []*result.FileSystem {
	targets := lists.Map(system.Points, func(p *points.Point) *result.FileSystem { return p.Run().FileSystem })
	targets = lists.Where(targets, func(target *result.FileSystem) bool { return target != nil })
	return lists.Map(lists.GroupBy(targets, place), func(alike []*result.FileSystem) *result.FileSystem { return alike[0] })
}

// environment describes the machines and software of a system, under names that every system uses.
func environment(system *points.System) document.Facts {
	var facts document.Facts
	add := func(name string, values ...string) {
		values = lists.Unique(lists.Where(values, func(value string) bool { return value != "" }))
		if len(values) > 0 {
			facts = append(facts, document.Fact{Name: name, Value: listed(values)})
		}
	}
	ofFiles := func(f func(*result.File) string) []string { return lists.Map(system.Files, f) }
	targets := targetsOf(system)
	hosts := slices.Concat(lists.Map(system.Files, func(f *result.File) []result.Host { return f.Context.Hosts })...)
	add("Began", ofFiles(period)...)
	add("Tool", ofFiles(func(f *result.File) string {
		return points.Join(", ", tool(f), labelled("commit", f.Context.Commit), f.Context.GoVersion)
	})...)
	add("Launch", ofFiles(launch)...)
	add("MPI", ofFiles(func(f *result.File) string { return f.Context.MPI })...)
	add("Hosts", lists.Map(hosts, func(h result.Host) string { return h.Name })...)
	add("Processor", lists.Map(hosts, func(h result.Host) string { return points.Join(", ", h.CPU, counted(h.Cores, "core")) })...)
	add("Memory of a host", lists.Map(hosts, func(h result.Host) string { return sized(h.MemoryBytes) })...)
	add("Kernel", lists.Map(hosts, func(h result.Host) string { return h.Kernel })...)
	add("File system", lists.Map(targets, func(t *result.FileSystem) string {
		return points.Join(" ", t.Type, labelled("from", t.Source), labelled("at", place(t)))
	})...)
	add("Mount options", lists.Map(targets, func(t *result.FileSystem) string { return strings.ReplaceAll(t.MountOptions, ",", ", ") })...)
	add("Capacity", lists.Map(targets, capacity)...)
	add("Client", lists.Map(system.Points, func(p *points.Point) string { return client(p.Run().Layout) })...)
	add("Call path", lists.Map(system.Points, func(p *points.Point) string { return p.Run().Access.CallPath })...)
	for _, job := range jobsOf(system) {
		if job.BudgetSeconds != nil {
			add("Time budget", units.Seconds(*job.BudgetSeconds))
		}
		if job.Cost != nil {
			add("Cost", chart.Count.Format(*job.Cost))
		}
	}
	return facts
}

func labelled(label, value string) string {
	if value == "" {
		return ""
	}
	return label + " " + value
}

func counted(count int, thing string) string {
	if count == 0 {
		return ""
	}
	return units.Plural(count, thing)
}

func sized(bytes int64) string {
	if bytes == 0 {
		return ""
	}
	return units.Bytes(bytes)
}

func period(file *result.File) string {
	if file.Began.IsZero() {
		return ""
	}
	text := file.Began.Format(time.DateTime + " MST")
	if figures.Imported(file) {
		text = file.Began.Format(time.DateTime) + " local time"
	}
	if file.Finished != nil && file.Finished.After(file.Began) {
		text += ", for " + units.Seconds(file.Finished.Sub(file.Began).Seconds())
	}
	return text
}

func launch(file *result.File) string {
	ranks := counted(file.Context.Ranks, "rank")
	switch {
	case ranks == "" || figures.Imported(file):
		return ranks
	case file.Context.Launcher == "":
		return ranks + " in one process"
	default:
		return ranks + " on " + units.Plural(len(file.Context.Hosts), "host") + ", by " + file.Context.Launcher
	}
}

func capacity(target *result.FileSystem) string {
	if target.TotalBytes <= 0 {
		return ""
	}
	return fmt.Sprintf("%s, %.0f%% full before the run", units.Bytes(target.TotalBytes), 100*float64(target.UsedBytes)/float64(target.TotalBytes))
}

func client(layout *result.Layout) string {
	if layout == nil {
		return ""
	}
	text := points.Join(" ", layout.FileSystem, layout.ClientVersion)
	if hybrid := layout.HybridIO; hybrid != nil && hybrid.Enabled {
		text += fmt.Sprintf(", hybrid I/O from %s (write) and %s (read)", units.Bytes(hybrid.WriteThresholdBytes), units.Bytes(hybrid.ReadThresholdBytes))
	}
	return text
}

// context is what a reader needs to repeat a system's runs.
func context(system *points.System, titled bool) document.Section {
	section := document.Section{Heading: "How to repeat it", Blocks: []document.Block{environment(system)}}
	if titled {
		section.Heading = "How to repeat " + system.Label
	}
	commands := lists.Map(system.Files, func(f *result.File) string { return shellwords.Join(f.Context.Command...) })
	if text := points.Join("\n", lists.Unique(commands)...); text != "" {
		section.Blocks = append(section.Blocks, document.Code(text))
	}
	for _, job := range jobsOf(system) {
		if job.Source != "" {
			section.Blocks = append(section.Blocks, document.Subheading("Job file"), document.Paragraph(job.Description), document.Code(job.Source))
		}
	}
	table := document.Table{Columns: []document.Column{{Name: "Point"}, {Name: "Ranks", Numeric: true}, {Name: "Hosts", Numeric: true}, {Name: "Command", Code: true}}}
	for _, point := range system.Points {
		run := point.Run()
		if run.Command != "" || run.IORCommand != "" {
			row := document.Row(point.Name, fmt.Sprint(run.Ranks), fmt.Sprint(run.Hosts), run.Command)
			row[3].Detail = run.IORCommand
			if run.Command == "" {
				row[3] = document.Cell{Text: run.IORCommand}
			}
			table.Rows = append(table.Rows, row)
		}
	}
	if len(table.Rows) > 0 {
		section.Blocks = append(section.Blocks, document.Subheading("Each point on its own"), table)
	}
	return section
}
