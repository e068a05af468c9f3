package flagline

import (
	"cmp"
	"slices"

	"github.com/spf13/pflag"

	"github.com/mlior/mlior/internal/base/exit"
)

// FirstGiven returns the first of the named flags that is given, or "".
func FirstGiven(flags *pflag.FlagSet, names ...string) string {
	if at := slices.IndexFunc(names, flags.Changed); at >= 0 {
		return names[at]
	}
	return ""
}

// InRange refuses a flag that is given and out of its range.
func InRange[T cmp.Ordered](flags *pflag.FlagSet, name string, value, least, most T) error {
	if flags.Changed(name) && !(value >= least && value <= most) { //nolint:staticcheck // this way round refuses NaN
		return exit.Usagef("--%s %v: use %v to %v", name, value, least, most)
	}
	return nil
}
