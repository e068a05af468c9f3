package checkpoint

import (
	"fmt"
	"io"
	"text/tabwriter"

	"github.com/dustin/go-humanize"

	"github.com/mlior/mlior/checkpoint/internal/model"
	"github.com/mlior/mlior/internal/base/units"
)

// printModels lists the built-in models, each as --model plans it.
func printModels(w io.Writer) error {
	table := tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "model\tparameters\tTP x PP x DP\tZeRO\tfiles\tbytes\tsize\t")
	for _, preset := range model.Presets() {
		job := &preset.Training
		config, err := Parse([]string{"--model", job.Name})
		if err != nil {
			return err
		}
		runs, err := config.Plan(1)
		if err != nil {
			return err
		}
		plan := runs[0].Plan
		fmt.Fprintf(table, "%s\t%s\t%d x %d x %d\t%d\t%d\t%s\t%s\t%s\n", job.Name, humanize.Comma(*plan.Parameters),
			job.TP, job.PP, job.DP, job.Zero, plan.Files, humanize.Comma(plan.Bytes), units.Bytes(plan.Bytes), preset.About)
	}
	return table.Flush()
}
