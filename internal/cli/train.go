package cli

import (
	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/mlior/mlior/training"
)

func newTrainCommand(a *app) *cobra.Command {
	return a.trainingCommand(training.NewTrain(), &cobra.Command{
		Use:   "train --dir FOLDER [flags]",
		Short: "Read a data set as training would, and measure accelerator utilisation",
		Long: `Read a data set that mlior made, or any folder of files, with one rank for each simulated
accelerator. Utilisation follows MLPerf Storage's formula. Results are MLPerf-like, not
official submissions.`,
		Example: `  mpirun -np 8 mlior train --workload resnet50 --accelerator h100 --dir /scratch/resnet50
  mlior train --workload cosmoflow --scale 0.001 --generate --find-max --dir /scratch/trial
  mlior train --dir /data/my-images --batch 64 --compute-time 50ms --readers 8`,
		Args: cobra.NoArgs,
	})
}

type workloadWithFlags interface {
	workload
	Flags() *pflag.FlagSet
}

// trainingCommand makes a command run a workload that brings its own flags.
func (a *app) trainingCommand(config workloadWithFlags, command *cobra.Command) *cobra.Command {
	command.Flags().AddFlagSet(config.Flags())
	flags := addRunFlags(command.Flags())
	command.RunE = func(*cobra.Command, []string) error {
		flags.force = forced(command.Flags())
		return a.runWorkload(flags, config)
	}
	return command
}
