// Package jobs runs many benchmarks in one launch: the sweeps of a job file, or the built-in
// evaluation. It judges their results against rule sets and requirements.
//
// The command line is the interface: ParseJob takes the arguments of "mlior run", and
// ParseEvaluation those of "mlior evaluate". Flags that start ranks or name outputs, such as
// --np, --result and --out, belong to the command and are errors here.
package jobs

import (
	"cmp"
	"errors"
	"io/fs"
	"os"

	"github.com/spf13/pflag"

	"github.com/mlior/mlior/internal/base/exit"
	"github.com/mlior/mlior/internal/base/redact"
	"github.com/mlior/mlior/internal/base/suggest"
	"github.com/mlior/mlior/internal/base/textfile"
	"github.com/mlior/mlior/internal/workload/flagline"
	"github.com/mlior/mlior/jobs/internal/spec"
)

// Config is the flags that change a job as it is loaded.
type Config struct {
	flags     *pflag.FlagSet
	dir       string
	overrides []string
	verdicts  verdictFlags
	keep      bool
}

// NewConfig returns a Config that changes nothing.
func NewConfig() *Config {
	c := &Config{flags: pflag.NewFlagSet("run", pflag.ContinueOnError)}
	c.flags.StringVar(&c.dir, "dir", "", "`folder` on the storage under test; the run makes its own inside it (default: the job's dir)")
	c.flags.StringArrayVar(&c.overrides, "set", nil, "override `KEY=VALUE` in the job, in every step, or as STEP.KEY in one; [a,b] sweeps it")
	c.flags.BoolVar(&c.keep, "keep", false, "keep the files of every point on disk")
	c.verdicts.register(c.flags)
	return c
}

// Flags returns the flags that set the Config.
func (c *Config) Flags() *pflag.FlagSet { return c.flags }

// Load reads the job that the one argument names: a file, or else a Builtin.
func (c *Config) Load(args []string) (*Job, error) {
	if len(args) != 1 {
		return nil, exit.Usagef("name one job file, or one of the built-in jobs that mlior run --list shows")
	}
	text, err := readSource(args[0])
	if err != nil {
		return nil, err
	}
	job, err := spec.Read(args[0], text, c.overrides)
	if err != nil {
		return nil, err
	}
	job.Dir = cmp.Or(c.dir, job.Dir)
	if err := c.verdicts.addTo(job); err != nil {
		return nil, err
	}
	return &Job{spec: job, source: redact.Comments(string(text)), overrides: c.overrides, keep: c.keep}, nil
}

// readSource lets a file win over a built-in job, but not a folder, which may be an earlier output.
func readSource(name string) ([]byte, error) {
	info, err := os.Stat(name)
	if err == nil && !info.IsDir() {
		return textfile.Read(name)
	}
	var names []string
	for _, builtin := range Builtins() {
		if builtin.Name == name {
			return []byte(builtin.Text), nil
		}
		names = append(names, builtin.Name)
	}
	if errors.Is(err, fs.ErrNotExist) {
		return nil, exit.Usagef("%s is neither a file nor a built-in job (see mlior run --list)%s", name, suggest.Hint(name, names))
	}
	return textfile.Read(name)
}

// verdictFlags add to a job's own rule sets and requirements.
type verdictFlags struct{ rules, requirements []string }

func (v *verdictFlags) register(flags *pflag.FlagSet) {
	flags.StringArrayVar(&v.rules, "rules", nil, "judge validity by this rule `set`: nersc10, jupiter or mlperf-checkpoint")
	flags.StringArrayVar(&v.requirements, "require", nil,
		"exit 4 unless this `requirement` is met: \"write >= 20 GB/s\", \"save <= 60s\", nvidia-good, ...")
}

func (v *verdictFlags) addTo(job *spec.Job) error {
	for _, names := range v.rules {
		if err := job.AddRules(names); err != nil {
			return exit.Usagef("--rules %q: %w", names, err)
		}
	}
	for _, text := range v.requirements {
		if err := job.AddRequirement("", text); err != nil {
			return exit.Usagef("--require %q: %w", text, err)
		}
	}
	return job.CheckVerdicts()
}

// ParseJob reads the job that its one argument names, a file or a built-in job, and flags
// such as --dir, --set and --require.
func ParseJob(args []string) (*Job, error) {
	config := NewConfig()
	names, err := flagline.ParseWithOperands(config.Flags(), args)
	if err != nil {
		return nil, err
	}
	return config.Load(names)
}
