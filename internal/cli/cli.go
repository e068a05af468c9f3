// Package cli is the mlior command: its flags, tables and exit codes.
//
// Each workload's command is built from its entry in package kinds. Every other command is a
// file with a constructor. One that needs ranks calls app.onRanks; the rest just return their
// error, and run on the first rank alone.
package cli

import (
	"fmt"
	"io"
	"strings"

	"github.com/spf13/cobra"

	"github.com/mlior/mlior/internal/base/exit"
	"github.com/mlior/mlior/internal/base/lists"
	"github.com/mlior/mlior/internal/base/plain"
	"github.com/mlior/mlior/internal/base/version"
	"github.com/mlior/mlior/internal/workload/flagline"
	"github.com/mlior/mlior/internal/workload/kinds"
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
	// settled is set once the ranks have taken over the reporting of the outcome.
	settled bool
	// alone is set once the command is known to need no other rank.
	alone bool
}

var subcommands = []func(*app) *cobra.Command{
	newStripeCommand, newRunCommand, newEvaluateCommand, newReportCommand, newCompareCommand,
	newDarshanCommand, newDoctorCommand, newCompletionCommand,
}

// Main runs a command line, the program's name first, and returns the exit code.
func Main(command []string, stdout, stderr io.Writer) int {
	a := newApp(command, stdout, stderr)
	err := a.execute(command[1:])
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
// A link with the name of a tool, such as ior, stands for that tool's command.
func (a *app) execute(args []string) error {
	root := a.root()
	for _, kind := range kinds.All {
		if kind != kinds.Default && a.linkedAs(kind) {
			args = append([]string{string(kind.Name)}, args...)
		}
	}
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
	fmt.Fprintln(a.stderr, "mlior:", strings.Join(lists.Map(strings.Split(message, "\n"), plain.Line), "\n"))
}

func (a *app) root() *cobra.Command {
	root := a.workloadCommand(kinds.Default)
	root.Version = fmt.Sprintf("%s (commit %s)", version.Number, version.Commit())
	root.SilenceErrors, root.SilenceUsage = true, true
	root.Flags().Bool("version", false, "print the version") // Cobra's own would take -v.
	root.SetOut(a.stdout)
	root.SetErr(a.stderr)
	root.SetHelpCommand(a.adopt(newHelpCommand()))
	root.SetFlagErrorFunc(flagError)
	for _, build := range subcommands {
		root.AddCommand(a.adopt(build(a)))
	}
	for _, kind := range kinds.All {
		if kind != kinds.Default {
			root.AddCommand(a.adopt(a.workloadCommand(kind)))
		}
	}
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
			a.alone = c.Flags().Lookup("np") == nil
			if a.alone && !a.first() {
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
