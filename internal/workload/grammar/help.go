package grammar

import (
	"fmt"
	"strings"

	"github.com/mlior/mlior/internal/base/plain"
)

// FlagForms returns the option's letter and long flags, those that it has.
func (o *Option) FlagForms() []string {
	var forms []string
	if o.Letter != "" {
		forms = append(forms, "-"+o.Letter)
	}
	if o.Name != "" && !o.Retired {
		forms = append(forms, "--"+o.Name)
	}
	if o.Long != "" && o.Long != o.Name {
		forms = append(forms, "--"+o.Long)
	}
	return forms
}

// ShownDefault is "" for a default that means off, or that the usage explains.
func (o *Option) ShownDefault() string {
	if o.Initial == "0" || o.Initial == "false" || strings.Contains(o.Usage, "default") {
		return ""
	}
	return o.Initial
}

// Help lists every option under its heading, for a terminal.
func (t *Table) Help() string {
	var text strings.Builder
	for _, group := range t.Groups {
		var rows [][]string
		for _, option := range group.Options {
			forms := option.FlagForms()
			if option.Retired && option.Directive != "" {
				forms = append(forms, "-O "+option.Directive)
			}
			usage, indent := option.Usage, ""
			if value := option.ShownDefault(); value != "" {
				usage += " (default " + value + ")"
			}
			if option.Letter == "" {
				indent = "    "
			}
			rows = append(rows, []string{"  " + indent + strings.Join(forms[:min(len(forms), 2)], ", ") + " " + option.Takes, usage})
		}
		fmt.Fprintf(&text, "%s:\n%s\n\n", group.Title, strings.Join(plain.Table(rows), "\n"))
	}
	return text.String()
}
