package jobs

import (
	"embed"
	"io/fs"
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
func (c *Config) Builtins() []Builtin {
	var builtins []Builtin
	names, _ := fs.Glob(c.builtins, "*.yaml") // embedded files cannot fail
	for _, name := range names {
		text, _ := fs.ReadFile(c.builtins, name)
		builtins = append(builtins, Builtin{
			Name: strings.TrimSuffix(name, ".yaml"), Description: string(descriptionLine.FindSubmatch(text)[1]), Text: string(text),
		})
	}
	return builtins
}

//go:embed examples/*.yaml
var embedded embed.FS

// Builtins returns the built-in jobs, each as a file NAME.yaml.
func Builtins() fs.FS {
	files, _ := fs.Sub(embedded, "examples") // it fails only for a malformed name
	return files
}
