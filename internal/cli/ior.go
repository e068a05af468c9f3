package cli

import (
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/mlior/mlior/internal/base/exit"
	"github.com/mlior/mlior/internal/base/suggest"
	"github.com/mlior/mlior/ior"
)

const iorExamples = `  mpirun -np 64 mlior -w -r -t 1m                     # IOR's flags and scripts, under any MPI
  mlior --np 4 -F -t 1m -b 1g --dir /mnt/fs           # four ranks with no MPI, a file each
  mpirun mlior --strict -b 8g --result run.json       # exit 4 unless every figure is the storage's
  mpirun mlior --classic -w -r -t 1m                  # IOR's own defaults, page cache and all
  mlior -f tests.ior --dry-run                        # the files, bytes and memory of a script`

const iorAbout = `With IOR's options, mlior runs IOR's tests, and measures the storage: it flushes writes, evicts the cache,
writes unique data and reads on another host. --classic, or a link named ior, gives IOR's own defaults.
Sizes are binary: 4k, 1m, 1MB and 1MiB. Each option is also a directive, for -O and for scripts.`

func addIORForm(a *app, root *cobra.Command) {
	flags := addRunFlags(root.Flags())
	root.Use, root.Long, root.Example = "mlior [IOR options]", iorAbout, iorExamples
	root.DisableFlagParsing, root.DisableFlagsInUseLine, root.Args = true, true, cobra.ArbitraryArgs
	root.Flags().Bool("version", false, "print the version") // cobra's own would take -v

	commandHelp := root.HelpFunc()
	root.SetHelpFunc(func(command *cobra.Command, args []string) {
		commandHelp(command, args)
		if command == root {
			fmt.Fprint(a.stdout, "\n", strings.TrimSuffix(ior.Usage(), "\n"))
		}
	})
	root.ValidArgsFunction = completeIOROption
	root.RunE = func(_ *cobra.Command, args []string) error {
		if err := unknownCommand(root, args); err != nil {
			return err
		}
		parse := ior.ParseWith
		if filepath.Base(a.command[0]) == "ior" {
			parse = ior.ParseAsIOR
		}
		config, err := parse(args, root.Flags())
		switch {
		case errors.Is(err, pflag.ErrHelp):
			return root.Help()
		case root.Flags().Changed("version"):
			_, err = fmt.Fprintln(a.stdout, "mlior", root.Version)
			return err
		case err != nil:
			return misplacedCommand(root, args, err)
		}
		flags.force = config.Forced()
		return a.runWorkload(flags, config)
	}
}

// unknownCommand catches a misspelt command. The parser explains any other first word.
func unknownCommand(root *cobra.Command, args []string) error {
	if len(args) == 0 || strings.HasPrefix(args[0], "-") {
		return nil
	}
	names := []string{"--version"}
	for _, command := range root.Commands() {
		names = append(names, command.Name())
	}
	if hint := suggest.Hint(args[0], names); hint != "" {
		return exit.Usagef("unknown command %q%s", args[0], hint)
	}
	return nil
}

// misplacedCommand explains a parser's error that comes from a command's name after a flag.
func misplacedCommand(root *cobra.Command, args []string, err error) error {
	for _, command := range root.Commands() {
		if name := command.Name(); slices.Contains(args, name) && strings.HasPrefix(err.Error(), "unexpected word "+name+":") {
			return exit.Usagef("the command comes before any flag: write mlior %s FLAGS", name)
		}
	}
	return err
}

// completeIOROption offers the long flags that cobra does not know of, as it does not parse them.
func completeIOROption(_ *cobra.Command, _ []string, typed string) (names []string, _ cobra.ShellCompDirective) {
	if !strings.HasPrefix(typed, "--") {
		return nil, cobra.ShellCompDirectiveDefault
	}
	ior.Flags().VisitAll(func(flag *pflag.Flag) {
		if name := "--" + flag.Name; strings.HasPrefix(name, typed) {
			names = append(names, cobra.CompletionWithDesc(name, flag.Usage))
		}
	})
	return names, cobra.ShellCompDirectiveNoFileComp
}
