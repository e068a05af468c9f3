package cli

import (
	"slices"

	"github.com/spf13/cobra"

	"github.com/mlior/mlior/internal/base/exit"
	"github.com/mlior/mlior/internal/base/lists"
	"github.com/mlior/mlior/internal/base/plain"
	"github.com/mlior/mlior/internal/engine/record"
	"github.com/mlior/mlior/internal/render/chart"
	"github.com/mlior/mlior/plots"
	"github.com/mlior/mlior/result"
)

func newCompareCommand(a *app) *cobra.Command {
	var labels []string
	command := &cobra.Command{
		Use:   "compare BASELINE OTHER... [flags]",
		Short: "Compare storage systems, like for like",
		Long: `Compare two to seven storage systems with the first: ratios with confidence intervals
for like points, the settings that differ, and every system on the same charts.

Each argument is one system: a file from --result, the output of IOR, mdtest or IO500, the
folder of an evaluation, or a folder of such files. With no flags, only a summary is printed.`,
		Example: `  mlior compare lustre/ weka/ --html comparison.html
  mlior compare ours.json vendor-ior.txt --label Ours --label Vendor
  mlior compare before.json after.json --out figures --chart-format pdf`,
	}
	outputs := addReportFlags(command.Flags(), "comparison")
	command.Flags().StringArrayVar(&labels, "label", nil, "`name` of the system in reports, once for each in order (default: the result's label, or the file's name)")
	command.RunE = func(_ *cobra.Command, paths []string) error {
		switch {
		case len(paths) < 2:
			return exit.Usagef("name two or more results, as in: mlior compare a.json b.json; for one, use mlior report")
		case len(paths) > chart.Colours:
			return exit.Usagef("%d systems are more than the %d that a chart can tell apart; put the files of one system in one folder", len(paths), chart.Colours)
		case len(labels) == 0:
			labels = make([]string, len(paths))
		case len(labels) != len(paths):
			return exit.Usagef("--label %q: give one --label for each of the %d results, or none", labels, len(paths))
		}
		inputs := &resultReader{stderr: a.stderr, fullNames: len(lists.Unique(lists.Map(paths, nameOf))) < len(paths)}
		var reports []*plots.Report
		for i, path := range paths {
			files, err := inputs.system([]string{path}, labels[i])
			if err != nil {
				return err
			}
			if !slices.ContainsFunc(files, func(file *result.File) bool { return record.Measured(file) || (file.IO500 != nil && !file.DryRun) }) {
				return exit.Usagef("%s has nothing to compare: %s", path, whyEmpty(files[0]))
			}
			reports = append(reports, plots.NewReport(files[0], files[1:]...))
		}
		return outputs.write(a, plots.Compare(reports[0], reports[1:]...), inputs.read)
	}
	return command
}

func whyEmpty(file *result.File) string {
	switch {
	case file.DryRun:
		return "it is a dry run; run it without --dry-run"
	case file.Error != nil:
		return "it ended before any phase did: " + plain.Line(file.Error.Message)
	default:
		return "no phase has finished with a true rate; mlior report says why"
	}
}
