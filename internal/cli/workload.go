package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/mlior/mlior/internal/base/exit"
	"github.com/mlior/mlior/internal/base/lists"
	"github.com/mlior/mlior/internal/base/suggest"
	"github.com/mlior/mlior/internal/engine"
	"github.com/mlior/mlior/internal/engine/record"
	"github.com/mlior/mlior/internal/workload"
	"github.com/mlior/mlior/result"
)

// workloadCommand builds the command that runs one kind of workload.
func (a *app) workloadCommand(kind *workload.Kind) *cobra.Command {
	command := &cobra.Command{Use: kind.Use, Short: kind.Short, Long: kind.Long, Example: kind.Example, Args: cobra.NoArgs}
	if kind.Grammar != nil {
		a.useGrammar(command, kind)
		return command
	}
	config, list := kind.New(), false
	if kind.Listing != nil {
		command.Flags().BoolVar(&list, kind.Listing.Flag, false, kind.Listing.Usage)
	}
	command.Flags().AddFlagSet(config.Flags())
	flags := addRunFlags(command.Flags())
	command.RunE = func(*cobra.Command, []string) error {
		if list {
			a.alone = true
			return kind.Listing.Print(a.stdout)
		}
		flags.force, _ = command.Flags().GetBool("force") // A workload need not have one.
		return a.runWorkload(flags, config)
	}
	return command
}

// linkedAs reports whether the program was started under the name of the tool that a kind replaces.
func (a *app) linkedAs(kind *workload.Kind) bool {
	return kind.Grammar != nil && filepath.Base(a.command[0]) == string(kind.Name)
}

// useGrammar hands a command's arguments to the kind's own parser, in place of cobra's.
func (a *app) useGrammar(command *cobra.Command, kind *workload.Kind) {
	flags := addRunFlags(command.Flags())
	command.DisableFlagParsing, command.DisableFlagsInUseLine, command.Args = true, true, cobra.ArbitraryArgs
	command.SetHelpFunc(func(topic *cobra.Command, args []string) {
		printHelp(topic, args)
		if topic == command { // Subcommands inherit this function.
			fmt.Fprint(a.stdout, "\n", strings.TrimSuffix(kind.Grammar.Usage(), "\n"))
		}
	})
	command.ValidArgsFunction = func(_ *cobra.Command, _ []string, typed string) ([]string, cobra.ShellCompDirective) {
		return completeOption(kind.New().Flags(), typed)
	}
	command.RunE = func(_ *cobra.Command, args []string) error {
		if err := unknownCommand(command, args); err != nil {
			return err
		}
		benchmark, force, err := kind.Grammar.Parse(args, command.Flags(), a.linkedAs(kind))
		switch {
		case errors.Is(err, pflag.ErrHelp):
			return command.Help()
		case command.Flags().Changed("version"):
			_, err = fmt.Fprintln(a.stdout, "mlior", command.Version)
			return err
		case err != nil:
			return misplacedCommand(command, err)
		}
		flags.force = force
		return a.runWorkload(flags, benchmark)
	}
}

// unknownCommand catches a misspelt subcommand. The parser explains any other first word.
func unknownCommand(parent *cobra.Command, args []string) error {
	if !parent.HasSubCommands() || len(args) == 0 || strings.HasPrefix(args[0], "-") {
		return nil
	}
	if hint := suggest.Hint(args[0], append([]string{"--version"}, commandNames(parent)...)); hint != "" {
		return exit.Usagef("unknown command %q%s", args[0], hint)
	}
	return nil
}

// misplacedCommand explains a parser's error that comes from a subcommand's name after a flag.
func misplacedCommand(parent *cobra.Command, err error) error {
	if stray, ok := errors.AsType[*workload.StrayWordError](err); ok && slices.Contains(commandNames(parent), stray.Word) {
		return exit.Usagef("the command comes before any flag: write mlior %s FLAGS", stray.Word)
	}
	return err
}

func commandNames(parent *cobra.Command) []string {
	return lists.Map(parent.Commands(), (*cobra.Command).Name)
}

// completeOption offers the long flags that cobra does not know of, as it does not parse them.
func completeOption(options *pflag.FlagSet, typed string) (names []string, _ cobra.ShellCompDirective) {
	if !strings.HasPrefix(typed, "--") {
		return nil, cobra.ShellCompDirectiveDefault
	}
	options.VisitAll(func(flag *pflag.Flag) {
		if name := "--" + flag.Name; strings.HasPrefix(name, typed) {
			names = append(names, cobra.CompletionWithDesc(name, flag.Usage))
		}
	})
	return names, cobra.ShellCompDirectiveNoFileComp
}

// runWorkload runs, or with --dry-run describes, a benchmark.
func (a *app) runWorkload(flags *runFlags, benchmark workload.Benchmark) error {
	if flags.dryRun {
		return a.dryRun(flags, benchmark)
	}
	return a.onRanks(flags, func(ctx context.Context, group engine.Group, _ *record.Recorder) error {
		return benchmark.RunOn(ctx, group)
	})
}

// dryRun needs no MPI, and under a launcher leaves the work to the first rank.
func (a *app) dryRun(flags *runFlags, benchmark workload.Benchmark) error {
	a.alone = true
	if !a.first() {
		return nil
	}
	ranks := a.rankCount(flags)
	runs, err := benchmark.Plan(ranks)
	if err != nil {
		return err
	}
	for i := range runs {
		record.SetRanks(&runs[i], cmp.Or(runs[i].Ranks, ranks))
		runs[i].Status = result.OK
	}
	return a.withoutRanks(flags, ranks, nil, func(recorder *record.Recorder) error {
		if err := benchmark.Describe(a.stdout, ranks); err != nil {
			return err
		}
		return recorder.Update(func(file *result.File) { file.DryRun, file.Runs = true, runs })
	})
}
