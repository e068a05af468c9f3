package option

import (
	"fmt"
	"slices"
	"strings"

	"github.com/mlior/mlior/internal/base/plain"
)

// steering describes the flags that are not options of a test.
var steering = group{"Scripts and directives", []*definition{
	{letter: scriptLetter, takes: "SCRIPT", usage: "run the tests of a script; the flags give its starting values"},
	{letter: directivesLetter, takes: "NAME=VALUE,...", usage: "set options by name, as a script does"},
}}

func documented() []group { return slices.Insert(newParser(nil).groups, 1, steering) }

// flagForms returns the option's letter and long flag, those that it has.
func (d *definition) flagForms() []string {
	var forms []string
	if d.letter != "" {
		forms = append(forms, "-"+d.letter)
	}
	if d.name != "" && !d.retired {
		forms = append(forms, "--"+d.name)
	}
	if d.long != "" && d.long != d.name {
		forms = append(forms, "--"+d.long)
	}
	return forms
}

// shownDefault is "" for a default that means off.
func (d *definition) shownDefault() string {
	if d.initial == "0" || d.initial == "false" || strings.Contains(d.usage, "default") {
		return ""
	}
	return d.initial
}

// Help lists every option under its heading, for a terminal.
func Help() string {
	var text strings.Builder
	for _, group := range documented() {
		var rows [][]string
		for _, option := range group.options {
			forms := option.flagForms()
			if option.retired {
				forms = append(forms, "-O "+option.directive)
			}
			usage, indent := option.usage, ""
			if value := option.shownDefault(); value != "" {
				usage += " (default " + value + ")"
			}
			if option.letter == "" {
				indent = "    "
			}
			rows = append(rows, []string{"  " + indent + strings.Join(forms[:min(len(forms), 2)], ", ") + " " + option.takes, usage})
		}
		fmt.Fprintf(&text, "%s:\n%s\n\n", group.title, strings.Join(plain.Table(rows), "\n"))
	}
	return text.String()
}
