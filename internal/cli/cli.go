// Package cli is the mlior command: its flags, tables and exit codes.
//
// Each command is a file with a constructor. A command that runs a workload
// adds runFlags and calls app.runWorkload; one with a flow of its own calls app.onRanks.
// Any other command just returns its error, and runs on the first rank alone.
package cli

import (
	"fmt"
	"io"
	"strings"

	"github.com/spf13/cobra"

	"github.com/mlior/mlior/internal/base/exit"
	"github.com/mlior/mlior/internal/base/plain"
	"github.com/mlior/mlior/internal/base/version"
	"github.com/mlior/mlior/internal/workload/flagline"
	"github.com/mlior/mlior/mpi"
)

// app is one invocation.
type app struct {
	command []string // the program's name and its arguments
	// stdout is silent on all ranks but the first. stderr is every rank's own.
	stdout   *output
	stderr   io.Writer
	launch   mpi.Launch
	launched bool
	// settled is set once the outcome has been reported, or is known to need no other rank.
	settled, alone bool
}

var subcommands = []func(*app) *cobra.Command{
	newCheckpointCommand, newDatasetCommand, newTrainCommand, newStripeCommand, newRunCommand,
	newEvaluateCommand, newReportCommand, newCompareCommand, newDarshanCommand, newDoctorCommand,
	newCompletionCommand,
}

// Main runs a command line, the program's name first, and returns the exit code.
func Main(command []string, stdout, stderr io.Writer) int {
	a := newApp(command, stdout, stderr)
	root := a.root()
	err := execute(root, command[1:])
	if err == nil {
		err = a.stdout.failure()
	}
	if err == nil || a.settled {
		return exit.Code(err)
	}
	if a.launched && !a.alone {
		// Other ranks may have met no error, and would wait in MPI for this one.
		return exit.Code(a.join(mpi.Options{}, err, nil))
	}
	a.complain(err)
	return exit.Code(err)
}

// execute lets only the first word name a command: in "mlior -w -o report" the last is a file.
func execute(root *cobra.Command, args []string) error {
	if len(args) == 0 || strings.HasPrefix(args[0], "-") {
		return root.RunE(root, args)
	}
	root.SetArgs(args)
	return root.Execute()
}

func newApp(command []string, stdout, stderr io.Writer) *app {
	a := &app{command: command, stderr: stderr}
	a.launch, a.launched = mpi.Launcher()
	if !a.first() {
		stdout = io.Discard
	}
	a.stdout = newOutput(stdout)
	return a
}

// Root returns the command tree, for generating documentation.
func Root() *cobra.Command { return newApp([]string{"mlior"}, io.Discard, io.Discard).root() }

// first reports whether this process holds rank 0.
func (a *app) first() bool { return !a.launched || a.launch.Rank == 0 }

// complain prints an error once for the whole job.
func (a *app) complain(err error) {
	if err != nil && a.first() {
		a.say(err.Error())
	}
}

// say prints a message on standard error. Names inside it cannot steer the terminal.
func (a *app) say(message string) {
	lines := strings.Split(message, "\n")
	for i := range lines {
		lines[i] = plain.Line(lines[i])
	}
	fmt.Fprintln(a.stderr, "mlior:", strings.Join(lines, "\n"))
}

func (a *app) root() *cobra.Command {
	root := &cobra.Command{
		Use:           "mlior",
		Short:         "Parallel I/O and model-checkpoint benchmark",
		Version:       fmt.Sprintf("%s (commit %s)", version.Number, version.Commit()),
		SilenceErrors: true, SilenceUsage: true,
	}
	root.SetOut(a.stdout)
	root.SetErr(a.stderr)
	root.SetHelpFunc(printHelp)
	root.SetHelpCommand(a.adopt(newHelpCommand()))
	root.SetFlagErrorFunc(flagError)
	for _, build := range subcommands {
		root.AddCommand(a.adopt(build(a)))
	}
	addIORForm(a, root)
	return root
}

// adopt makes a subcommand's argument errors exit 2, and keeps a command that needs no
// ranks from running once for each.
func (a *app) adopt(command *cobra.Command) *cobra.Command {
	command.Flags().SortFlags = false
	flagline.Decimal(command.Flags())
	if check := command.Args; check != nil {
		command.Args = explainArguments(check)
	}
	if run := command.RunE; run != nil {
		command.RunE = func(c *cobra.Command, args []string) error {
			if a.alone = c.Flags().Lookup("np") == nil; a.alone && !a.first() {
				return nil
			}
			if err := a.reachFolder(c.Flags()); err != nil {
				return err
			}
			return run(c, args)
		}
	}
	for _, child := range command.Commands() {
		a.adopt(child)
	}
	return command
}
