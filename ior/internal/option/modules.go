package option

import (
	"errors"
	"strconv"
	"strings"

	"github.com/spf13/pflag"

	"github.com/mlior/mlior/internal/engine/payload"
)

// oldSpellings gives the letters and directives that module options had in IOR 3.
var oldSpellings = map[string]struct{ letter, directive string }{
	"posix.odirect":            {"B", "useO_DIRECT"},
	"posix.lustre.stripecount": {"", "lustreStripeCount"},
	"posix.lustre.stripesize":  {"", "lustreStripeSize"},
	"posix.lustre.startost":    {"", "lustreStartOST"},
	"posix.lustre.pool":        {"", "lustreStripePool"},
	"posix.lustre.ignorelocks": {"", "lustreIgnoreLocks"},
	"posix.gpfs.hintaccess":    {"", "gpfsHintAccess"},
	"posix.gpfs.releasetoken":  {"", "gpfsReleaseToken"},
	"posix.beegfs.NumTargets":  {"", "beegfsNumTargets"},
	"posix.beegfs.ChunkSize":   {"", "beegfsChunkSize"},
	"mpiio.useFileView":        {"V", "useFileView"},
	"mpiio.useStridedDatatype": {"S", "useStridedDatatype"},
	"mpiio.preallocate":        {"p", "preallocate"},
	"hdf5.setAlignment":        {"J", "setAlignment"},
	"hdf5.noFill":              {"n", "noFill"},
	"hdf5.individualDataSets":  {"I", "individualDataSets"},
	"cufile.gpu":               {"", "GPUid"},
}

// moduleGroups takes the options that the back ends and the layout define, bound to t.
func moduleGroups(t *Test) []group {
	return []group{
		{"Back ends", imported(t.Modules.AddFlags)},
		{"Striping", imported(t.Layout.AddFlags, t.Layout.AddIORFlags)},
	}
}

func imported(adders ...func(*pflag.FlagSet)) []*definition {
	flags := pflag.NewFlagSet("", pflag.ContinueOnError)
	flags.SortFlags = false
	for _, add := range adders {
		add(flags)
	}
	var options []*definition
	flags.VisitAll(func(flag *pflag.Flag) {
		old := oldSpellings[flag.Name]
		option := &definition{name: flag.Name, letter: old.letter, directive: old.directive, value: flag.Value}
		option.takes, option.usage = pflag.UnquoteUsage(flag)
		option.takes = strings.ToUpper(strings.Replace(option.takes, kindInteger, "N", 1))
		if flag.Value.Type() == kindSwitch {
			option.value = moduleSwitch{flag.Value}
		}
		if strings.Contains(flag.Name, ".") && flag.Name != "posix.libc" && !strings.HasPrefix(flag.Name, "cufile.") {
			option.long = flag.Name
		}
		options = append(options, option)
	})
	return options
}

// moduleSwitch reads another package's switch as every other switch is read.
type moduleSwitch struct{ pflag.Value }

func (s moduleSwitch) Set(text string) error {
	on, err := parseSwitch(text)
	if err != nil {
		return err
	}
	return s.Value.Set(strconv.FormatBool(on))
}

// retiredGroup defines the spellings of IOR 3 that stand for several options, or for none.
func (p *parser) retiredGroup() group {
	both := func(kind, suffix string) action {
		return action{kind, func(value string) error {
			if err := p.find("mpiio." + suffix).set(value); err != nil {
				return err
			}
			return p.find("hdf5." + suffix).set(value)
		}}
	}
	when := func(do func(on bool) error) action {
		return action{kindSwitch, func(value string) error {
			on, err := parseSwitch(value)
			if err != nil {
				return err
			}
			return do(on)
		}}
	}
	options := []*definition{
		{name: "showHints", letter: "H", value: both(kindSwitch, "showHints"), usage: "--mpiio.showHints and --hdf5.showHints"},
		{name: "hintsFileName", letter: "U", value: both(kindText, "hintsFileName"), takes: "FILE",
			usage: "--mpiio.hintsFileName and --hdf5.hintsFileName"},
		{name: "storeFileOffset", value: when(p.storeFileOffset), usage: "-l offset, as is -l with no value"},
		{name: "quitOnError", letter: "q", value: when(func(bool) error { return nil }), usage: "no effect: an error always fails the run"},
		{name: "useSharedFilePointer", letter: "P", value: when(refuseSharedPointer), usage: "accepted if 0"},
		{name: "showHelp", value: when(askForHelp), usage: "-h"},
		{name: "nodes", value: action{kindInteger, int32Range(new(int)).Set}, takes: "N", usage: "no effect: hosts are counted"},
	}
	for _, option := range options {
		option.directive, option.retired = option.name, true
	}
	return group{"Other spellings of IOR 3", options}
}

func (p *parser) storeFileOffset(on bool) error {
	switch data := p.find(dataName); {
	case on:
		return data.set(payload.Offset.String())
	case p.test.Data == payload.Offset:
		return data.set(payload.Timestamp.String())
	}
	return nil
}

func refuseSharedPointer(on bool) error {
	if on {
		return errors.New("shared file pointers are gone from IOR, and mlior has none: remove the option")
	}
	return nil
}

func askForHelp(on bool) error {
	if on {
		return pflag.ErrHelp
	}
	return nil
}
