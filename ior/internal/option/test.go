// Package option turns IOR's command lines and scripts into validated tests.
//
// One table defines every option. Flags, directives, the help text, the manual page and
// the commands that repeat a test all come from it.
package option

import (
	"math"
	"strings"
	"time"

	"github.com/mlior/mlior/internal/base/units"
	"github.com/mlior/mlior/internal/engine/payload"
	"github.com/mlior/mlior/internal/target/backends"
	"github.com/mlior/mlior/internal/target/stripes"
	"github.com/mlior/mlior/internal/workload/grammar"
	"github.com/mlior/mlior/ior/internal/pattern"
	"github.com/mlior/mlior/result"
)

// The limits on input.
const (
	maxTests    = 10_000
	maxTransfer = 16 * units.GiB
	maxBytes    = math.MaxInt64 / 2 // of all files; it leaves room to step past the last segment
)

// allTasks is the task count that means every rank.
const allTasks = -1

// NoSeed is the seed of -z that asks for a fresh one.
const NoSeed = -1

// The levels of -z, and the second of -Z.
const (
	Shuffled     = 1
	RandomBlocks = 2

	ShuffledTasks = 2
)

// deviceMemory is the highest allocateBufferOnGPU; the lower ones are managed memory in IOR.
const deviceMemory = 3

// Format is the form of the report.
type Format string

// The formats, as summaryFormat spells them.
const (
	Text Format = "default"
	JSON Format = "JSON"
	CSV  Format = "CSV"
)

// Memory is a size, or else a share of a host's RAM.
type Memory struct {
	Bytes   int64
	Percent float64
}

// Of returns the bytes on a host with this much RAM.
func (m Memory) Of(ram int64) int64 { return m.Bytes + int64(m.Percent/100*float64(ram)) }

// Test holds the settings of one test. It is a plain value: a copy shares nothing that changes.
type Test struct {
	API                                string // as typed
	Write, Read, CheckWrite, CheckRead bool
	Block, Transfer, Segments          int64
	Repetitions                        int
	Tasks, Nodes, TasksOnNode0         int
	Collective, Barriers               bool
	Fsync, FsyncPerWrite               bool
	SingleAttempt                      bool
	DryRun                             bool

	TestFile, Dir                                string
	FilePerProc, UniqueDir, MultiFile, DualMount bool
	Keep, KeepWithError, UseExisting, Force      bool

	// ShiftsByDefault asks for Reorder wherever the hosts turn out to allow it.
	ShiftsByDefault                        bool
	Reorder                                bool
	ReorderRandom, NodeOffset, ReorderSeed int
	RandomOffset, OffsetSeed               int
	Prefill                                int64

	Data      payload.Kind
	Signature int32

	Deadline, MinDuration, MaxDuration time.Duration
	TestDelay, IODelay                 time.Duration
	WearOut                            bool
	WearOutLimit                       time.Duration
	WearOutTransfers                   int64
	StatusFile                         string

	// DirectByDefault says that Modules.Direct is mlior's choice, which holds only where the storage allows it.
	DirectByDefault bool

	// Classic asks for IOR's own defaults and bytes in place of mlior's.
	Classic       bool
	Evict, Strict bool
	MemoryPerNode Memory
	MemoryPerTask int64

	Verbose, RefNum                  int
	Outlier                          time.Duration
	WarningAsErrors, SummaryAlways   bool
	Format                           Format
	SummaryFile, RankFile, PerOpFile string
	Platform, Debug                  string

	GPUDirect  bool
	GPUBuffers int

	Modules backends.Options
	Layout  stripes.Request

	// Settings lists what the user changed from the defaults.
	Settings []result.Option
	// asGiven is the test before defaults were filled in. The commands that repeat it are printed from this.
	asGiven *Test
}

func defaults() Test {
	modules := backends.Defaults()
	modules.AllowIdle = true // They get a note.
	return Test{
		API: "POSIX", Block: units.MiB, Transfer: 256 * units.KiB, Segments: 1, Repetitions: 1,
		Tasks: allTasks, TestFile: "testFile", NodeOffset: 1, OffsetSeed: NoSeed,
		Data: payload.Timestamp, Format: Text, Modules: modules,
	}
}

// Backend names the back end that does the test's I/O.
func (t *Test) Backend() string {
	if t.DryRun {
		return "DUMMY"
	}
	return strings.ToUpper(t.API)
}

// TouchesFiles reports whether the test has data files.
func (t *Test) TouchesFiles() bool { return t.Backend() != "DUMMY" }

// TaskCount is the number of ranks that take part.
func (t *Test) TaskCount(ranks int) int {
	if t.Tasks == allTasks {
		return ranks
	}
	return min(t.Tasks, ranks)
}

// Geometry is the arrangement of the test's files when so many ranks were started.
func (t *Test) Geometry(ranks int) pattern.Geometry {
	geometry := pattern.Geometry{
		Tasks: t.TaskCount(ranks), Shared: !t.FilePerProc, Block: t.Block, Transfer: t.Transfer, Segments: t.Segments,
	}
	if t.MayStopEarly() { // Its size is only a ceiling, and no run comes near this one.
		geometry.Segments = min(t.Segments, maxBytes/int64(geometry.Tasks)/t.Block)
	}
	return geometry
}

// Names gives the test's file names to a task that runs on this NUMA node.
func (t *Test) Names(numaNode string) pattern.Names {
	paths := t.pathsInDir()
	if t.DualMount {
		for i := range paths {
			paths[i] += numaNode + "/data"
		}
	}
	return pattern.Names{Paths: paths, PerTask: t.FilePerProc, TaskFolder: t.UniqueDir, PerRepetition: t.MultiFile}
}

// JoinedPaths is the value of -o that makes --dir needless.
func (t *Test) JoinedPaths() string { return strings.Join(t.pathsInDir(), "@") }

func (t *Test) pathsInDir() []string {
	paths := t.paths()
	if t.Dir != "" {
		for i := range paths {
			paths[i] = strings.TrimSuffix(t.Dir, "/") + "/" + paths[i]
		}
	}
	return paths
}

func (t *Test) paths() []string {
	return strings.FieldsFunc(t.TestFile, func(r rune) bool { return r == '@' })
}

// MayStopEarly reports whether a phase can end before its last transfer.
func (t *Test) MayStopEarly() bool {
	return t.Deadline > 0 || t.WearOutTransfers > 0 || t.StatusFile != ""
}

// Phases is the number of writes, checks and reads over all repetitions.
func (t *Test) Phases() int {
	return t.Repetitions * (grammar.Digit(t.Write) + grammar.Digit(t.CheckWrite) + grammar.Digit(t.Read))
}

// Keeps reports whether the files stay, given whether a comparison has failed.
func (t *Test) Keeps(corrupt bool) bool { return t.Keep || t.KeepWithError && corrupt }
