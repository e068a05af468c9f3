package backends

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/pflag"
)

// users lists the back ends that heed an option. Any other option with a dot in its name belongs
// to the back end that the name begins with.
var users = map[string][]string{
	"direct":           {"POSIX", "AIO", "URING", "CUFILE"},
	"iodepth":          {"AIO", "URING"},
	"posix.odirect":    {"POSIX", "AIO", "URING", "CUFILE"},
	"posix.libc":       {"POSIX", "MMAP", "AIO", "URING", "CUFILE"},
	"posix.rangelocks": {"POSIX"},
}

// Idle says why an option would do nothing with a back end, whatever its value, in words that
// follow "has no effect". It returns "" for one that has an effect, or that is no back end's.
func (o Options) Idle(api, option string) string {
	api = strings.ToUpper(api)
	heeding := users[option]
	// Striping options begin with "posix." too, and work with every back end.
	if owner, _, dotted := strings.Cut(option, "."); dotted && owner != "posix" {
		heeding = []string{strings.ToUpper(owner)}
	}
	switch {
	case heeding != nil && !slices.Contains(heeding, api):
		return "on " + api
	case option == "mpiio.useStridedDatatype" && !o.MPIIO.UseFileView:
		return "without --mpiio.useFileView"
	}
	return ""
}

// NoEffect is the sentence about an idle option, as a note gives it.
func NoEffect(flag, reason string) string { return fmt.Sprintf("%s has no effect %s.", flag, reason) }

// RefuseIdle is the error for an idle option.
func RefuseIdle(flag, reason string) error {
	return errors.New(strings.TrimSuffix(NoEffect(flag, reason), ".") + ": leave it out")
}

// checkIdle refuses the first option that is set and that the back end would ignore.
func (o Options) checkIdle(api string) (err error) {
	if o.AllowIdle {
		return nil
	}
	initial, own, defaults := Defaults(), pflag.NewFlagSet("", pflag.ContinueOnError), pflag.NewFlagSet("", pflag.ContinueOnError)
	o.AddFlags(own)
	initial.AddFlags(defaults)
	own.VisitAll(func(flag *pflag.Flag) {
		if reason := o.Idle(api, flag.Name); err == nil && reason != "" && flag.DefValue != defaults.Lookup(flag.Name).DefValue {
			err = RefuseIdle("--"+flag.Name, reason)
		}
	})
	return err
}
