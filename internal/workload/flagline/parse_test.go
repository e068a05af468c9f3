package flagline

import (
	"strings"
	"testing"

	"github.com/spf13/pflag"

	"github.com/mlior/mlior/internal/base/exit"
)

func TestParseRefusesWhatIsNotAFlagOfTheSet(t *testing.T) {
	for args, want := range map[string]string{
		"--keep false": `unexpected argument "false"`,
		"--np 4":       "unknown flag: --np; see mlior train --help",
		"--help":       "see mlior train --help",
	} {
		flags := pflag.NewFlagSet("train", pflag.ContinueOnError)
		flags.Bool("keep", false, "")
		if err := Parse(flags, strings.Fields(args)); exit.Code(err) != exit.Usage || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", args, err, want)
		}
	}
}
