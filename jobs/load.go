// Package jobs runs many benchmarks in one launch: the sweeps of a job file, or the built-in
// evaluation. It judges their results against rule sets and requirements.
//
// The command line is the interface: ParseJob takes the arguments of "mlior run", and
// ParseEvaluation those of "mlior evaluate". Flags that start ranks or name outputs, such as
// --np, --result and --out, belong to the command and are errors here.
package jobs

import (
	"cmp"
	"embed"
	"errors"
	"io/fs"
	"os"
	"path"
	"regexp"
	"strings"

	"github.com/spf13/pflag"

	"github.com/mlior/mlior/internal/base/exit"
	"github.com/mlior/mlior/internal/base/redact"
	"github.com/mlior/mlior/internal/base/suggest"
	"github.com/mlior/mlior/internal/base/textfile"
	"github.com/mlior/mlior/internal/workload/flagline"
	"github.com/mlior/mlior/jobs/internal/spec"
)

// Job is a job file and the flags that change it. Ranks may share one while they run.
type Job struct {
	flags     *pflag.FlagSet
	dir       string
	overrides []string
	verdicts  verdictFlags
	keep      bool
	// Load sets these.
	spec   *spec.Job
	source string
}

// NewJob returns a Job for the command, which sets its Flags and then calls Load.
func NewJob() *Job {
	j := &Job{flags: pflag.NewFlagSet("run", pflag.ContinueOnError)}
	j.flags.StringVar(&j.dir, "dir", "", "`folder` on the storage under test; the run makes its own inside it (default: the job's dir)")
	j.flags.StringArrayVar(&j.overrides, "set", nil, "override `KEY=VALUE` in the job, in every step, or as STEP.KEY in one; [a,b] sweeps it")
	j.flags.BoolVar(&j.keep, "keep", false, "keep the files of every point on disk")
	j.verdicts.register(j.flags)
	return j
}

// Flags returns the flags that change the job as it is loaded.
func (j *Job) Flags() *pflag.FlagSet { return j.flags }

// Load reads the job that the one argument names: a file, or else a Builtin.
func (j *Job) Load(args []string) error {
	if len(args) != 1 {
		return exit.Usagef("name one job file, or one of the built-in jobs that mlior run --list shows")
	}
	text, err := readSource(args[0])
	if err != nil {
		return err
	}
	if j.spec, err = spec.Read(args[0], text, j.overrides); err != nil {
		return err
	}
	j.spec.Dir, j.source = cmp.Or(j.dir, j.spec.Dir), redact.Comments(string(text))
	return j.verdicts.addTo(j.spec)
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
	job := NewJob()
	names, err := flagline.ParseWithOperands(job.flags, args)
	if err == nil {
		err = job.Load(names)
	}
	if err != nil {
		return nil, err
	}
	return job, nil
}

// Builtin is an example job that is built in. Its name serves in place of a file's.
type Builtin struct {
	Name        string
	Description string
	Text        string // YAML
}

var descriptionLine = regexp.MustCompile(`(?m)^description: (.*)$`)

// Builtins lists the example jobs by name.
func Builtins() []Builtin {
	var builtins []Builtin
	names, _ := fs.Glob(examples, "examples/*.yaml") // Embedded files cannot fail.
	for _, name := range names {
		text, _ := examples.ReadFile(name)
		builtins = append(builtins, Builtin{
			Name: strings.TrimSuffix(path.Base(name), ".yaml"), Description: string(descriptionLine.FindSubmatch(text)[1]), Text: string(text),
		})
	}
	return builtins
}

//go:embed examples/*.yaml
var examples embed.FS
