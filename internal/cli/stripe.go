package cli

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"github.com/mlior/mlior/internal/base/exit"
	"github.com/mlior/mlior/internal/base/plain"
	"github.com/mlior/mlior/internal/base/suggest"
	"github.com/mlior/mlior/internal/cli/stripeview"
	"github.com/mlior/mlior/result"
	"github.com/mlior/mlior/striping"
)

func newStripeCommand(a *app) *cobra.Command {
	command := &cobra.Command{
		Use:   "stripe",
		Short: "Set and read Lustre and BeeGFS layouts, in lfs setstripe syntax",
		Example: `  mlior stripe set -c 8 -S 4M /lustre/scratch/run
  mlior stripe get /lustre/scratch/run/testFile`,
		RunE: func(_ *cobra.Command, args []string) error {
			if len(args) == 0 {
				return exit.Usagef("stripe needs set or get; see mlior stripe --help")
			}
			return exit.Usagef("stripe has set and get, but no %q%s", args[0], suggest.Hint(args[0], []string{"set", "get"}))
		},
	}
	command.AddCommand(newStripeSetCommand(a), newStripeGetCommand(a))
	return command
}

// stripeSetter is one use of mlior stripe set.
type stripeSetter struct {
	*app
	dryRun, hex, remove bool
}

func newStripeSetCommand(a *app) *cobra.Command {
	setter := stripeSetter{app: a}
	command := &cobra.Command{
		Use:   "set [lfs setstripe options] PATH",
		Short: "Create a file with a layout, or give a folder its default",
		Long: "Create an empty file with a layout, or give a Lustre folder the layout of its new files.\n" +
			"The layout is read back and printed. A file that exists is never touched.",
		Example: `  mlior stripe set -c 8 -S 4M /lustre/scratch/shared.dat
  mlior stripe set -E 1G -c 1 -E -1 -c -1 /lustre/scratch/run
  mlior stripe set --dry-run --hex -c 2 -S 1M -p flash shared.dat`,
		DisableFlagsInUseLine: true,
	}
	flags := command.Flags()
	finish := striping.AddFlags(flags)
	flags.BoolVarP(&setter.remove, "delete", "d", false, "remove a folder's default layout")
	flags.BoolVar(&setter.dryRun, "dry-run", false, "print the layout once it is checked, and change nothing")
	flags.BoolVar(&setter.hex, "hex", false, "with --dry-run, print Lustre's request as one line of hex, on any file system")
	command.RunE = func(_ *cobra.Command, args []string) error {
		asked, err := finish()
		switch {
		case err != nil && !setter.remove:
			return err
		case len(args) != 1:
			return exit.Usagef("stripe set takes one PATH, but got %d; see mlior stripe set --help", len(args))
		case setter.remove && flags.NFlag() > 1:
			return exit.Usagef("-d takes no other option")
		case setter.hex && !setter.dryRun:
			return exit.Usagef("--hex only prints the request: add --dry-run")
		case setter.hex:
			return setter.printHex(args[0], asked)
		}
		return setter.set(args[0], asked)
	}
	return command
}

// printHex prints what would be sent here, which an older client changes.
func (s stripeSetter) printHex(path string, asked striping.Layout) error {
	if system, _, err := probeTarget(path); err == nil {
		if resolved, err := system.Resolve(asked); err == nil {
			asked = resolved
		}
	}
	request, err := asked.Encode()
	if err == nil {
		fmt.Fprintf(s.stdout, "%x\n", request)
	}
	return err
}

func (s stripeSetter) set(path string, asked striping.Layout) error {
	system, info, err := probeTarget(path)
	isDir := info != nil && info.IsDir()
	switch {
	case err != nil:
		return err
	case s.remove && !isDir:
		return exit.Usagef("-d removes the default of a folder, and %s is not one", path)
	case s.remove:
		err = system.ClearDefault(path)
	case info != nil && !isDir:
		return exit.Usagef("%s exists, and a file gets its layout only when it is created: name a new file, and copy the data into it", path)
	case s.dryRun:
		if _, err = system.Resolve(asked); err == nil {
			fmt.Fprintf(s.stdout, "%s would be given %s\n", plain.Line(path), asked)
		}
		return err
	case isDir:
		err = system.SetDefault(path, asked)
	default:
		if err = system.Try(filepath.Dir(path), asked); err == nil {
			err = system.Create(path, asked)
		}
	}
	if err != nil {
		return err
	}
	reading, err := stripeview.Read(system, path)
	if err != nil {
		return err
	}
	if !s.remove {
		s.warnOfLayout(asked, system.Differences(asked, reading.Layout))
	}
	return reading.Page().WriteText(s.stdout)
}

func (s stripeSetter) warnOfLayout(asked striping.Layout, differences []string) {
	if len(differences) > 0 {
		fmt.Fprintf(s.stderr, "mlior: warning: %s: asked for %s, but %s\n", result.LayoutDiffers, asked, strings.Join(differences, " and "))
	}
	if asked.Components[len(asked.Components)-1].End != striping.EOF {
		fmt.Fprintln(s.stderr, "mlior: warning: writes past the last component will fail, since it does not end at -1")
	}
}

// probeTarget probes path, or the folder that it would be made in. info is nil if path does not exist.
func probeTarget(path string) (system *striping.FileSystem, info fs.FileInfo, err error) {
	if info, err = os.Stat(path); errors.Is(err, fs.ErrNotExist) && path != "" {
		if info, _ = os.Lstat(path); info == nil { // A dangling link counts as a file that exists.
			if _, err = os.Stat(filepath.Dir(path)); err != nil {
				return nil, nil, exit.Usagef("folder %s does not exist: make it first", filepath.Dir(path))
			}
		}
		path, err = filepath.Dir(path), nil
	}
	if err == nil {
		system, err = striping.Probe(path)
	}
	return system, info, exit.With(exit.Usage, err)
}

func newStripeGetCommand(a *app) *cobra.Command {
	var asJSON bool
	command := &cobra.Command{
		Use:   "get PATH",
		Short: "Print the layout of a file, or the default of a folder",
		Example: `  mlior stripe get /lustre/scratch/shared.dat
  mlior stripe get --json /lustre/scratch/run`,
		Args: cobra.ExactArgs(1),
		RunE: func(_ *cobra.Command, args []string) error {
			system, info, err := probeTarget(args[0])
			if err != nil {
				return err
			}
			if info == nil {
				return exit.Usagef("%s does not exist", args[0])
			}
			reading, err := stripeview.Read(system, args[0])
			if err != nil {
				return err
			}
			if !asJSON {
				return reading.Page().WriteText(a.stdout)
			}
			encoder := json.NewEncoder(a.stdout)
			encoder.SetIndent("", "  ")
			return encoder.Encode(reading)
		},
	}
	command.Flags().BoolVar(&asJSON, "json", false, "print JSON")
	return command
}
