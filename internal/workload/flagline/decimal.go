package flagline

import (
	"strings"

	"github.com/spf13/pflag"
)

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
