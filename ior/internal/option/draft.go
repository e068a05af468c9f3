package option

import (
	"cmp"
	"errors"
	"math"

	"github.com/spf13/pflag"

	"github.com/mlior/mlior/internal/workload"
)

// Draft is one test whose options a job sets by name.
type Draft struct {
	// Flags holds the options as long flags. Its Lookup takes any spelling: block-size, blockSize or b.
	Flags  *pflag.FlagSet
	parser *parser
}

// NewDraft returns a test with the defaults.
func NewDraft() *Draft {
	p := newParser(nil)
	flags := pflag.NewFlagSet("ior", pflag.ContinueOnError)
	flags.SortFlags = false
	flags.SetNormalizeFunc(func(_ *pflag.FlagSet, spelling string) pflag.NormalizedName {
		if option := cmp.Or(p.byLetter[spelling], p.find(spelling)); option != nil {
			spelling = option.name
		}
		return pflag.NormalizedName(spelling)
	})
	for _, option := range p.options {
		if !option.retired {
			flags.Var(asFlag{option.value, option}, option.name, option.usage)
		}
	}
	return &Draft{flags, p}
}

// asFlag sets an option as the command line does, so that it counts as given.
type asFlag struct {
	pflag.Value
	option *definition
}

func (f asFlag) Set(text string) error { return f.option.set(text) }

// Fit sizes the test, and makes it write its data and verify it wherever the options are silent.
func (d *Draft) Fit(point workload.Point) (*Suite, error) {
	p, t := d.parser, &d.parser.test
	if err := p.fitSize(point.BytesPerRank); err != nil {
		return nil, err
	}
	if p.fillPhases(); !t.Write {
		return nil, errors.New("write-file is off, but each point starts in an empty folder: leave it out")
	}
	if t.RandomOffset > 0 {
		fill(p, "random-offset-seed", &t.OffsetSeed, 1) // Every system then gets the same order.
	}
	fill(p, "dir", &t.Dir, point.ShownDir)
	if err := p.endTest(); err != nil {
		return nil, err
	}
	p.suite.Tests[0].Dir, p.suite.Format = point.Dir, t.Format
	return &p.suite, nil
}

func (p *parser) fillPhases() {
	t := &p.test
	fill(p, "write-file", &t.Write, true)
	fill(p, "read-file", &t.Read, true)
	fill(p, "check-read", &t.CheckRead, t.Read)
}

// Idle is Test.Idle for the test that Fit would make.
func (d *Draft) Idle(name string) string {
	d.parser.fillPhases()
	test := d.parser.test
	test.Settings = d.parser.settings()
	test.complete(d.parser.warn)
	return test.Idle(name)
}

func (p *parser) fitSize(bytesPerRank float64) error {
	t := &p.test
	// A unit of 0 is refused later, with the rest of the test.
	wholeUnits := func(bytes float64, unit int64) int64 { return max(1, int64(math.Ceil(bytes/float64(max(unit, 1))))) }
	switch {
	case bytesPerRank == 0:
	case !p.find("block-size").given:
		fill(p, "block-size", &t.Block, t.Transfer*wholeUnits(bytesPerRank/float64(max(t.Segments, 1)), t.Transfer))
	case !p.find("segment-count").given:
		fill(p, "segment-count", &t.Segments, wholeUnits(bytesPerRank, t.Block))
	default:
		return errors.New("the step has a size, and block-size and segment-count also set the size: leave one of them out")
	}
	return nil
}

// fill gives an option a value, as if the user had, unless the user has.
func fill[T any](p *parser, name string, field *T, value T) {
	if option := p.find(name); !option.given {
		*field, option.given = value, true
	}
}
