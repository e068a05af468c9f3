package option

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/mlior/mlior/internal/base/exit"
)

func parseScript(t *testing.T, script, flags string) ([]string, error) {
	t.Helper()
	path := filepath.Join(t.TempDir(), "script.ior")
	if err := os.WriteFile(path, []byte(script), 0o600); err != nil {
		t.Fatal(err)
	}
	suite, err := Parse(append([]string{"-f", path}, split(flags)...), nil)
	if err != nil {
		return nil, err
	}
	var commands []string
	for i := range suite.Tests {
		commands = append(commands, strings.TrimPrefix(suite.Tests[i].Command(), "mlior "))
	}
	return commands, nil
}

func TestScripts(t *testing.T) {
	const clean = "IOR START\nblockSize=2m\nRUN\nfilePerProc=1\nRUN\nIOR STOP\n"
	twoTests := []string{"-b 2M", "-b 2M -F"}
	for name, test := range map[string]struct {
		script, flags string
		want          []string
	}{
		"clean":              {clean, "", twoTests},
		"BOM and CRLF":       {"\ufeff" + strings.ReplaceAll(clean, "\n", "\r\n"), "", twoTests},
		"case and blanks":    {"notes\n ior\tstart \n\tBLOCKSIZE\u00a0= 2M # size\n\nRun # go\n# x\nfileperproc=1,\nior stop\nblockSize=7", "", twoTests},
		"script beats flags": {clean, "-b 4m -k", []string{"-b 2M -k", "-b 2M -F -k"}},
		"RUN twice":          {"IOR START\nfsync=1\nRUN\nRUN\n", "", []string{"-e", "-e"}},
		"no RUN":             {"IOR START\nIOR STOP", "-k", []string{"-k"}},
		"default not kept":   {"IOR START\nkeepFile=1\nRUN\nreadFile=1\n", "", []string{"-k", "-r -k"}},
		"modules are copied": {"IOR START\nuseO_DIRECT=0\nRUN\nuseO_DIRECT=1\nRUN\n", "-w", []string{"-w", "-w --posix.odirect"}},
	} {
		got, err := parseScript(t, test.script, test.flags)
		if diff := cmp.Diff(test.want, got); err != nil || diff != "" {
			t.Errorf("%s: %v\n%s", name, err, diff)
		}
	}
}

func TestBadScripts(t *testing.T) {
	for script, want := range map[string]string{
		"blockSize=2m\nRUN\n":                          "has no line IOR START",
		"IOR START\nRUN\nkeepFil=1\n":                  "script.ior:3: unknown directive keepFil; did you mean keepFile?",
		"IOR START\nRUN\ntransferSize=2m\nRUN\n":       "script.ior:4: test 1: -b 1M is smaller than -t 2M",
		"IOR START\nRUNN\n":                            "RUNN is not a directive",
		"IOR START\n-f=script.ior\n":                   "on the command line",
		"IOR START\ntestFile=\"a\n":                    "quote is not closed",
		"IOR START\n" + strings.Repeat("x", 5<<20):     "larger than the limit",
		"IOR START\ndebug=" + strings.Repeat("x", 1e5): "at most 65536 bytes",
	} {
		if _, err := parseScript(t, script, ""); exit.Code(err) != exit.Usage || !strings.Contains(err.Error(), want) || len(err.Error()) > 500 {
			t.Errorf("%.40q: got %.600v, want bad input with %q", script, err, want)
		}
	}
}

func TestLimitOnTests(t *testing.T) {
	p := newParser(nil)
	p.suite.Tests = make([]Test, maxTests-1)
	if err := p.script("IOR START\nRUN\nRUN\n"); err == nil || !strings.Contains(err.Error(), ":3: test 10000: more than the limit") {
		t.Errorf("got %v", err)
	}
}

func TestLimitOnWhatAScriptExpandsTo(t *testing.T) {
	_, err := parseScript(t, "IOR START\ndebug="+strings.Repeat("x", 50_000)+"\n"+strings.Repeat("RUN\n", 5000), "")
	if exit.Code(err) != exit.Usage || !strings.Contains(err.Error(), "test 167: the settings of all tests together pass the limit of 8") {
		t.Errorf("got %v", err)
	}
}

func FuzzScript(f *testing.F) {
	f.Add("IOR START\nblockSize=2m, fsync = 1 # x\nRUN\napi=MPIIO\n--mpiio.useFileView=1\nIOR STOP\n")
	f.Add("ior start\ntestFile=“a b”\nhintsFileName=\nlustreStripeSize=1m\nrun\n=\n")
	f.Fuzz(func(t *testing.T, script string) {
		if p := newParser(nil); p.script(script) == nil {
			checkAccepted(t, &p.suite.Tests[len(p.suite.Tests)-1])
		}
	})
}
