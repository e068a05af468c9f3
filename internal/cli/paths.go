package cli

import (
	"errors"
	"os"
	"path/filepath"
	"syscall"

	"github.com/mlior/mlior/internal/base/exit"
	"github.com/mlior/mlior/internal/base/oserror"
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

// makeOut makes the folder of --out and any that are missing above it. Even with an error it
// returns a function, which removes those of the new folders that are still empty.
func makeOut(folder string) (removeIfEmpty func(), err error) {
	stays := workdir.Nearest(filepath.Clean(folder))
	if err = os.MkdirAll(folder, 0o777); err != nil {
		err = exit.Usagef("--out %s: cannot make the folder: %w", folder, oserror.Cause(err))
	}
	return func() {
		for path := filepath.Clean(folder); path != stays && syscall.Rmdir(path) == nil; {
			path = filepath.Dir(path)
		}
	}, err
}
