package darshan_test

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/mlior/mlior/internal/testkit/testenv"
	"github.com/mlior/mlior/result"
)

const mib = 1 << 20

func sample(name string) string {
	return filepath.Join(testenv.Root(), "internal", "input", "darshan", "testdata", name+".txt.gz")
}

// volume is the bytes written, and the bytes read.
type volume [2]int64

func (v *volume) add(t *testing.T, path string) {
	t.Helper()
	file, err := result.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	for _, run := range file.Runs {
		for _, phase := range run.Phases {
			if phase.Name != result.Write {
				v[1] += phase.Bytes
			} else if run.Workload == result.WorkloadIOR {
				v[0] += phase.Bytes
			}
		}
	}
}

var commandLine = regexp.MustCompile(`(?m)^ +(?:mpirun -np (\d+) )?mlior (.*)$`)

func TestDerivedRunsMoveTheLoggedBytes(t *testing.T) {
	for name, logged := range map[string]volume{
		"ior-shared-posix":     {64 * mib, 64 * mib},
		"ior-fpp-posix":        {32 * mib, 32 * mib},
		"ior-fpp-random":       {8 * mib, 8 * mib},
		"ior-mpiio-collective": {8 * mib, 8 * mib},
		"python-small-files":   {0, 2 * 20 * 107374}, // the log has 6 bytes fewer: the mean is rounded
		"ior-repeated":         {6 * mib, 6 * mib},
		"ior-shared-random":    {4 * mib, 4 * mib},
		"ior-interleaved":      {4 * 20 * 47008, 0},
		"ior-several":          {(6 + 2) * mib, 2 * mib}, // the read step makes its own data
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			dir, launcher := t.TempDir(), testenv.InProcess
			if strings.Contains(name, "mpiio") {
				launcher = testenv.OpenMPI
			}
			moved := func(into *volume, ranks int, args ...string) {
				testenv.Command{Words: launcher.Mlior(t, ranks, append(args, "--result", "result.json")...), Dir: dir}.Run(t, 0)
				into.add(t, filepath.Join(dir, "result.json"))
			}
			var byCommands, byJob volume
			ranks := 1
			for _, match := range commandLine.FindAllStringSubmatch(testenv.Mlior(t, dir, 0, "darshan", sample(name), "--job", "job.yaml").Stdout, -1) {
				if match[1] != "" {
					ranks, _ = strconv.Atoi(match[1])
				}
				moved(&byCommands, ranks, strings.Fields(match[2])...)
			}
			moved(&byJob, ranks, "run", "job.yaml")
			if byCommands != logged || byJob != logged {
				t.Errorf("the commands moved %v and the job %v, want %v", byCommands, byJob, logged)
			}
		})
	}
}

func write(t *testing.T, path, text string) {
	t.Helper()
	if err := os.WriteFile(path, []byte(text), 0o755); err != nil {
		t.Fatal(err)
	}
}

func read(t *testing.T, path string) string {
	t.Helper()
	text, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}

func contains(t *testing.T, text, want string) {
	t.Helper()
	if !strings.Contains(text, want) {
		t.Errorf("%q is missing from:\n%.2000s", want, text)
	}
}

func TestIncompleteLogNamesTheCure(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	contains(t, testenv.Mlior(t, dir, 2, "darshan", sample("python-incomplete"), "--job", "job.yaml").Stderr, "--show-incomplete")
	if entries, _ := os.ReadDir(dir); len(entries) > 0 {
		t.Errorf("%s was written", entries[0].Name())
	}
}

func TestHTML(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	write(t, filepath.Join(dir, "log.txt"), "# darshan log version: 3.41\n# exe: <script>alert(1)</script>\n# jobid: <b>a & b\n# nprocs: 2\n"+
		"POSIX\t1\t7\tPOSIX_BYTES_READ\t4096\t/<b>a & b\t/\text4\nPOSIX\t1\t7\tPOSIX_SIZE_READ_1K_10K\t1\t/<b>a & b\t/\text4\n")
	testenv.Mlior(t, dir, 0, "darshan", "log.txt", "--html", "log.html")
	html := read(t, filepath.Join(dir, "log.html"))
	contains(t, html, "&lt;b&gt;a &amp; b")
	if strings.Contains(html, "<script") || strings.Contains(html, "<b>a") || strings.Count(html, "<figure") != 4 {
		t.Errorf("unescaped text, or not four charts:\n%.2000s", html)
	}
}

func TestOnlyTheTerminalShowsPathsAndArguments(t *testing.T) {
	t.Parallel()
	dir, log := t.TempDir(), "# darshan log version: 3.41\n# exe: /home/PRIVATE/app PRIVATE --hf-token TOKEN\n# nprocs: 2\n"
	for _, counter := range []string{"WRITES\t4", "BYTES_WRITTEN\t4194304", "MAX_BYTE_WRITTEN\t4194303"} {
		log += "POSIX\t-1\t7\tPOSIX_" + counter + "\t/PRIVATE/out.PRIVATE\t/PRIVATE\tlustre\n"
	}
	write(t, filepath.Join(dir, "PRIVATE.txt"), log)
	shown := testenv.Mlior(t, dir, 0, "darshan", "PRIVATE.txt", "--job", "job.yaml", "--html", "log.html").Stdout
	contains(t, shown, "/PRIVATE/out.PRIVATE")
	contains(t, shown, "/home/PRIVATE/app PRIVATE --hf-token hidden")
	testenv.Mlior(t, dir, 0, "run", "job.yaml", "--result", "result.json", "--html", "result.html")
	for _, name := range []string{"job.yaml", "log.html", "result.json", "result.html"} {
		if text := read(t, filepath.Join(dir, name)); strings.Contains(text, "PRIVATE") || strings.Contains(text, "TOKEN") {
			t.Errorf("%s holds a path or an argument", name)
		}
	}
	// The application never synced.
	if phase := testenv.Result(t, filepath.Join(dir, "result.json")).Runs[0].Phases[0]; phase.Flushed == nil || !*phase.Flushed {
		t.Error("the derived job did not flush")
	}
}

func TestUsersFilesStay(t *testing.T) {
	t.Parallel()
	dir, log := t.TempDir(), sample("ior-fpp-random")
	write(t, filepath.Join(dir, "notes"), "precious")
	for _, args := range [][]string{
		{log, "--job", "notes"}, {log, "--html", "notes"}, {log, "--html", "notes", "--force"}, {"notes", "--job", "./notes", "--force"},
		{log, "--job", "both", "--html", "both"}, {log, "--job", "no/job.yaml"}, {log, "--job", "job.json"}, {"missing"}, {"."},
	} {
		testenv.Mlior(t, dir, 2, append([]string{"darshan"}, args...)...)
	}
	if entries, _ := os.ReadDir(dir); len(entries) != 1 || read(t, filepath.Join(dir, "notes")) != "precious" {
		t.Errorf("the folder changed: %v", entries)
	}
	testenv.Mlior(t, dir, 0, "darshan", log, "--job", "notes", "--force")
	testenv.Mlior(t, dir, 0, "darshan", log, "--job", "notes") // the same job again
	contains(t, read(t, filepath.Join(dir, "notes")), "random-offset: true")
}

// The parser here is a script that prints a recorded text, so that the test needs no Darshan.
func TestBinaryLog(t *testing.T) {
	t.Parallel()
	dir, tools := t.TempDir(), t.TempDir()
	write(t, filepath.Join(dir, "a job.darshan"), "3.41\x00\x00\x00\x00\x37\x35\x64\x00\x00\x00\x00\x00")
	run := func(code int, path, script string) testenv.Outcome {
		return testenv.Command{Words: []string{"/bin/sh", "-c", script, testenv.Binary(t)}, Dir: dir, Env: []string{"PATH=" + path, "TMPDIR=" + dir}}.Run(t, code)
	}
	contains(t, run(2, tools, `"$0" darshan 'a job.darshan'`).Stderr, "darshan-parser --show-incomplete 'a job.darshan' > log.txt")

	path, parser := tools+":"+os.Getenv("PATH"), filepath.Join(dir, "parser.sh")
	// The shell writes the program itself: one written from here can be busy while other tests fork.
	write(t, parser, `test "$1" = --show-incomplete && cmp "$2" 'a job.darshan' && gzip -dc '`+sample("ior-fpp-posix")+"'\n")
	run(0, path, `{ echo '#!/bin/sh'; echo '. ./parser.sh'; } > `+tools+`/darshan-parser && chmod +x `+tools+`/darshan-parser`)
	for _, script := range []string{`"$0" darshan 'a job.darshan'`, `gzip < 'a job.darshan' | "$0" darshan`} {
		contains(t, run(0, path, script).Stdout, "-t 256K -b 8M")
	}
	// Before 3.3, the parser refuses the option.
	write(t, parser, `test $# = 1 || { echo "darshan-parser: unrecognized option '$1'" >&2; exit 1; }; gzip -dc '`+sample("ior-fpp-posix")+"'\n")
	contains(t, run(0, path, `"$0" darshan 'a job.darshan'`).Stdout, "-t 256K -b 8M")
	write(t, parser, "echo 'Error: failed to read' >&2; exit 255\n")
	contains(t, run(2, path, `"$0" darshan - < 'a job.darshan'`).Stderr, "Error: failed to read")
	if entries, _ := os.ReadDir(dir); slices.ContainsFunc(entries, func(e os.DirEntry) bool { return strings.HasPrefix(e.Name(), "mlior-") }) {
		t.Errorf("a scratch copy was left: %v", entries)
	}
}
