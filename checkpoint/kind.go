package checkpoint

import (
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"strings"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/mlior/mlior/checkpoint/internal/model"
	"github.com/mlior/mlior/internal/base/plain"
	"github.com/mlior/mlior/internal/base/units"
	"github.com/mlior/mlior/internal/target/stripes"
	"github.com/mlior/mlior/internal/workload"
	"github.com/mlior/mlior/internal/workload/flagline"
	"github.com/mlior/mlior/mpi"
	"github.com/mlior/mlior/result"
)

// Kind describes the workload to the mlior command and to jobs.
var Kind = &workload.Kind{
	Name:  result.WorkloadCheckpoint,
	Use:   "checkpoint",
	Short: "Save and load sharded model checkpoints",
	Long: `Measure how long a training job waits for a checkpoint, and how long a restart takes.
A save ends when data, commit marker and folder are durable. A load runs on another host
where there is one, starts with cold caches, and verifies every byte. The run works in a
folder of its own under --dir and removes only that.`,
	Example: `  mlior checkpoint --shards 8 --size 172G --dir /mnt/scratch
  mlior checkpoint --model gpt3-13b --layout megatron --scale 0.01 --count 3 --mtbf 3h
  mlior checkpoint --model config.json --tp 4 --dp 16 --layout dcp --dry-run
  mpirun -np 64 mlior checkpoint --model mlperf-70b --count 10 --interval 5s --save-only
  mpirun -np 64 mlior checkpoint --load-only`,
	New:      func() workload.Config { return benchmark{newConfig()} },
	Listing:  &workload.Listing{Flag: "list-models", Usage: "print the built-in models", Print: printModels},
	Reserved: map[string]string{"load-only": "each point starts in an empty folder, which the job removes: leave this out"},
}

// Run saves and loads. Every rank of comm must call it, and all get the same error.
// The runs are returned on rank 0, with whatever was measured before a failure. It prints nothing.
func (c *Config) Run(ctx context.Context, comm *mpi.Comm) ([]result.Run, error) {
	return workload.Collect(ctx, comm, benchmark{c})
}

// benchmark adds the methods that only the command and jobs call.
type benchmark struct{ *Config }

func (b benchmark) Fit(point workload.Point) error {
	b.inJob = true
	if point.BytesPerRank > 0 {
		if flagline.FirstGiven(b.flags, "size", "model") != "" {
			return errors.New("the step has a size, and the options size and model also set the size: keep one")
		}
		b.size = units.Size(math.Round(point.BytesPerRank * float64(point.Ranks)))
		b.flags.Lookup("size").Changed = true
	}
	return point.SetDir(b.flags)
}

func (b benchmark) Striping() stripes.Request { return b.stripe }

func (b benchmark) Estimate(*result.Run) workload.Estimate {
	loads := b.count
	if b.flags.Changed("loads") {
		loads = b.loads
	}
	return workload.Estimate{Passes: b.count + loads, PauseSeconds: time.Duration(b.interval).Seconds() * float64(b.count-1)}
}

// printModels lists the built-in models, each as --model plans it.
func printModels(w io.Writer) error {
	rows := [][]string{{"model", "parameters", "TP x PP x DP", "ZeRO", "files", "bytes", "size"}}
	for _, preset := range model.Presets() {
		training := &preset.Training
		config, err := Parse([]string{"--model", training.Name})
		if err != nil {
			return err
		}
		runs, err := config.Plan(1)
		if err != nil {
			return err
		}
		plan := runs[0].Plan
		rows = append(rows, []string{
			training.Name, humanize.Comma(*plan.Parameters), fmt.Sprintf("%d x %d x %d", training.TP, training.PP, training.DP), fmt.Sprint(training.Zero),
			fmt.Sprint(plan.Files), humanize.Comma(plan.Bytes), units.Bytes(plan.Bytes), preset.About,
		})
	}
	_, err := fmt.Fprintln(w, strings.Join(plain.Table(rows), "\n"))
	return err
}
