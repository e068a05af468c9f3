package option

import (
	"errors"
	"fmt"
	"slices"

	"github.com/spf13/pflag"

	"github.com/mlior/mlior/internal/base/exit"
	"github.com/mlior/mlior/internal/base/lists"
	"github.com/mlior/mlior/internal/base/units"
	"github.com/mlior/mlior/internal/workload"
	"github.com/mlior/mlior/internal/workload/grammar"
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
	*grammar.Table
	test  Test
	extra *pflag.FlagSet
	suite Suite
	// settingsBytes is the text of the settings of all tests so far.
	settingsBytes int
}

func newParser(extra *pflag.FlagSet) *parser {
	if extra == nil {
		extra = pflag.NewFlagSet("", pflag.ContinueOnError)
	}
	p := &parser{test: defaults(), extra: extra}
	p.Table = grammar.NewTable(wording, slices.Concat(p.ownGroups(), moduleGroups(&p.test), []grammar.Group{p.retiredGroup()})...)
	for _, name := range dependent {
		p.Find(name).Dependent = true
	}
	return p
}

// IOR's data, offsets and stonewall counts are all defined by task, so a second thread in one would have no meaning.
var wording = grammar.Wording{
	Command: "mlior", Example: "-o FILE or -f SCRIPT",
	Threads: "IOR's tests have one thread in each rank, so start more ranks (--np N, or the launcher's -np), " +
		"or keep several transfers in flight with -a URING --iodepth N",
}

func (p *parser) nameScript(path string) error {
	if p.suite.Script = path; path == "" {
		return errors.New("-f needs the name of a script")
	}
	return nil
}

func (p *parser) flagDirectives(list string) error {
	if err := p.directives(list); err != nil {
		return fmt.Errorf("-O: %w", err)
	}
	return nil
}

// Parse reads a command line and the script that it names. Long flags that belong to extra,
// which may be nil, are set there. Its errors are bad input, or pflag.ErrHelp.
func Parse(args []string, extra *pflag.FlagSet) (*Suite, error) {
	p := newParser(extra)
	err := p.Read(args, p.extra)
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
	for _, name := range directNames {
		p.Find(name).Dependent = p.test.RandomOffset > 0
	}
	return p.Settings()
}

func (p *parser) warn(format string, args ...any) {
	const most = 100
	warning := fmt.Sprintf(format, args...)
	if len(p.suite.Warnings) < most && !slices.Contains(p.suite.Warnings, warning) {
		p.suite.Warnings = append(p.suite.Warnings, warning)
	}
}
