package option

import (
	"errors"
	"strings"

	"github.com/spf13/pflag"

	"github.com/mlior/mlior/internal/engine/payload"
	"github.com/mlior/mlior/internal/workload/grammar"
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
func moduleGroups(t *Test) []grammar.Group {
	return []grammar.Group{
		{Title: "Back ends", Options: imported(t.Modules.AddFlags)},
		{Title: "Striping", Options: imported(t.Layout.AddFlags, t.Layout.AddIORFlags)},
	}
}

func imported(adders ...func(*pflag.FlagSet)) []*grammar.Option {
	options := grammar.Imported(adders...)
	for _, option := range options {
		old := oldSpellings[option.Name]
		option.Letter, option.Directive = old.letter, old.directive
		if strings.Contains(option.Name, ".") && option.Name != "posix.libc" && !strings.HasPrefix(option.Name, "cufile.") {
			option.Long = option.Name
		}
	}
	return options
}

// retiredGroup defines the spellings of IOR 3 that stand for several options, or for none.
func (p *parser) retiredGroup() grammar.Group {
	both := func(kind, suffix string) pflag.Value {
		return grammar.Action(kind, func(value string) error {
			if err := p.Find("mpiio." + suffix).Set(value); err != nil {
				return err
			}
			return p.Find("hdf5." + suffix).Set(value)
		})
	}
	when := func(do func(on bool) error) pflag.Value {
		return grammar.Action(grammar.KindSwitch, func(value string) error {
			on, err := grammar.ParseSwitch(value)
			if err != nil {
				return err
			}
			return do(on)
		})
	}
	options := []*grammar.Option{
		{Name: "showHints", Letter: "H", Value: both(grammar.KindSwitch, "showHints"), Usage: "--mpiio.showHints and --hdf5.showHints"},
		{Name: "hintsFileName", Letter: "U", Value: both(grammar.KindText, "hintsFileName"), Takes: "FILE",
			Usage: "--mpiio.hintsFileName and --hdf5.hintsFileName"},
		{Name: "storeFileOffset", Value: when(p.storeFileOffset), Usage: "-l offset, as is -l with no value"},
		{Name: "quitOnError", Letter: "q", Value: when(func(bool) error { return nil }), Usage: "no effect: an error always fails the run"},
		{Name: "useSharedFilePointer", Letter: "P", Value: when(refuseSharedPointer), Usage: "accepted if 0"},
		{Name: "showHelp", Value: when(askForHelp), Usage: "-h"},
		{Name: "nodes", Value: grammar.Action(grammar.KindInteger, grammar.Int32(new(int)).Set), Takes: "N", Usage: "no effect: hosts are counted"},
	}
	for _, option := range options {
		option.Directive, option.Retired = option.Name, true
	}
	return grammar.Group{Title: "Other spellings of IOR 3", Options: options}
}

func (p *parser) storeFileOffset(on bool) error {
	switch data := p.Find(dataName); {
	case on:
		return data.Set(payload.Offset.String())
	case p.test.Data == payload.Offset:
		return data.Set(payload.Timestamp.String())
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
