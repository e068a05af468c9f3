package cli

import (
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/spf13/cobra"

	"github.com/mlior/mlior/internal/base/exit"
)

func invoke(line string) (code int, stdout, stderr string) {
	var out, log strings.Builder
	code = Main(strings.Fields(line), &out, &log)
	return code, out.String(), log.String()
}

// helpPages returns the help of a command and of all under it, by command.
func helpPages(t *testing.T, command *cobra.Command) map[string]string {
	t.Helper()
	command.InitDefaultHelpCmd()
	code, text, complaint := invoke(command.CommandPath() + " --help")
	if code != exit.OK {
		t.Fatalf("%s --help: %s", command.CommandPath(), complaint)
	}
	pages := map[string]string{command.CommandPath(): text}
	for _, child := range command.Commands() {
		if child.Name() != "help" || !command.HasParent() {
			maps.Copy(pages, helpPages(t, child))
		}
	}
	return pages
}

func TestEveryHelpOpensWithExamples(t *testing.T) {
	pages := helpPages(t, Root())
	for _, command := range []string{"mlior", "mlior help", "mlior completion", "mlior stripe get"} {
		if pages[command] == "" {
			t.Errorf("%s has no help", command)
		}
	}
	_, pages["mlior completion bash"], _ = invoke("mlior completion bash --help")
	for command, text := range pages {
		if examples, _, _ := strings.Cut(text, "\n\n"); !strings.HasPrefix(examples, "Examples:\n  ") || !strings.Contains(examples, command) {
			t.Errorf("the help of %s opens with:\n%s", command, examples)
		}
	}
}

// meanings holds what every description of a flag must say, for the flags whose
// descriptions differ between commands. All others must be described in the same words.
var meanings = map[string]string{
	"api":           "back end: POSIX",
	"collective":    "^collective",
	"dir":           "folder (on the storage under test|that -o is relative to)",
	"direct":        "^direct I/O, past the page cache",
	"dry-run":       "^print the .*, and (do no I/O|change nothing)",
	"force":         "replace|even if",
	"html":          "^write one self-contained page",
	"keep":          "^keep the ",
	"label":         "^name of the system in reports",
	"mpi-lib":       "this MPI library file",
	"out":           "^write .* in this folder",
	"scale":         "^multiply .* size by this factor",
	"seed":          "^seed of ",
	"threads":       "^threads ",
	"transfer-size": "^bytes in each call",

	// The forms for IOR and for mdtest word these for their own tests.
	"classic":              "'s own defaults and bytes: no flush, eviction",
	"data-packet-type":     "^timestamp, offset, incompressible, random or unique; by default",
	"evict":                "^drop the test files from every host's cache before a read",
	"fsync":                "^flush before the .*clock stops",
	"fsync-per-write":      "^flush (after )?each ",
	"remove":               "^(delete|remove) the ",
	"save-per-op-data-csv": "^CSV files with a row for each ",
	"strict":               "^exit 4 if a figure may not be the storage's",
	"time-limit":           "^stop each \\w+ after this long",
	"unique-dir":           "a folder for each task",
	"verbose":              "^say more",
	"warning-as-errors":    "^end the run at one of \\w+'s WARNING lines",
}

var flagEntry = regexp.MustCompile(`(?m)^  (?:-(\w), |    )--([\w.-]+)(?:, --\w+)?(?: (\S+))?  +(.*(?:\n {10,}.*)*)`)

func TestASharedFlagHasOneTypeAndMeaning(t *testing.T) {
	type description struct{ command, letter, takes, usage string }
	first := map[string]description{}
	for command, text := range helpPages(t, Root()) {
		for _, entry := range flagEntry.FindAllStringSubmatch(text, -1) {
			name, this := entry[2], description{command, entry[1], entry[3], strings.Join(strings.Fields(entry[4]), " ")}
			this.usage, _, _ = strings.Cut(this.usage, " (default")
			if this.takes != strings.ToUpper(this.takes) || strings.HasPrefix(this.takes, "STRING") || this.takes == "FLOAT" {
				t.Errorf("%s --%s %s: name its value in backquotes", command, name, this.takes)
			}
			borrowed := command == "mlior" || command == "mlior mdtest" || command == "mlior stripe set" // from IOR, mdtest and lfs
			if this.letter != "" && !borrowed {
				t.Errorf("%s -%s: letters keep the meanings that IOR, mdtest and lfs gave them", command, this.letter)
			}
			if this.letter != "" && command == "mlior stripe set" {
				continue
			}
			if !regexp.MustCompile(meanings[name]).MatchString(this.usage) {
				t.Errorf("%s --%s: %q does not say %q", command, name, this.usage, meanings[name])
			}
			if other, shared := first[name]; !shared {
				first[name] = this
			} else if this.takes != other.takes || (this.usage != other.usage && meanings[name] == "") {
				t.Errorf("--%s differs:\n%+v\n%+v", name, this, other)
			}
		}
	}
	for name := range meanings {
		if first[name].command == "" {
			t.Errorf("no help shows --%s", name)
		}
	}
}

func TestMistakesAreExplained(t *testing.T) {
	for line, want := range map[string]string{
		"mlior chekpoint":              "did you mean checkpoint?",
		"mlior report --format png":    "did you mean --chart-format?",
		"mlior train --epochs two":     `--epochs "two": write a whole number`,
		"mlior train --shuffle false":  `unexpected argument "false"`,
		"mlior doctor /mnt/a /mnt/b":   `unexpected argument "/mnt/a"; the form is: mlior doctor [--dir FOLDER]`,
		"mlior stripe get":             "an argument is missing; the form is: mlior stripe get PATH",
		"mlior --np 2 checkpoint":      "the command comes before any flag: write mlior checkpoint",
		"mlior version":                "did you mean --version?",
		"mlior -w --result -":          "cannot go to standard output",
		"mlior -w --result=":           "name a file, or leave the flag out",
		"mlior run scaling --html=":    "name a file, or leave the flag out",
		"mlior doctor --dir=":          "--dir is empty",
		"mlior train --dir= --dry-run": "--dir is empty",
		"mlior doctor --\x1b[2J":       "unknown flag: --\ufffd[2J",
		"mlior completion tcsh":        "write bash, zsh or fish",
		"mlior help checkpoint resume": `there is no command "checkpoint resume"`,
	} {
		if code, stdout, stderr := invoke(line); code != exit.Usage || stdout != "" || !strings.Contains(stderr, want) {
			t.Errorf("%s: exit %d, %q, %q; want %q", line, code, stdout, stderr, want)
		}
	}
}

func TestLeadingZerosAreNotOctal(t *testing.T) {
	_, stdout, stderr := invoke("mlior checkpoint --size 1M --shards 010 --count 09 --dry-run")
	if !strings.Contains(stdout, "in 10 files") || !strings.Contains(stdout, "9 saves") {
		t.Error(stdout, stderr)
	}
}

func TestIOROptionsAreCompleted(t *testing.T) {
	if _, stdout, _ := invoke("mlior __complete -w --transfer-s"); !strings.HasPrefix(stdout, "--transfer-size\t") {
		t.Error(stdout)
	}
}

func TestADryRunKeepsMeasurements(t *testing.T) {
	dir := t.TempDir()
	path := filepath.Join(dir, "result.json")
	line := "mlior -w --dir " + dir + " --result " + path
	for _, flag := range []string{" --dry-run", " --dry-run", ""} { // a plan may be replaced
		if code, _, stderr := invoke(line + flag); code != exit.OK {
			t.Fatal(stderr)
		}
	}
	before, _ := os.ReadFile(path)
	code, _, stderr := invoke(line + " --dry-run")
	if after, err := os.ReadFile(path); code != exit.Usage || err != nil || string(after) != string(before) {
		t.Errorf("exit %d, %v, %d bytes for %d: %s", code, err, len(after), len(before), stderr)
	}
}
