// Package grammar reads command lines as IOR and mdtest do, from a table of options. The same
// table gives a job its flags, a result its options, and the command its help.
package grammar

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"github.com/spf13/pflag"

	"github.com/mlior/mlior/internal/base/shellwords"
	"github.com/mlior/mlior/result"
)

// maxValue is the most bytes that an option's value may have.
const maxValue = 64 * 1024

// Option is one setting. Each of its spellings works as a long flag, whatever the letter case,
// dashes and underscores.
type Option struct {
	Name      string // mlior's long flag, and the key in job and result files
	Letter    string
	Directive string   // IOR's, if it has one
	Long      string   // the other tool's long flag, if it has one
	Also      []string // other spellings
	Value     pflag.Value
	Takes     string // what stands for the value in help
	Usage     string
	Retired   bool // an old spelling that has no long flag
	// Dependent says that the default depends on other options, so giving any value counts.
	Dependent bool
	// Bare is the value of a letter that was a switch in an older version, when no value follows it.
	Bare string
	// Steer stands in place of Value, for a letter that sets no option itself.
	Steer func(value string) error

	Initial string // the default, as Value prints it
	Given   bool
}

// Group is the options under one heading.
type Group struct {
	Title   string
	Options []*Option
}

// Wording is what a table's messages say of its own command.
type Wording struct {
	Command string // whose help lists the options
	Example string // of a flag with its value
	Threads string // what to do in place of --threads
}

// Table is a command's options, bound to the values that they set.
type Table struct {
	Groups []Group
	// Options leaves out the letters that only steer.
	Options []*Option

	wording  Wording
	byKey    map[string]*Option
	byLetter map[string]*Option
}

// NewTable takes the present values of the options as their defaults.
func NewTable(wording Wording, groups ...Group) *Table {
	t := &Table{Groups: groups, wording: wording, byKey: map[string]*Option{}, byLetter: map[string]*Option{}}
	for _, group := range groups {
		for _, option := range group.Options {
			if option.Letter != "" {
				t.byLetter[option.Letter] = option
			}
			for _, spelling := range option.Spellings() {
				t.byKey[Key(spelling)] = option
			}
			if option.Steer == nil {
				option.Initial, t.Options = option.Value.String(), append(t.Options, option)
			}
		}
	}
	return t
}

// Find returns the option of any spelling but a letter, or nil.
func (t *Table) Find(spelling string) *Option { return t.byKey[Key(spelling)] }

// ByLetter returns the option of a letter, or nil.
func (t *Table) ByLetter(letter string) *Option { return t.byLetter[letter] }

// IsLetter reports whether a letter is a flag.
func (t *Table) IsLetter(letter string) bool {
	return t.byLetter[letter] != nil || letter == helpLetter
}

// Key is a spelling without what users vary.
func Key(spelling string) string {
	return strings.Map(func(r rune) rune {
		if r == '-' || r == '_' {
			return -1
		}
		return unicode.ToLower(r)
	}, spelling)
}

// Settings lists the options that were changed.
func (t *Table) Settings() []result.Option {
	settings := []result.Option{}
	for _, option := range t.Options {
		if option.Changed() {
			settings = append(settings, result.Option{Name: option.Name, Value: option.Value.String()})
		}
	}
	return settings
}

// Command spells the options that were given as a command line, quoted for a shell.
func (t *Table) Command() string {
	words := strings.Fields(t.wording.Command)
	for _, option := range t.Options {
		if option.Given {
			words = append(words, option.Words(option.Name)...)
		}
	}
	return shellwords.Join(words...)
}

// Flags gives the options as long flags, for a job to set. Its Lookup takes any spelling:
// block-size, blockSize or b.
func (t *Table) Flags(name string) *pflag.FlagSet {
	flags := pflag.NewFlagSet(name, pflag.ContinueOnError)
	flags.SortFlags = false
	flags.SetNormalizeFunc(func(_ *pflag.FlagSet, spelling string) pflag.NormalizedName {
		if option := cmp.Or(t.byLetter[spelling], t.Find(spelling)); option != nil {
			spelling = cmp.Or(option.Name, spelling)
		}
		return pflag.NormalizedName(spelling)
	})
	for _, option := range t.Options {
		if !option.Retired {
			flags.Var(asFlag{option.Value, option}, option.Name, option.Usage)
		}
	}
	return flags
}

// asFlag sets an option as the command line does, so that it counts as given.
type asFlag struct {
	pflag.Value
	option *Option
}

func (f asFlag) Set(text string) error { return f.option.Set(text) }

// Fill gives an option a value, as if the user had, unless the user has.
func Fill[T any](t *Table, name string, field *T, value T) {
	if option := t.Find(name); !option.Given {
		*field, option.Given = value, true
	}
}

// Imported takes the options that other packages define as flags.
func Imported(adders ...func(*pflag.FlagSet)) []*Option {
	flags := pflag.NewFlagSet("", pflag.ContinueOnError)
	flags.SortFlags = false
	for _, add := range adders {
		add(flags)
	}
	var options []*Option
	flags.VisitAll(func(flag *pflag.Flag) {
		option := &Option{Name: flag.Name, Value: flag.Value}
		option.Takes, option.Usage = pflag.UnquoteUsage(flag)
		option.Takes = strings.ToUpper(strings.Replace(option.Takes, KindInteger, "N", 1))
		if flag.Value.Type() == KindSwitch {
			option.Value = importedSwitch{flag.Value}
		}
		options = append(options, option)
	})
	return options
}

// importedSwitch reads another package's switch as every other switch is read.
type importedSwitch struct{ pflag.Value }

func (s importedSwitch) Set(text string) error {
	on, err := ParseSwitch(text)
	if err != nil {
		return err
	}
	return s.Value.Set(strconv.FormatBool(on))
}

// Spellings lists the option's names, without its letter.
func (o *Option) Spellings() []string {
	return slices.DeleteFunc(append([]string{o.Name, o.Directive, o.Long}, o.Also...), func(s string) bool { return s == "" })
}

// IsSwitch reports whether the option needs no value.
func (o *Option) IsSwitch() bool {
	return o.Steer == nil && (o.Value.Type() == KindSwitch || o.Value.Type() == kindCounter)
}

// Changed reports whether the option was given to some effect.
func (o *Option) Changed() bool { return o.Given && (o.Value.String() != o.Initial || o.Dependent) }

// Set gives the option a value.
func (o *Option) Set(value string) error {
	if len(value) > maxValue || strings.ContainsRune(value, 0) {
		return fmt.Errorf("a value must be text of at most %d bytes", maxValue)
	}
	o.Given = true
	return o.Value.Set(value)
}

// Apply is Set, with an error that blames the spelling that the user typed.
func (o *Option) Apply(typed, value string) error {
	if o.Steer != nil {
		return o.Steer(value)
	}
	return blame(typed, value, o.Set(value))
}

// bareValue is what a switch gets when it is used with no value.
func (o *Option) bareValue() string {
	if levels, ok := o.Value.(counter); ok {
		return levels.raised()
	}
	return "1"
}

// Words spells the option's setting with its letter, or else as the long flag.
func (o *Option) Words(long string) []string {
	value, flag := o.Value.String(), o.Flag(long)
	switch {
	case o.IsSwitch() && (value == "true" || value == "1"):
		return []string{flag}
	case o.IsSwitch() || strings.HasPrefix(flag, "--"):
		return []string{flag + "=" + value}
	}
	return []string{flag, value}
}

// Flag is the option's letter, or else the long flag. The letters of back ends' options are IOR 3's alone.
func (o *Option) Flag(long string) string {
	if o.Letter != "" && !strings.Contains(o.Name, ".") {
		return "-" + o.Letter
	}
	return "--" + long
}

func blame(typed, value string, err error) error {
	if err == nil {
		return nil
	}
	if !strings.HasSuffix(typed, "=") {
		typed += " "
	}
	return fmt.Errorf("%s%s: %w", typed, Shown(value), err)
}

// Shown is the user's text as a message may hold it: short, and quoted unless it is plain.
func Shown(text string) string {
	const longest = 200
	if len(text) > longest {
		text = strings.ToValidUTF8(text[:longest], "") + "..."
	}
	if quoted := strconv.Quote(text); text == "" || quoted[1:len(quoted)-1] != text || strings.Contains(text, " ") {
		return quoted
	}
	return text
}
