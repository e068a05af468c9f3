package ior_test

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"os"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/mlior/mlior/internal/testkit/mpitest"
	"github.com/mlior/mlior/internal/testkit/testenv"
)

type launch struct {
	NP   int
	Args []string
}

type summaryRow struct {
	Operation, API                    string
	Tasks, FPP, Segcnt, Blksiz, Xsize int
	AggsMiB                           float64
}

type recordedCase struct {
	launch
	Name, Script string
	Setup        []launch
	Expect       struct {
		Exit  json.RawMessage // 0 or "nonzero"
		Files map[string]struct {
			Size           *int
			SHA256, Header string
		}
		Summary []summaryRow
	}
}

func TestRecordedCases(t *testing.T) {
	t.Parallel()
	data, err := os.ReadFile("testdata/cases.json")
	var cases []recordedCase
	if err != nil || json.Unmarshal(data, &cases) != nil || len(cases) == 0 {
		t.Fatalf("cannot read the cases: %v", err)
	}
	needsMPI := regexp.MustCompile(`MPIIO|HDF5`)
	for _, recorded := range cases {
		for _, name := range []string{"ior", "mlior"} {
			t.Run(name+"/"+recorded.Name, func(t *testing.T) {
				b := newBench(t, recorded.NP)
				if needsMPI.MatchString(fmt.Sprint(recorded.Args, recorded.Script, recorded.Setup)) {
					b.launcher = launcherFor(recorded.NP)
				}
				if strings.HasPrefix(recorded.Name, "hdf5") {
					mpitest.ParallelHDF5(b.T, b.launcher)
				}
				if name == "ior" {
					b.linkAsIOR()
				}
				recorded.check(b)
			})
		}
	}
}

// check compares digests only through the link, since mlior's own default data differs.
func (c recordedCase) check(b *bench) {
	command := func(l launch) testenv.Command {
		return testenv.Command{Words: b.words(l.NP, l.Args...), Dir: b.dir}
	}
	if c.Script != "" {
		b.write("script.ior", c.Script)
	}
	for _, setup := range c.Setup {
		command(setup).Run(b, 0)
	}
	outcome := command(c.launch).Start(b).Finish(b)
	if (outcome.Code == 0) != (string(c.Expect.Exit) == "0") {
		b.Fatalf("exit %d, want %s\n%s", outcome.Code, c.Expect.Exit, outcome.Stderr)
	}
	left := slices.DeleteFunc(b.files(), func(name string) bool { return name == "script.ior" || strings.HasSuffix(name, "/") })
	if len(left) != len(c.Expect.Files) {
		b.Errorf("left %q", left)
	}
	for name, want := range c.Expect.Files {
		content := b.read(name)
		if want.Size != nil && len(content) != *want.Size || want.Header != "" && !strings.HasPrefix(content, want.Header+"\n") ||
			b.link != "" && want.SHA256 != "" && fmt.Sprintf("%x", sha256.Sum256([]byte(content))) != want.SHA256 {
			b.Errorf("%s, of %d bytes, is not as recorded", name, len(content))
		}
	}
	if diff := cmp.Diff(c.Expect.Summary, summaryRows(outcome.Stdout)); diff != "" {
		b.Errorf("summary:\n%s", diff)
	}
}

func summaryRows(stdout string) []summaryRow {
	rows := []summaryRow{}
	_, table, _ := strings.Cut(stdout, "Summary of all tests:\n")
	for line := range strings.Lines(table) {
		fields := strings.Fields(line)
		if len(fields) != 27 || fields[0] == "Operation" {
			continue
		}
		whole := func(column int) int { value, _ := strconv.Atoi(fields[column]); return value }
		size, _ := strconv.ParseFloat(fields[24], 64)
		rows = append(rows, summaryRow{fields[0], fields[25], whole(13), whole(16), whole(21), whole(22), whole(23), size})
	}
	return rows
}

var (
	ofTheMachine = regexp.MustCompile(`(?m)^(IOR-|mlior-).*(: MPI)|^(Began|Command line|Machine|StartTime|FS|Finished)( *: ).*|` +
		`("(?:Version|Began|Command line|Machine|StartTime|Capacity|Used Capacity|Inodes|Used Inodes|platform|Finished)" ?: )"[^"]*"|^\w{3} \w{3} .*\d{4}$`)
	tableRow = regexp.MustCompile(`(?m)^(write|read|remove) .*`)
	figure   = regexp.MustCompile(`\d+\.\d+`)
	cellText = regexp.MustCompile(`[\d.]+`)
	added    = regexp.MustCompile(`(?m)^(Max|Overall) (Write|Read):.*\n`)
)

// shape drops what depends on the machine and its speed, and keeps all keys and spacing.
func shape(report string) string {
	report = ofTheMachine.ReplaceAllString(added.ReplaceAllString(report, ""), "$2$3$4$5")
	report = tableRow.ReplaceAllStringFunc(report, func(row string) string {
		return cellText.ReplaceAllString(strings.Join(strings.Fields(row), " "), "#")
	})
	return figure.ReplaceAllString(report, "#")
}

func TestReportsHaveIORsShape(t *testing.T) {
	t.Parallel()
	for name, recorded := range map[string]struct {
		ranks, code int
		line        string
	}{
		"text.txt":              {4, 0, "-t 256k -b 1m -s 2 -i 2 -o data"},
		"text-vv.txt":           {4, 0, "-vv -a MPIIO -c -w -W -r -R -C -G 7 -t 256k -b 1m -i 2 -o data"},
		"verify-failure.txt":    {2, 3, "-r -R -G 2 -o data"},
		"json-v-stonewall.json": {2, 0, "-v -F -C -t 256k -b 1m -o data -D 5 -O stoneWallingWearOut=1 -O summaryFormat=JSON"},
		"csv.csv":               {2, 0, "-i 2 -O summaryFormat=CSV"},
	} {
		t.Run(name, func(t *testing.T) {
			b := newBench(t, recorded.ranks)
			if strings.Contains(recorded.line, "MPIIO") {
				b.launcher = testenv.OpenMPI
			}
			b.linkAsIOR()
			if recorded.code != 0 {
				b.run(0, "-w -k -G 1 -o data")
			}
			want, err := os.ReadFile("testdata/" + name)
			b.must(err)
			if diff := cmp.Diff(shape(string(want)), shape(b.run(recorded.code, recorded.line).Stdout)); diff != "" {
				t.Error(diff)
			}
		})
	}
}
