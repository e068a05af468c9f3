package jobs

import (
	"embed"
	"io/fs"
	"path"
	"regexp"
	"strings"
)

//go:embed examples/*.yaml
var exampleFiles embed.FS

// Builtin is an example job that is built in. Load takes its name in place of a file's.
type Builtin struct {
	Name        string
	Description string
	Text        string // YAML
}

var descriptionLine = regexp.MustCompile(`(?m)^description: (.*)$`)

// Builtins lists the example jobs by name.
func Builtins() []Builtin {
	var builtins []Builtin
	names, _ := fs.Glob(exampleFiles, "examples/*.yaml") // embedded files cannot fail
	for _, name := range names {
		text, _ := exampleFiles.ReadFile(name)
		builtins = append(builtins, Builtin{
			Name: strings.TrimSuffix(path.Base(name), ".yaml"), Description: string(descriptionLine.FindSubmatch(text)[1]), Text: string(text),
		})
	}
	return builtins
}
