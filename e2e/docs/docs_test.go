// Package docs_test runs the commands that the manual and the help show, and follows the
// manual's links.
//
// An sh block runs as it is, in an empty folder. Any other command is written for a cluster.
// It is planned at its full size and then run small, as testdata/scale-down.sh says, with
// stand-ins for Lustre, BeeGFS, Slurm, Darshan and a GPU.
// A command that is shown and does not run fails the test.
package docs_test

import (
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/spf13/cobra"

	"github.com/mlior/mlior/internal/cli"
	"github.com/mlior/mlior/internal/testkit/standin"
	"github.com/mlior/mlior/internal/testkit/targettest"
	"github.com/mlior/mlior/internal/testkit/testenv"
	"github.com/mlior/mlior/internal/testkit/testfs"
)

// usersFiles are the inputs that examples take for granted, and the files that stand in for them.
var usersFiles = map[string]string{
	"config.json":                  "e2e/docs/testdata/config.json",
	"app.darshan":                  "internal/input/darshan/testdata/ior-shared-random.txt.gz",
	"app.txt.gz":                   "internal/input/darshan/testdata/ior-shared-random.txt.gz",
	"result.json":                  "result/testdata/v1-checkpoint.json",
	"ours.json":                    "result/testdata/v1-ior.json",
	"before.json":                  "result/testdata/v1-train.json",
	"after.json":                   "result/testdata/v1-train.json",
	"lustre/result.json":           "result/testdata/v1-evaluation.json",
	"weka/result.json":             "result/testdata/v1-evaluation.json",
	"vendor-ior.txt":               "internal/input/iorimport/testdata/text.txt",
	"vendor/ior.txt":               "internal/input/iorimport/testdata/text.txt",
	"tests.ior":                    "e2e/docs/testdata/tests.ior",
	"images.zip":                   "e2e/docs/testdata/images.zip",
	"jobs/slurm/ior.sbatch":        "jobs/slurm/ior.sbatch",
	"jobs/slurm/checkpoint.sbatch": "jobs/slurm/checkpoint.sbatch",
	"jobs/slurm/evaluate.sbatch":   "jobs/slurm/evaluate.sbatch",
}

// placeholders give values to the words in capitals of a command in a sentence.
var placeholders = strings.NewReplacer(
	" FOLDER", " /scratch/folder", " DIR", " /scratch/folder", " PATH", " /scratch/folder", " FILE", " /scratch/folder/new",
	" JOB", " scaling", " NAME", " scaling", " OPTIONS", " -c 2", " --samples N", " --samples 1024",
)

var (
	// mountPoint is the start of an absolute path, which must lead into the test's own folder.
	mountPoint  = regexp.MustCompile(`([ ="'])(/\w+(?:/[\w-]+)?)`)
	needsLustre = regexp.MustCompile(`/lustre|mlior stripe |--stripe|stripe-sweep`)
	needsMPI    = regexp.MustCompile(`mpirun |srun |sbatch `)
	needsGPU    = regexp.MustCompile(`(?i)cufile|gpu-?direct`)
)

func TestEveryCommandShownRuns(t *testing.T) {
	eachPage(t, func(t *testing.T, path, text string) {
		if filepath.Base(path) == "commands.md" { // a copy of the help
			return
		}
		p := parsePage(text)
		if filepath.Base(path) == "README.md" { // whose sh blocks are for a cluster too
			p.shell, p.examples = nil, append(p.examples, p.shell)
		}
		for _, number := range p.run(t) {
			t.Errorf("line %d shows a command that did not run; give it a line of its own in an sh or text block", number)
		}
	})
}

func TestHelpExamplesRun(t *testing.T) {
	t.Parallel()
	var visit func(*cobra.Command)
	visit = func(command *cobra.Command) {
		t.Run(command.CommandPath(), func(t *testing.T) {
			t.Parallel()
			if missed := parsePage("```text\n" + command.Example + "\n```").run(t); missed != nil {
				t.Errorf("lines %v did not run:\n\n%s", missed, command.Example)
			}
		})
		for _, child := range command.Commands() {
			visit(child)
		}
	}
	root := cli.Root()
	root.InitDefaultHelpCmd()
	visit(root)
}

// run runs a page's code, and returns the lines that show more commands than they ran.
func (p page) run(t *testing.T) (missed []int) {
	left := maps.Clone(p.shown)
	part := func(lines []line, run func(*testing.T, []line) []int) {
		if len(lines) > 0 {
			t.Run(fmt.Sprint("line ", lines[0].number), func(t *testing.T) { // a stand-in needs a goroutine of its own
				for _, number := range run(t, lines) {
					left[number]--
				}
			})
		}
	}
	part(p.shell, func(t *testing.T, lines []line) []int { return runScript(t, "count.sh", lines) })
	for _, example := range p.examples {
		onBeeGFS := func(l line) bool { return strings.Contains(l.code, "/beegfs") }
		part(slices.DeleteFunc(slices.Clone(example), onBeeGFS), runExample)
		part(slices.DeleteFunc(slices.Clone(example), func(l line) bool { return !onBeeGFS(l) }), runExample)
	}
	if t.Failed() {
		return nil // whatever followed the failure did not run either
	}
	maps.DeleteFunc(left, func(_, count int) bool { return count <= 0 })
	return slices.Sorted(maps.Keys(left))
}

// runExample gives commands that are written for a cluster the storage and hardware they name.
func runExample(t *testing.T, lines []line) []int {
	var code, storage string
	for _, l := range lines {
		code += l.code + "\n"
	}
	testenv.Binary(t) // built before a stand-in takes over this thread's calls
	var env []string
	if needsGPU.MatchString(code) {
		env = append(env, "LD_LIBRARY_PATH="+fakeCUDA(t))
	}
	if needsMPI.MatchString(code) {
		ranks := 2
		if strings.Contains(code, "darshan") {
			ranks = 4 // as in the log
		}
		env = append(env, "LAUNCHER="+strings.Join(testenv.OpenMPI.Prefix(t, ranks), " "))
	}
	if strings.Contains(code, "squashfs") {
		testenv.Program(t, "mksquashfs")
	}
	switch {
	case strings.Contains(code, "/beegfs"):
		storage = standin.BeeGFS(t).Dir
	case needsLustre.MatchString(code):
		storage = standin.Replay(t).Dir
	default:
		storage = testfs.Disk(t)
	}
	for name, source := range usersFiles {
		if first, _, _ := strings.Cut(name, "/"); strings.Contains(code, " "+first) {
			copyFile(t, filepath.Join(testenv.Root(), source), filepath.Join(storage, name))
		}
	}
	for i := range lines {
		lines[i].code = placeholders.Replace(strings.ReplaceAll(lines[i].code, "$USER", "user"))
		for _, match := range mountPoint.FindAllStringSubmatch(lines[i].code, -1) {
			if err := os.MkdirAll(filepath.Join(storage, match[2]), 0o755); err != nil {
				t.Fatal(err)
			}
		}
		lines[i].code = mountPoint.ReplaceAllString(lines[i].code, "${1}.$2")
	}
	return runScript(t, "scale-down.sh", lines, append(env, "STORAGE="+storage, "DARSHAN_SAMPLE="+filepath.Join(testenv.Root(), usersFiles["app.darshan"]))...)
}

// fakeCUDA returns a folder with stand-ins for NVIDIA's driver library and cuFile.
func fakeCUDA(t *testing.T) string {
	library := targettest.CompileLibrary(t, filepath.Join(testenv.Root(), "internal/target/cufile/testdata/fake.c"), "libcuda.so.1")
	if err := os.Symlink(library, filepath.Join(filepath.Dir(library), "libcufile.so.0")); err != nil {
		t.Fatal(err)
	}
	return filepath.Dir(library)
}

func copyFile(t *testing.T, from, to string) {
	data, err := os.ReadFile(from)
	if err == nil {
		err = os.MkdirAll(filepath.Dir(to), 0o755)
	}
	if err == nil {
		err = os.WriteFile(to, data, 0o644)
	}
	if err != nil {
		t.Fatal(err)
	}
}

// runScript runs lines after a prelude from testdata, and returns the line of each mlior
// command that ran. The lines keep their numbers, so that bash can tell them.
func runScript(t *testing.T, prelude string, lines []line, env ...string) (ran []int) {
	script, number := "", 1
	for _, l := range lines {
		script += strings.Repeat("\n", l.number-number) + l.code
		number = l.number
	}
	dir, log := testfs.Disk(t), filepath.Join(t.TempDir(), "lines")
	testenv.Command{
		Words: []string{testenv.Program(t, "bash"), "-euo", "pipefail", "-c", script}, Dir: dir,
		Env: append(env, "BASH_ENV="+filepath.Join(testenv.Root(), "e2e/docs/testdata", prelude),
			"MLIOR="+testenv.Binary(t), "LINES_RUN="+log, "TMPDIR="+dir),
	}.Run(t, 0)
	text, _ := os.ReadFile(log) // missing if no command ran
	for word := range strings.FieldsSeq(string(text)) {
		number, err := strconv.Atoi(word)
		if err != nil {
			t.Fatal(err)
		}
		ran = append(ran, number)
	}
	return ran
}
