package cli

import (
	"github.com/spf13/cobra"

	"github.com/mlior/mlior/checkpoint"
)

func newCheckpointCommand(a *app) *cobra.Command {
	command := &cobra.Command{
		Use:   "checkpoint",
		Short: "Save and load sharded model checkpoints",
		Long: `Measure how long a training job waits for a checkpoint, and how long a restart takes.
A save ends when data, commit marker and folder are durable. A load runs on another host
where there is one, starts with cold caches, and verifies every byte. The run works in a
folder of its own under --dir and removes only that.`,
		Example: `  mlior checkpoint --shards 8 --size 172G --dir /mnt/scratch
  mlior checkpoint --model gpt3-13b --layout megatron --scale 0.01 --count 3 --mtbf 3h
  mlior checkpoint --model config.json --tp 4 --dp 16 --layout dcp --dry-run
  mpirun -np 64 mlior checkpoint --model mlperf-70b --count 10 --interval 5s --save-only
  mpirun -np 64 mlior checkpoint --load-only`,
		Args: cobra.NoArgs,
	}
	config := checkpoint.NewConfig()
	listModels := command.Flags().Bool("list-models", false, "print the built-in models")
	command.Flags().AddFlagSet(config.Flags())
	flags := addRunFlags(command.Flags())
	command.RunE = func(*cobra.Command, []string) error {
		if *listModels {
			a.alone = true
			return checkpoint.PrintModels(a.stdout)
		}
		flags.force = forced(command.Flags())
		return a.runWorkload(flags, config)
	}
	return command
}
