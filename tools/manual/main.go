// Manual makes the command reference, the man page and the shell completions from the
// commands' own definitions.
package main

import (
	"bytes"
	"errors"
	"flag"
	"fmt"
	"io"
	"log"
	"os"
	"path/filepath"
	"strings"

	"github.com/cpuguy83/go-md2man/v2/md2man"
	"github.com/spf13/cobra"

	"github.com/mlior/mlior/internal/base/version"
	"github.com/mlior/mlior/internal/cli"
)

const manHead = `mlior 1 "" "mlior %s" "User Commands"
==

# NAME
mlior - parallel I/O and model-checkpoint benchmark

# SYNOPSIS
**mlior** [*IOR options*]

**mlior** *command* [*flags*]

# DESCRIPTION
With IOR's options, mlior does what IOR does. Its commands emulate checkpoints and training
reads, set striping, and turn runs into a report. Start it with mpirun, mpiexec or srun, or
use **--np** for ranks inside one process.

%s
# COMMANDS
%s
# EXIT STATUS
0: done. 1: the run failed. 2: bad flags or input. 3: data did not verify.
4: a rule or requirement is not met. 128+n: stopped by signal n.

# FILES
The manual is in share/doc/mlior.
`

func main() {
	log.SetFlags(0)
	referencePath := flag.String("reference", "", "write the command reference to this file")
	shareDir := flag.String("share", "", "write the man page and completions under this folder")
	flag.Parse()
	if *referencePath != "" {
		if err := write(*referencePath, []byte(reference())); err != nil {
			log.Fatal(err)
		}
	}
	if *shareDir != "" {
		if err := writeShare(*shareDir); err != nil {
			log.Fatal(err)
		}
	}
}

func reference() string {
	return "# Commands\n\nEach command's `--help`; `make docs` makes this page. `mlior [IOR options]` has [its own](ior-options.md).\n\n" +
		sections(cli.Root())
}

func sections(parent *cobra.Command) string {
	var all []string
	for _, command := range parent.Commands() {
		if command.HasSubCommands() {
			all = append(all, sections(command))
		} else if command.IsAvailableCommand() {
			all = append(all, "## "+command.CommandPath()+"\n\n"+help(command.CommandPath()))
		}
	}
	return strings.Join(all, "\n")
}

func help(commandPath string) string {
	var text strings.Builder
	cli.Main(append(strings.Fields(commandPath), "--help"), &text, io.Discard)
	return "```text\n" + text.String() + "```\n"
}

func writeShare(dir string) error {
	root := cli.Root()
	var bash, zsh, fish bytes.Buffer
	return errors.Join(
		root.GenBashCompletionV2(&bash, true), root.GenZshCompletion(&zsh), root.GenFishCompletion(&fish, true),
		write(filepath.Join(dir, "bash-completion/completions/mlior"), bash.Bytes()),
		write(filepath.Join(dir, "zsh/site-functions/_mlior"), zsh.Bytes()),
		write(filepath.Join(dir, "fish/vendor_completions.d/mlior.fish"), fish.Bytes()),
		write(filepath.Join(dir, "man/man1/mlior.1"), md2man.Render(fmt.Appendf(nil, manHead, version.Number, help("mlior"), sections(root)))),
	)
}

func write(path string, data []byte) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		return err
	}
	return os.WriteFile(path, data, 0o644)
}
