package darshan

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/dustin/go-humanize"

	"github.com/mlior/mlior/internal/base/plain"
	"github.com/mlior/mlior/internal/base/redact"
	"github.com/mlior/mlior/internal/base/units"
	"github.com/mlior/mlior/internal/render/chart"
	"github.com/mlior/mlior/internal/render/document"
)

const (
	listedFiles = 10
	nameWidth   = 60
)

// Report lays out what the job did, and the runs of mlior that match it.
func (l *Log) Report(source string) *document.Page {
	if source == "-" || l.anonymous { // Darshan names a log after the user and the program.
		source = ""
	}
	major, minor := l.kinds()
	totals := l.totals()
	return &document.Page{Title: "Darshan log", Subtitle: source, Sections: []document.Section{
		{Heading: "Job", Blocks: l.jobBlocks()},
		{Heading: "Bytes, calls and time", Blocks: totalBlocks(totals)},
		{Heading: "Access sizes", Blocks: sizeBlocks(totals)},
		{Heading: "Kinds of file", Blocks: kindBlocks(major, minor)},
		{Heading: "Busiest files", Blocks: l.fileBlocks()},
		{Heading: "Balance between ranks", Blocks: l.balanceBlocks()},
		{Heading: "The same with mlior", Blocks: stepBlocks(derive(major))},
	}}
}

func (l *Log) jobBlocks() []document.Block {
	var blocks []document.Block
	for _, gap := range l.Gaps {
		blocks = append(blocks, document.Notice{Tone: document.Caution, Title: "Incomplete log: every figure is a lower bound.", Text: gap})
	}
	facts := document.Facts{{Name: "Command", Value: plain.Shorten(redact.Command(l.command), 400)}, {Name: "Job id", Value: l.jobID}, {Name: "Ranks", Value: fmt.Sprint(l.ranks)}}
	if !l.began.IsZero() {
		facts = append(facts, document.Fact{Name: "Began", Value: l.began.Format("2006-01-02 15:04:05 MST")})
	}
	if l.seconds > 0 {
		facts = append(facts, document.Fact{Name: "Run time", Value: seconds(l.seconds)})
	}
	facts = append(facts, document.Fact{Name: "Files opened", Value: humanize.Comma(int64(len(l.files)))})
	return append(blocks, slices.DeleteFunc(facts, func(f document.Fact) bool { return f.Value == "" }))
}

// totals is nil for a layer that saw no file.
func (l *Log) totals() (totals [layerCount]*usage) {
	for _, f := range l.files {
		for i, u := range f.layers {
			if u != nil {
				totals[i] = cmp.Or(totals[i], &usage{})
				totals[i].add(u)
			}
		}
	}
	return totals
}

func totalBlocks(totals [layerCount]*usage) []document.Block {
	table := document.Table{Columns: columns(2, "Layer", "Operation", "Bytes", "Calls", "Time")}
	bars := chart.Bars{Axis: chart.Axis{Label: "Time in calls, summed over ranks", Unit: chart.Seconds}, Stacked: true}
	var read, write, metadata []float64
	for i, u := range totals {
		if u == nil {
			continue
		}
		name := layer(i).String()
		table.Rows = append(table.Rows,
			document.Row(name, "read", units.Bytes(u.read.bytes), humanize.Comma(u.read.calls), seconds(u.read.seconds)),
			document.Row(name, "write", units.Bytes(u.write.bytes), humanize.Comma(u.write.calls), seconds(u.write.seconds)),
			document.Row(name, "metadata", "", humanize.Comma(plus(plus(u.opens, u.seeks), u.stats)), seconds(u.metadataSeconds)))
		bars.Categories = append(bars.Categories, name)
		read, write, metadata = append(read, u.read.seconds), append(write, u.write.seconds), append(metadata, u.metadataSeconds)
	}
	if len(table.Rows) == 0 {
		return []document.Block{document.Paragraph("Darshan saw no file opened through POSIX, MPI-IO or stdio.")}
	}
	bars.Series = []chart.BarSeries{series("read", read), series("write", write), series("metadata", metadata)}
	note := "Times are summed over ranks, and write time includes fsync. Metadata calls are opens, seeks and stats. The standard streams are left out."
	if totals[mpiio] != nil {
		note += " What passes through MPI-IO is counted again in POSIX, so do not add the two."
	}
	return []document.Block{table, document.Paragraph(note), figure("Time by operation", bars)}
}

func sizeBlocks(totals [layerCount]*usage) []document.Block {
	var flows []*flow
	names := []string{"Size"}
	for _, l := range []layer{posix, mpiio} { // The stdio layer keeps no histogram.
		if u := totals[l]; u != nil && u.calls() > 0 {
			flows, names = append(flows, &u.read, &u.write), append(names, l.String()+" reads", l.String()+" writes")
		}
	}
	table := document.Table{Columns: columns(1, names...)}
	bars := chart.Bars{Axis: chart.Axis{Label: "Calls", Unit: chart.Count}, Series: make([]chart.BarSeries, len(flows))}
	for i, bin := range bins {
		if !slices.ContainsFunc(flows, func(f *flow) bool { return f.bins[i] > 0 }) {
			continue
		}
		row := []string{bin.label}
		for j, f := range flows {
			row = append(row, humanize.Comma(f.bins[i]))
			bars.Series[j] = chart.BarSeries{Name: names[j+1], Values: append(bars.Series[j].Values, chart.Value{Y: float64(f.bins[i])})}
		}
		table.Rows, bars.Categories = append(table.Rows, document.Row(row...)), append(bars.Categories, bin.label)
	}
	if len(table.Rows) == 0 {
		return nil
	}
	return []document.Block{table, document.Paragraph("Each range includes its top."), figure("Calls by size", bars)}
}

func kindBlocks(major, minor []*kind) []document.Block {
	if len(major) == 0 {
		return nil
	}
	var blocks []document.Block
	for _, k := range major {
		facts := document.Facts{{Name: "Files", Value: fmt.Sprintf("%s, %s, through %s", humanize.Comma(int64(len(k.files))), k.sharing(), k.layer)}}
		if k.write.bytes > 0 {
			facts = append(facts, document.Fact{Name: "Written", Value: k.write.describe() + ", " + units.Plural(k.syncs, "sync")})
		}
		if k.read.bytes > 0 {
			facts = append(facts, document.Fact{Name: "Read", Value: k.read.describe()})
		}
		blocks = append(blocks, document.Subheading(plain.Shorten(k.title, 2*nameWidth)), facts)
	}
	var files, bytes int64
	for _, k := range minor {
		files, bytes = files+int64(len(k.files)), plus(bytes, k.bytes())
	}
	if files > 0 {
		blocks = append(blocks, document.Paragraph(fmt.Sprintf("Left out here and in the runs below: %s that moved %s.", units.Plural(files, "lesser file"), units.Bytes(bytes))))
	}
	return blocks
}

func (a access) describe() string {
	parts := []string{units.Bytes(a.bytes) + " in calls of about " + units.Bytes(a.transfer), string(a.order)}
	if a.collective {
		parts = append(parts, "collective")
	}
	if a.segments > 1 {
		parts = append(parts, units.Plural(a.segments, "segment"))
	}
	if a.passes > 1 {
		parts = append(parts, fmt.Sprintf("%d times over", a.passes))
	}
	return strings.Join(parts, ", ")
}

func (l *Log) fileBlocks() []document.Block {
	table := document.Table{Columns: columns(2, "File", "Layer", "Read", "Written", "Calls", "Time")}
	bars := chart.Bars{Axis: chart.Axis{Label: "Data moved", Unit: chart.Bytes}, Stacked: true}
	var read, written []float64
	for _, f := range l.busiest(func(*usage) bool { return true }) {
		layer, u := f.top()
		table.Rows = append(table.Rows, document.Row(plain.Shorten(l.fileName(f), nameWidth), layer.String(),
			units.Bytes(u.read.bytes), units.Bytes(u.write.bytes), humanize.Comma(u.calls()), seconds(u.seconds())))
		bars.Categories = append(bars.Categories, plain.Shorten(l.fileName(f), nameWidth/2))
		read, written = append(read, float64(u.read.bytes)), append(written, float64(u.write.bytes))
	}
	if len(table.Rows) == 0 {
		return nil
	}
	bars.Series = []chart.BarSeries{series("read", read), series("written", written)}
	return []document.Block{table, figure("Busiest files", bars)}
}

// busiest returns the wanted files that moved the most data.
func (l *Log) busiest(wanted func(*usage) bool) []*file {
	top := func(f *file) *usage { _, u := f.top(); return u }
	files := slices.DeleteFunc(slices.Clone(l.files), func(f *file) bool { return top(f).bytes() == 0 || !wanted(top(f)) })
	slices.SortStableFunc(files, func(a, b *file) int { return cmp.Compare(top(b).bytes(), top(a).bytes()) })
	return files[:min(len(files), listedFiles)]
}

func stepBlocks(steps []step) []document.Block {
	var blocks []document.Block
	for _, s := range steps {
		text := fmt.Sprintf("For %s, this %s %s", plain.Shorten(s.files, 2*nameWidth), s.volume(), strings.Join(s.notes, " "))
		blocks = append(blocks, document.Paragraph(strings.TrimSpace(text)), document.Code(s.command()))
	}
	if len(steps) == 0 {
		return nil
	}
	return append(blocks, document.Paragraph("Run these in a folder on the storage under test, or write them as one job with --job FILE. "+unseen))
}

// columns makes the first few columns text and the rest numbers.
func columns(texts int, names ...string) []document.Column {
	all := make([]document.Column, len(names))
	for i, name := range names {
		all[i] = document.Column{Name: name, Numeric: i >= texts}
	}
	return all
}

func series(name string, values []float64) chart.BarSeries {
	return chart.BarSeries{Name: name, Values: chart.Values(values...)}
}

func figure(title string, bars chart.Bars) document.Figure {
	return document.Figure{Chart: &chart.Chart{Title: title, Body: bars}}
}

func seconds(value float64) string { return chart.Seconds.Format(value) }
