package option

import (
	"math"
	"time"

	"github.com/mlior/mlior/internal/engine/payload"
	"github.com/mlior/mlior/internal/target/backends"
	"github.com/mlior/mlior/internal/workload/grammar"
)

// ownGroups defines the options that no back end or layout owns, bound to the parser's test.
func (p *parser) ownGroups() []grammar.Group {
	t := &p.test
	return []grammar.Group{
		{Title: "What to run", Options: workOptions(t)},
		{Title: "Scripts and directives", Options: []*grammar.Option{
			{Letter: "f", Steer: p.nameScript, Takes: "SCRIPT", Usage: "run the tests of a script; the flags give its starting values"},
			{Letter: "O", Steer: p.flagDirectives, Takes: "NAME=VALUE,...", Usage: "set options by name, as a script does"},
		}},
		{Title: "Files", Options: fileOptions(t)},
		{Title: "Measuring the storage", Options: cacheOptions(t)},
		{Title: "Order and data", Options: orderOptions(t)},
		{Title: "Time limits and stonewalling", Options: timeOptions(t)},
		{Title: "Report", Options: reportOptions(t)},
		{Title: "GPU memory (not yet run on a GPU)", Options: gpuOptions(t)},
	}
}

func workOptions(t *Test) []*grammar.Option {
	return []*grammar.Option{
		{Name: "api", Letter: "a", Directive: "api", Value: grammar.Text(&t.API), Takes: "NAME",
			Usage: "back end: " + backends.Choices()},
		{Name: "write-file", Letter: "w", Directive: "writeFile", Also: []string{"write"}, Value: grammar.Switch(&t.Write),
			Usage: "timed write; a test with none of -w -r -W -R gets -w -r"},
		{Name: "read-file", Letter: "r", Directive: "readFile", Also: []string{"read"}, Value: grammar.Switch(&t.Read),
			Usage: "timed read"},
		{Name: "check-write", Letter: "W", Directive: "checkWrite", Value: grammar.Switch(&t.CheckWrite),
			Usage: "read back and compare, untimed, after the write"},
		{Name: "check-read", Letter: "R", Directive: "checkRead", Value: grammar.Switch(&t.CheckRead),
			Usage: "timed read that also compares; without -w it needs the writer's -G"},
		{Name: "block-size", Letter: "b", Directive: "blockSize", Value: grammar.Size(&t.Block), Takes: "SIZE",
			Usage: "contiguous bytes for each task in a segment"},
		{Name: "transfer-size", Letter: "t", Directive: "transferSize", Value: grammar.Size(&t.Transfer), Takes: "SIZE",
			Usage: "bytes in each call"},
		{Name: "segment-count", Letter: "s", Directive: "segmentCount", Also: []string{"segments"},
			Value: grammar.Integer(&t.Segments, 0, math.MaxInt64), Takes: "N", Usage: "segments in a file"},
		{Name: "repetitions", Letter: "i", Directive: "repetitions", Value: grammar.Int32(&t.Repetitions), Takes: "N",
			Usage: "times to repeat the test"},
		{Name: "num-tasks", Letter: "N", Directive: "numTasks", Value: grammar.Int32(&t.Tasks), Takes: "N",
			Usage: "only ranks below N take part; -1 or 0 is all"},
		{Name: "collective", Letter: "c", Directive: "collective", Long: "collective", Value: grammar.Switch(&t.Collective),
			Usage: "collective calls, with MPIIO and HDF5"},
		{Name: "intra-test-barriers", Letter: "g", Directive: "intraTestBarriers", Value: grammar.Switch(&t.Barriers),
			Usage: "barriers after open and before close"},
		{Name: "single-xfer-attempt", Letter: "x", Directive: "singleXferAttempt", Value: grammar.Switch(&t.SingleAttempt),
			Usage: "fail on a short transfer instead of retrying"},
		{Name: "dryRun", Long: "dryRun", Value: grammar.Switch(&t.DryRun),
			Usage: "go through the test on DUMMY, so that no data file is touched"},
	}
}

func fileOptions(t *Test) []*grammar.Option {
	return []*grammar.Option{
		{Name: "test-file", Letter: "o", Directive: "testFile", Value: grammar.Text(&t.TestFile), Takes: "PATH",
			Usage: "test file, or several joined by @"},
		{Name: "dir", Value: grammar.Folder(&t.Dir), Takes: "FOLDER", Usage: "folder that -o is relative to"},
		{Name: "file-per-proc", Letter: "F", Directive: "filePerProc", Value: grammar.Switch(&t.FilePerProc),
			Usage: "a file for each task instead of one shared file"},
		{Name: "unique-dir", Letter: "u", Directive: "uniqueDir", Value: grammar.Switch(&t.UniqueDir),
			Usage: "with -F, a folder for each task"},
		{Name: "multi-file", Letter: "m", Directive: "multiFile", Value: grammar.Switch(&t.MultiFile),
			Usage: "new file names in each repetition"},
		{Name: "dual-mount", Letter: "y", Directive: "dualMount", Value: grammar.Switch(&t.DualMount),
			Usage: "with -F, add the task's NUMA node and /data to the path"},
		{Name: "keep", Letter: "k", Directive: "keepFile", Value: grammar.Switch(&t.Keep), Usage: "keep the test files"},
		{Name: "keep-file-with-error", Letter: "K", Directive: "keepFileWithError", Value: grammar.Switch(&t.KeepWithError),
			Usage: "keep the test files if the test fails"},
		{Name: "use-existing-test-file", Letter: "E", Directive: "useExistingTestFile", Value: grammar.Switch(&t.UseExisting),
			Usage: "write into an existing file instead of replacing it"},
		{Name: "force", Value: grammar.Switch(&t.Force), Usage: "replace a file not proved to be a test file or an earlier report, or a job in --result; skip the check on space"},
	}
}

func cacheOptions(t *Test) []*grammar.Option {
	return []*grammar.Option{
		{Name: "classic", Value: grammar.Switch(&t.Classic),
			Usage: "IOR's own defaults and bytes: no flush, eviction, shift or direct I/O, timestamp data, and no rate withheld"},
		{Name: "strict", Value: grammar.Switch(&t.Strict),
			Usage: "exit 4 if a figure may not be the storage's: cached, unflushed, sparse, compressible or in RAM"},
		{Name: fsyncName, Letter: "e", Directive: "fsync", Value: grammar.Switch(&t.Fsync),
			Usage: "flush before the write's clock stops; on by default, off with -e=0"},
		{Name: "fsync-per-write", Letter: "Y", Directive: "fsyncPerWrite", Value: grammar.Switch(&t.FsyncPerWrite),
			Usage: "flush after each write"},
		{Name: directName, Value: grammar.Switch(&t.Modules.Direct),
			Usage: "direct I/O, past the page cache; refused where the back end has none; on by default for -w -z in whole pages, off with --direct=false"},
		{Name: evictName, Value: grammar.Switch(&t.Evict), Usage: "drop the test files from every host's cache before a read; on by default, off with --evict=false"},
		{Name: reorderName, Letter: "C", Directive: "reorderTasksConstant", Also: []string{"shift"},
			Value: grammar.Switch(&t.Reorder), Usage: "read data written on another host, or else by another task; on by default where hosts share the files, off with -C=0"},
		{Name: "memory-per-node", Letter: "M", Directive: "memoryPerNode", Value: memory(&t.MemoryPerNode), Takes: "SIZE",
			Usage: "hold this much of each host's RAM, or a share such as 80%, to shrink its cache"},
		{Name: "memory-per-task", Directive: "memoryPerTask", Value: grammar.Size(&t.MemoryPerTask), Takes: "SIZE",
			Usage: "hold this much RAM in each task instead"},
	}
}

func orderOptions(t *Test) []*grammar.Option {
	return []*grammar.Option{
		{Name: "reorder-tasks-random", Letter: "Z", Directive: "reorderTasksRandom", Value: grammar.Levels(&t.ReorderRandom, ShuffledTasks),
			Usage: "read a random task's data from another host; twice: from any host"},
		{Name: "task-per-node-offset", Letter: "Q", Directive: "taskPerNodeOffset", Value: grammar.Int32(&t.NodeOffset), Takes: "N",
			Usage: "distance in hosts for -C and the shift made without it, and the least distance for -Z"},
		{Name: "reorder-tasks-random-seed", Letter: "X", Directive: "reorderTasksRandomSeed", Value: grammar.Int32(&t.ReorderSeed), Takes: "N",
			Usage: "seed for -Z; a negative one changes with each repetition"},
		{Name: "num-nodes", Directive: "numNodes", Value: grammar.Integer(&t.Nodes, -1, math.MaxInt32), Takes: "N",
			Usage: "number of hosts to report, in place of the real one"},
		{Name: "num-tasks-on-node0", Directive: "numTasksOnNode0", Value: grammar.Integer(&t.TasksOnNode0, -1, math.MaxInt32), Takes: "N",
			Usage: "tasks on each host for -C and -M, in place of the real number"},
		{Name: "random-offset", Letter: "z", Directive: "randomOffset", Value: grammar.Levels(&t.RandomOffset, RandomBlocks),
			Usage: "each transfer once in random order; twice: read random blocks, with repeats"},
		{Name: "random-offset-seed", Long: "random-offset-seed", Value: grammar.Int32(&t.OffsetSeed), Takes: "N",
			Usage: "seed for -z; -1 takes a fresh one"},
		{Name: "random-prefill", Long: "randomPrefill", Value: grammar.Size(&t.Prefill), Takes: "SIZE",
			Usage: "with -z, first fill the blocks in order, in pieces of this size"},
		{Name: dataName, Letter: "l", Directive: "dataPacketType", Long: "dataPacketType", Also: []string{"data"},
			Bare: payload.Offset.String(), Value: grammar.DataKind(&t.Data), Takes: "KIND", Usage: "timestamp, offset, incompressible, random or unique; by default a write is unique, and a later check takes the file's"},
		{Name: "set-time-stamp-signature", Letter: "G", Directive: "setTimeStampSignature", Also: []string{"signature"},
			Value: grammar.Signature(&t.Signature), Takes: "N", Usage: "seed of the data; 0 takes a fresh one for each repetition"},
	}
}

func timeOptions(t *Test) []*grammar.Option {
	return []*grammar.Option{
		{Name: "time-limit", Letter: "D", Directive: "deadlineForStonewalling", Also: []string{"deadline"},
			Value: grammar.Duration(&t.Deadline, time.Second), Takes: "SECONDS", Usage: "stop each phase after this long"},
		{Name: "stone-walling-wear-out", Directive: "stoneWallingWearOut", Value: grammar.Switch(&t.WearOut),
			Usage: "after -D, every task catches up with the fastest"},
		{Name: "wear-out-limit", Value: grammar.Duration(&t.WearOutLimit, time.Second), Takes: "SECONDS",
			Usage: "end that catch-up after this long"},
		{Name: "stone-walling-wear-out-iterations", Directive: "stoneWallingWearOutIterations",
			Value: grammar.Integer(&t.WearOutTransfers, 0, math.MaxInt64), Takes: "N", Usage: "stop each task after N transfers"},
		{Name: "stone-walling-status-file", Directive: "stoneWallingStatusFile", Value: grammar.Text(&t.StatusFile), Takes: "PATH",
			Usage: "where a write stores its count of transfers, and a later read finds it"},
		{Name: "min-time-duration", Directive: "minTimeDuration", Value: grammar.Duration(&t.MinDuration, time.Second), Takes: "SECONDS",
			Usage: "repeat the pass over the file until this long has gone"},
		{Name: "max-time-duration", Letter: "T", Directive: "maxTimeDuration", Value: grammar.Duration(&t.MaxDuration, time.Minute), Takes: "MINUTES",
			Usage: "start no further phase of the test after this long"},
		{Name: "inter-test-delay", Letter: "d", Directive: "interTestDelay", Value: grammar.Duration(&t.TestDelay, time.Second), Takes: "SECONDS",
			Usage: "untimed pause before each write and read"},
		{Name: "inter-io-delay", Directive: "interIODelay", Value: grammar.Duration(&t.IODelay, time.Microsecond), Takes: "MICROSECONDS",
			Usage: "pause after each write or unchecked read"},
	}
}

func reportOptions(t *Test) []*grammar.Option {
	const maxVerbose = 5
	return []*grammar.Option{
		{Name: "verbose", Letter: "v", Directive: "verbose", Value: grammar.Levels(&t.Verbose, maxVerbose), Usage: "say more; repeat to raise"},
		{Name: "summary-format", Directive: "summaryFormat", Value: reportFormat(&t.Format), Takes: "FORMAT",
			Usage: "default, JSON or CSV, for the whole run"},
		{Name: "summary-file", Directive: "summaryFile", Value: grammar.Text(&t.SummaryFile), Takes: "PATH",
			Usage: "where the report of the whole run goes, in place of stdout"},
		{Name: "summary-always", Directive: "summaryAlways", Value: grammar.Switch(&t.SummaryAlways),
			Usage: "with -v, print the summary rows after each test too"},
		{Name: "save-rank-performance-details-csv", Directive: "saveRankPerformanceDetailsCSV", Value: grammar.Text(&t.RankFile), Takes: "PATH",
			Usage: "CSV file with a row for each rank and phase"},
		{Name: "save-per-op-data-csv", Directive: "savePerOpDataCSV", Value: grammar.Text(&t.PerOpFile), Takes: "PREFIX",
			Usage: "CSV files with a row for each transfer"},
		{Name: "outlier-threshold", Letter: "j", Directive: "outlierThreshold", Value: grammar.Duration(&t.Outlier, time.Second), Takes: "SECONDS",
			Usage: "warn of a task whose times are this far from the mean"},
		{Name: "warning-as-errors", Directive: "warningAsErrors", Long: "warningAsErrors", Value: grammar.Switch(&t.WarningAsErrors),
			Usage: "end the run at one of IOR's WARNING lines"},
		{Name: "ref-num", Letter: "A", Directive: "refNum", Value: grammar.Int32(&t.RefNum), Takes: "N", Usage: "number to copy to the summary"},
		{Name: "platform", Directive: "platform", Value: grammar.Text(&t.Platform), Takes: "TEXT", Usage: "name to copy to the parameters"},
		{Name: "debug", Directive: "debug", Value: grammar.Text(&t.Debug), Takes: "TEXT", Usage: "text to print as a banner"},
	}
}

func gpuOptions(t *Test) []*grammar.Option {
	return []*grammar.Option{
		{Name: "gpu-direct", Directive: "GPUDirect", Long: "gpuDirect", Value: grammar.Switch(&t.GPUDirect),
			Usage: "-a CUFILE: cuFile calls into GPU memory"},
		{Name: "allocate-buffer-on-gpu", Directive: "allocateBufferOnGPU", Value: grammar.Integer(&t.GPUBuffers, 0, deviceMemory), Takes: "N",
			Usage: "1 to 3: buffers in GPU memory; copied through the host unless --gpuDirect"},
	}
}

// Help lists every option under its heading, for a terminal.
func Help() string { return newParser(nil).Help() }
