package option

import (
	"math"
	"slices"
	"strings"
	"time"

	"github.com/mlior/mlior/internal/workload/grammar"
)

// The options that the code names.
const (
	flushName    = "fsync"
	evictName    = "evict"
	dataName     = "data-packet-type"
	strideName   = "stride"
	readSizeName = "read-size"
	verifyName   = "verify-read"
	dirName      = "dir"
)

var wording = grammar.Wording{
	Command: "mlior mdtest", Example: "-n 1000 or -d FOLDER",
	Threads: "mdtest's tests have one operation in flight in each rank, so start more ranks (--np N, or the launcher's -np)",
}

// newTable defines the options, bound to t.
func newTable(t *Test) *grammar.Table {
	modules := slices.DeleteFunc(grammar.Imported(t.Modules.AddFlags), func(option *grammar.Option) bool {
		module, _, _ := strings.Cut(option.Name, ".")
		return module != "posix" && module != "dummy" && module != "aio"
	})
	return grammar.NewTable(wording,
		grammar.Group{Title: "What to run", Options: workOptions(t)},
		grammar.Group{Title: "Items and trees", Options: treeOptions(t)},
		grammar.Group{Title: "Measuring the storage", Options: cacheOptions(t)},
		grammar.Group{Title: "Data", Options: dataOptions(t)},
		grammar.Group{Title: "Report", Options: reportOptions(t)},
		grammar.Group{Title: "Back ends", Options: modules},
		grammar.Group{Title: "Striping", Options: grammar.Imported(t.Layout.AddFlags, t.Layout.AddIORFlags)},
	)
}

func workOptions(t *Test) []*grammar.Option {
	return []*grammar.Option{
		{Name: "api", Letter: "a", Value: grammar.Text(&t.API), Takes: "NAME", Usage: "back end: POSIX, or DUMMY for none"},
		{Name: "create", Letter: "C", Dependent: true, Value: grammar.Switch(&t.Create), Usage: "create the items; a test with none of -C -T -E -U -r gets them all"},
		{Name: "stat", Letter: "T", Dependent: true, Value: grammar.Switch(&t.Stat), Usage: "stat them"},
		{Name: "read", Letter: "E", Dependent: true, Value: grammar.Switch(&t.Read), Usage: "read the files"},
		{Name: "rename", Letter: "U", Dependent: true, Value: grammar.Switch(&t.Rename), Usage: "rename the folders"},
		{Name: "remove", Letter: "r", Dependent: true, Value: grammar.Switch(&t.Remove), Usage: "remove the items and their trees"},
		{Name: "keep", Value: grammar.Switch(&t.Keep), Usage: "keep the items: leave out the removal, also after a failure"},
		{Name: "files-only", Letter: "F", Value: grammar.Switch(&t.Files), Usage: "test files; a test with neither -F nor -D gets both"},
		{Name: "dirs-only", Letter: "D", Value: grammar.Switch(&t.Folders), Usage: "test folders"},
		{Name: "iterations", Letter: "i", Value: grammar.Integer(&t.Iterations, 1, maxIterations), Takes: "N", Usage: "times to repeat the test"},
		{Name: "pause", Letter: "p", Value: grammar.Duration(&t.Pause, time.Second), Takes: "SECONDS", Usage: "untimed pause before the folders' phases, and before the files'"},
		{Name: "first", Letter: "f", Value: grammar.Integer(&t.First, 1, math.MaxInt32), Takes: "N", Usage: "with -l, the number of tasks in the first test"},
		{Name: "last", Letter: "l", Value: grammar.Integer(&t.Last, 0, math.MaxInt32), Takes: "N", Usage: "repeat the test on more and more tasks, up to N"},
		{Name: "step", Letter: "s", Value: grammar.Integer(&t.Step, 1, math.MaxInt32), Takes: "N", Usage: "with -l, the tasks to add each time"},
		{Name: "time-limit", Letter: "W", Also: []string{"stonewall"}, Value: grammar.Duration(&t.TimeLimit, time.Second), Takes: "SECONDS",
			Usage: "stop each creation after this long; every task then catches up with the fastest"},
		{Name: "status-file", Letter: "x", Value: grammar.Text(&t.StatusFile), Takes: "PATH", Usage: "where a run that creates stores its count of items, and a later run finds it"},
		{Name: "run-cmd-before-phase", Value: grammar.Text(&t.Before), Takes: "COMMAND", Usage: "shell command that every rank runs before each phase, untimed"},
		{Name: "run-cmd-after-phase", Value: grammar.Text(&t.After), Takes: "COMMAND", Usage: "shell command that every rank runs at the end of each phase, timed"},
		{Name: "no-barriers", Letter: "B", Bare: "1", Retired: true, Value: grammar.Int32(&t.noBarriers), Takes: "N", Usage: "no effect: a phase is timed from one barrier to the next"},
		{Name: "time-unique-dir", Letter: "t", Retired: true, Value: grammar.Switch(new(bool)), Usage: "no effect: in mdtest it times one more barrier"},
	}
}

func treeOptions(t *Test) []*grammar.Option {
	return []*grammar.Option{
		{Name: "paths", Letter: "d", Value: grammar.Folder(&t.Paths), Takes: "PATH", Usage: "folder to work in, or with -u several joined by @; the default is ./out"},
		{Name: dirName, Value: grammar.Folder(&t.Dir), Takes: "FOLDER", Usage: "folder on the storage under test, which -d is then relative to"},
		{Name: "items", Letter: "n", Value: grammar.Integer(&t.Items, 0, maxItems), Takes: "N", Usage: "files, and folders, for each task; rounded down to the same number in each folder"},
		{Name: "items-per-dir", Letter: "I", Value: grammar.Integer(&t.PerFolder, 0, maxItems), Takes: "N", Usage: "the same for each task and folder; with -n, make -n / -I trees"},
		{Name: "depth", Letter: "z", Value: grammar.Integer(&t.Depth, 0, maxDepth), Takes: "N", Usage: "levels of folders below the top of a tree"},
		{Name: "branch", Letter: "b", Value: grammar.Integer(&t.Branch, 0, maxItems), Takes: "N", Usage: "folders in each folder of a tree"},
		{Name: "leaf-only", Letter: "L", Value: grammar.Switch(&t.LeafOnly), Usage: "put items in the lowest level only"},
		{Name: "unique-dir", Letter: "u", Value: grammar.Switch(&t.Unique), Usage: "a folder for each task, with a tree of its own, instead of one shared tree"},
		{Name: "shared-file", Letter: "S", Value: grammar.Switch(&t.SharedFile), Usage: "all tasks use the same files, and no folders are tested"},
		{Name: "collective", Letter: "c", Value: grammar.Switch(&t.Collective), Usage: "collective creates: rank 0 creates and removes for all, and each task opens its files to write"},
		{Name: "mknod", Letter: "k", Value: grammar.Switch(&t.Mknod), Usage: "create empty files with mknod"},
		{Name: "random", Letter: "R", Value: grammar.Switch(&t.Random), Usage: "stat and read in random order"},
		{Name: "random-seed", Value: grammar.Int32(&t.Seed), Takes: "N", Usage: "seed for -R, which it implies; 0 takes a fresh one"},
		{Name: "force", Value: grammar.Switch(&t.Force), Usage: "skip the checks on inodes and space; replace a file that is no earlier report, or a job in --result"},
	}
}

func cacheOptions(t *Test) []*grammar.Option {
	return []*grammar.Option{
		{Name: "classic", Value: grammar.Switch(&t.Classic), Usage: "mdtest's own defaults and bytes: no flush, eviction or shift, timestamp data, and no rate withheld"},
		{Name: "strict", Value: grammar.Switch(&t.Strict), Usage: "exit 4 if a figure may not be the storage's: cached, unflushed, compressible or in RAM"},
		{Name: flushName, Letter: "Y", Dependent: true, Value: grammar.Switch(&t.Flush),
			Usage: "flush before the clock stops, in each phase that changes the file system; on by default, off with -Y=0"},
		{Name: "fsync-per-write", Letter: "y", Value: grammar.Switch(&t.FsyncEach), Usage: "flush each file as it is created"},
		{Name: evictName, Dependent: true, Value: grammar.Switch(&t.Evict),
			Usage: "drop the test files from every host's cache before a read, and give a cached stat no rate; on by default, off with --evict=false"},
		{Name: strideName, Letter: "N", Dependent: true, Value: grammar.Integer(&t.Stride, 0, math.MaxInt32), Takes: "N",
			Usage: "shift each phase by N hosts, or by N tasks on one host; by default it goes to another host, and with 0 it stays"},
		{Name: "direct", Value: grammar.Switch(&t.Modules.Direct), Usage: "direct I/O, past the page cache"},
	}
}

func dataOptions(t *Test) []*grammar.Option {
	return []*grammar.Option{
		{Name: "file-size", Letter: "w", Also: []string{"write-bytes"}, Value: grammar.Size(&t.WriteBytes), Takes: "SIZE", Usage: "bytes to write to each file as it is created"},
		{Name: readSizeName, Letter: "e", Also: []string{"read-bytes"}, Dependent: true, Value: grammar.Size(&t.ReadBytes), Takes: "SIZE",
			Usage: "bytes to read from each file; by default all, and none with --classic"},
		{Name: verifyName, Letter: "X", Value: grammar.Switch(&t.VerifyRead), Usage: "compare what is read"},
		{Name: "verify-write", Value: grammar.Switch(&t.VerifyWrite), Usage: "read each file back and compare, as part of its creation"},
		{Name: dataName, Long: "dataPacketType", Also: []string{"data"}, Dependent: true, Value: grammar.DataKind(&t.Data), Takes: "KIND",
			Usage: "timestamp, offset, incompressible, random or unique; by default unique, and a later check takes the files' own"},
		{Name: "signature", Letter: "G", Value: grammar.Signature(&t.Signature), Takes: "N", Usage: "seed of the data; by default a fresh one, and a later check takes the files' own"},
	}
}

func reportOptions(t *Test) []*grammar.Option {
	const maxVerbose = 5
	return []*grammar.Option{
		{Name: "verbose", Letter: "v", Value: grammar.Levels(&t.Verbose, maxVerbose), Usage: "say more: each phase as it ends, with its latency"},
		{Name: "verbosity", Letter: "V", Retired: true, Value: grammar.Integer(&t.verbosity, 0, math.MaxInt32), Takes: "N", Usage: "-v, unless 0"},
		{Name: "print-time", Letter: "Z", Value: grammar.Switch(&t.PrintTime), Usage: "print times instead of rates"},
		{Name: "print-rate-and-time", Letter: "P", Value: grammar.Switch(&t.PrintBoth), Usage: "print rates, then times"},
		{Name: "show-rank-statistics", Long: "showRankStatistics", Value: grammar.Switch(&t.RankStatistics), Usage: "add the highest, lowest and mean figure of a rank"},
		{Name: "print-all-procs", Value: grammar.Switch(&t.AllRanks), Usage: "print each rank's figures"},
		{Name: "save-rank-performance-details", Long: "saveRankPerformanceDetails", Value: grammar.Text(&t.RankFile), Takes: "PATH", Usage: "CSV file with a row for each iteration and rank"},
		{Name: "save-per-op-data-csv", Long: "savePerOpDataCSV", Value: grammar.Text(&t.PerOpFile), Takes: "PREFIX", Usage: "CSV files with a row for each operation on a file"},
		{Name: "warning-as-errors", Long: "warningAsErrors", Value: grammar.Switch(&t.WarningAsErrors), Usage: "end the run at one of mdtest's WARNING lines"},
	}
}

// Help lists every option under its heading, for a terminal.
func Help() string { return NewDraft().table.Help() }
