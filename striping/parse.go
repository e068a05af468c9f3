package striping

import (
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/pflag"

	"github.com/mlior/mlior/internal/base/exit"
	"github.com/mlior/mlior/internal/base/units"
)

// bareKiBBelow is where lfs stops reading a size without a unit as KiB.
const bareKiBBelow = 4096

// Parse reads lfs setstripe options, such as "-c 8 -S 4M" or "-E 1G -c 1 -E -1 -c -1".
func Parse(options string) (Layout, error) {
	flags := pflag.NewFlagSet("", pflag.ContinueOnError)
	flags.SetOutput(io.Discard)
	finish := AddFlags(flags)
	const known = "the options are -c -C -S -i -p -o -E and -L, as in -c 8 -S 4M"
	switch err := flags.Parse(strings.Fields(options)); {
	case asksUnsettable(flags): // finish reports this, whatever followed the option.
	case err != nil:
		return Layout{}, exit.Usagef("%w; %s", err, known)
	case flags.NArg() > 0:
		return Layout{}, exit.Usagef("%q is not an option; %s", flags.Arg(0), known)
	}
	return finish()
}

// AddFlags adds the options of lfs setstripe to a command's flags. Once those are parsed,
// finish returns the layout.
func AddFlags(flags *pflag.FlagSet) (finish func() (Layout, error)) {
	b := &builder{given: map[string]bool{}}
	for _, o := range options {
		flags.FuncP(o.name, o.letter, o.usage, b.handler(o))
		for alias := range strings.FieldsSeq(o.aliases) {
			flags.Func(alias, o.usage, b.handler(o))
			flags.Lookup(alias).Hidden = true
		}
	}
	for name, letter := range unsettable {
		flags.FuncP(name, letter, "", func(string) error { return nil })
		flags.Lookup(name).Hidden = true
	}
	return func() (Layout, error) {
		if asksUnsettable(flags) {
			return Layout{}, exit.Usagef("mirrored (-N), self-extending (-z), parity, compressed and foreign layouts can be read but not set: use lfs for them")
		}
		return b.finish()
	}
}

// unsettable holds the letters of the options that are known only to be refused.
var unsettable = map[string]string{
	"mirror-count": "N", "extension-size": "z", "ext-size": "", "foreign": "", "ec": "", "comp-flags": "", "component-flags": "", "compress": "Z",
}

func asksUnsettable(flags *pflag.FlagSet) bool {
	return slices.ContainsFunc(slices.Collect(maps.Keys(unsettable)), flags.Changed)
}

type option struct {
	name, aliases, letter, usage string
	apply                        func(*builder, string) error
}

var options = []option{
	{"stripe-count", "stripe_count", "c", "stripe over `N` targets; -1 for all, 0 for the default", (*builder).setCount},
	{"overstripe-count", "", "C", "`N` stripes, several on an OST if need be; -2 to -32 for that many on each", (*builder).setOverstripeCount},
	{"stripe-size", "stripe_size", "S", "`SIZE` of a stripe, a multiple of 64K; 0 for the default", (*builder).setSize},
	{"stripe-index", "stripe_index", "i", "`OST` of the first stripe; -1 lets the server choose", (*builder).setFirstTarget},
	{"pool", "", "p", "take the OSTs from this `POOL`", (*builder).setPool},
	{"ost", "ost-list ost_list", "o", "`LIST` of OSTs in order, such as 3,0,2 or 0-7", (*builder).setTargets},
	{"component-end", "comp-end", "E", "begin a component that ends at `SIZE`, or at -1 for the rest; the options up to the next -E are its own", (*builder).openComponent},
	{"layout", "", "L", "`KIND` of component: raid0, or mdt to keep the first on the metadata server", (*builder).setKind},
}

// builder takes options in the order in which they were written. As in lfs, the last value of an option wins,
// but lists of OSTs add up.
type builder struct {
	layout  Layout
	current Component
	given   map[string]bool // letters that the current component has had
	err     error
}

// handler holds an error back for finish, so that it reads the same under every flag parser.
func (b *builder) handler(o option) func(string) error {
	return func(value string) error {
		if b.err != nil {
			return nil
		}
		if err := o.apply(b, value); err != nil {
			b.err = exit.Usagef("-%s %s: %w", o.letter, value, err)
		}
		b.given[o.letter] = true
		return nil
	}
}

func (b *builder) finish() (Layout, error) {
	if b.err != nil {
		return Layout{}, b.err
	}
	if len(b.given) == 0 {
		return Layout{}, exit.Usagef("no layout is given: write options such as -c 8 -S 4M")
	}
	layout := b.layout
	layout.Components = append(layout.Components, b.completed())
	if !layout.Progressive {
		layout.Components[0].End = EOF
	}
	if err := layout.validate(); err != nil {
		return Layout{}, err
	}
	return layout, nil
}

// completed returns the current component with what its options imply.
func (b *builder) completed() Component {
	c := b.current
	if c.OnMDT && !b.given["S"] && c.End != EOF {
		c.StripeBytes = c.End
	}
	if len(c.Targets) > 0 {
		c.Overstriped = c.Overstriped || repeats(c.Targets)
		if !b.given["c"] && !b.given["C"] {
			c.Count = len(c.Targets)
		}
	}
	return c
}

func (b *builder) openComponent(value string) error {
	end := int64(EOF)
	if value != "-1" && !strings.EqualFold(value, "eof") {
		var err error
		if end, err = parseSize(value); err != nil {
			return err
		}
	}
	if !b.layout.Progressive { // The first component also takes the options before its -E.
		b.layout.Progressive, b.current.End = true, end
		return nil
	}
	previous := b.completed()
	b.layout.Components = append(b.layout.Components, previous)
	b.current = Component{
		Start: previous.End, End: end, StripeBytes: previous.heritableSize(), Pool: previous.Pool,
		Count: max(b.current.Count, AllTargets), // Overstriping is not inherited.
	}
	clear(b.given)
	return nil
}

func (b *builder) setCount(value string) (err error) {
	b.current.Count, err = parseNumber(value)
	return err
}

func (b *builder) setOverstripeCount(value string) error {
	b.current.Overstriped = true
	return b.setCount(value)
}

func (b *builder) setSize(value string) (err error) {
	b.current.StripeBytes, err = parseSize(value)
	return err
}

func (b *builder) setFirstTarget(value string) error {
	index, err := parseNumber(value)
	if b.current.FirstTarget = nil; index != -1 {
		b.current.FirstTarget = &index
	}
	return err
}

func (b *builder) setPool(value string) error {
	if value == noPool {
		value = ""
	}
	b.current.Pool = value
	return nil
}

func (b *builder) setTargets(value string) error {
	for part := range strings.SplitSeq(value, ",") {
		from, to, isRange := strings.Cut(part, "-")
		if !isRange {
			to = from
		}
		first, firstErr := strconv.ParseUint(from, 0, 16)
		last, lastErr := strconv.ParseUint(to, 0, 16)
		if firstErr != nil || lastErr != nil || last < first {
			return errors.New("not a list of OSTs: write indexes and rising ranges, such as 3,0,2 or 0-7")
		}
		if len(b.current.Targets)+int(last-first) >= maxStripes {
			return fmt.Errorf("a list has at most %d OSTs", maxStripes)
		}
		for index := first; index <= last; index++ {
			b.current.Targets = append(b.current.Targets, int(index))
		}
	}
	return nil
}

func (b *builder) setKind(value string) error {
	if value != "mdt" && value != "raid0" {
		return errors.New("write raid0 or mdt")
	}
	if value == "mdt" { // lfs forgets an earlier size.
		b.current.OnMDT = true
		delete(b.given, "S")
	}
	return nil
}

// parseNumber reads 0x10 and 020 as 16, as lfs does. OSTs are named in hexadecimal.
func parseNumber(value string) (int, error) {
	number, err := strconv.ParseInt(value, 0, 32)
	if err != nil {
		return 0, errors.New("write a whole number, such as 8 or -1")
	}
	return int(number), nil
}

func parseSize(value string) (int64, error) {
	if number, err := strconv.ParseUint(value, 10, 64); err == nil && number < bareKiBBelow {
		return int64(number) * units.KiB, nil
	}
	return units.ParseBinarySize(value)
}
