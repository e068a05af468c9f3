package cli

import (
	"cmp"
	"fmt"
	"io"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/mlior/mlior/internal/base/exit"
)

// helpColumns is the width that flags' descriptions are wrapped to.
const helpColumns = 100

// printHelp prints any command's help, the examples first.
func printHelp(command *cobra.Command, _ []string) {
	w := command.OutOrStdout()
	fmt.Fprintf(w, "Examples:\n%s\n\n%s\n\nUsage:\n", command.Example, cmp.Or(command.Long, command.Short+"."))
	if !command.HasSubCommands() || !command.HasParent() {
		fmt.Fprintf(w, "  %s\n", command.UseLine())
	}
	if command.HasSubCommands() {
		fmt.Fprintf(w, "  %s COMMAND\n\nCommands:\n", command.CommandPath())
		for _, child := range command.Commands() {
			if child.IsAvailableCommand() {
				fmt.Fprintf(w, "  %-*s %s\n", child.NamePadding(), child.Name(), child.Short)
			}
		}
	}
	printFlags(w, command.Flags())
}

// printFlags lists flags in the order of their definition, those of single back ends apart.
func printFlags(w io.Writer, flags *pflag.FlagSet) {
	general, backEnds := &pflag.FlagSet{}, &pflag.FlagSet{}
	flags.SortFlags = false
	flags.VisitAll(func(flag *pflag.Flag) {
		switch {
		case flag.Name == "help":
		case strings.Contains(flag.Name, "."):
			backEnds.AddFlag(forHelp(flag))
		default:
			general.AddFlag(forHelp(flag))
		}
	})
	if general.HasAvailableFlags() {
		fmt.Fprint(w, "\nFlags:\n", general.FlagUsagesWrapped(helpColumns))
	}
	if backEnds.HasAvailableFlags() {
		fmt.Fprint(w, "\nBack ends:\n", backEnds.FlagUsagesWrapped(helpColumns))
	}
}

// forHelp returns a copy of a flag that pflag prints as the IOR options are printed: the
// value's name in capitals, and a default only if it means something.
func forHelp(flag *pflag.Flag) *pflag.Flag {
	takes, usage := pflag.UnquoteUsage(flag)
	if takes == "int" || takes == "uint" {
		takes = "N"
	}
	switch flag.DefValue {
	case "", "0", "0s", "false", "[]":
	case ".", "default": // These would read as part of the sentence.
		usage += fmt.Sprintf(" (default %q)", flag.DefValue)
	default:
		usage += " (default " + flag.DefValue + ")"
	}
	return &pflag.Flag{
		Name: flag.Name, Shorthand: flag.Shorthand, Hidden: flag.Hidden, Usage: usage, Value: valueName(strings.ToUpper(takes)),
	}
}

// valueName is a pflag.Value that only names what a flag takes.
type valueName string

func (valueName) Set(string) error { return nil }
func (valueName) String() string   { return "" }
func (v valueName) Type() string   { return string(v) }

// newHelpCommand replaces cobra's, which has no examples and exits 0 for an unknown topic.
func newHelpCommand() *cobra.Command {
	return &cobra.Command{
		Use:     "help [COMMAND]",
		Short:   "Print a command's examples and flags",
		Example: "  mlior help checkpoint\n  mlior help stripe set",
		RunE: func(command *cobra.Command, args []string) error {
			topic, rest, err := command.Root().Find(args)
			if err != nil || len(rest) > 0 {
				return exit.Usagef("there is no command %q; see mlior --help", strings.Join(args, " "))
			}
			return topic.Help()
		},
		DisableFlagsInUseLine: true,
	}
}
