package cli

import (
	"context"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/spf13/pflag"

	"github.com/mlior/mlior/internal/base/exit"
	"github.com/mlior/mlior/internal/engine"
	"github.com/mlior/mlior/internal/target/stripes"
	"github.com/mlior/mlior/internal/workload"
	"github.com/mlior/mlior/internal/workload/flagline"
	"github.com/mlior/mlior/internal/workload/kinds"
	"github.com/mlior/mlior/result"
)

// toy is a workload that only records the run that it planned.
type toy struct {
	flags *pflag.FlagSet
	items int64
}

func newToy() *toy {
	t := &toy{flags: pflag.NewFlagSet("toy", pflag.ContinueOnError)}
	t.flags.String("dir", ".", "")
	t.flags.Bool("explode", false, "")
	t.flags.Int64Var(&t.items, "items", 1, "")
	return t
}

func (t *toy) Flags() *pflag.FlagSet                { return t.flags }
func (t *toy) Fit(point workload.Point) error       { return point.SetDir(t.flags) }
func (*toy) Striping() stripes.Request              { return stripes.Request{} }
func (*toy) Estimate(*result.Run) workload.Estimate { return workload.Estimate{PauseSeconds: 7} }
func (*toy) Describe(io.Writer, int) error          { return nil }

func (t *toy) Plan(int) ([]result.Run, error) {
	run := result.Run{Workload: "toy", Plan: result.Plan{Files: t.items}}
	run.Options, run.Command = flagline.Describe(t.flags)
	return []result.Run{run}, nil
}

func (t *toy) RunOn(ctx context.Context, group engine.Group) error {
	runs, _ := t.Plan(group.Comm.Size())
	_, err := engine.Begin(ctx, group, runs[0], "").End(nil)
	return err
}

func addToy(t *testing.T, grammar *workload.Grammar) {
	before := kinds.All
	t.Cleanup(func() { kinds.All = before })
	kinds.All = append(slices.Clip(before), &workload.Kind{
		Name: "toy", Use: "toy", Short: "Play", New: func() workload.Config { return newToy() },
		Grammar: grammar, Reserved: map[string]string{"explode": "not in a job"},
	})
}

// commandsRun runs a command line, and returns the commands in its result.
func commandsRun(t *testing.T, line string) (commands []string) {
	t.Helper()
	path := filepath.Join(t.TempDir(), "result.json")
	if code, _, stderr := invoke(line + " --np 2 --result " + path); code != exit.OK {
		t.Fatalf("%s: exit %d: %s", line, code, stderr)
	}
	file, err := result.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	for _, run := range file.Runs {
		commands = append(commands, run.Command)
	}
	return commands
}

func TestAListedKindIsACommandAndAStep(t *testing.T) {
	addToy(t, nil)
	if got := commandsRun(t, "mlior toy --items 3"); !slices.Equal(got, []string{"mlior toy --items 3 --np 2"}) {
		t.Errorf("the command ran %q", got)
	}
	dir := t.TempDir()
	job := filepath.Join(dir, "job.yaml")
	if err := os.WriteFile(job, []byte("steps: [{workload: toy, sweep: {items: [4, 5]}}]"), 0o600); err != nil {
		t.Fatal(err)
	}
	line := "mlior run " + job + " --dir " + dir
	want := []string{"mlior toy --dir " + dir + " --items 4 --np 2", "mlior toy --dir " + dir + " --items 5 --np 2"}
	if got := commandsRun(t, line); !slices.Equal(got, want) {
		t.Errorf("the job ran %q", got)
	}
	if _, stdout, _ := invoke(line + " --dry-run"); !strings.Contains(stdout, "Estimated time: 14") {
		t.Errorf("the plan is:\n%s", stdout)
	}
	if code, _, stderr := invoke(line + " --set explode=true"); code != exit.Usage || !strings.Contains(stderr, "not in a job") {
		t.Errorf("a reserved option: exit %d: %s", code, stderr)
	}
}

func TestAKindCanHaveItsOwnGrammarAndLinkName(t *testing.T) {
	addToy(t, &workload.Grammar{
		Usage: func() string { return "ITEMS comes first" },
		Parse: func(args []string, extra *pflag.FlagSet, linked bool) (workload.Benchmark, bool, error) {
			config := newToy()
			err := flagline.Parse(config.flags, []string{"--items", args[0], fmt.Sprint("--explode=", linked)})
			if err == nil {
				err = extra.Parse(args[1:])
			}
			return config, false, err
		},
	})
	for line, want := range map[string]string{
		"mlior toy 3": "mlior toy --explode=false --items 3 --np 2",
		"/bin/toy 3":  "mlior toy --explode --items 3 --np 2",
	} {
		if got := commandsRun(t, line); !slices.Equal(got, []string{want}) {
			t.Errorf("%s ran %q", line, got)
		}
	}
	if _, stdout, _ := invoke("mlior help toy"); !strings.HasSuffix(stdout, "ITEMS comes first") {
		t.Errorf("the help is:\n%s", stdout)
	}
}
