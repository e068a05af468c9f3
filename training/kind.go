// Package training makes data sets, and reads them as the training of a model would.
//
// The command line is the interface: ParseDataset takes the arguments of "mlior dataset", and
// ParseTrain those of "mlior train". The flags of the command itself, such as --np, --result
// and --help, are errors. What depends on the workload, the folder or the number of ranks is
// checked by each method. A run prints nothing.
//
// One rank is one accelerator. Utilisation follows MLPerf Storage's formula, but results are
// MLPerf-like, never official submissions.
package training

import (
	"cmp"
	"context"

	"github.com/mlior/mlior/internal/target/stripes"
	"github.com/mlior/mlior/internal/workload"
	"github.com/mlior/mlior/internal/workload/flagline"
	"github.com/mlior/mlior/mpi"
	"github.com/mlior/mlior/result"
)

const sizedBy = "files, samples and scale"

// DatasetKind describes the making of a data set to the mlior command and to jobs.
var DatasetKind = &workload.Kind{
	Name:  result.WorkloadDataset,
	Use:   "dataset --dir FOLDER [flags]",
	Short: "Make a training data set, or pack your own samples into one",
	Long: `Make a data set in a format that real loaders open, and measure how fast that went.
The data set stays on disk for mlior train. The same command resumes an interrupted run.`,
	Example: `  mlior dataset --workload resnet50 --scale 0.01 --dir /scratch/resnet50
  mpirun -np 16 mlior dataset --workload cosmoflow --format tar --dir /scratch/cosmoflow
  mlior dataset --from images.zip --format squashfs --dir /scratch/images
  mlior dataset --remove --dir /scratch/resnet50`,
	New:       func() workload.Config { return datasetBenchmark{newDataset()} },
	Reserved:  map[string]string{"remove": "each point starts in an empty folder, which the job removes: leave this out"},
	SizedBy:   sizedBy,
	MakesData: true,
}

// TrainKind describes training to the mlior command and to jobs.
var TrainKind = &workload.Kind{
	Name:  result.WorkloadTrain,
	Use:   "train --dir FOLDER [flags]",
	Short: "Read a data set as training would, and measure accelerator utilisation",
	Long: `Read a data set that mlior made, or any folder of files, with one rank for each simulated
accelerator. Utilisation follows MLPerf Storage's formula. Results are MLPerf-like, not
official submissions.`,
	Example: `  mpirun -np 8 mlior train --workload resnet50 --accelerator h100 --dir /scratch/resnet50
  mlior train --workload cosmoflow --scale 0.001 --generate --find-max --dir /scratch/trial
  mlior train --dir /data/my-images --batch 64 --compute-time 50ms --readers 8`,
	New:       func() workload.Config { return trainBenchmark{newTrain()} },
	Reserved:  map[string]string{"require-pass": `a job has requirements instead: write require: ["utilisation >= 90%"]`},
	SizedBy:   sizedBy,
	Search:    "find-max",
	ReadsData: &workload.DataReader{Generate: "generate", Inherits: append([]string{"workload", "format"}, shapeFlags...)},
}

// ParseDataset reads the arguments that follow "mlior dataset".
func ParseDataset(args []string) (*Dataset, error) {
	config := newDataset()
	if err := flagline.Parse(config.flags, args); err != nil {
		return nil, err
	}
	return config, nil
}

// ParseTrain reads the arguments that follow "mlior train".
func ParseTrain(args []string) (*Train, error) {
	config := newTrain()
	if err := flagline.Parse(config.flags, args); err != nil {
		return nil, err
	}
	return config, nil
}

// Run makes or removes the data set. Every rank of comm must call it, and all get the same error.
// The runs are returned on rank 0, with whatever was measured before a failure. It prints nothing.
func (d *Dataset) Run(ctx context.Context, comm *mpi.Comm) ([]result.Run, error) {
	return workload.Collect(ctx, comm, datasetBenchmark{d})
}

// Run trains. With --generate it first makes the data set, and with --find-max each trial is a run.
// Every rank of comm must call it, and all get the same error.
// The runs are returned on rank 0, with whatever was measured before a failure. It prints nothing.
func (t *Train) Run(ctx context.Context, comm *mpi.Comm) ([]result.Run, error) {
	return workload.Collect(ctx, comm, trainBenchmark{t})
}

// These types add the methods that only the command and jobs call.
type (
	datasetBenchmark struct{ *Dataset }
	trainBenchmark   struct{ *Train }
)

func (b datasetBenchmark) Fit(point workload.Point) error       { return point.SetDir(b.flags) }
func (b datasetBenchmark) Striping() stripes.Request            { return b.stripe }
func (datasetBenchmark) Estimate(*result.Run) workload.Estimate { return workload.Estimate{Passes: 1} }

func (b trainBenchmark) Fit(point workload.Point) error { return point.SetDir(b.flags) }
func (b trainBenchmark) Striping() stripes.Request      { return b.stripe }

// Estimate allows an epoch no less than the compute time of its steps.
func (b trainBenchmark) Estimate(planned *result.Run) workload.Estimate {
	const usualEpochs = 5
	estimate := workload.Estimate{Passes: cmp.Or(b.epochs, usualEpochs)}
	if t := planned.Training; t != nil && t.BatchSamples > 0 {
		estimate.MinSeconds = t.ComputeSeconds * float64(planned.Dataset.Samples/t.BatchSamples/int64(planned.Ranks))
	}
	return estimate
}
