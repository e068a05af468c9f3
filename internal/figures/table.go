package figures

import (
	"fmt"
	"slices"

	"github.com/mlior/mlior/internal/base/lists"
	"github.com/mlior/mlior/internal/base/units"
	"github.com/mlior/mlior/result"
)

// Figure is one number that a phase of a workload yields.
type Figure struct {
	Workload result.Workload
	Phase    result.PhaseName
	Metric   Metric
	// Words name the figure in a requirement. Without them, no requirement can limit it.
	Words string
	// Heading names the figure's column in the terminal. Without one, it has no column.
	Heading string
	// Over makes the figure a ratio to the same metric of another phase.
	Over result.PhaseName
}

// table lists every figure. Reports show phases in this order, and a workload's points are
// charted and ranked by the metric of its first row.
var table = []Figure{
	{result.WorkloadIOR, result.Write, Bandwidth, "write", "write", ""},
	{result.WorkloadIOR, result.Write, IOPS, "write iops", "write", ""},
	{result.WorkloadIOR, result.Write, P99, "write p99", "", ""},
	{result.WorkloadIOR, result.Read, Bandwidth, "read", "read", ""},
	{result.WorkloadIOR, result.Read, IOPS, "read iops", "read", ""},
	{result.WorkloadIOR, result.Read, P99, "read p99", "", ""},
	{result.WorkloadIOR, result.Write, Bandwidth, "write/read", "", result.Read},

	{result.WorkloadMdtest, result.FileCreate, Operations, "file-create", "file-create", ""},
	{result.WorkloadMdtest, result.FileStat, Operations, "file-stat", "file-stat", ""},
	{result.WorkloadMdtest, result.FileRead, Operations, "file-read", "file-read", ""},
	{result.WorkloadMdtest, result.FileRemove, Operations, "file-remove", "file-remove", ""},
	{result.WorkloadMdtest, result.DirCreate, Operations, "dir-create", "dir-create", ""},
	{result.WorkloadMdtest, result.DirStat, Operations, "dir-stat", "dir-stat", ""},
	{result.WorkloadMdtest, result.DirRename, Operations, "dir-rename", "dir-rename", ""},
	{result.WorkloadMdtest, result.DirRemove, Operations, "dir-remove", "dir-remove", ""},
	{result.WorkloadMdtest, result.TreeCreate, Operations, "tree-create", "", ""},
	{result.WorkloadMdtest, result.TreeRemove, Operations, "tree-remove", "", ""},
	{result.WorkloadMdtest, result.FileCreate, P99, "file-create p99", "", ""},
	{result.WorkloadMdtest, result.FileStat, P99, "file-stat p99", "", ""},
	{result.WorkloadMdtest, result.FileRead, P99, "file-read p99", "", ""},

	{result.WorkloadCheckpoint, result.Save, Bandwidth, "save", "save", ""},
	{result.WorkloadCheckpoint, result.Load, Bandwidth, "load", "load", ""},
	{result.WorkloadCheckpoint, result.Save, Duration, "save", "slowest save", ""},
	{result.WorkloadCheckpoint, result.Load, Duration, "load", "slowest load", ""},
	{result.WorkloadCheckpoint, result.Save, Bandwidth, "save/load", "", result.Load},

	{result.WorkloadDataset, result.Write, Bandwidth, "", "write", ""},

	{result.WorkloadTrain, result.Epoch, Samples, "samples/s", "training", ""},
	{result.WorkloadTrain, result.Epoch, Bandwidth, "", "read", ""},
	{result.WorkloadTrain, result.Epoch, Utilisation, "utilisation", "utilisation", ""},
}

// Workload holds what the figures of one workload share. Only Name and Section are required.
type Workload struct {
	Name result.Workload
	// Section heads the workload's charts in a report, and Note stands beneath each of them.
	Section, Note string
	// Title is a format for the title of a chart, given the metric. By default the title lists the phases.
	Title string
	// RankLabel names the axis of ranks, where a rank stands for something else.
	RankLabel string
	// Implied says that the workload's name goes without saying beside its figures.
	Implied bool
	// Prepares says that the workload only makes data for another, so its points are not ranked.
	Prepares bool
	// Alike gives the settings, beyond ranks and hosts, in which two runs must agree to be compared.
	Alike func(*result.Run) Settings
	// Evidence lists what a phase lacks to show that the storage did its work. Without it, no figure is proven.
	Evidence func(*result.Phase, *result.Run) []result.Warning
	// WithRanks lists the sets of settings that may change along with the ranks, on a line
	// through runs that were launched apart.
	WithRanks [][]string
}

const trainingSection, trainingNote = "Training reads (MLPerf-like)", "MLPerf-like: not an official MLPerf Storage result."

// Workloads lists the workloads in the order of a report's sections.
var Workloads = []Workload{
	{Name: result.WorkloadIOR, Section: "Throughput", Implied: true, Alike: iorSettings, Evidence: transferEvidence, WithRanks: [][]string{
		{RanksPerHost, TotalSize}, {Hosts, TotalSize},
		{RanksPerHost, SizePerRank, BlockSize, Segments}, {Hosts, SizePerRank, BlockSize, Segments},
	}},
	{Name: result.WorkloadMdtest, Section: "Metadata and small files", Title: "Metadata: %s", Implied: true, Alike: mdtestSettings, Evidence: metadataEvidence, WithRanks: [][]string{
		{RanksPerHost, TotalSize}, {Hosts, TotalSize}, {RanksPerHost, items}, {Hosts, items},
	}},
	{Name: result.WorkloadCheckpoint, Section: "Checkpoints", Alike: checkpointSettings, Evidence: transferEvidence, WithRanks: [][]string{{Hosts, RanksPerHost, "shards"}}},
	{Name: result.WorkloadDataset, Section: trainingSection, Note: trainingNote, Title: "Making the data set: %s", Prepares: true, Alike: trainingSettings, Evidence: transferEvidence},
	{Name: result.WorkloadTrain, Section: trainingSection, Note: trainingNote, Title: "%s", RankLabel: "Accelerators", Implied: true, Alike: trainingSettings, Evidence: epochEvidence},
}

// WorkloadNamed returns a workload's row, or an empty one if the name is unknown.
func WorkloadNamed(name result.Workload) Workload {
	return lists.Find(Workloads, func(w Workload) bool { return w.Name == name })
}

func figuresOf(name result.Workload) []Figure {
	return lists.Where(table, func(f Figure) bool { return f.Workload == name })
}

// CheckKnown returns an error that names the first workload or phase that the table lacks.
func CheckKnown(runs []result.Run) error {
	const hint = "it may come from a newer mlior"
	for _, run := range runs {
		own := figuresOf(run.Workload)
		if len(own) == 0 {
			return fmt.Errorf("the result has the unknown workload %q: %s", run.Workload, hint)
		}
		for _, phase := range run.Phases {
			if !slices.ContainsFunc(own, func(f Figure) bool { return f.Phase == phase.Name }) {
				return fmt.Errorf("the result has the unknown phase %q in workload %s: %s", phase.Name, run.Workload, hint)
			}
		}
	}
	return nil
}

// Metric is the one by which the point is charted and ranked. Small random transfers are
// counted as calls. Among large ones, the most calls would be the fewest bytes.
func (p *Point) Metric() Metric {
	own, access := figuresOf(p.Run().Workload), p.Run().Access
	switch {
	case len(own) == 0:
		return Bandwidth
	case access.Random && access.TransferBytes <= 16*units.KiB && slices.ContainsFunc(own, func(f Figure) bool { return f.Metric == IOPS }):
		return IOPS
	default:
		return own[0].Metric
	}
}

// CommonMetric is the metric that suits all the points.
func CommonMetric[P interface{ Metric() Metric }](points []P) Metric {
	if slices.ContainsFunc(points, func(p P) bool { return p.Metric() != points[0].Metric() }) {
		return Bandwidth
	}
	return points[0].Metric()
}

// Columns gives the figures that the terminal shows for the points of one step.
func Columns(points []*Point) []Figure {
	hidden := IOPS
	if CommonMetric(points) == IOPS {
		hidden = Bandwidth
	}
	return lists.Where(figuresOf(points[0].Run().Workload), func(f Figure) bool { return f.Heading != "" && f.Metric != hidden })
}
