package cli

import (
	"github.com/spf13/cobra"

	"github.com/mlior/mlior/internal/base/exit"
)

func newCompletionCommand(a *app) *cobra.Command {
	return &cobra.Command{
		Use:   "completion bash|zsh|fish",
		Short: "Print a shell's script for completing commands and flags",
		Long: `Print a shell's script for completing commands and flags. The packages and make install
put these scripts in place. The one for bash needs the bash-completion package.`,
		Example: `  source <(mlior completion bash)
  mlior completion zsh > _mlior          # for a folder in $fpath
  mlior completion fish > mlior.fish     # for ~/.config/fish/completions`,
		Args:      cobra.ExactArgs(1),
		ValidArgs: []string{"bash", "zsh", "fish"},
		RunE: func(command *cobra.Command, args []string) error {
			const withDescriptions = true
			switch root := command.Root(); args[0] {
			case "bash":
				return root.GenBashCompletionV2(a.stdout, withDescriptions)
			case "zsh":
				return root.GenZshCompletion(a.stdout)
			case "fish":
				return root.GenFishCompletion(a.stdout, withDescriptions)
			}
			return exit.Usagef("completion %q: write bash, zsh or fish", args[0])
		},
		DisableFlagsInUseLine: true,
	}
}
