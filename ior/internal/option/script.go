package option

import (
	"fmt"
	"strings"

	"github.com/mlior/mlior/internal/base/textfile"
	"github.com/mlior/mlior/internal/workload/grammar"
)

func (p *parser) scriptFile() error {
	script, err := textfile.Read(p.suite.Script)
	if err != nil {
		return fmt.Errorf("-f: %w", err)
	}
	return p.script(string(script))
}

// script runs the lines between IOR START and IOR STOP.
func (p *parser) script(script string) error {
	started, open, number := false, true, 0 // open: there are settings that no RUN has ended
	for line := range strings.Lines(script) {
		number++
		code, _, _ := strings.Cut(line, "#")
		var err error
		switch keyword := strings.ToUpper(strings.Join(strings.Fields(code), " ")); {
		case keyword == "IOR START":
			started = true
		case !started || keyword == "":
		case keyword == "IOR STOP":
			return p.atLine(number, p.endScript(open))
		case keyword == "RUN":
			err, open = p.endScriptTest(), false
		default:
			err, open = p.directives(line), true
		}
		if err != nil {
			return p.atLine(number, err)
		}
	}
	if !started {
		return fmt.Errorf("-f %s: the script has no line IOR START: put one before its first directive", grammar.Shown(p.suite.Script))
	}
	return p.atLine(number, p.endScript(open))
}

func (p *parser) endScript(open bool) error {
	if open {
		return p.endScriptTest()
	}
	return nil
}

func (p *parser) endScriptTest() error {
	if err := p.endTest(); err != nil {
		return fmt.Errorf("test %d: %w", len(p.suite.Tests), err)
	}
	return nil
}

func (p *parser) atLine(number int, err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("%s:%d: %w", p.suite.Script, number, err)
}
