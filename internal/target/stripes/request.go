// Package stripes is how workloads ask for striping and prove that they got it.
//
// A workload calls Validate while planning, Check and CheckBackend before it touches a
// file, the target's Stripe for each new file ahead of the back end's
// open, and Inspect after writing. Each does the right thing when nothing was asked for.
package stripes

import (
	"cmp"
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/spf13/pflag"

	"github.com/mlior/mlior/internal/base/exit"
	"github.com/mlior/mlior/internal/base/shellwords"
	"github.com/mlior/mlior/internal/base/units"
	"github.com/mlior/mlior/striping"
)

// Request holds the striping flags. It may be copied, and adding flags keeps its
// values. The zero Request asks for nothing.
type Request struct {
	values [optionCount]string // as typed; empty at the default
}

type optionID int

const (
	stripe optionID = iota
	stripeCount
	stripeSize
	locks
	lustreCount // the first of IOR's
	lustreSize
	lustreStart
	lustrePool
	lustreIgnoreLocks
	beegfsTargets
	beegfsChunk
	gpfsHintAccess // the first for GPFS
	gpfsReleaseToken
	gpfsWriteSharing
	gpfsReadSharing
	gpfsCreateSharing
	optionCount
)

// The values of --stripe-locks.
const (
	defaultLocks = "default"
	ignoreLocks  = "ignore"
	groupLock    = "group"
)

type option struct {
	name     string
	kind     string        // pflag's name for the type
	fallback string        // the default, which asks for nothing
	letter   string        // the lfs setstripe option that it stands for
	needs    striping.Kind // empty if either will do
	usage    string
}

const gpfsUsage = "a GPFS hint, which mlior cannot give: refused unless 0"

var options = [optionCount]option{
	stripe:            {"stripe", "string", "", "", "", "layout of new files on Lustre or BeeGFS, as lfs setstripe `OPTIONS`: \"-c 8 -S 4M\""},
	stripeCount:       {"stripe-count", "int", "0", "-c", "", "stripe new files over `N` targets, or -1 for all; short for --stripe \"-c N\""},
	stripeSize:        {"stripe-size", "size", "0", "-S", "", "stripe `SIZE` of new files, a multiple of 64K; short for --stripe \"-S SIZE\""},
	locks:             {"stripe-locks", "string", defaultLocks, "", striping.Lustre, "Lustre's locking `MODE`: default, group (one lock that all ranks share) or ignore (needs direct I/O and MLIOR_ALLOW_IGNORE_LOCKS=1: it can crash the host)"},
	lustreCount:       {"posix.lustre.stripecount", "int", "0", "-c", striping.Lustre, "stripe new files over `N` OSTs, or -1 for all"},
	lustreSize:        {"posix.lustre.stripesize", "size", "0", "-S", striping.Lustre, "stripe `SIZE` of new files, a multiple of 64K"},
	lustreStart:       {"posix.lustre.startost", "int", "-1", "-i", striping.Lustre, "`OST` of the first stripe; -1 lets the server choose"},
	lustrePool:        {"posix.lustre.pool", "string", "", "-p", striping.Lustre, "take the OSTs from this `POOL`"},
	lustreIgnoreLocks: {"posix.lustre.ignorelocks", "bool", "false", "", striping.Lustre, "take no Lustre extent locks; needs direct I/O and MLIOR_ALLOW_IGNORE_LOCKS=1: it can crash the host"},
	beegfsTargets:     {"posix.beegfs.NumTargets", "int", "-1", "-c", striping.BeeGFS, "stripe new files over `N` BeeGFS targets; -1 for the directory's default"},
	beegfsChunk:       {"posix.beegfs.ChunkSize", "size", "-1", "-S", striping.BeeGFS, "BeeGFS chunk `SIZE`, a power of two from 64K; -1 for the directory's default"},
	gpfsHintAccess:    {"posix.gpfs.hintaccess", "bool", "false", "", "", gpfsUsage},
	gpfsReleaseToken:  {"posix.gpfs.releasetoken", "int", "0", "", "", gpfsUsage},
	gpfsWriteSharing:  {"posix.gpfs.finegrainwritesharing", "bool", "false", "", "", gpfsUsage},
	gpfsReadSharing:   {"posix.gpfs.finegrainreadsharing", "bool", "false", "", "", gpfsUsage},
	gpfsCreateSharing: {"posix.gpfs.createsharing", "bool", "false", "", "", gpfsUsage},
}

// AddFlags adds --stripe, --stripe-count, --stripe-size and --stripe-locks.
func (r *Request) AddFlags(flags *pflag.FlagSet) { r.addFlags(flags, stripe, lustreCount) }

// AddIORFlags adds IOR's posix.lustre.*, posix.beegfs.* and posix.gpfs.* options.
func (r *Request) AddIORFlags(flags *pflag.FlagSet) { r.addFlags(flags, lustreCount, optionCount) }

func (r *Request) addFlags(flags *pflag.FlagSet, from, to optionID) {
	for id := from; id < to; id++ {
		o := &options[id]
		flag := flags.VarPF(&value{o, &r.values[id]}, o.name, "", o.usage)
		flag.DefValue = o.fallback
		if o.kind == "bool" {
			flag.NoOptDefVal = "true"
		}
	}
}

// value is a flag that stores nothing for a default, however that is spelt.
type value struct {
	*option
	text *string
}

func (v *value) Type() string   { return v.kind }
func (v *value) String() string { return cmp.Or(*v.text, v.fallback) }

func (v *value) Set(text string) error {
	text, err := v.canonical(strings.TrimSpace(text))
	if err != nil {
		return err
	}
	if text == v.fallback || (text == "0" && v.needs == striping.BeeGFS) {
		text = ""
	}
	*v.text = text
	return nil
}

func (o *option) canonical(text string) (string, error) {
	switch {
	case text == o.fallback:
		return text, nil
	case o.kind == "bool":
		on, err := strconv.ParseBool(text)
		if err != nil {
			return "", errors.New("write 0 or 1")
		}
		return strconv.FormatBool(on), nil
	case o.kind == "int":
		number, err := strconv.Atoi(text)
		if err != nil {
			return "", errors.New("write a whole number")
		}
		return strconv.Itoa(number), nil
	case o.kind == "size":
		bytes, err := units.ParseBinarySize(text)
		if bytes%units.KiB != 0 { // without a unit, lfs would take a small number as KiB
			return fmt.Sprintf("%dB", bytes), err
		}
		return units.Size(bytes).String(), err
	}
	return strings.Join(strings.Fields(text), " "), nil
}

// Asked reports whether any option asks for something: a layout or a way of locking.
func (r *Request) Asked() bool { return *r != Request{} }

// Validate refuses options that are wrong on any file system. It does no I/O.
func (r *Request) Validate() error {
	for id := gpfsHintAccess; id < optionCount; id++ {
		if r.values[id] != "" {
			return exit.Usagef("--%s: mlior cannot give GPFS hints, and without them this would be another test: remove the option", options[id].name)
		}
	}
	switch mode := r.values[locks]; {
	case mode != "" && mode != ignoreLocks && mode != groupLock:
		return exit.Usagef("--stripe-locks %s: write default, group or ignore", mode)
	case mode == groupLock && r.values[lustreIgnoreLocks] != "":
		return exit.Usagef("--stripe-locks group contradicts --posix.lustre.ignorelocks: keep one")
	}
	_, err := r.layout()
	return err
}

// String returns the layout asked for as lfs setstripe options, or "" for none.
func (r *Request) String() string {
	if layout, _ := r.layout(); layout != nil {
		return layout.String()
	}
	return ""
}

// layout returns nil if no layout is asked for.
func (r *Request) layout() (*striping.Layout, error) {
	text, twice := r.values[stripe], ""
	for id, o := range options {
		if o.letter != "" && r.values[id] != "" {
			if names(text, o.letter) {
				twice = o.letter
			}
			text += " " + o.letter + " " + r.values[id]
		}
	}
	if text == "" {
		return nil, nil
	}
	layout, err := striping.Parse(text)
	switch {
	case err != nil:
	case strings.Contains(r.values[lustrePool], " "):
		err = errors.New("a pool's name has no blanks")
	case layout.Progressive && text != r.values[stripe]:
		err = errors.New("a progressive layout has a count and size for each component: write them all in --stripe")
	case twice != "": // Within one line of lfs the last wins, but separate options have no order.
		err = fmt.Errorf("%s is given twice: keep one", twice)
	case layout.Components[len(layout.Components)-1].End != striping.EOF:
		err = errors.New("writes past the last component would fail: end with a component -E -1")
	}
	if err != nil {
		return nil, r.blame(err)
	}
	return &layout, nil
}

// names reports whether options of lfs setstripe set what this letter does.
func names(text, letter string) bool {
	layout, err := striping.Parse(text)
	if err != nil {
		return false
	}
	c := layout.Components[0]
	return map[string]bool{"-c": c.Count != 0, "-S": c.StripeBytes != 0, "-i": c.FirstTarget != nil, "-p": c.Pool != ""}[letter]
}

func (r *Request) locks() string {
	if r.values[lustreIgnoreLocks] != "" {
		return ignoreLocks
	}
	return cmp.Or(r.values[locks], defaultLocks)
}

// blame makes err bad input, and names the options that led to it.
func (r *Request) blame(err error) error {
	var words []string
	for id, o := range options {
		switch {
		case r.values[id] == "":
		case o.kind == "bool":
			words = append(words, "--"+o.name)
		default:
			words = append(words, "--"+o.name, r.values[id])
		}
	}
	return exit.Usagef("%s: %w", shellwords.Join(words...), err)
}
