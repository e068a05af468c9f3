package jobs_test

import (
	"context"
	"fmt"
	"log"
	"os"

	"github.com/mlior/mlior/jobs"
	"github.com/mlior/mlior/mpi"
)

func Example() {
	job, err := jobs.ParseJob([]string{"shared-vs-per-process", "--dir", os.TempDir(),
		"--set", "size-per-rank=1M", "--set", "transfer-size=1M", "--set", "repetitions=1"})
	if err != nil {
		log.Fatal(err)
	}
	err = mpi.Run(mpi.Options{Ranks: 2}, func(comm *mpi.Comm) error {
		file, err := job.Run(context.Background(), comm)
		if err == nil && comm.Rank() == 0 {
			for _, run := range file.Runs {
				fmt.Println("shared:", run.Access.SharedFile, "wrote", run.Phases[0].Bytes)
			}
		}
		return err
	})
	if err != nil {
		log.Fatal(err)
	}
	// Output:
	// shared: false wrote 2097152
	// shared: true wrote 2097152
}

func ExampleJob_Plan() {
	job, err := jobs.ParseJob([]string{"scaling"})
	if err != nil {
		log.Fatal(err)
	}
	runs, err := job.Plan(4)
	if err != nil {
		log.Fatal(err)
	}
	for _, run := range runs[:3] {
		fmt.Println(run.Point.Step, run.Ranks, run.Plan.Bytes)
	}
	// Output:
	// sequential 1 1073741824
	// sequential 2 2147483648
	// sequential 4 4294967296
}

func ExampleEvaluation() {
	evaluation, err := jobs.ParseEvaluation([]string{"--dir", os.TempDir(), "--budget", "1s"})
	if err != nil {
		log.Fatal(err)
	}
	err = mpi.Run(mpi.Options{Ranks: 1}, func(comm *mpi.Comm) error {
		file, err := evaluation.Run(context.Background(), comm)
		if err == nil {
			fmt.Println(file.Job.Answers[0].Question)
		}
		return err
	})
	if err != nil {
		log.Fatal(err)
	}
	// Output: What does one thread get?
}
