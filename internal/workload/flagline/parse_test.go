package flagline

import (
	"strconv"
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

func FuzzDecimal(f *testing.F) {
	f.Add("-010")
	f.Add("0x1f")
	f.Fuzz(func(t *testing.T, text string) {
		flags := pflag.NewFlagSet("train", pflag.ContinueOnError)
		got := flags.Int64("files", 0, "")
		err := Parse(flags, []string{"--files", text})
		if want, notDecimal := strconv.ParseInt(text, 10, 64); notDecimal == nil && (err != nil || *got != want) {
			t.Errorf("%q gave %d, %v", text, *got, err)
		}
	})
}
