package option

import (
	"math"
	"time"

	"github.com/spf13/pflag"

	"github.com/mlior/mlior/internal/target/backends"
)

// definition is one option. Each of its spellings works as a long flag and as a directive,
// whatever the letter case, dashes and underscores.
type definition struct {
	name      string // mlior's long flag, and the key in job and result files
	letter    string
	directive string   // IOR's, if it has one
	long      string   // IOR's long flag, if it has one
	also      []string // other spellings
	value     pflag.Value
	takes     string // what stands for the value in help
	usage     string
	retired   bool // a spelling of IOR 3 that has no long flag

	initial string // the default, as value prints it
	given   bool
}

// group is the options under one heading.
type group struct {
	title   string
	options []*definition
}

// ownGroups defines the options that no back end or layout owns, bound to t.
func ownGroups(t *Test) []group {
	return []group{
		{"What to run", workOptions(t)},
		{"Files", fileOptions(t)},
		{"Measuring the storage", cacheOptions(t)},
		{"Order and data", orderOptions(t)},
		{"Time limits and stonewalling", timeOptions(t)},
		{"Report", reportOptions(t)},
		{"GPU memory (not yet run on a GPU)", gpuOptions(t)},
	}
}

func workOptions(t *Test) []*definition {
	return []*definition{
		{name: "api", letter: "a", directive: "api", value: text(&t.API), takes: "NAME",
			usage: "back end: " + backends.Choices()},
		{name: "write-file", letter: "w", directive: "writeFile", also: []string{"write"}, value: onOff(&t.Write),
			usage: "timed write; a test with none of -w -r -W -R gets -w -r"},
		{name: "read-file", letter: "r", directive: "readFile", also: []string{"read"}, value: onOff(&t.Read),
			usage: "timed read"},
		{name: "check-write", letter: "W", directive: "checkWrite", value: onOff(&t.CheckWrite),
			usage: "read back and compare, untimed, after the write"},
		{name: "check-read", letter: "R", directive: "checkRead", value: onOff(&t.CheckRead),
			usage: "timed read that also compares; without -w it needs the writer's -G"},
		{name: "block-size", letter: "b", directive: "blockSize", value: size(&t.Block), takes: "SIZE",
			usage: "contiguous bytes for each task in a segment"},
		{name: "transfer-size", letter: "t", directive: "transferSize", value: size(&t.Transfer), takes: "SIZE",
			usage: "bytes in each call"},
		{name: "segment-count", letter: "s", directive: "segmentCount", also: []string{"segments"},
			value: integer(&t.Segments, 0, math.MaxInt64), takes: "N", usage: "segments in a file"},
		{name: "repetitions", letter: "i", directive: "repetitions", value: int32Range(&t.Repetitions), takes: "N",
			usage: "times to repeat the test"},
		{name: "num-tasks", letter: "N", directive: "numTasks", value: int32Range(&t.Tasks), takes: "N",
			usage: "only ranks below N take part; -1 or 0 is all"},
		{name: "collective", letter: "c", directive: "collective", long: "collective", value: onOff(&t.Collective),
			usage: "collective calls, with MPIIO and HDF5"},
		{name: "intra-test-barriers", letter: "g", directive: "intraTestBarriers", value: onOff(&t.Barriers),
			usage: "barriers after open and before close"},
		{name: "single-xfer-attempt", letter: "x", directive: "singleXferAttempt", value: onOff(&t.SingleAttempt),
			usage: "fail on a short transfer instead of retrying"},
		{name: "dryRun", long: "dryRun", value: onOff(&t.DryRun),
			usage: "go through the test on DUMMY, so that no data file is touched"},
	}
}

func fileOptions(t *Test) []*definition {
	return []*definition{
		{name: "test-file", letter: "o", directive: "testFile", value: text(&t.TestFile), takes: "PATH",
			usage: "test file, or several joined by @"},
		{name: "dir", value: folder(&t.Dir), takes: "FOLDER", usage: "folder that -o is relative to"},
		{name: "file-per-proc", letter: "F", directive: "filePerProc", value: onOff(&t.FilePerProc),
			usage: "a file for each task instead of one shared file"},
		{name: "unique-dir", letter: "u", directive: "uniqueDir", value: onOff(&t.UniqueDir),
			usage: "with -F, a folder for each task"},
		{name: "multi-file", letter: "m", directive: "multiFile", value: onOff(&t.MultiFile),
			usage: "new file names in each repetition"},
		{name: "dual-mount", letter: "y", directive: "dualMount", value: onOff(&t.DualMount),
			usage: "with -F, add the task's NUMA node and /data to the path"},
		{name: "keep", letter: "k", directive: "keepFile", value: onOff(&t.Keep), usage: "keep the test files"},
		{name: "keep-file-with-error", letter: "K", directive: "keepFileWithError", value: onOff(&t.KeepWithError),
			usage: "keep the test files if the test fails"},
		{name: "use-existing-test-file", letter: "E", directive: "useExistingTestFile", value: onOff(&t.UseExisting),
			usage: "write into an existing file instead of replacing it"},
		{name: "force", value: onOff(&t.Force), usage: "replace a file not proved to be a test file or an earlier report, or a job in --result; skip the check on space"},
	}
}

func cacheOptions(t *Test) []*definition {
	return []*definition{
		{name: "classic", value: onOff(&t.Classic),
			usage: "IOR's own defaults and bytes: no flush, eviction, shift or direct I/O, timestamp data, and no rate withheld"},
		{name: "strict", value: onOff(&t.Strict),
			usage: "exit 4 if a figure may not be the storage's: cached, unflushed, sparse, compressible or in RAM"},
		{name: fsyncName, letter: "e", directive: "fsync", value: onOff(&t.Fsync),
			usage: "flush before the write's clock stops; on by default, off with -e=0"},
		{name: "fsync-per-write", letter: "Y", directive: "fsyncPerWrite", value: onOff(&t.FsyncPerWrite),
			usage: "flush after each write"},
		{name: directName, value: onOff(&t.Modules.Direct),
			usage: "direct I/O, past the page cache; refused where the back end has none; on by default for -w -z in whole pages, off with --direct=false"},
		{name: evictName, value: onOff(&t.Evict), usage: "drop the test files from every host's cache before a read; on by default, off with --evict=false"},
		{name: reorderName, letter: "C", directive: "reorderTasksConstant", also: []string{"shift"},
			value: onOff(&t.Reorder), usage: "read data written on another host, or else by another task; on by default where hosts share the files, off with -C=0"},
		{name: "memory-per-node", letter: "M", directive: "memoryPerNode", value: memory(&t.MemoryPerNode), takes: "SIZE",
			usage: "hold this much of each host's RAM, or a share such as 80%, to shrink its cache"},
		{name: "memory-per-task", directive: "memoryPerTask", value: size(&t.MemoryPerTask), takes: "SIZE",
			usage: "hold this much RAM in each task instead"},
	}
}

func orderOptions(t *Test) []*definition {
	return []*definition{
		{name: "reorder-tasks-random", letter: "Z", directive: "reorderTasksRandom", value: levels(&t.ReorderRandom, ShuffledTasks),
			usage: "read a random task's data from another host; twice: from any host"},
		{name: "task-per-node-offset", letter: "Q", directive: "taskPerNodeOffset", value: int32Range(&t.NodeOffset), takes: "N",
			usage: "distance in hosts for -C and the shift made without it, and the least distance for -Z"},
		{name: "reorder-tasks-random-seed", letter: "X", directive: "reorderTasksRandomSeed", value: int32Range(&t.ReorderSeed), takes: "N",
			usage: "seed for -Z; a negative one changes with each repetition"},
		{name: "num-nodes", directive: "numNodes", value: integer(&t.Nodes, -1, math.MaxInt32), takes: "N",
			usage: "number of hosts to report, in place of the real one"},
		{name: "num-tasks-on-node0", directive: "numTasksOnNode0", value: integer(&t.TasksOnNode0, -1, math.MaxInt32), takes: "N",
			usage: "tasks on each host for -C and -M, in place of the real number"},
		{name: "random-offset", letter: "z", directive: "randomOffset", value: levels(&t.RandomOffset, RandomBlocks),
			usage: "each transfer once in random order; twice: read random blocks, with repeats"},
		{name: "random-offset-seed", long: "random-offset-seed", value: int32Range(&t.OffsetSeed), takes: "N",
			usage: "seed for -z; -1 takes a fresh one"},
		{name: "random-prefill", long: "randomPrefill", value: size(&t.Prefill), takes: "SIZE",
			usage: "with -z, first fill the blocks in order, in pieces of this size"},
		{name: dataName, letter: "l", directive: "dataPacketType", long: "dataPacketType", also: []string{"data"},
			value: dataKind(&t.Data), takes: "KIND", usage: "timestamp, offset, incompressible, random or unique; by default a write is unique, and a later check takes the file's"},
		{name: "set-time-stamp-signature", letter: "G", directive: "setTimeStampSignature", also: []string{"signature"},
			value: signature(&t.Signature), takes: "N", usage: "seed of the data; 0 takes a fresh one for each repetition"},
	}
}

func timeOptions(t *Test) []*definition {
	return []*definition{
		{name: "time-limit", letter: "D", directive: "deadlineForStonewalling", also: []string{"deadline"},
			value: duration(&t.Deadline, time.Second), takes: "SECONDS", usage: "stop each phase after this long"},
		{name: "stone-walling-wear-out", directive: "stoneWallingWearOut", value: onOff(&t.WearOut),
			usage: "after -D, every task catches up with the fastest"},
		{name: "wear-out-limit", value: duration(&t.WearOutLimit, time.Second), takes: "SECONDS",
			usage: "end that catch-up after this long"},
		{name: "stone-walling-wear-out-iterations", directive: "stoneWallingWearOutIterations",
			value: integer(&t.WearOutTransfers, 0, math.MaxInt64), takes: "N", usage: "stop each task after N transfers"},
		{name: "stone-walling-status-file", directive: "stoneWallingStatusFile", value: text(&t.StatusFile), takes: "PATH",
			usage: "where a write stores its count of transfers, and a later read finds it"},
		{name: "min-time-duration", directive: "minTimeDuration", value: duration(&t.MinDuration, time.Second), takes: "SECONDS",
			usage: "repeat the pass over the file until this long has gone"},
		{name: "max-time-duration", letter: "T", directive: "maxTimeDuration", value: duration(&t.MaxDuration, time.Minute), takes: "MINUTES",
			usage: "start no further phase of the test after this long"},
		{name: "inter-test-delay", letter: "d", directive: "interTestDelay", value: duration(&t.TestDelay, time.Second), takes: "SECONDS",
			usage: "untimed pause before each write and read"},
		{name: "inter-io-delay", directive: "interIODelay", value: duration(&t.IODelay, time.Microsecond), takes: "MICROSECONDS",
			usage: "pause after each write or unchecked read"},
	}
}

func reportOptions(t *Test) []*definition {
	const maxVerbose = 5
	return []*definition{
		{name: "verbose", letter: "v", directive: "verbose", value: levels(&t.Verbose, maxVerbose), usage: "say more; repeat to raise"},
		{name: "summary-format", directive: "summaryFormat", value: reportFormat(&t.Format), takes: "FORMAT",
			usage: "default, JSON or CSV, for the whole run"},
		{name: "summary-file", directive: "summaryFile", value: text(&t.SummaryFile), takes: "PATH",
			usage: "where the report of the whole run goes, in place of stdout"},
		{name: "summary-always", directive: "summaryAlways", value: onOff(&t.SummaryAlways),
			usage: "with -v, print the summary rows after each test too"},
		{name: "save-rank-performance-details-csv", directive: "saveRankPerformanceDetailsCSV", value: text(&t.RankFile), takes: "PATH",
			usage: "CSV file with a row for each rank and phase"},
		{name: "save-per-op-data-csv", directive: "savePerOpDataCSV", value: text(&t.PerOpFile), takes: "PREFIX",
			usage: "CSV files with a row for each transfer"},
		{name: "outlier-threshold", letter: "j", directive: "outlierThreshold", value: duration(&t.Outlier, time.Second), takes: "SECONDS",
			usage: "warn of a task whose times are this far from the mean"},
		{name: "warning-as-errors", directive: "warningAsErrors", long: "warningAsErrors", value: onOff(&t.WarningAsErrors),
			usage: "end the run at one of IOR's WARNING lines"},
		{name: "ref-num", letter: "A", directive: "refNum", value: int32Range(&t.RefNum), takes: "N", usage: "number to copy to the summary"},
		{name: "platform", directive: "platform", value: text(&t.Platform), takes: "TEXT", usage: "name to copy to the parameters"},
		{name: "debug", directive: "debug", value: text(&t.Debug), takes: "TEXT", usage: "text to print as a banner"},
	}
}

func gpuOptions(t *Test) []*definition {
	return []*definition{
		{name: "gpu-direct", directive: "GPUDirect", long: "gpuDirect", value: onOff(&t.GPUDirect),
			usage: "-a CUFILE: cuFile calls into GPU memory"},
		{name: "allocate-buffer-on-gpu", directive: "allocateBufferOnGPU", value: integer(&t.GPUBuffers, 0, deviceMemory), takes: "N",
			usage: "1 to 3: buffers in GPU memory; copied through the host unless --gpuDirect"},
	}
}
