package figures

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/mlior/mlior/internal/base/host"
	"github.com/mlior/mlior/internal/base/units"
	"github.com/mlior/mlior/result"
)

// A figure is proven only by evidence that its phase and run hold. Each function here returns a
// disqualifying warning for whatever is missing, so nothing is proven by the mere lack of a warning.

// storageBackends are known to hand every call to the storage. NCMPI is IOR's.
var storageBackends = []string{"POSIX", "MPIIO", "HDF5", "NCMPI", "MMAP", "AIO", "URING", "CUFILE"}

// irreducibleData names the kinds of data that a storage system cannot be expected to shrink, or that are
// the user's real samples. IOR's "incompressible" is not one: it repeats a word.
var irreducibleData = []string{"unique", "random", "user"}

// lacks collects the evidence that is missing.
type lacks []result.Warning

func (l *lacks) unless(shown bool, code result.WarningCode, message string) {
	if !shown {
		*l = append(*l, result.Warning{Code: code, Message: message})
	}
}

// missingEvidence lists what keeps every figure of a phase from being proven.
func missingEvidence(phase *result.Phase, run *result.Run) []result.Warning {
	var l lacks
	l.unless(phase.BadTransfers <= 0, badData, count(float64(phase.BadTransfers))+" transfers did not verify")
	l.unless(math.Abs(*phase.Rate()/rateOf(phase)-1) <= 0.01 || *phase.Rate() == rateOf(phase), inconsistent,
		"the stored rate is not what was moved over the time it took, so the result has been changed")
	l.unless(!strings.Contains(run.Access.CallPath, "faults injected"), result.Synthetic, "faults were injected")
	l.unless(!host.InMemory(run.FileSystem), result.MemoryFS, "the files are in RAM, so this measures memory")
	api, evidence := strings.ToUpper(run.Access.API), WorkloadNamed(run.Workload).Evidence
	switch {
	case api == "DUMMY":
		l.unless(false, result.Synthetic, "the DUMMY back end touches no storage")
	case evidence == nil:
		l.unless(false, noEvidence, fmt.Sprintf("nothing shows that the storage did the work of the workload %q", run.Workload))
	default:
		l.unless(slices.Contains(storageBackends, api), noEvidence, fmt.Sprintf("mlior does not know whether the back end %q reaches the storage", api))
		l = append(l, evidence(phase, run)...)
	}
	return l
}

// rateOf works a phase's rate out from its measurements.
func rateOf(phase *result.Phase) float64 {
	return float64(cmp.Or(phase.Operations, phase.Bytes)) / phase.Seconds
}

func isWrite(phase *result.Phase) bool {
	return phase.Name == result.Write || phase.Name == result.Save || phase.Name == result.FileCreate
}

func isTrue(flag *bool) bool { return flag != nil && *flag }

// transferEvidence is the Evidence of the workloads that write and read bytes.
func transferEvidence(phase *result.Phase, run *result.Run) []result.Warning {
	var l lacks
	if isWrite(phase) {
		l.unless(isTrue(phase.Flushed), result.UnsyncedWrite, "nothing shows that the data was flushed before the clock stopped")
		l.unless(slices.Contains(irreducibleData, run.Access.Data), result.ReducibleData,
			"nothing shows that the data ("+cmp.Or(run.Access.Data, "not stated")+") neither compresses nor deduplicates")
		return l
	}
	if share := phase.CachedShare; share != nil {
		l.unless(*share <= CachedLimit, result.CachedRead, units.Percent(*share)+" of the data was in the reader's page cache")
	} else if !slices.ContainsFunc(phase.Warnings, func(w result.Warning) bool { return w.Code == result.CachedRead }) {
		elsewhere := phase.SameHostShare != nil && *phase.SameHostShare == 0
		l.unless(isTrue(phase.Evicted) || elsewhere || run.Access.Direct, result.UncheckedCache,
			"nothing shows that the data was evicted, read directly, or read on another host than wrote it")
	}
	if share := phase.HoleShare; share != nil {
		l.unless(*share <= CachedLimit, result.SparseRead, units.Percent(*share)+" of what was read is holes")
	}
	return l
}

// epochEvidence adds what utilisation and samples per second need.
func epochEvidence(phase *result.Phase, run *result.Run) []result.Warning {
	l := lacks(transferEvidence(phase, run))
	epoch, training := cmp.Or(phase.Epoch, &result.EpochFigures{}), cmp.Or(run.Training, &result.Training{})
	// An epoch with no compute time only reads, so it has no pass to show.
	if training.ComputeSeconds > 0 || phase.AUPercent != nil {
		l.unless(epoch.Pass != nil, result.NoVerdict, "the epoch is too unlike real training to show a pass")
		l.unless(!scaled(run), result.NoVerdict, "the samples were shrunk, so real training would read more")
		// Release 1.0.0 gave such an epoch a pass.
		l.unless(epoch.Steps >= 4*int64(training.Readers*training.Prefetch), result.NoVerdict, "over a quarter of the epoch could be fetched before its first step ended")
	}
	// Both figures are made from times of each rank that are not stored. They cannot stand for
	// much less time than the fastest rank took, though.
	least := 0.8*(cmp.Or(phase.FirstDone, &result.FirstDone{Seconds: phase.Seconds}).Seconds-epoch.CheckpointSeconds) - 0.25
	fits := epoch.SamplesPerSecond*least <= float64(epoch.Samples)
	if wait := epoch.BatchWait; wait != nil && phase.AUPercent != nil {
		fits = fits && *phase.AUPercent/100*(least-wait.MaxSeconds) <= float64(epoch.Steps)*training.ComputeSeconds
	}
	l.unless(fits, inconsistent, "the stored utilisation or sample rate is more than the epoch's time allows, so the result has been changed")
	return l
}

func scaled(run *result.Run) bool { return run.Plan.Scale > 0 && run.Plan.Scale < 1 }

// missingCallEvidence lists what the figures of single calls, IOPS and latency, need besides.
func missingCallEvidence(phase *result.Phase, run *result.Run) []result.Warning {
	var l lacks
	if phase.Operations > 0 { // Each is on a file of its own, so none is merged or read ahead.
		l.unless(!isWrite(phase) || option(run, "fsync-per-write") == "true", result.MergedWrites, "the files were flushed together, so a creation's time may be the cache's; flush each one")
		return l
	}
	access, flushedEach := run.Access, isWrite(phase) && option(run, "fsync-per-write") == "true"
	l.unless(!isWrite(phase) || access.Direct || flushedEach, result.MergedWrites,
		"the page cache may have merged the writes; use direct I/O, or flush each one")
	// With -z -z only the blocks are shuffled, and the calls within one stay in order.
	scattered := access.Random && (option(run, "random-offset") != "2" || access.BlockBytes <= access.TransferBytes)
	// The kernel reads ahead in a loop device's image, even for direct calls on the file system above it.
	onLoop := run.FileSystem != nil && strings.HasPrefix(run.FileSystem.Source, "/dev/loop")
	l.unless(len(l) > 0 || scattered || flushedEach || (access.Direct && access.QueueDepth <= 1 && !onLoop), noEvidence,
		"calls in order may have been merged or read ahead; make them random")
	return l
}
