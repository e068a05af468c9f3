package checkpoint

import (
	"fmt"
	"io"
	"strings"

	"github.com/dustin/go-humanize"

	"github.com/mlior/mlior/checkpoint/internal/model"
	"github.com/mlior/mlior/internal/base/plain"
	"github.com/mlior/mlior/internal/base/units"
)

// printModels lists the built-in models, each as --model plans it.
func printModels(w io.Writer) error {
	rows := [][]string{{"model", "parameters", "TP x PP x DP", "ZeRO", "files", "bytes", "size"}}
	for _, preset := range model.Presets() {
		training := &preset.Training
		config, err := Parse([]string{"--model", training.Name})
		if err != nil {
			return err
		}
		runs, err := config.Plan(1)
		if err != nil {
			return err
		}
		plan := runs[0].Plan
		rows = append(rows, []string{
			training.Name, humanize.Comma(*plan.Parameters), fmt.Sprintf("%d x %d x %d", training.TP, training.PP, training.DP), fmt.Sprint(training.Zero),
			fmt.Sprint(plan.Files), humanize.Comma(plan.Bytes), units.Bytes(plan.Bytes), preset.About,
		})
	}
	_, err := fmt.Fprintln(w, strings.Join(plain.Table(rows), "\n"))
	return err
}
