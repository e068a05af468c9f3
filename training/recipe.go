package training

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/mlior/mlior/internal/base/exit"
	"github.com/mlior/mlior/internal/base/plain"
	"github.com/mlior/mlior/internal/base/suggest"
	"github.com/mlior/mlior/internal/input/dlio"
	"github.com/mlior/mlior/training/internal/format"
	"github.com/mlior/mlior/training/internal/preset"
)

// recipe is a workload, from a preset or a DLIO file, before any flag is applied.
type recipe struct {
	preset.Workload
	file       *dlio.Config // nil for a preset
	folder     string
	subfolders int64
	notes      []string
}

// readRecipe reads --workload: a preset's name, a DLIO file or, for plain flags, "".
func (o *options) readRecipe() (*recipe, error) {
	name := o.workload
	if name == "" {
		return &recipe{Workload: preset.Custom()}, nil
	}
	if preset, found := preset.Find(presetName(name)); found {
		return &recipe{Workload: preset}, nil
	}
	if info, err := os.Stat(name); (err != nil || info.IsDir()) && !strings.ContainsAny(name, "./") {
		names := preset.Names()
		return nil, exit.Usagef("--workload %q: use one of %s, or a DLIO YAML file%s", name, strings.Join(names, ", "), suggest.Hint(name, names))
	}
	file, err := dlio.Read(name)
	if err != nil {
		return nil, err
	}
	r, err := fromDLIO(file)
	if err == nil {
		err = r.setFolder(o.dir)
	}
	if err != nil {
		return nil, exit.Usagef("%s: %w", name, err)
	}
	r.Name = cmp.Or(plain.Line(file.Model.Name), strings.TrimSuffix(filepath.Base(name), filepath.Ext(name)))
	return r, nil
}

// checkFile refuses a DLIO file that asks for other I/O in an activity that the run carries out.
func (o *options) checkFile(r *recipe, activity dlio.Activity) error {
	if r.file != nil {
		if err := r.file.Check(activity); err != nil {
			return exit.Usagef("%s: %w", o.workload, err)
		}
	}
	return nil
}

// presetName reads "ResNet-50" and "3D U-Net" too.
func presetName(typed string) string {
	name := strings.NewReplacer("-", "", "_", "", " ", "").Replace(strings.ToLower(typed))
	if name == "3dunet" {
		return "unet3d"
	}
	return name
}

func fromDLIO(file *dlio.Config) (*recipe, error) {
	data, checkpoint := file.Dataset, file.Checkpoint
	if !file.Workflow.Train && !file.Workflow.GenerateData {
		return nil, fmt.Errorf("workflow.train is false, so it describes no training; for its checkpoints, use mlior checkpoint --model")
	}
	if data.RecordBytes < 1 || data.Files < 1 || data.SamplesPerFile < 1 {
		return nil, fmt.Errorf("dataset.record_length_bytes, num_files_train and num_samples_per_file must each be 1 or more")
	}
	r := &recipe{file: file, subfolders: data.Subfolders}
	r.Workload = preset.Workload{
		Shape:   preset.Shape{Files: data.Files, SamplesPerFile: data.SamplesPerFile, SampleBytes: clamped(data.RecordBytes), SampleStdev: clamped(data.RecordStdDev)},
		Readers: int(file.Reader.Threads), Epochs: int(file.Train.Epochs), Steps: file.Train.TotalSteps, Threshold: float64(clamped(file.AU*1e8+0.5)) / 1e6,
		Accelerators: []preset.Accelerator{{Batch: file.Reader.Batch, Compute: time.Duration(clamped(file.Train.ComputationTime.Mean * 1e9))}},
		Checkpoints: preset.Checkpoints{
			Bytes: file.Model.SizeBytes, EverySteps: checkpoint.StepsBetween, AfterEpoch: int(checkpoint.AfterEpoch), EveryEpochs: int(checkpoint.EpochsBetween),
		},
	}
	if len(file.Unknown) > 0 {
		r.notes = append(r.notes, "the workload file's keys "+plain.Shorten(plain.Line(strings.Join(file.Unknown, ", ")), 200)+" have no effect, here or in DLIO")
	}
	// A file that repeats a published step is for that accelerator.
	published, _ := preset.Find(presetName(file.Model.Name))
	for _, step := range published.Accelerators {
		if own := &r.Accelerators[0]; step.Batch == own.Batch && (step.Compute-own.Compute).Abs() < time.Microsecond {
			own.Name = step.Name
		}
	}
	return r, cmp.Or(r.setFormat(data.Format), file.Check(dlio.Training))
}

// setFolder takes the file's data folder, unless --dir stands in for it.
func (r *recipe) setFolder(dir string) (err error) {
	if dir == "" {
		if r.folder, err = r.file.DataFolder(); err != nil {
			return fmt.Errorf("%w, or give --dir", err)
		}
	} else if store := r.file.ObjectStore(); store != "" {
		r.notes = append(r.notes, "the folder that --dir names is measured in place of the workload file's object store ("+plain.Line(store)+")")
	}
	return nil
}

func (r *recipe) setFormat(dlioName string) error {
	switch dlioName {
	case "npz", "tfrecord", "hdf5":
		r.Format = dlioName
	case "indexed_binary", "mmap_indexed_binary":
		r.Format = string(format.Indexed)
	case "npy", "csv", "jpeg", "png":
		if r.Shape.SamplesPerFile > 1 {
			return fmt.Errorf("dataset.num_samples_per_file: mlior reads format %s with one sample in a file; use 1, or format npz", dlioName)
		}
		r.Format = string(format.Files)
		r.notes = append(r.notes, "dataset.format "+dlioName+" is taken as a plain file for each sample, and nothing is decoded")
	default:
		return fmt.Errorf("dataset.format %q is not one that mlior reads; use npz, tfrecord, hdf5 or indexed_binary", dlioName)
	}
	return nil
}
