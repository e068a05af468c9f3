package cli

import (
	"errors"
	"os"

	"github.com/mlior/mlior/internal/target/workdir"
)

// outputPath is a flag that names a file for a run's figures. It refuses an empty path now,
// not after the run: that usually comes from an unset shell variable.
type outputPath string

func (p *outputPath) Set(text string) error {
	switch text {
	case "":
		return errors.New("name a file, or leave the flag out")
	case "-":
		return errors.New("it cannot go to standard output, which carries the run's text; name a file")
	}
	*p = outputPath(text)
	return nil
}

func (p outputPath) String() string { return string(p) }
func (outputPath) Type() string     { return "string" }

// namesOneFile reports whether two paths lead to one file, which need not exist yet.
func namesOneFile(a, b string) bool {
	first, _ := os.Stat(a)
	second, _ := os.Stat(b)
	return os.SameFile(first, second) || (workdir.Holds(a, b) && workdir.Holds(b, a))
}
