package training

import (
	"fmt"

	"github.com/mlior/mlior/internal/workload/flagline"
	"github.com/mlior/mlior/training/internal/dataset"
	"github.com/mlior/mlior/training/internal/format"
	"github.com/mlior/mlior/training/internal/preset"
)

// checkMatch refuses flags that describe another data set than the one that is there.
func (o *options) checkMatch(r *recipe, set *dataset.Set) error {
	asked, err := o.askedFormat()
	if err != nil {
		return err
	}
	_, preset := preset.Find(set.Workload)
	flag := ""
	switch shaped := flagline.FirstGiven(o.flags, shapeFlags...); {
	case asked != "" && asked != set.Format:
		flag = "format"
	case o.flags.Changed("subfolders") && o.subfolders != set.Subfolders:
		flag = "subfolders"
	case set.Origin != dataset.Generated:
		flag = flagline.FirstGiven(o.flags, "samples", "scale")
	case preset && o.workload != "" && r.file == nil && r.Name != set.Workload:
		flag = "workload"
	case shaped != "":
		flag = o.differingShape(set)
	}
	if flag == "" {
		return nil
	}
	return fmt.Errorf("--%s %s does not describe the data set in %s (%s, %d files, scale %g); leave it out, or name another --dir",
		flag, o.flags.Lookup(flag).Value, set.Dir, set.Describe(), set.Files(), set.Scale)
}

// differingShape returns a size flag that the data set contradicts, or "".
func (o *options) differingShape(set *dataset.Set) string {
	if o.flags.Changed("scale") && o.scale != set.Scale {
		return "scale"
	}
	if set.Scale != 1 {
		return "" // it has changed the other numbers
	}
	regrouped := set.Format.OneFile() || set.Format == format.Files
	switch {
	case o.flags.Changed("samples") && o.samples != set.Samples:
		return "samples"
	case o.flags.Changed("sample-size") && int64(o.sampleSize) != set.Mean():
		return "sample-size"
	case o.flags.Changed("sample-stdev") && int64(o.sampleStdev) != set.SampleStdev:
		return "sample-stdev"
	case o.flags.Changed("files") && o.files != set.Parts && (!regrouped || set.Samples%o.files != 0):
		return "files"
	case o.flags.Changed("samples-per-file") && !regrouped && min(o.samplesPerFile, set.Samples) != set.SamplesPerPart:
		return "samples-per-file"
	default:
		return ""
	}
}
