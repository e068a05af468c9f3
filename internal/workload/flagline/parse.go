package flagline

import (
	"errors"
	"io"
	"strconv"

	"github.com/spf13/pflag"

	"github.com/mlior/mlior/internal/base/exit"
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
