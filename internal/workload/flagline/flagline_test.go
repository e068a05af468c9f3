package flagline

import (
	"testing"

	"github.com/spf13/pflag"

	"github.com/mlior/mlior/result"
)

func TestDescribe(t *testing.T) {
	flags := pflag.NewFlagSet("train", pflag.ContinueOnError)
	flags.String("dir", "", "")
	flags.String("evict", "first", "")
	flags.Int("epochs", 2, "")
	for _, name := range []string{"find-max", "keep", "verify"} {
		flags.Bool(name, false, "")
	}
	if err := flags.Parse([]string{"--dir", "my data", "--find-max", "--keep", "--verify=false"}); err != nil {
		t.Fatal(err)
	}
	options, command := Describe(flags, result.Option{Name: "find-max"}, result.Option{Name: "evict", Value: "every"})
	if want := "mlior train --dir 'my data' --evict every --keep --verify=false"; command != want || len(options) != 4 {
		t.Errorf("got %s with %v, want %s", command, options, want)
	}
}
