// Package option reads mdtest's command line into the settings of a test.
package option

import (
	"errors"
	"fmt"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/spf13/pflag"

	"github.com/mlior/mlior/internal/base/exit"
	"github.com/mlior/mlior/internal/base/lists"
	"github.com/mlior/mlior/internal/engine/payload"
	"github.com/mlior/mlior/internal/target"
	"github.com/mlior/mlior/internal/target/backends"
	"github.com/mlior/mlior/internal/target/stripes"
	"github.com/mlior/mlior/internal/workload"
	"github.com/mlior/mlior/internal/workload/grammar"
	"github.com/mlior/mlior/metadata/internal/tree"
	"github.com/mlior/mlior/result"
)

// freshSignature is the value of -G that asks for a new one.
const freshSignature = -1

// Test is what one command line asks for. The table of options describes the fields that they set.
type Test struct {
	API     string
	Modules backends.Options
	Layout  stripes.Request

	Create, Stat, Read, Rename, Remove, Keep bool
	Files, Folders                           bool
	Iterations, First, Last, Step            int
	Pause, TimeLimit                         time.Duration
	StatusFile, Before, After                string

	Paths, Dir                                      string
	Items, PerFolder, Branch                        int64
	Depth, Seed, Stride                             int
	LeafOnly, Unique, SharedFile, Collective, Mknod bool
	Random, Force                                   bool

	Classic, Strict, Flush, FsyncEach, Evict bool
	WriteBytes, ReadBytes                    int64
	VerifyRead, VerifyWrite                  bool
	Data                                     payload.Kind
	Signature                                int32

	Verbose                                        int
	PrintTime, PrintBoth, RankStatistics, AllRanks bool
	RankFile, PerOpFile                            string
	WarningAsErrors                                bool
	noBarriers, verbosity                          int

	// The rest follows from the options.

	Shape  tree.Shape
	Roots  []string // rank r works in root r modulo their number
	Traits target.Traits
	// ShiftsByDefault, DetectsSize and DetectsData say what the user has left to the run.
	ShiftsByDefault, DetectsSize, DetectsData bool
	DataGiven                                 bool
	// AsMdtest says that the program was run under mdtest's name, which the report then gives.
	AsMdtest bool

	command string
	options []result.Option
	notes   []string
}

// Draft is a test whose options are still being set.
type Draft struct {
	// Flags holds the options as long flags, for a job.
	Flags *pflag.FlagSet
	table *grammar.Table
	test  Test
}

// NewDraft returns a test with mdtest's defaults.
func NewDraft() *Draft {
	d := &Draft{test: Test{API: "POSIX", Modules: backends.Defaults(), Iterations: 1, First: 1, Step: 1, Branch: 1, Signature: freshSignature}}
	d.test.Modules.AllowIdle = true // They get a note.
	d.table = newTable(&d.test)
	d.Flags = d.table.Flags(string(result.WorkloadMdtest))
	return d
}

// oldSeed is how mdtest 1.9 took the seed of -R.
var oldSeed = regexp.MustCompile(`^-R(\d+)$`)

// Parse reads a command line. Long flags that belong to extra, which may be nil, are set there.
// Its errors are bad input, or pflag.ErrHelp.
func Parse(args []string, extra *pflag.FlagSet) (*Test, error) {
	d := NewDraft()
	words := lists.FlatMap(args, func(word string) []string {
		if match := oldSeed.FindStringSubmatch(word); match != nil {
			return []string{"-R", "--random-seed=" + match[1]}
		}
		return []string{word}
	})
	err := d.table.Read(words, extra)
	if errors.Is(err, pflag.ErrHelp) {
		return nil, pflag.ErrHelp
	} else if err != nil {
		return nil, exit.With(exit.Usage, err)
	}
	return d.finish()
}

// Fit completes the test for a job, which verifies what it reads wherever the options are silent.
func (d *Draft) Fit(point workload.Point) (*Test, error) {
	t := &d.test
	grammar.Fill(d.table, dirName, &t.Dir, point.ShownDir)
	if t.Random {
		grammar.Fill(d.table, "random-seed", &t.Seed, 1) // Every system then gets the same order.
	}
	test, err := d.finish()
	if err == nil && test.Reads() && test.ReadBytes > 0 {
		grammar.Fill(d.table, verifyName, &t.VerifyRead, true)
		test, err = d.finish()
	}
	if err != nil {
		return nil, err
	}
	if !test.Create {
		return nil, errors.New("create is off, but each point starts in an empty folder: add create: true, or turn the other phases off instead of on")
	}
	test.Roots = []string{point.Dir}
	return test, nil
}

func (d *Draft) given(name string) bool { return d.table.Find(name).Given }

// finish returns a copy of the test with all that follows from its options.
func (d *Draft) finish() (*Test, error) {
	t := new(d.test)
	t.choosePhases(d.given)
	if err := t.chooseBackend(); err != nil {
		return nil, err
	}
	t.applyDefaults(d.given)
	t.Roots, t.Random, t.Verbose = t.roots(), t.Random || t.Seed != 0, max(t.Verbose, t.verbosity)
	if err := t.validate(); err != nil {
		return nil, exit.With(exit.Usage, err)
	}
	d.describe(t)
	return t, nil
}

// choosePhases turns on every phase that the user has not turned off, unless some were turned on.
func (t *Test) choosePhases(given func(string) bool) {
	if !t.Create && !t.Stat && !t.Read && !t.Rename && !t.Remove {
		t.Create, t.Stat, t.Read, t.Rename, t.Remove = !given("create"), !given("stat"), !given("read"), !given("rename"), !given("remove")
	}
	if !t.Files && !t.Folders {
		t.Files, t.Folders = true, true
	}
	t.Remove, t.Folders = t.Remove && !t.Keep, t.Folders && !t.SharedFile
}

func (t *Test) chooseBackend() (err error) {
	switch strings.ToUpper(t.API) {
	case "AIO":
		t.API = "POSIX"
		t.notes = append(t.notes, "-a AIO runs as POSIX: a file is one transfer, so there is nothing to queue.")
	case "POSIX", "DUMMY":
	default:
		return exit.Usagef("-a %s: mdtest's tests run on POSIX, or on DUMMY", grammar.Shown(t.API))
	}
	t.Traits, err = backends.Describe(t.API, t.Modules)
	return err
}

// applyDefaults makes the test measure the storage, wherever the user has not chosen.
func (t *Test) applyDefaults(given func(string) bool) {
	onStorage := !t.Traits.NoFiles
	t.DetectsData, t.DataGiven = t.VerifyRead && !t.Create && onStorage, given(dataName)
	if t.Classic {
		return
	}
	t.Flush = t.Flush || !given(flushName) && onStorage
	t.Evict = t.Evict || !given(evictName) && onStorage
	t.ShiftsByDefault = !given(strideName) && onStorage
	if !given(dataName) && onStorage { // On DUMMY, making data would be all that is measured.
		t.Data = payload.Unique
	}
	if !given(readSizeName) && t.Reads() {
		t.ReadBytes, t.DetectsSize = t.WriteBytes, t.WriteBytes == 0 && !t.Create && onStorage
	}
}

func (t *Test) roots() []string {
	switch {
	case t.Paths == "" && t.Dir == "":
		return []string{"./out"}
	case t.Paths == "":
		return []string{t.Dir}
	}
	return lists.Map(strings.Split(t.Paths, "@"), func(path string) string {
		if t.Dir == "" || path == "" || filepath.IsAbs(path) {
			return path
		}
		return strings.TrimRight(t.Dir, "/") + "/" + path
	})
}

// describe gives the test its command, and its options in effect. Those include the defaults in
// which mlior differs from mdtest, so that results show where two runs differ, whichever tool made them.
func (d *Draft) describe(t *Test) {
	for _, option := range d.table.Options {
		if reason := t.idle(option.Name); reason != "" && option.Given && option.Value.String() != option.Initial {
			t.notes = append(t.notes, backends.NoEffect(option.Flag(option.Name), reason))
		}
		if option.Retired || slices.Contains([]string{"first", "last", "step"}, option.Name) { // Each run has its own number of ranks.
			option.Given = false
		}
	}
	t.command, t.options = d.table.Command(), d.table.Settings()
	add := func(applies bool, name string, value any) {
		if applies && !d.given(name) {
			t.options = append(t.options, result.Option{Name: name, Value: fmt.Sprint(value)})
		}
	}
	add(t.Flush, flushName, true)
	add(t.Evict, evictName, true)
	add(t.Data != payload.Timestamp, dataName, t.Data)
	add(t.ReadBytes > 0, readSizeName, grammar.FormatSize(t.ReadBytes))
}

// Reads reports whether the test has the phase that reads files.
func (t *Test) Reads() bool { return t.Read && t.Files }

// HasSignature reports whether the user gave the seed of the data.
func (t *Test) HasSignature() bool { return t.Signature != freshSignature }

// Accepted lists the warnings that the user's settings ask for, which cost no phase its rate.
func (t *Test) Accepted() (codes []result.WarningCode) {
	if t.Classic {
		codes = append(codes, result.SparseRead)
	}
	if !t.Flush {
		codes = append(codes, result.UnsyncedWrite)
	}
	if t.Classic || !t.Evict {
		codes = append(codes, result.CachedMetadata, result.CachedRead, result.SameHostRead, result.UncheckedCache)
	}
	return codes
}
