package figures

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"github.com/mlior/mlior/internal/base/lists"
	"github.com/mlior/mlior/result"
)

// pattern lists what a run asks of the storage. Runs that differ in it are not alike.
func pattern(run *result.Run) Settings {
	s := Settings{{Name: WorkloadName, Value: string(run.Workload)}, number(Ranks, float64(run.Ranks)), number(Hosts, float64(run.Hosts))}
	if alike := WorkloadNamed(run.Workload).Alike; alike != nil {
		s = append(s, alike(run)...)
	}
	return s.Known()
}

func transferSettings(access result.Access) Settings {
	return Settings{{Name: "api", Value: strings.ToUpper(access.API)}, number(TransferSize, float64(access.TransferBytes)),
		number(Threads, float64(max(access.Threads, 1))), number("iodepth", float64(max(access.QueueDepth, 1))),
		choice("calls", access.Collective, "collective", "independent")}
}

func iorSettings(run *result.Run) Settings {
	return append(transferSettings(run.Access), choice("order", run.Access.Random, "random", "sequential"), filesSetting(!run.Access.SharedFile))
}

func checkpointSettings(run *result.Run) (s Settings) {
	if c := run.Checkpoint; c != nil {
		s = Settings{{Name: "model", Value: c.Model}, {Name: "layout", Value: c.Layout}, number("shards", float64(c.Shards))}
		if c.LoadShards != c.Shards {
			s = append(s, number("load-shards", float64(c.LoadShards)))
		}
	}
	return append(s, transferSettings(run.Access)...)
}

func trainingSettings(run *result.Run) (s Settings) {
	if data := run.Dataset; data != nil {
		model := cmp.Or(run.Training, &result.Training{Workload: data.Workload}).Workload
		s = Settings{{Name: "model", Value: model}, {Name: DataFormat, Value: data.Format}}
		if model == "custom" { // A named workload's mean sample varies a little with the size of its data set.
			s = append(s, number(SampleSize, MeanSample(run)))
		}
	}
	if t := run.Training; t != nil {
		s = append(s, Setting{Name: "accelerator", Value: t.Accelerator}, number("readers", float64(t.Readers)),
			number("batch", float64(t.BatchSamples)), number("compute-time", t.ComputeSeconds))
	}
	return s
}

// MeanSample returns the mean size of a sample in bytes, or 0 for a run with no data set.
func MeanSample(run *result.Run) float64 {
	if run.Dataset == nil || run.Dataset.Samples <= 0 {
		return 0
	}
	return float64(run.Dataset.Bytes / run.Dataset.Samples)
}

// silentOptions are shown as other settings, or have no bearing on a rate.
var silentOptions = []string{
	"num-tasks", "collective", "random-offset", "direct", "posix.odirect", "data-packet-type", "size", "workload", "stripe",
	"repetitions", "count", "loads", "epochs", "dir", "test-file", "keep", "keep-file-with-error", "force", "verbose",
	"summary-format", "summary-file", "summary-always", "save-rank-performance-details-csv", "save-per-op-data-csv",
	"ref-num", "platform", "debug", "set-time-stamp-signature", "mtbf", "find-max", "generate", "write-file", "read-file",
	"iterations", "paths", "signature", "status-file", "print-time", "print-rate-and-time", "show-rank-statistics", "print-all-procs", "save-rank-performance-details",
	"iterations", "paths", "status-file", "signature", "print-time", "print-rate-and-time", "show-rank-statistics", "print-all-procs",
	"save-rank-performance-details", "api", FilePerProc, TransferSize, BlockSize, Segments, Scale,
}

// details lists the other conditions of a run. Runs that differ only in these can still be compared.
func details(run *result.Run, pattern Settings) Settings {
	access := run.Access
	s := Settings{number(TotalSize, float64(run.Plan.Bytes))}
	if run.Workload == result.WorkloadIOR {
		s = append(s, number(SizePerRank, float64(access.BlockBytes)*float64(access.Segments)),
			number(BlockSize, float64(access.BlockBytes)), number(Segments, float64(access.Segments)))
	}
	if run.Plan.Scale != 1 {
		s = append(s, number(Scale, run.Plan.Scale))
	}
	if !pattern.Has(SampleSize) {
		s = append(s, number(SampleSize, MeanSample(run)))
	}
	if run.Hosts > 0 {
		s = append(s, number(RanksPerHost, float64((run.Ranks-1)/run.Hosts+1)))
	}
	if access.Direct || !Scripted(run) {
		s = append(s, choice("buffering", access.Direct, "direct I/O", "buffered"))
	}
	s = append(s, Setting{Name: "data", Value: access.Data})
	if option(run, StripeCount) == "" && option(run, StripeSize) == "" {
		s = append(s, Setting{Name: "stripe", Value: cmp.Or(cmp.Or(run.Layout, &result.Layout{}).Asked, option(run, "stripe"))})
	}
	if !pattern.Has("api") {
		s = append(s, Setting{Name: "api", Value: strings.ToUpper(access.API)}, number(TransferSize, float64(access.TransferBytes)))
	}
	if t := run.Training; t != nil {
		s = append(s, number("prefetch", float64(t.Prefetch)), choice("order", access.Random, "random", "sequential"))
	}
	s = s.Known()
	given := lists.Where(run.Options, func(o result.Option) bool { return o.Name != "" && o.Value != "" })
	for _, repeated := range lists.GroupBy(given, func(o result.Option) string { return o.Name }) {
		if name := repeated[0].Name; !slices.Contains(silentOptions, name) && !pattern.Has(name) && !s.Has(name) {
			s = append(s, fromText(name, strings.Join(lists.Map(repeated, func(o result.Option) string { return o.Value }), " ")))
		}
	}
	return s
}

// Granted is the striping that the files got, if it is known.
func Granted(run *result.Run) Settings {
	return Settings{{Name: StripeGot, Value: cmp.Or(run.Layout, &result.Layout{}).Got}}.Known()
}

// actual lists what may differ between runs that were asked to do the same.
func actual(run *result.Run) Settings {
	return Granted(run).With(Settings{{Name: "call-path", Value: run.Access.CallPath}}.Known())
}

// Scripted reports whether the run came from IOR's output with a script or no command line,
// so that it may have had options that the output does not show.
func Scripted(run *result.Run) bool {
	imported := run.Workload == result.WorkloadIOR && run.Command == ""
	return imported && (run.IORCommand == "" || slices.Contains(strings.Fields(run.IORCommand), "-f"))
}

// option returns the value of a run's option, or "" if it has its default.
func option(run *result.Run, name string) string {
	return lists.Find(run.Options, func(o result.Option) bool { return o.Name == name }).Value
}

// sweep gives a job's coordinates the spelling of pattern and details.
func sweep(coordinates []result.Coordinate) Settings {
	var s Settings
	for _, coordinate := range coordinates {
		perProcess, err := strconv.ParseBool(coordinate.Value)
		switch {
		case coordinate.Name == "" || s.Has(coordinate.Name):
		case coordinate.Name == FilePerProc && err == nil:
			s = append(s, filesSetting(perProcess))
		case coordinate.Number != nil:
			s = append(s, number(coordinate.Name, *coordinate.Number))
		default:
			s = append(s, Setting{Name: coordinate.Name, Value: cmp.Or(coordinate.Value, "none")})
		}
	}
	return s
}
