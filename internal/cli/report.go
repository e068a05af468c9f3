package cli

import (
	"github.com/spf13/cobra"

	"github.com/mlior/mlior/internal/base/exit"
	"github.com/mlior/mlior/plots"
)

func newReportCommand(a *app) *cobra.Command {
	var label string
	command := &cobra.Command{
		Use:   "report RESULT... [flags]",
		Short: "Turn results into charts and a report",
		Long: `Turn the results of one storage system into charts and a report.

A RESULT is a file from --result, the output of IOR, mdtest or IO500, the folder of an
evaluation, a folder of such files, or - for standard input. Several are taken
together as one system. With no flags, only a summary is printed.`,
		Example: `  mlior report result.json --html report.html
  mlior report lustre/ --out figures --chart-format png     # every chart, with HTML, Markdown and CSV
  mlior report vendor/*.txt --label "Vendor B" --csv -`,
	}
	outputs := addReportFlags(command.Flags(), "report")
	command.Flags().StringVar(&label, "label", "", "`name` of the system in reports (default: the result's label, or the file's name)")
	command.RunE = func(_ *cobra.Command, paths []string) error {
		if len(paths) == 0 {
			return exit.Usagef("name a result, as in: mlior report result.json --html report.html")
		}
		inputs := &resultReader{stderr: a.stderr}
		files, err := inputs.system(paths, label)
		if err != nil {
			return err
		}
		return outputs.write(a, plots.NewReport(files[0], files[1:]...), inputs.read)
	}
	return command
}
