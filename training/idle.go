package training

import (
	"github.com/mlior/mlior/internal/base/exit"
	"github.com/mlior/mlior/internal/workload/flagline"
	"github.com/mlior/mlior/training/internal/dataset"
	"github.com/mlior/mlior/training/internal/format"
	"github.com/mlior/mlior/training/internal/trainer"
)

// idle names flags that do nothing under a condition. They are refused, so that no
// run seems to have a setting that it lacks, and no sweep picks a winner from noise.
type idle struct {
	when  bool
	why   string
	flags []string
}

func (o *options) refuseIdle(rules ...idle) error {
	for _, rule := range rules {
		if name := flagline.FirstGiven(o.flags, rule.flags...); rule.when && name != "" {
			return exit.Usagef("--%s has no effect %s; leave it out", name, rule.why)
		}
	}
	return nil
}

// checkGrouping refuses flags for a grouping of samples that the format does not have.
func (o *options) checkGrouping(f format.Format) error {
	inFormat, packs := "in format "+string(f), o.flags.Changed("from")
	return o.refuseIdle(
		idle{f.OneFile(), inFormat + ", which is one file", []string{"subfolders"}},
		idle{f.OneFile() && packs, inFormat + ", which is one file", []string{"files", "samples-per-file"}},
		idle{(f.OneFile() || f == format.Files) && o.flags.Changed("samples"), "beside --samples " + inFormat, []string{"samples-per-file"}},
	)
}

func (d *Dataset) checkIdle(f format.Format) error {
	return d.refuseIdle(
		idle{d.remove, "with --remove", []string{"threads", "transfer-size", "seed"}},
		idle{f.OneWriter() && d.threads > 1, "in format " + string(f) + ", which has one writer", []string{"threads"}},
		idle{f.OneWriter(), "in format " + string(f) + ", whose library or tool sizes the writes", []string{"transfer-size"}},
	)
}

func (t *Train) checkIdle(training *trainer.Trainer, r *recipe) error {
	set, ownTime := training.Set, t.flags.Changed("compute-time")
	varies := training.Shuffle || training.Compute.StdDev > 0 || training.Preprocess.StdDev > 0
	return t.refuseIdle(
		idle{!t.generate, "without --generate", []string{"keep"}},
		idle{training.Workload.Readers == 0, "without readers", []string{"prefetch"}},
		idle{!varies, "without a shuffle", []string{"seed"}},
		idle{training.Compute.Mean == 0, "without a compute time", []string{"threshold"}},
		idle{training.Workload.Epochs == 1 && t.warm, "on a single epoch", []string{"warm"}},
		idle{len(r.Accelerators) == 0, "without a --workload that has published step times", []string{"accelerator"}},
		idle{ownTime && (r.file != nil || t.flags.Changed("batch")), "where the batch and the compute time are both set", []string{"accelerator"}},
		idle{training.CheckpointDir == "", "with --checkpoint=false", checkpointFlags},
		idle{set.Origin != dataset.Generated, "on your own samples", []string{"sample-stdev"}},
		idle{set.Origin == dataset.Folder, "on your own files", []string{"subfolders"}},
		idle{set.Origin == dataset.Folder && set.Format == format.Files, "on your own files, which have no checksums", []string{"verify"}},
	)
}
