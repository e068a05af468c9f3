package option

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"github.com/spf13/pflag"

	"github.com/mlior/mlior/internal/base/exit"
	"github.com/mlior/mlior/internal/base/lists"
	"github.com/mlior/mlior/internal/base/units"
	"github.com/mlior/mlior/internal/workload"
	"github.com/mlior/mlior/result"
)

// Suite is everything that one command line asks for.
type Suite struct {
	Tests       []Test
	Script      string
	Format      Format
	SummaryFile string
	// AsIOR says that the program was run under IOR's name, which the report then begins with.
	AsIOR bool
	// Warnings are about input that was accepted, but not quite as it was written.
	Warnings []string
}

// parser holds the test that options are being applied to.
type parser struct {
	test     Test
	groups   []group
	options  []*definition
	byKey    map[string]*definition
	byLetter map[string]*definition
	extra    *pflag.FlagSet
	suite    Suite
	// settingsBytes is the text of the settings of all tests so far.
	settingsBytes int
}

func newParser(extra *pflag.FlagSet) *parser {
	if extra == nil {
		extra = pflag.NewFlagSet("", pflag.ContinueOnError)
	}
	p := &parser{test: defaults(), extra: extra, byKey: map[string]*definition{}, byLetter: map[string]*definition{}}
	p.groups = slices.Concat(ownGroups(&p.test), moduleGroups(&p.test), []group{p.retiredGroup()})
	for _, group := range p.groups {
		p.options = append(p.options, group.options...)
	}
	for _, option := range p.options {
		option.initial = option.value.String()
		for _, spelling := range option.spellings() {
			p.byKey[key(spelling)] = option
		}
		if option.letter != "" {
			p.byLetter[option.letter] = option
		}
	}
	return p
}

// Parse reads a command line and the script that it names. Long flags that belong to extra,
// which may be nil, are set there. Its errors are bad input, or pflag.ErrHelp.
func Parse(args []string, extra *pflag.FlagSet) (*Suite, error) {
	p := newParser(extra)
	err := p.commandLine(args)
	switch {
	case err != nil:
	case p.suite.Script != "":
		err = p.scriptFile()
	default:
		err = p.endTest()
	}
	if errors.Is(err, pflag.ErrHelp) {
		return nil, pflag.ErrHelp
	}
	if err != nil {
		return nil, exit.With(exit.Usage, err)
	}
	p.suite.Format, p.suite.SummaryFile = p.test.Format, p.test.SummaryFile
	return &p.suite, nil
}

func (p *parser) find(spelling string) *definition { return p.byKey[key(spelling)] }

// key is a spelling without what users vary.
func key(spelling string) string {
	return strings.Map(func(r rune) rune {
		if r == '-' || r == '_' {
			return -1
		}
		return unicode.ToLower(r)
	}, spelling)
}

// endTest adds a copy of the settings so far to the suite.
func (p *parser) endTest() error {
	if len(p.suite.Tests) == maxTests {
		return fmt.Errorf("more than the limit of %d tests: split the script", maxTests)
	}
	test := p.test
	test.Settings, test.asGiven = p.settings(), new(p.test)
	p.settingsBytes += lists.Sum(test.Settings, func(setting result.Option) int { return len(setting.Value) })
	if int64(p.settingsBytes) > workload.MaxSettingsBytes {
		return fmt.Errorf("the settings of all tests together pass the limit of %s: shorten the long values, or split the script", units.Bytes(workload.MaxSettingsBytes))
	}
	test.complete(p.warn)
	if err := test.validate(); err != nil {
		return err
	}
	test.preferDirect()
	p.suite.Tests = append(p.suite.Tests, test)
	return nil
}

func (p *parser) settings() []result.Option {
	settings := []result.Option{}
	for _, option := range p.options {
		if option.changed() || option.given && p.test.RandomOffset > 0 && slices.Contains(directNames, option.name) {
			settings = append(settings, result.Option{Name: option.name, Value: option.value.String()})
		}
	}
	return settings
}

func (p *parser) warn(format string, args ...any) {
	const most = 100
	warning := fmt.Sprintf(format, args...)
	if len(p.suite.Warnings) < most && !slices.Contains(p.suite.Warnings, warning) {
		p.suite.Warnings = append(p.suite.Warnings, warning)
	}
}

func (d *definition) spellings() []string {
	return slices.DeleteFunc(append([]string{d.name, d.directive, d.long}, d.also...), func(s string) bool { return s == "" })
}

func (d *definition) isSwitch() bool {
	return d.value.Type() == kindSwitch || d.value.Type() == kindCounter
}

func (d *definition) changed() bool {
	return d.given && (d.value.String() != d.initial || slices.Contains(dependent, d.name))
}

func (d *definition) set(value string) error {
	if len(value) > maxValue || strings.ContainsRune(value, 0) {
		return fmt.Errorf("a value must be text of at most %d bytes", maxValue)
	}
	d.given = true
	return d.value.Set(value)
}

// bareValue is what a switch gets when it is used with no value.
func (d *definition) bareValue() string {
	if levels, ok := d.value.(counter); ok {
		return levels.raised()
	}
	return "1"
}

// apply sets an option and blames the spelling that the user typed.
func (d *definition) apply(typed, value string) error {
	return blame(typed, value, d.set(value))
}

func blame(typed, value string, err error) error {
	if err == nil {
		return nil
	}
	if !strings.HasSuffix(typed, "=") {
		typed += " "
	}
	return fmt.Errorf("%s%s: %w", typed, shown(value), err)
}

// shown is the user's text as a message may hold it: short, and quoted unless it is plain.
func shown(text string) string {
	const longest = 200
	if len(text) > longest {
		text = strings.ToValidUTF8(text[:longest], "") + "..."
	}
	if quoted := strconv.Quote(text); text == "" || quoted[1:len(quoted)-1] != text || strings.Contains(text, " ") {
		return quoted
	}
	return text
}
