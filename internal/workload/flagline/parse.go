package flagline

import (
	"cmp"
	"errors"
	"io"
	"strconv"
	"strings"

	"github.com/spf13/pflag"

	"github.com/mlior/mlior/internal/base/exit"
	"github.com/mlior/mlior/internal/base/lists"
)

// Parse sets flags from a program's arguments, all of which must be flags. It prints nothing.
func Parse(flags *pflag.FlagSet, args []string) error {
	operands, err := ParseWithOperands(flags, args)
	if len(operands) > 0 {
		return exit.Usagef("unexpected argument %q: mlior %s takes only flags", operands[0], flags.Name())
	}
	return err
}

// ParseWithOperands is Parse for a command that also takes other arguments, which it returns.
func ParseWithOperands(flags *pflag.FlagSet, args []string) ([]string, error) {
	flags.SetOutput(io.Discard)
	Decimal(flags)
	if err := flags.Parse(args); err != nil {
		return nil, exit.Usagef("%v; see mlior %s --help", err, flags.Name()) // not %w: pflag's types must not reach callers
	}
	return flags.Args(), nil
}

// PlainCause puts strconv's errors in a user's words.
func PlainCause(err error) error {
	number, ok := errors.AsType[*strconv.NumError](err)
	switch {
	case !ok:
		return err
	case errors.Is(err, strconv.ErrRange):
		return errors.New("the number is too large")
	case number.Func == "ParseBool":
		return errors.New("write true or false")
	case number.Func == "ParseFloat":
		return errors.New("write a number, such as 0.5")
	default:
		return errors.New("write a whole number")
	}
}

// Decimal makes a set's integer flags read 010, as "seq -w" prints it, as ten. pflag reads eight.
func Decimal(flags *pflag.FlagSet) {
	flags.VisitAll(func(flag *pflag.Flag) {
		switch flag.Value.Type() {
		case "int", "int64", "uint", "uint64":
			flag.Value = decimal{flag.Value}
		}
	})
}

type decimal struct{ pflag.Value }

func (d decimal) Set(text string) error {
	digits := strings.TrimLeft(text, "+-")
	sign := text[:len(text)-len(digits)]
	for len(digits) > 1 && digits[0] == '0' && digits[1] >= '0' && digits[1] <= '9' {
		digits = digits[1:]
	}
	return d.Value.Set(sign + digits)
}

// FirstGiven returns the first of the named flags that is given, or "".
func FirstGiven(flags *pflag.FlagSet, names ...string) string {
	return lists.Find(names, flags.Changed)
}

// InRange refuses a flag that is given and out of its range.
func InRange[T cmp.Ordered](flags *pflag.FlagSet, name string, value, least, most T) error {
	if flags.Changed(name) && !(value >= least && value <= most) { //nolint:staticcheck // this way round refuses NaN
		return exit.Usagef("--%s %v: use %v to %v", name, value, least, most)
	}
	return nil
}
