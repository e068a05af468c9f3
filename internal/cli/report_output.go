package cli

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/pflag"

	"github.com/mlior/mlior/internal/base/atomicfile"
	"github.com/mlior/mlior/internal/base/exit"
	"github.com/mlior/mlior/internal/base/plain"
	"github.com/mlior/mlior/internal/render/document"
	"github.com/mlior/mlior/plots"
)

// reportFlags say where report and compare write.
type reportFlags struct {
	flags               *pflag.FlagSet
	stem                string // of the files that --out makes
	html, markdown, csv string
	folder, format      string
	force               bool
}

func addReportFlags(flags *pflag.FlagSet, stem string) *reportFlags {
	f := &reportFlags{flags: flags, stem: stem}
	flags.StringVar(&f.html, "html", "", "write one self-contained page, charts included, to this `file`; - for standard output")
	flags.StringVar(&f.markdown, "markdown", "", "write the text and tables as Markdown to this `file`; - for standard output")
	flags.StringVar(&f.csv, "csv", "", "write a row for each figure to this `file`; - for standard output")
	flags.StringVar(&f.folder, "out", "", fmt.Sprintf("write a file for each chart, and %[1]s.html, %[1]s.md and %[1]s.csv, in this `folder`", stem))
	flags.StringVar(&f.format, "chart-format", string(plots.SVG), "`format` of the charts in --out: svg, png or pdf")
	flags.BoolVar(&f.force, "force", false, "replace a report or chart even if it has been edited")
	return f
}

// reportFile is one thing to write. Its path is "-" for standard output.
type reportFile struct {
	flag, path string
	inFolder   bool
	write      func(io.Writer) error
}

// write checks every output before it makes the first. inputs are the files that were read.
func (f *reportFlags) write(a *app, report *plots.Report, inputs []fs.FileInfo) error {
	files, err := f.plan(report)
	if err == nil {
		err = f.check(files, inputs)
	}
	if err != nil {
		return err
	}
	if f.folder != "" {
		removeIfEmpty, err := makeOut(f.folder)
		defer removeIfEmpty()
		if err != nil {
			return err
		}
	}
	var written []string
	for _, file := range files {
		if file.path == "-" {
			err = file.write(a.stdout)
		} else if err = document.Save(file.path, f.force, file.write); !file.inFolder {
			written = append(written, file.path)
		}
		if err != nil {
			return err
		}
	}
	if !slices.ContainsFunc(files, func(file reportFile) bool { return file.path == "-" }) {
		if err := report.Write(a.stdout, plots.Text); err != nil {
			return err
		}
	}
	if f.folder != "" {
		a.removeStale(f.folder, func(name string) bool {
			return isChart(name) && !slices.ContainsFunc(files, func(file reportFile) bool { return filepath.Base(file.path) == name })
		})
		written = append(written, fmt.Sprintf("%s.html, .md and .csv, with %d chart files beside them", filepath.Join(f.folder, f.stem), len(report.Charts())))
	}
	if len(files) == 0 {
		fmt.Fprintln(a.stderr, "mlior: for the charts, add --html FILE or --out FOLDER")
	}
	for _, name := range written {
		fmt.Fprintln(a.stderr, "mlior: wrote", plain.Line(name))
	}
	return nil
}

func (f *reportFlags) plan(report *plots.Report) ([]reportFile, error) {
	document := func(format, links plots.Format) func(io.Writer) error {
		return func(w io.Writer) error {
			report.LinkCharts = links
			return report.Write(w, format)
		}
	}
	var files []reportFile
	for _, one := range []struct {
		flag, path string
		format     plots.Format
	}{{"html", f.html, plots.HTML}, {"markdown", f.markdown, plots.Markdown}, {"csv", f.csv, plots.CSV}} {
		if f.flags.Changed(one.flag) {
			files = append(files, reportFile{flag: one.flag, path: one.path, write: document(one.format, "")})
		}
	}
	// Nobody who types "--out report.html" wants a folder of that name.
	if format := plots.Format(strings.ToLower(strings.TrimPrefix(filepath.Ext(f.folder), "."))); slices.Contains(reportFormats, format) {
		files, f.folder = append(files, reportFile{flag: "out", path: f.folder, write: document(format, "")}), ""
	} else if f.flags.Changed("out") && (f.folder == "" || f.folder == "-") {
		return nil, exit.Usagef("--out %q: name a folder", f.folder)
	}
	pictures := plots.Format(strings.ToLower(f.format))
	switch {
	case !slices.Contains(chartFormats, pictures):
		return nil, exit.Usagef("--chart-format %q: charts can be svg, png or pdf; for the report itself use --html, --markdown or --csv", f.format)
	case f.folder == "" && f.flags.Changed("chart-format"):
		return nil, exit.Usagef("--chart-format %s: add --out FOLDER, for the charts to go in", f.format)
	case f.folder == "":
		return files, nil
	}
	inFolder := func(name string, format plots.Format, write func(io.Writer) error) {
		files = append(files, reportFile{"out", filepath.Join(f.folder, name+"."+string(format)), true, write})
	}
	for _, format := range reportFormats {
		inFolder(f.stem, format, document(format, pictures))
	}
	for _, chart := range report.Charts() {
		inFolder(chart.Name, pictures, func(w io.Writer) error { return chart.Write(w, pictures) })
	}
	return files, nil
}

func (f *reportFlags) check(files []reportFile, inputs []fs.FileInfo) error {
	folder, folderErr := os.Stat(f.folder)
	if folderErr == nil && !folder.IsDir() {
		return exit.Usagef("--out %s: it is a file; name a folder", f.folder)
	}
	toBeMade := func(path string) bool {
		return f.folder != "" && errors.Is(folderErr, fs.ErrNotExist) && filepath.Dir(path) == filepath.Clean(f.folder)
	}
	claimed := map[string]string{}
	for _, file := range files {
		where := file.path
		if absolute, err := filepath.Abs(where); err == nil && where != "-" {
			where = absolute
		}
		if other, taken := claimed[where]; taken {
			return exit.Usagef("--%s and --%s both write to %s; name another file", other, file.flag, file.path)
		}
		claimed[where] = file.flag
		if file.path == "-" || toBeMade(file.path) {
			continue
		}
		if err := f.checkFile(file.path, inputs); err != nil {
			return exit.Usagef("--%s: %w", file.flag, err)
		}
	}
	return nil
}

func (f *reportFlags) checkFile(path string, inputs []fs.FileInfo) error {
	if path == "" {
		return errors.New("name a file, or - for standard output")
	}
	if info, err := os.Stat(path); err == nil && slices.ContainsFunc(inputs, func(input fs.FileInfo) bool { return os.SameFile(info, input) }) {
		return fmt.Errorf("%s is one of the results to read; name another file", path)
	}
	if err := document.CheckTarget(path, f.force); err != nil {
		return err
	}
	if err := atomicfile.Check(path); err != nil {
		return fmt.Errorf("cannot write %s: %w", path, err)
	}
	return nil
}

var (
	reportFormats = []plots.Format{plots.HTML, plots.Markdown, plots.CSV}
	chartFormats  = []plots.Format{plots.SVG, plots.PNG, plots.PDF}
)

func isChart(name string) bool {
	return slices.Contains(chartFormats, plots.Format(strings.TrimPrefix(filepath.Ext(name), ".")))
}

// removeStale removes mlior's own files from a folder, of those whose names are stale. It
// names any that it has to leave.
func (a *app) removeStale(folder string, stale func(name string) bool) {
	entries, _ := os.ReadDir(folder) // A folder may be writable and yet not readable.
	for _, entry := range entries {
		if entry.Type().IsRegular() && stale(entry.Name()) {
			if err := document.Remove(filepath.Join(folder, entry.Name())); err != nil {
				a.say("note: an earlier file stays: " + err.Error())
			}
		}
	}
}
