// Package docs_test runs the commands that the manual shows, and follows its links.
package docs_test

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/mlior/mlior/internal/testenv"
	"github.com/mlior/mlior/internal/testenv/testfs"
)

var (
	block = regexp.MustCompile("(?ms)^```(\\w+)\n(.*?)^```$")
	link  = regexp.MustCompile(`\]\(([^):#]+)(?:#[^)]*)?\)`)
	// A command for a cluster: a launcher with its count, if any, and a workload.
	clusterCommand = regexp.MustCompile(`(?m)^ *(?:(?:mpirun|srun) .*?-np? (\d+) .*?)?mlior ((?:-|checkpoint|dataset|train|evaluate).*)$`)
	clusterFolder  = regexp.MustCompile(`/(?:mnt|lustre|beegfs|scratch)(?:/[\w-]+)?`)
	// A synopsis, or an example that starts from a file of the user's.
	needsInput = regexp.MustCompile(`\[flags]|config\.json|\.zip|my-images|--remove|--load-only`)
)

func eachPage(t *testing.T, test func(t *testing.T, path, text string)) {
	t.Helper()
	t.Parallel()
	pages, _ := filepath.Glob(filepath.Join(testenv.Root(), "docs", "*.md"))
	for _, path := range append(pages, filepath.Join(testenv.Root(), "README.md")) {
		text, err := os.ReadFile(path)
		if err != nil {
			t.Fatal(err)
		}
		t.Run(filepath.Base(path), func(t *testing.T) {
			t.Parallel()
			test(t, path, string(text))
		})
	}
}

func blocks(text, language string) string {
	var joined strings.Builder
	for _, match := range block.FindAllStringSubmatch(text, -1) {
		if match[1] == language {
			joined.WriteString(match[2])
		}
	}
	return joined.String()
}

// runScript runs shell text in an empty folder, with the binary under test on PATH.
func runScript(t *testing.T, script string) {
	t.Helper()
	dir, bin := testfs.Disk(t), t.TempDir()
	if err := os.Symlink(testenv.Binary(t), filepath.Join(bin, "mlior")); err != nil {
		t.Fatal(err)
	}
	testenv.Command{
		Words: []string{testenv.Program(t, "bash"), "-euxc", script}, Dir: dir,
		Env: []string{"PATH=" + bin + ":" + os.Getenv("PATH"), "TMPDIR=" + dir},
	}.Run(t, 0)
}

func TestShellBlocksRun(t *testing.T) {
	eachPage(t, func(t *testing.T, path, text string) {
		script := blocks(text, "sh")
		if filepath.Base(path) == "README.md" {
			script = strings.NewReplacer(
				"mpirun -np 64", strings.Join(testenv.OpenMPI.Prefix(t, 4), " "), "172G", "172G --scale 0.0002", "10m", "2s",
			).Replace(clusterFolder.ReplaceAllString(script, "."))
		}
		runScript(t, script)
	})
}

// Commands that need a cluster or its hardware are planned at their full size.
func TestClusterCommandsPlan(t *testing.T) {
	eachPage(t, func(t *testing.T, _, text string) {
		var script strings.Builder
		for _, match := range clusterCommand.FindAllStringSubmatch(blocks(text, "text"), -1) {
			if needsInput.MatchString(match[2]) {
				continue
			}
			arguments := clusterFolder.ReplaceAllString(match[2], ".")
			if match[1] != "" {
				arguments += " --np " + match[1]
			}
			script.WriteString("mlior " + arguments + " --dry-run\n")
		}
		runScript(t, script.String())
	})
}

func TestLinksLeadSomewhere(t *testing.T) {
	eachPage(t, func(t *testing.T, path, text string) {
		for _, match := range link.FindAllStringSubmatch(text, -1) {
			if _, err := os.Stat(filepath.Join(filepath.Dir(path), match[1])); err != nil {
				t.Error(err)
			}
		}
	})
}
