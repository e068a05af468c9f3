package cli

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"github.com/mlior/mlior/internal/base/atomicfile"
	"github.com/mlior/mlior/internal/base/exit"
	"github.com/mlior/mlior/internal/base/shellwords"
	"github.com/mlior/mlior/internal/input/darshan"
	"github.com/mlior/mlior/internal/render/document"
)

// darshanCommand is one use of mlior darshan.
type darshanCommand struct {
	*app
	source, htmlPath, jobPath string
	force                     bool
}

func newDarshanCommand(a *app) *cobra.Command {
	d := darshanCommand{app: a, source: "-"}
	command := &cobra.Command{
		Use:   "darshan LOG",
		Short: "Summarise a Darshan log, and turn it into a benchmark",
		Long: "Say what a job did with its files, and print the mlior commands that do the same.\n" +
			"LOG is the text of darshan-parser, plain or in gzip, or - for standard input.\n" +
			"A binary log is read through darshan-parser, if that is on PATH.",
		Example: `  mlior darshan app.darshan
  darshan-parser --show-incomplete app.darshan | mlior darshan - --html app.html
  mlior darshan app.txt.gz --job app.yaml && mlior run app.yaml --dir /lustre/scratch`,
		Args: cobra.MaximumNArgs(1),
		RunE: func(command *cobra.Command, args []string) error {
			if len(args) == 1 {
				d.source = args[0]
			} else if term.IsTerminal(int(os.Stdin.Fd())) {
				return exit.Usagef("darshan needs a LOG; see mlior darshan --help")
			}
			if err := d.checkOutputs(command); err != nil {
				return err
			}
			log, err := darshan.Read(command.Context(), d.source, os.Stdin)
			if err != nil {
				return err
			}
			return d.write(log)
		},
	}
	command.Flags().StringVar(&d.htmlPath, "html", "", "write one self-contained page, with charts and without the application's paths, to this `file`")
	command.Flags().StringVar(&d.jobPath, "job", "", "write an equivalent job for mlior run to this `file`")
	command.Flags().BoolVar(&d.force, "force", false, "let --job replace a file that exists, and --html a report that has been edited")
	return command
}

// checkOutputs runs before the log is read, which may be long or happen only once.
func (d darshanCommand) checkOutputs(command *cobra.Command) error {
	for _, output := range []struct{ flag, path, other string }{{"html", d.htmlPath, d.jobPath}, {"job", d.jobPath, d.htmlPath}} {
		if !command.Flags().Changed(output.flag) {
			continue
		}
		if output.path == "" {
			return exit.Usagef("--%s needs the name of a file", output.flag)
		}
		if namesOneFile(output.path, d.source) || namesOneFile(output.path, output.other) {
			return exit.Usagef("--%s %s: that file is the log or the other output: choose another name", output.flag, output.path)
		}
		if err := atomicfile.Check(output.path); err != nil {
			return exit.Usagef("--%s %s: %w", output.flag, output.path, err)
		}
	}
	if extension := filepath.Ext(d.jobPath); extension == ".json" || extension == ".toml" {
		return exit.Usagef("--job %s: the job is written in YAML: end its name with .yaml", d.jobPath)
	}
	if d.htmlPath != "" {
		return document.CheckTarget(d.htmlPath, d.force)
	}
	return nil
}

func (d darshanCommand) write(log *darshan.Log) error {
	if d.jobPath != "" {
		if err := d.writeJob(log); err != nil {
			return err
		}
	}
	if d.htmlPath != "" {
		if err := document.Save(d.htmlPath, d.force, log.Anonymous().Report(d.source).WriteHTML); err != nil {
			return err
		}
	}
	if err := log.Report(d.source).WriteText(d.stdout); err != nil {
		return err
	}
	if d.jobPath != "" {
		fmt.Fprintf(d.stdout, "\nThe job is written. Run it with: %s --dir FOLDER\n", shellwords.Join("mlior", "run", d.jobPath))
	}
	if len(log.Gaps) > 0 {
		fmt.Fprintln(d.stderr, "mlior: warning: the log is incomplete, so every figure is a lower bound")
	}
	return nil
}

// writeJob replaces no other text without --force, since a job is made to be edited.
func (d darshanCommand) writeJob(log *darshan.Log) error {
	job, err := log.Job()
	if err != nil {
		return exit.Usagef("--job %s: %w", d.jobPath, err)
	}
	info, err := os.Stat(d.jobPath)
	if d.force || errors.Is(err, fs.ErrNotExist) || (err == nil && info.Size() == 0) {
		return atomicfile.Write(d.jobPath, []byte(job), true)
	}
	if err == nil && info.Size() == int64(len(job)) {
		if old, _ := os.ReadFile(d.jobPath); string(old) == job {
			return nil
		}
	}
	return exit.Usagef("--job %s: the file exists: choose another name, or add --force to replace it", d.jobPath)
}
