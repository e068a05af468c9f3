package trainer

import (
	"fmt"
	"slices"
	"strings"

	"github.com/mlior/mlior/internal/target/trace"
	"github.com/mlior/mlior/result"
)

// stepsPerPrefetched is how many steps an epoch needs for each batch that can be fetched during its first.
const stepsPerPrefetched = 4

// minSteps is the shortest epoch that gets a verdict.
func (t *Trainer) minSteps() int64 {
	return max(2, stepsPerPrefetched*int64(t.Workload.Readers*t.Prefetch))
}

// unlikeTraining says why epochs on so many ranks can neither pass nor fail, whatever they measure.
func (t *Trainer) unlikeTraining(ranks int) []string {
	causes, steps := slices.Clone(t.Unlike), t.steps(ranks)
	if t.Compute.Mean > 0 && steps < t.minSteps() {
		ahead := min(steps, max(1, int64(t.Workload.Readers*t.Prefetch)))
		causes = append(causes, fmt.Sprintf("%d of an epoch's %d batches can be fetched during its first step, which utilisation leaves out; run %d steps or more, which takes %d samples",
			ahead, steps, t.minSteps(), t.minSteps()*t.Batch*int64(ranks)))
	}
	return causes
}

// passingRate is the samples per second that keep the accelerators busy for the threshold's share of the time.
func passingRate(training *result.Training, ranks int) float64 {
	return training.ThresholdPercent / 100 * float64(ranks) * float64(training.BatchSamples) / training.ComputeSeconds
}

// judge gives an epoch its verdict, or the warning that says why it has none.
func (t *training) judge(measured *result.Phase, evicted bool) {
	causes := t.unlikeTraining(t.comm.Size())
	passes := measured.AUPercent != nil && *measured.AUPercent >= t.Workload.Threshold
	if passes && len(causes) == 0 {
		causes = t.doubts(measured, evicted)
	}
	if len(causes) > 0 {
		measured.Warnings = append(measured.Warnings, result.Warning{Code: result.NoVerdict, Message: strings.Join(causes, "; also, ")})
	} else if measured.AUPercent != nil {
		measured.Epoch.Pass = &passes
	}
}

// doubts says why a utilisation that reaches the threshold may not be the storage's doing.
func (t *training) doubts(measured *result.Phase, evicted bool) (causes []string) {
	if got, needed := measured.Epoch.SamplesPerSecond, passingRate(t.session.Run.Training, t.comm.Size()); got < needed {
		causes = append(causes, fmt.Sprintf("the whole epoch gave %.2f samples/s and a pass takes %.2f, so its utilisation rests on what was fetched during the first step; use a larger data set", got, needed))
	}
	if measured.Bytes == 0 {
		causes = append(causes, "every sample was empty, so nothing was read; use files that hold data")
	}
	if settings, _ := trace.FromEnvironment(); len(settings.Faults) > 0 { // A bad value has ended the run already.
		return append(causes, "faults were injected; unset MLIOR_FAULT")
	}
	for _, warning := range measured.Warnings {
		asked := !evicted && (warning.Code == result.CachedRead || warning.Code == result.UncheckedCache)
		if warning.Code.Disqualifies() && !asked {
			causes = append(causes, fmt.Sprintf("the epoch may not have been read from the storage; see its %s warning", warning.Code))
		}
	}
	return causes
}

// Verdict says whether a run kept its accelerators busy: over all epochs, as the rules have it,
// and over the cold ones, so that no cache can earn the pass. It is nil if the run shows neither.
func Verdict(training *result.Training) *bool {
	if training.All == nil || training.All.Pass == nil {
		return nil
	}
	if !*training.All.Pass {
		return training.All.Pass
	}
	return training.Headline().Pass
}

// WhyNoVerdict gives the cause and the remedy, for a run whose epochs all have figures and whose Verdict is nil.
func WhyNoVerdict(run *result.Run) string {
	for i := range run.Phases {
		for _, warning := range run.Phases[i].Warnings {
			if warning.Code == result.NoVerdict {
				return warning.Message
			}
		}
	}
	if run.Training.All.AUPercent == nil {
		return "no utilisation was measured"
	}
	return "the epochs together gave fewer samples/s than a pass takes; use a larger data set"
}
