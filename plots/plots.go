// Package plots turns results into charts and reports: of one storage system, or of
// several side by side.
//
// A chart appears only if the results support it, and a line only ever joins runs that
// differ in one setting. A rate is total bytes over total time across repetitions.
// Text from a result stays text in every format.
package plots

import (
	"fmt"
	"io"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/mlior/mlior/internal/base/exit"
	"github.com/mlior/mlior/internal/base/lists"
	"github.com/mlior/mlior/internal/base/redact"
	"github.com/mlior/mlior/internal/figures"
	"github.com/mlior/mlior/internal/render/chart"
	"github.com/mlior/mlior/internal/render/document"
	"github.com/mlior/mlior/plots/internal/charts"
	"github.com/mlior/mlior/plots/internal/compose"
	"github.com/mlior/mlior/plots/internal/points"
	"github.com/mlior/mlior/result"
)

// Format is a kind of file, named by its extension.
type Format string

// The formats of a Report. Text is a summary for a terminal.
const (
	HTML     Format = "html"
	Markdown Format = "md"
	CSV      Format = "csv"
	Text     Format = "txt"
)

// The formats of a Chart.
const (
	SVG Format = "svg"
	PNG Format = "png"
	PDF Format = "pdf"
)

// Report describes one system or compares several. The results must not change while it is in use.
type Report struct {
	// LinkCharts makes Markdown show each chart from the file NAME.FORMAT beside it.
	// If it is empty, Markdown has the charts' tables alone.
	LinkCharts Format
	// Force lets Save replace a report that has been edited.
	Force bool

	systems []*points.System
	charts  func() charts.Set
	err     error // why no report can be made
}

func newReport(systems []*points.System) *Report {
	report := &Report{systems: systems, charts: sync.OnceValue(func() charts.Set { return charts.Build(systems) })}
	for _, system := range systems {
		for _, file := range system.Files {
			if err := figures.CheckKnown(file.Runs); err != nil {
				report.err = exit.Usagef("%s", points.Join(": ", system.Label, err.Error()))
				return report
			}
		}
	}
	return report
}

// NewReport describes the system that one or more results measured, under their Label.
// Every outcome and answer is made again from the measurements.
// It leaves out credentials and the comments of a job file, should a result hold any.
func NewReport(file *result.File, more ...*result.File) *Report {
	files := lists.Map(append([]*result.File{file}, more...), func(f *result.File) *result.File { return figures.Afresh(redact.Result(f)) })
	labels := lists.Unique(lists.Map(files, func(f *result.File) string { return f.Label }))
	return newReport([]*points.System{points.NewSystem(points.Join(", ", labels...), files)})
}

// Compare sets other systems against a baseline. Labels that are empty or repeated get a number.
func Compare(baseline *Report, others ...*Report) *Report {
	var systems []*points.System
	for _, report := range append([]*Report{baseline}, others...) {
		for _, system := range report.systems {
			label := system.Label
			if label == "" {
				label = fmt.Sprintf("System %d", len(systems)+1)
			}
			for slices.ContainsFunc(systems, func(s *points.System) bool { return s.Label == label }) {
				label += fmt.Sprintf(" (%d)", len(systems)+1)
			}
			systems = append(systems, points.NewSystem(label, system.Files))
		}
	}
	return newReport(systems)
}

// Write writes the report as HTML, Markdown, CSV or Text. The HTML needs no other file.
// It fails if a result holds a workload or a phase that this version does not know.
func (r *Report) Write(w io.Writer, format Format) error {
	if r.err != nil {
		return r.err
	}
	link := func(figure charts.Figure) string {
		if r.LinkCharts == "" {
			return ""
		}
		return figure.Name + "." + string(r.LinkCharts)
	}
	switch format {
	case HTML:
		return compose.Page(r.systems, r.charts(), link).WriteHTML(w)
	case Markdown:
		return compose.Page(r.systems, r.charts(), link).WriteMarkdown(w)
	case CSV:
		return compose.WriteCSV(w, r.systems)
	case Text:
		return compose.Summary(r.systems).WriteText(w)
	default:
		return exit.Usagef("unknown report format %q: use html, md, csv or txt", format)
	}
}

// Save writes the report to path in one step: as Markdown or CSV if its name ends in .md or
// .csv, and else as HTML. It refuses to replace a file that is not such a report,
// or, without Force, one that has been edited since it was saved.
func (r *Report) Save(path string) error {
	format := Format(strings.ToLower(strings.TrimPrefix(filepath.Ext(path), ".")))
	if format != Markdown && format != CSV {
		format = HTML
	}
	return document.Save(path, r.Force, func(w io.Writer) error { return r.Write(w, format) })
}

// Chart is one picture of a report. It carries its own title, conditions and warnings.
type Chart struct {
	Name  string // unique in the report, and fit for a file name: "concurrency", "latency", ...
	Title string

	picture *chart.Chart
}

// Charts returns the charts that the results support. It returns none for a report that Write refuses.
func (r *Report) Charts() []Chart {
	if r.err != nil {
		return nil
	}
	return lists.Map(r.charts().Figures, func(f charts.Figure) Chart { return Chart{f.Name, f.Chart.Title, f.Chart} })
}

// Write draws the chart as SVG, PNG or PDF.
func (c Chart) Write(w io.Writer, format Format) error {
	return c.picture.Write(w, chart.Format(format))
}
