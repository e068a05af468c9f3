package cli

import (
	"errors"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/mlior/mlior/internal/base/exit"
	"github.com/mlior/mlior/internal/base/suggest"
	"github.com/mlior/mlior/internal/workload/flagline"
)

// flagError rewords pflag's errors, and makes them exit 2.
func flagError(command *cobra.Command, err error) error {
	if unknown, ok := errors.AsType[*pflag.NotExistError](err); ok && unknown.GetSpecifiedShortnames() == "" {
		var names []string
		command.Flags().VisitAll(func(flag *pflag.Flag) {
			if !flag.Hidden {
				names = append(names, flag.Name)
			}
		})
		if name := suggest.Nearest(unknown.GetSpecifiedName(), names); name != "" {
			return exit.Usagef("%w; did you mean --%s?", err, name)
		}
	}
	if bad, ok := errors.AsType[*pflag.InvalidValueError](err); ok {
		return exit.Usagef("--%s %q: %w", bad.GetFlag().Name, bad.GetValue(), flagline.PlainCause(bad.Unwrap()))
	}
	return exit.Usagef("%w; see %s --help", err, command.CommandPath())
}

// explainArguments makes a check of the number of arguments name the first that is too many.
func explainArguments(check cobra.PositionalArgs) cobra.PositionalArgs {
	return func(command *cobra.Command, args []string) error {
		if check(command, args) == nil {
			return nil
		}
		for count := len(args) - 1; count >= 0; count-- {
			if check(command, args[:count]) == nil {
				return exit.Usagef("unexpected argument %q; the form is: %s", args[count], command.UseLine())
			}
		}
		return exit.Usagef("an argument is missing; the form is: %s", command.UseLine())
	}
}
