package cli

import (
	"github.com/spf13/cobra"

	"github.com/mlior/mlior/training"
)

func newDatasetCommand(a *app) *cobra.Command {
	return a.trainingCommand(training.NewDataset(), &cobra.Command{
		Use:   "dataset --dir FOLDER [flags]",
		Short: "Make a training data set, or pack your own samples into one",
		Long: `Make a data set in a format that real loaders open, and measure how fast that went.
The data set stays on disk for mlior train. The same command resumes an interrupted run.`,
		Example: `  mlior dataset --workload resnet50 --scale 0.01 --dir /scratch/resnet50
  mpirun -np 16 mlior dataset --workload cosmoflow --format tar --dir /scratch/cosmoflow
  mlior dataset --from images.zip --format squashfs --dir /scratch/images
  mlior dataset --remove --dir /scratch/resnet50`,
		Args: cobra.NoArgs,
	})
}
