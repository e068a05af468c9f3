// Package flagline sets a workload's flags from arguments, and turns them back into a result's
// options and command.
package flagline

import (
	"slices"

	"github.com/spf13/pflag"

	"github.com/mlior/mlior/internal/base/shellwords"
	"github.com/mlior/mlior/result"
)

// Describe returns the flags that are given, and the command that gives them, which has
// the set's name. Replace sets others, or with an empty value leaves one out.
func Describe(flags *pflag.FlagSet, replace ...result.Option) ([]result.Option, string) {
	options, words := []result.Option{}, []string{"mlior", flags.Name()}
	flags.VisitAll(func(flag *pflag.Flag) {
		option, given := result.Option{Name: flag.Name, Value: flag.Value.String()}, flag.Changed
		if at := slices.IndexFunc(replace, func(r result.Option) bool { return r.Name == flag.Name }); at >= 0 {
			option, given = replace[at], replace[at].Value != ""
		}
		if !given {
			return
		}
		options = append(options, option)
		switch {
		case flag.NoOptDefVal == "":
			words = append(words, "--"+flag.Name, option.Value)
		case option.Value == flag.NoOptDefVal:
			words = append(words, "--"+flag.Name)
		default:
			words = append(words, "--"+flag.Name+"="+option.Value)
		}
	})
	return options, shellwords.Join(words...)
}
