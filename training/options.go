package training

import (
	"cmp"
	"errors"
	"math"
	"path/filepath"
	"strings"

	"github.com/spf13/pflag"

	"github.com/mlior/mlior/internal/base/exit"
	"github.com/mlior/mlior/internal/base/suggest"
	"github.com/mlior/mlior/internal/base/units"
	"github.com/mlior/mlior/internal/target/stripes"
	"github.com/mlior/mlior/internal/target/workdir"
	"github.com/mlior/mlior/internal/workload/flagline"
	"github.com/mlior/mlior/training/internal/dataset"
	"github.com/mlior/mlior/training/internal/format"
	"github.com/mlior/mlior/training/internal/preset"
)

const (
	defaultSeed     = 123 // DLIO's
	defaultThreads  = 4
	defaultTransfer = 4 * units.MiB
	largestTransfer = units.GiB
	maxThreads      = 1024 // of one rank
)

// shapeFlags decide which samples are generated.
var shapeFlags = []string{"files", "samples", "samples-per-file", "sample-size", "sample-stdev", "scale"}

// options are the flags that both commands have. One that is not given takes the workload's value.
type options struct {
	flags *pflag.FlagSet

	workload, dir, format                      string
	files, samples, samplesPerFile, subfolders int64
	sampleSize, sampleStdev, transfer          units.Size
	scale                                      float64
	seed                                       uint64
	force                                      bool
	stripe                                     stripes.Request
}

func (o *options) addFlags(name string) *pflag.FlagSet {
	f := pflag.NewFlagSet(name, pflag.ContinueOnError)
	o.flags, f.SortFlags = f, false // sorting would write to the set while ranks read it
	f.StringVar(&o.workload, "workload", "", "the `workload`: "+strings.Join(preset.Names(), ", ")+", or a DLIO YAML file; other flags override its values")
	f.StringVar(&o.dir, "dir", "", "the data set's `folder` on the storage under test")
	f.StringVar(&o.format, "format", "", "the data set's `format`: "+strings.Join(format.Names(), ", ")+" (default: the workload's)")
	f.Float64Var(&o.scale, "scale", 1, "multiply the data set's size by this `factor`; it takes files first, and shrinks samples last")
	f.Int64Var(&o.files, "files", 0, "number of files, each of --samples-per-file samples")
	f.Int64Var(&o.samplesPerFile, "samples-per-file", 0, "samples in each file")
	f.Int64Var(&o.samples, "samples", 0, "number of samples, in as many files as suit the format; instead of --files")
	f.Var(&o.sampleSize, "sample-size", "mean size of a sample")
	f.Var(&o.sampleStdev, "sample-stdev", "standard deviation of the samples' sizes")
	f.Int64Var(&o.subfolders, "subfolders", 0, "spread the files over this many folders")
	f.BoolVar(&o.force, "force", false, "replace a data set that is in --dir or, if there is none, skip the check of free space; replace a job in --result")
	o.stripe.AddFlags(f)
	return f
}

// override replaces a workload's value with a flag's, if that is given.
func override[T any](flags *pflag.FlagSet, name string, target *T, value T) {
	if flags.Changed(name) {
		*target = value
	}
}

// oneOf returns a name as the list spells it.
func oneOf(flag, value string, names []string) (string, error) {
	for _, name := range names {
		if strings.EqualFold(name, strings.TrimSpace(value)) {
			return name, nil
		}
	}
	return "", exit.Usagef("--%s %q: use one of %s%s", flag, value, strings.Join(names, ", "), suggest.Hint(value, names))
}

func (o *options) check() error {
	if o.flags.Changed("files") && o.flags.Changed("samples") {
		return exit.Usagef("--files %d and --samples %d both set the size; give one", o.files, o.samples)
	}
	return cmp.Or(
		flagline.InRange(o.flags, "scale", o.scale, 1e-12, 1e6),
		flagline.InRange(o.flags, "files", o.files, 1, dataset.MaxFiles),
		flagline.InRange(o.flags, "samples", o.samples, 1, dataset.MaxSamples),
		flagline.InRange(o.flags, "samples-per-file", o.samplesPerFile, 1, dataset.MaxSamples),
		flagline.InRange(o.flags, "subfolders", o.subfolders, 0, dataset.MaxSubfolders),
		flagline.InRange(o.flags, "sample-size", o.sampleSize, 1, units.Size(dataset.LargestMean)),
		flagline.InRange(o.flags, "sample-stdev", o.sampleStdev, 0, units.Size(dataset.LargestMean)),
		flagline.InRange(o.flags, "transfer-size", o.transfer, 1, units.Size(largestTransfer)),
		o.stripe.Validate(),
	)
}

// folder returns --dir, or the folder that a DLIO file names, or "".
func (o *options) folder(r *recipe) string {
	if dir := cmp.Or(o.dir, r.folder); dir != "" {
		return workdir.Clean(dir)
	}
	return ""
}

var errNoDir = exit.With(exit.Usage, errors.New("--dir is missing; name the data set's folder"))

// checkDir refuses a folder that should not be made. A DLIO file's relative folder is made whole,
// as DLIO makes it, but an absolute one may lie on a file system that is not mounted.
func (o *options) checkDir(r *recipe) error {
	switch {
	case o.dir != "":
		return workdir.Check(o.dir)
	case filepath.IsAbs(r.folder) && workdir.Check(r.folder) != nil:
		return exit.Usagef("%s: its data folder %s is neither a folder nor a new name in one; create it, or mount the file system", o.workload, r.folder)
	}
	return nil
}

// askedFormat returns --format, or "" if it is not given.
func (o *options) askedFormat() (format.Format, error) {
	if !o.flags.Changed("format") {
		return "", nil
	}
	name, err := oneOf("format", o.format, format.Names())
	return format.Format(name), err
}

// shape applies the flags to a workload's data set.
func (o *options) shape(r *recipe) (preset.Shape, error) {
	shape := r.Shape
	if o.flags.Changed("sample-size") { // the spread keeps its share of the size
		shape.SampleStdev = int64(float64(shape.SampleStdev) * float64(o.sampleSize) / float64(shape.SampleBytes))
		shape.SampleBytes = int64(o.sampleSize)
	}
	override(o.flags, "sample-stdev", &shape.SampleStdev, int64(o.sampleStdev))
	if o.flags.Changed("files") && shape.Files == 1 { // a workload of one large file is split, not multiplied
		shape.SamplesPerFile = (shape.SamplesPerFile + o.files - 1) / o.files
	}
	override(o.flags, "files", &shape.Files, o.files)
	override(o.flags, "samples-per-file", &shape.SamplesPerFile, o.samplesPerFile)
	if o.flags.Changed("samples") {
		shape.Files, shape.SamplesPerFile = o.samples, 1
	}
	held := preset.Held{Files: o.flags.Changed("files") || o.flags.Changed("samples"), SamplesPerFile: o.flags.Changed("samples-per-file"), SampleBytes: o.flags.Changed("sample-size")}
	if o.scale != 1 && held.Files && held.SampleBytes && (held.SamplesPerFile || shape.SamplesPerFile == 1) {
		held = preset.Held{} // nothing else is left to scale
	}
	shape = shape.Scale(o.scale, r.Accelerator("").Batch, held)
	if float64(shape.Files)*float64(shape.SamplesPerFile) > dataset.MaxSamples || shape.Bytes() > float64(dataset.MaxBytes) {
		return shape, exit.Usagef("%d files of %d samples of %s are more than a data set may have (%d samples, %s); lower --files or --scale",
			shape.Files, shape.SamplesPerFile, units.Bytes(shape.SampleBytes), int64(dataset.MaxSamples), units.Bytes(dataset.MaxBytes))
	}
	return shape, nil
}

// generated plans the data set that the flags and the workload describe.
func (o *options) generated(r *recipe, seed uint64) (*dataset.Set, error) {
	asked, err := o.askedFormat()
	if err != nil {
		return nil, err
	}
	shape, err := o.shape(r)
	if err != nil {
		return nil, err
	}
	samples := shape.Samples()
	spec := dataset.Spec{
		Format: cmp.Or(asked, format.Format(r.Format)), Origin: dataset.Generated, Samples: samples, Bytes: samples * shape.SampleBytes,
		SamplesPerPart: shape.SamplesPerFile, SampleStdev: shape.SampleStdev, Subfolders: r.subfolders, Seed: seed,
	}
	if err := o.checkGrouping(spec.Format); err != nil {
		return nil, err
	}
	override(o.flags, "subfolders", &spec.Subfolders, o.subfolders)
	counted := o.flags.Changed("files") || spec.Format == format.Format(r.Format) || (shape.SamplesPerFile > 1 && shape.Files > 1)
	switch {
	case spec.Format == format.Files || spec.Format.OneFile():
		spec.SamplesPerPart = dataset.Grouping(spec.Format, samples, shape.SampleBytes)
	case o.flags.Changed("samples-per-file") && o.flags.Changed("samples"):
		spec.SamplesPerPart = min(o.samplesPerFile, samples)
	case o.flags.Changed("samples-per-file"):
	case o.flags.Changed("samples") || !counted:
		if spec.SamplesPerPart = 1; spec.Format != format.NPZ { // an npz is commonly one sample
			spec.SamplesPerPart = dataset.Grouping(spec.Format, samples, shape.SampleBytes)
		}
	}
	spec.Parts = (samples + spec.SamplesPerPart - 1) / spec.SamplesPerPart
	if err := spec.Check(); err != nil {
		return nil, exit.Usagef("%d samples of %s in %d files as %s: %w; change --format, --scale or --samples-per-file",
			samples, units.Bytes(shape.SampleBytes), spec.Parts, spec.Format, err)
	}
	return &dataset.Set{Dir: o.folder(r), Manifest: dataset.Manifest{Workload: r.Name, Scale: o.scale, Spec: spec}}, nil
}

// clamped converts a number that has been checked only for being positive.
func clamped(value float64) int64 { return int64(math.Min(value, 1<<62)) }
