package option

import (
	"errors"
	"math"

	"github.com/spf13/pflag"

	"github.com/mlior/mlior/internal/workload"
	"github.com/mlior/mlior/internal/workload/grammar"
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
	return &Draft{p.Flags("ior"), p}
}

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
		grammar.Fill(p.Table, "random-offset-seed", &t.OffsetSeed, 1) // Every system then gets the same order.
	}
	grammar.Fill(p.Table, "dir", &t.Dir, point.ShownDir)
	if err := p.endTest(); err != nil {
		return nil, err
	}
	p.suite.Tests[0].Dir, p.suite.Format = point.Dir, t.Format
	return &p.suite, nil
}

func (p *parser) fillPhases() {
	t := &p.test
	grammar.Fill(p.Table, "write-file", &t.Write, true)
	grammar.Fill(p.Table, "read-file", &t.Read, true)
	grammar.Fill(p.Table, "check-read", &t.CheckRead, t.Read)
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
	case !p.Find("block-size").Given:
		grammar.Fill(p.Table, "block-size", &t.Block, t.Transfer*wholeUnits(bytesPerRank/float64(max(t.Segments, 1)), t.Transfer))
	case !p.Find("segment-count").Given:
		grammar.Fill(p.Table, "segment-count", &t.Segments, wholeUnits(bytesPerRank, t.Block))
	default:
		return errors.New("the step has a size, and block-size and segment-count also set the size: leave one of them out")
	}
	return nil
}
