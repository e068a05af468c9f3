package jobs

import (
	"embed"
	"io/fs"
	"path"
	"regexp"
	"strings"
)

// Builtin is an example job that is built in. Its name serves in place of a file's.
type Builtin struct {
	Name        string
	Description string
	Text        string // YAML
}

var descriptionLine = regexp.MustCompile(`(?m)^description: (.*)$`)

// Builtins lists the example jobs by name.
func Builtins() []Builtin {
	var builtins []Builtin
	names, _ := fs.Glob(examples, "examples/*.yaml") // Embedded files cannot fail.
	for _, name := range names {
		text, _ := examples.ReadFile(name)
		builtins = append(builtins, Builtin{
			Name: strings.TrimSuffix(path.Base(name), ".yaml"), Description: string(descriptionLine.FindSubmatch(text)[1]), Text: string(text),
		})
	}
	return builtins
}

//go:embed examples/*.yaml
var examples embed.FS
